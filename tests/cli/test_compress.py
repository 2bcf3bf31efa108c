import re
from pathlib import Path

import pytest


@pytest.fixture
def fitted(run, orders):
    orders.rename(columns={"size": "<b>size"}).iloc[:1200].to_csv("t.csv", index=False)
    orders.rename(columns={"size": "<b>size"}).iloc[1200:].to_csv("test.csv", index=False)
    run("fit", "t.csv", "--effort", "quick", "-o", "m")
    return "compress", "m", "t.csv", "--effort", "quick"


def test_the_report_has_both_sizes_and_both_scores(run, fitted):
    flags = "--max-bytes", "20kB", "--test", "test.csv", "--report", "r.html", "-o", "small"
    report = run.json(*fitted, *flags)
    assert report["bytes"] == Path("small").stat().st_size <= 20_000
    assert report["original_bytes"] == Path("m").stat().st_size
    assert report["test"] == run.json("predict", "small", "test.csv")["score"]
    assert report["original_test"] == run.json("predict", "m", "test.csv")["score"]
    assert report["test"]["rmse"] < 1.15 * report["original_test"]["rmse"]
    verdict = [report[key] for key in ("tolerance", "tolerance_met", "evidence", "confidence")]
    assert verdict == [None, None, "measured", 0.95]
    page = Path("r.html").read_text()
    for part in "Size against deviation", "Rows that differ most", "Original", "&lt;b&gt;size":
        assert part in page
    assert "<b>size" not in page
    assert "95% of new rows" in run("inspect", "small").stdout
    assert "within" in run.json("export", "small", "-o", "small.c")["statement"]
    said = run("predict", "small", "test.csv", "--interval", 0.9, status=2).stderr
    assert "Use a model from fit" in said


def test_a_missed_tolerance_writes_the_best_and_names_what_it_meets(run, fitted):
    done = run(*fitted, "--tolerance", 1e-6, "-o", "small", status=3)
    assert "MISSES the tolerance" in done.stdout
    assert run.json("inspect", "small")["report"]["tolerance_met"] is False
    could = re.search(r"meets --tolerance (\S+)\. ", done.stderr)[1]
    assert run.json(*fitted, "--tolerance", could, "-o", "small")["tolerance_met"] is True


def test_the_rows_need_no_target_and_nothing_is_overwritten(run, fitted):
    lines = Path("t.csv").read_text().splitlines()
    Path("bare.csv").write_text("".join(line.rsplit(",", 1)[0] + "\n" for line in lines))
    run(*fitted, "--max-bytes", 8000, "-o", "a")
    run(*fitted[:2], "bare.csv", *fitted[3:], "--max-bytes", 8000, "-o", "b")
    assert Path("a").read_bytes() == Path("b").read_bytes()
    before = Path("m").read_bytes()
    for output in "m", "t.csv":
        run(*fitted, "-o", output, status=2)
    assert Path("m").read_bytes() == before
    Path("few.csv").write_text("\n".join(lines[:40]))
    assert "too few rows" in run("compress", "m", "few.csv", "-o", "c", status=2).stderr
    assert not Path("c").exists()
