"""No line that could be data is skipped, and whatever is skipped is in the warnings."""

from pathlib import Path

import numpy as np
import pytest


def write(rows, head="a,b,c\n", line="{:.6g},{:.6g},{:.6g}\n", foot=""):
    Path("t.csv").write_text(head + "".join(line.format(*row) for row in rows) + foot)


@pytest.fixture
def rows():
    return np.random.default_rng(11).uniform(1, 9, (80, 3))


@pytest.mark.parametrize("size", [1e-9, 1e-4, 1, 1e9])
def test_every_row_is_answered_whatever_its_size(run, rows, size):
    rows[-1] = rows[:-1].sum(axis=0)
    write(rows * size)
    assert run.json("train", "t.csv", "-o", "m")["rows"] == 80
    assert len(run.json("predict", "m", "t.csv")["predictions"]) == 80


@pytest.mark.parametrize("other", [";", "\t", "|", " "])
@pytest.mark.parametrize("first", [40, 78])
def test_a_change_of_separator_is_refused_at_its_line(run, rows, other, first):
    write(rows)
    run("train", "t.csv", "-o", "m")
    write(rows[:first], foot="".join(other.join(map(str, row)) + "\n" for row in rows[first:]))
    for command in (["train", "t.csv", "-o", "other"], ["predict", "m", "t.csv"]):
        assert f"line {first + 2}" in run(*command, status=2).stderr


def test_skipped_lines_are_in_the_warnings_of_every_command(run, rows):
    write(
        rows,
        "Survey of ponds\n\na,b,c\n",
        foot="Total,{:.6g},{:.6g}\nSource: the county\n".format(*rows.sum(axis=0)[1:]),
    )
    for command in (
        ["fit", "t.csv", "--effort", "quick", "-o", "m"],
        ["train", "t.csv", "-o", "m"],
        ["predict", "m", "t.csv"],
    ):
        report = run.json(*command)
        assert report["rows"] == 80
        assert "line 1 above" in report["warnings"][0]
        assert "lines 84, 85" in report["warnings"][1]


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("# a b c\n", "{:.6e} {:.6e} {:.6e}\n"),
        ("a\t\tb\tc\n", "{:.6g}\t\t{:.6g}\t{:.6g}\n"),
        ("row.names,a,b,c\n", "{0:.0f}{1:.0f}{2:.0f},{0:.6g},{1:.6g},{2:.6g}\n"),
    ],
)
def test_other_layouts_keep_their_rows_and_names(run, rows, head, line):
    write(rows, head, line)
    assert run.json("train", "t.csv", "-o", "m")["rows"] == 80
    assert run.json("inspect", "m")["features"] == ["a", "b"]


def test_a_quote_that_opens_a_cell_of_a_tsv_file_swallows_no_rows(run, rows):
    titles = ['"Heat" revisited', "Plain", '"Unclosed', 'Said "no"']
    write(
        [[titles[i % 4], *row] for i, row in enumerate(rows)],
        "title\ta\tb\tc\n",
        "{}\t{}\t{}\t{}\n",
    )
    assert run.json("train", "t.csv", "-o", "m")["rows"] == 80
