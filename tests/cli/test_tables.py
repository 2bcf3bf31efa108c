import bz2
import csv
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load


def spell(rows, separator=",", ending="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    return text.getvalue()


def continental(rows):
    def convert(depth, load, day, *rest):
        grouped = f"{float(load):,.1f}".translate(str.maketrans(",.", ".,"))
        return [depth.replace(".", ","), grouped, ".".join(reversed(day.split("-"))), *rest]

    return [["Survey", "", "", "", ""], [""] * 5, rows[0], *(convert(*row) for row in rows[1:])]


SAVINGS = {
    "excel utf-8": lambda rows: spell(rows, ending="\r\n").encode("utf-8-sig"),
    "excel unicode text": lambda rows: spell(rows, "\t", "\r\n").encode("utf-16"),
    "continental excel": lambda rows: spell(continental(rows), ";", "\r\n").encode("cp1252"),
    "all quoted": lambda rows: spell(rows, quoting=csv.QUOTE_ALL).encode(),
    "old mac": lambda rows: spell(rows, ending="\r").encode(),
    "trailing separators": lambda rows: spell([[*row, ""] for row in rows] + [[""] * 6]).encode(),
    "bzip2": lambda rows: bz2.compress(spell(rows).encode()),
    "xz": lambda rows: lzma.compress(spell(rows).encode()),
    "gzipped": lambda rows: gzip.compress(spell(rows).encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_an_untidy_file_gives_the_model_of_its_clean_twin(run, survey, table, saving):
    Path("twin.csv").write_bytes(SAVINGS[saving](survey))
    # The record of how the cells were spelled may differ.
    twin, clean = (load(run.model_bytes(file)) for file in ("twin.csv", table))
    np.testing.assert_equal(twin, clean)
    answers = run("predict", "bytes.safetensors", table).stdout
    assert run("predict", "bytes.safetensors", "twin.csv").stdout.startswith(answers)


def test_standard_input_is_a_file_like_any_other(run, table):
    assert run.model_bytes("-", input=table.read_bytes()) == run.model_bytes(table)


def test_what_was_detected_is_said(run, survey):
    Path("t.csv").write_bytes(SAVINGS["continental excel"](survey))
    done = run("train", "t.csv", "-o", "m")
    for words in ("semicolons", "header on line 3", "decimal commas", "WINDOWS-125", "CRLF"):
        assert words in done.stderr
    assert "classify" in done.stdout
    assert "Confusion matrix" in done.stdout


@pytest.mark.parametrize("kind", ["u1", "i1", "<u2", ">i2", "i4", ">u8", "f2", ">f4", "f8", "g"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_real_npy_type_gives_the_same_weights(run, kind, order):
    images = np.random.default_rng(4).integers(0, 100, (12, 2, 3))
    np.save("labels.npy", np.arange(12) % 2 == 0)
    np.savetxt("plain.csv", images.reshape(12, 6))
    np.save("typed.npy", images.astype(kind, order=order))
    flags = ["--labels", "labels.npy", "--epochs", 3]
    assert run.model_bytes("typed.npy", *flags) == run.model_bytes("plain.csv", *flags)


def test_libsvm_trains_like_its_table_and_predicts_with_other_widths(run):
    Path("t.svm").write_text("+1 1:2 3:1.5\n-1 2:4\n+1 1:3\n-1 2:5 3:0.5\n")
    Path("t.csv").write_text("2,0,1.5,1\n0,4,0,-1\n3,0,0,1\n0,5,0.5,-1\n")
    dense = load(run.model_bytes("t.csv"))
    for name, values in load(run.model_bytes("t.svm")).items():
        np.testing.assert_array_equal(values, dense[name])
    for rows in (b"0 1:3\n0 2:5\n", b"0 1:3 9:1\n0 2:5\n"):
        assert run("predict", "bytes.safetensors", "-", input=rows).stdout == "label\n+1\n-1\n"


def test_predict_matches_columns_and_scores_when_it_can(run, survey, table):
    run("train", table, "-o", "m")
    scored = run("predict", "m", table)
    assert scored.stdout.splitlines() == [row[-1] for row in survey]
    assert "accuracy 100.00% on 60 rows" in scored.stderr

    Path("new.csv").write_text(spell([row[-2::-1] for row in survey]), encoding="utf-8")
    done = run("predict", "m", "new.csv", "--probabilities", "-o", "out.csv")
    assert "accuracy" not in done.stderr
    header, *rows = csv.reader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["state", "p_libre", "p_scellé"]
    assert [row[0] for row in rows] == [row[-1] for row in survey[1:]]
    np.testing.assert_allclose([float(row[1]) + float(row[2]) for row in rows], 1, atol=1e-6)


def test_predictions_stay_text_in_a_spreadsheet(run):
    labels = ["=1+1", "-1", "@x", "a,b"]
    Path("t.csv").write_text(spell([["x", "=y"], *([i % 4, labels[i % 4]] for i in range(40))]))
    run("train", "t.csv", "--l2", 0, "-o", "m")
    lines = run("predict", "m", "t.csv").stdout.splitlines()
    assert lines[:5] == ["'=y", "'=1+1", "-1", "'@x", '"a,b"']


def test_text_labels_stop_early_even_with_a_class_of_one_row(run, table):
    with table.open("a") as file:
        file.write("2,900,2024-05-05,moor,lone\n")
    report = run.json("train", table, "--early-stopping", "--class-weights", "balanced", "-o", "m")
    assert report["rows"] + report["validation"]["rows"] == 61
    assert report["classes"] == ["libre", "lone", "scellé"]


def test_regression_is_reported_and_predicted_in_the_targets_own_units(run):
    x = np.random.default_rng(5).uniform(-1, 1, (400, 2))
    y = np.column_stack([1e8 + 10 * x[:, 0] * x[:, 1], x[:, 0] ** 2])
    np.savetxt("t.csv", np.column_stack([y, x]), delimiter=",", header="p,q,a,b", comments="")
    report = run.json("train", "t.csv", "--target", "p,q", "--test", "t.csv", "-o", "m")
    predicted = np.loadtxt(run("predict", "m", "t.csv").stdout.splitlines()[1:], delimiter=",")
    assert report["test"]["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-3)
    assert report["test"]["r2"] > 0.98


def answers(run, text, model="m"):
    Path("new.csv").write_text(text)
    return run.json("predict", model, "new.csv")["predictions"]


def test_new_rows_are_spelled_as_the_training_rows_were(run):
    rows = [f'"{1 + i % 7},{10 + i}",{-999 if i % 10 == 0 else i % 5},{i % 7}.5' for i in range(60)]
    Path("a.csv").write_text("\n".join(["a,b,y", *rows]))
    run("train", "a.csv", "--missing=-999", "-o", "m")
    assert answers(run, 'a,b\n"3,125",-999\n') == answers(run, "a,b\n3.125,\n")


def test_an_index_from_pandas_does_not_shift_unnamed_columns(run):
    Path("a.csv").write_text("".join(f"{i % 9}.5,{i % 4},{i % 9 * 2}.5\n" for i in range(60)))
    run("train", "a.csv", "-o", "m")
    assert answers(run, ",a,b\n0,1.5,2\n1,7.5,2\n") == answers(run, "1.5,2\n7.5,2\n")


def test_every_new_row_gets_an_answer(run):
    rows = [f"{['Good', 'Poor', 'Average'][i % 3]},{i % 5},{i % 3}.5" for i in range(60)]
    Path("a.csv").write_text("\n".join(["grade,b,y", *rows]))
    assert run.json("train", "a.csv", "-o", "m")["rows"] == 60
    assert len(answers(run, "grade,b\nGood,1\nPoor,3\nAverage,2\n")) == 3
    assert len(answers(run, "Good,\nPoor,2\nPoor,3\n")) == 3


def test_one_quiet_column_among_many_is_not_silenced(run):
    x = np.random.default_rng(0).normal(size=(600, 40)) * 100
    x[:, 7] /= 8
    np.save("a.npy", np.column_stack([x, x[:, 7] > 0]))
    assert (
        run.json("train", "a.npy", "--validation", 0.3, "-o", "m")["validation"]["accuracy"] > 0.85
    )


def test_init_refuses_to_ignore_an_input_of_its_model(run, table):
    run("train", table, "--epochs", 1, "-o", "m")
    assert (
        "'load'"
        in run("train", table, "--init", "m", "--ignore", "load", "-o", "n", status=2).stderr
    )


def test_missing_cells_are_counted_once_over_both_splits(run):
    rows = (f"{'' if i % 4 == 1 else i % 7},{i % 5},{i % 2}" for i in range(80))
    Path("gaps.csv").write_text("a,b,y\n" + "\n".join(rows))
    said = run.json("train", "gaps.csv", "--validation", 0.5, "-o", "m")["warnings"]
    (warning,) = (warning for warning in said if "baseline" not in warning)
    assert "line 3" in warning
    assert "19 more" in warning


def test_a_name_that_promises_another_format_is_refused(run, table):
    assert "rankstream export" in run("train", table, "-o", "model.onnx", status=2).stderr


@pytest.mark.parametrize("kept", [1, 3, 8, 13, 40])
def test_a_bzip2_file_cut_in_a_later_stream_is_refused(run, table, kept):
    lines = table.read_bytes().splitlines(keepends=True)
    first, second = bz2.compress(b"".join(lines[:30])), bz2.compress(b"".join(lines[30:]))
    Path("whole.bz2").write_bytes(first + second)
    assert run.model_bytes("whole.bz2") == run.model_bytes(table)
    Path("cut.bz2").write_bytes(first + second[:kept])
    assert "cut short" in run("train", "cut.bz2", "-o", "m", status=2).stderr
