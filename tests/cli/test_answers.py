"""What `predict` adds to its answers: thresholds, intervals, sets and reasons."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


def fitted(run, frame, *flags):
    frame.to_csv("t.csv", index=False)
    frame[:50].to_csv("new.csv", index=False)
    run("fit", "t.csv", "--effort", "quick", *flags, "-o", "m")
    return rankstream.load("m")


def test_intervals_and_reasons_are_columns_as_python_has_them(run, orders):
    model = fitted(run, orders, "--loss", "absolute", "--increasing", "noise")
    words = "predict", "m", "new.csv", "--interval", 0.8, "--explain"
    run(*words[:3], "-o", "out.csv")
    run(*words, "-o", "out.csv")
    answers, reasons = pd.read_csv("out.csv"), [f"reason_{name}" for name in orders.columns[:-1]]
    assert list(answers) == ["total", "total_low", "total_high", "base", *reasons]
    np.testing.assert_allclose(answers[["base", *reasons]].sum(axis=1), answers["total"], atol=1e-5)
    ends = model.predict_interval("new.csv", 0.8)
    np.testing.assert_allclose(answers[["total_low", "total_high"]].T, ends, atol=1e-5)
    report = run.json(*words)
    np.testing.assert_allclose([report["low"], report["high"]], ends)
    values = [row["values"] for row in report["reasons"]]
    np.testing.assert_allclose(values, model.explain("new.csv").values)
    np.testing.assert_allclose(values, answers[reasons], atol=1e-7)


def test_a_threshold_moves_answers_and_scores_and_sets_stay_text(run, orders):
    orders["total"] = np.where(orders["total"] + orders["noise"] > 3, "=a|b", "plain")
    fitted(run, orders.drop(columns="noise"), "--positive", "plain")
    words = "predict", "m", "t.csv", "--probabilities", "--threshold", 0.8, "--interval", 0.99
    answers = pd.read_csv(StringIO(run(*words).stdout))
    given = answers["p_plain"] >= 0.8
    assert ((answers["total"] == "plain") == given).all()
    assert {"plain", r"'=a\|b|plain"} <= set(answers["total_set"])
    right = given == (orders["total"] == "plain")
    assert run.json(*words)["score"]["accuracy"] == pytest.approx(right.mean())


@pytest.mark.parametrize(
    ("command", "flags", "words"),
    [
        ("fit", ["--interval", 0.999], "--interval"),
        ("fit", ["--interval", 90], "between 0 and 1"),
        ("fit", ["--threshold", 0.3], "--threshold"),
        ("train", ["--interval", 0.9], "fit"),
    ],
)
def test_what_a_model_cannot_give_is_refused_before_any_output(run, table, command, flags, words):
    run(command, table, "--target", "depth", "-o", "m")
    done = run("predict", "m", table, *flags, status=2)
    assert words in done.stderr
    assert not done.stdout
