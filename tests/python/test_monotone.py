"""Monotone columns, swept densely where the data itself bends the other way."""

import numpy as np
import pandas as pd
import pytest

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
SIGNS = {"debt": 1, "income": -1, "opened": 1}
DIRECTIONS = {"increasing": ["debt", "opened"], "decreasing": "income"}


def accounts(rows, seed):
    """Nothing is truly monotone. `twin` could stand in for a column, and has gaps when swept."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({
        "debt": random.normal(size=rows).round(2),
        "income": np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 200, rows)),
        "opened": pd.Timestamp("2019") + pd.to_timedelta(random.integers(1500, size=rows), "D"),
        "branch": random.choice([*"abcde"], rows),
    })  # fmt: skip
    frame["twin"] = frame["debt"] + 0.5 * random.normal(size=rows)
    risk = frame["debt"] + np.sin(3 * frame["debt"]) - frame["twin"] / 2 + (frame["branch"] == "a")
    risk += frame["income"].fillna(0) % 2 - frame["income"].fillna(0) / 100
    return frame, risk + (frame["opened"].dt.day_of_week > 4) + 0.3 * random.normal(size=rows)


def swept(frame, name):
    rows = frame[:12].assign(twin=frame["twin"].where(frame.index % 3 > 0))
    grid = np.sort(np.r_[np.linspace(-4, 4, 300), np.arange(-5, 210, 0.5), -1e12, -999, 9999, 1e12])
    if name == "opened":
        grid = pd.date_range("2018", "2024", freq="3D")
    return rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, 12)})


@pytest.mark.parametrize("families", ["linear", "networks", "trees", None])
@pytest.mark.parametrize(
    "kind", ["squared", "gamma", "quantile:0.8", "first class", "second class"]
)
def test_no_sweep_finds_a_violation_nor_does_one_of_the_export(families, kind, through_onnx):
    frame, risk = accounts(1200, 0)
    options = {"families": families, "effort": "quick", **DIRECTIONS}
    if kind.endswith("class"):
        risky = "bad" if kind == "first class" else "weak"
        model = rankstream.fit(frame, np.where(risk > 1, risky, "good"), **options)
        output = list(model.classes).index(risky)
    else:
        model, output = rankstream.fit(frame, np.exp(risk / 2), loss=kind, **options), 0
    model.save("m")
    for name, sign in SIGNS.items():
        rows = swept(frame, name)
        answers = rankstream.load("m")(rows).reshape(len(rows), -1)[:, output].reshape(12, -1)
        assert (sign * np.diff(answers) >= 0).all(), name
        assert name != "debt" or np.ptp(answers, axis=1).max() > 0.2
        exported = through_onnx(model, rows)[:, output].reshape(12, -1)
        np.testing.assert_allclose(exported, answers, rtol=1e-3, atol=1e-4)
        assert (sign * np.diff(exported) >= -1e-6 * np.abs(exported[:, 1:])).all(), name


def test_the_sweep_does_find_violations_in_a_free_model():
    frame, risk = accounts(1200, 0)
    answers = rankstream.fit(frame, risk, effort="quick").predict(swept(frame, "debt"))
    assert np.diff(answers.reshape(12, -1)).min() < -0.01


@pytest.mark.parametrize("families", ["networks", "trees"])
def test_a_true_constraint_costs_little_whether_the_curve_is_convex_or_concave(families):
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, (6000, 3))
    y = (
        np.tanh(4 * x[:, 0]) * (1.2 + np.sin(4 * x[:, 2]))
        - x[:, 1] ** 3
        + random.normal(0, 0.3, 6000)
    )
    free, bound = (
        rankstream.fit(x[:3000], y[:3000], families=families, effort="quick", **options)
        for options in ({}, {"increasing": [0], "decreasing": [1]})
    )
    new = x[3000:], y[3000:]
    assert bound.evaluate(*new)["rmse"] < 1.08 * free.evaluate(*new)["rmse"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"increasing": "branch"}, "'branch'.*holds text"),
        ({"increasing": "debt", "decreasing": "debt"}, "in both"),
        ({"increasing": "debt", "ignore": "debt"}, "is ignored"),
        ({"increasing": {"debt": -1}}, "not a sign"),
        ({"increasing": [1, 0, 0, 0, 0]}, "not a sign"),
        ({"increasing": [True, False]}, "not a sign"),
        ({"decreasing": "risk"}, "is the target"),
        ({"decreasing": "wealth"}, "no column 'wealth'"),
        ({"increasing": "debt", "target": "branch"}, "has 5 classes"),
    ],
)
def test_a_constraint_without_a_meaning_is_refused(options, words):
    frame, risk = accounts(100, 0)
    with pytest.raises(rankstream.InputError, match=words):
        rankstream.fit(frame.assign(risk=risk), **options)
