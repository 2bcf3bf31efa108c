"""Columns that go blank, that are mostly one value, or that determine one another."""

import numpy as np
import pandas as pd
import pytest

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
QUICK = {"effort": "quick"}


@pytest.fixture(scope="module")
def weather():
    """`change` is exactly `high` minus `low`."""
    random, rows = np.random.default_rng(0), 3000
    low = random.normal(10, 8, rows).round(1)
    frame = pd.DataFrame({"low": low, "high": low + random.uniform(2, 12, rows).round(1)})
    frame["change"] = frame["high"] - frame["low"]
    frame["wind"] = random.normal(size=rows)
    frame["event"] = random.choice(["none", "match", "strike"], rows, p=[0.9, 0.05, 0.05])
    frame["riders"] = frame["high"] / 8 + 2 * frame["wind"] + random.normal(0, 0.5, rows)
    frame["riders"] += frame["event"].map({"none": 0, "match": 4, "strike": 6})
    frame = frame.astype(dict.fromkeys(["low", "high", "change", "wind"], np.float32))
    return frame[:2000], frame[2000:]


@pytest.mark.parametrize("families", ["networks", "trees"])
def test_a_blank_column_costs_about_what_it_was_worth(weather, families, through_onnx):
    known, new = weather
    model = rankstream.fit(known, families=families, **QUICK)
    for blank in ["high"], ["change", "low"], ["wind"], ["event"]:
        rows = new.assign(**{name: new[name].where(new.index < 0) for name in blank})
        without = rankstream.fit(known.drop(columns=blank), families=families, **QUICK)
        assert model.evaluate(rows)["rmse"] < 1.15 * without.evaluate(new)["rmse"], blank
        np.testing.assert_allclose(through_onnx(model, rows)[:, 0], model.predict(rows), atol=2e-3)


def test_intervals_widen_for_a_blank_column_by_what_it_was_worth(weather):
    known, new = weather
    rankstream.fit(known, **QUICK).save("m")
    for name in "wind", "high":
        low, high = rankstream.load("m").predict_interval(new.assign(**{name: np.nan}))
        assert new["riders"].between(low, high).mean() == pytest.approx(0.9, abs=0.04)


def test_a_gap_is_filled_with_its_conditional_mean():
    random = np.random.default_rng(1)
    x = random.normal(size=(1000, 4)) @ (np.eye(4) + 0.7)
    model = rankstream.fit(x, x[:, 0] - 2 * x[:, 1], families="linear")
    new = x[:50] / 2
    slopes = np.linalg.lstsq(np.c_[x[:, 2:], np.ones(1000)], x[:, 0] - 2 * x[:, 1])[0]
    new[:, :2] = np.nan
    np.testing.assert_allclose(
        model.predict(new), np.c_[new[:, 2:], np.ones(50)] @ slopes, atol=0.03
    )


def test_columns_that_determine_one_another_share_one_importance(weather):
    model = rankstream.fit(weather[0], **QUICK)
    together = sum(model.importance[name] for name in ("low", "high", "change"))
    alone = rankstream.fit(weather[0].drop(columns=["low", "change"]), **QUICK).importance["high"]
    assert together == pytest.approx(alone, rel=0.25)


@pytest.mark.parametrize("learn", [rankstream.fit, rankstream.train])
@pytest.mark.parametrize("common", [1, 7])
def test_a_common_value_is_not_wild(learn, common):
    random = np.random.default_rng(2)
    x = random.choice([0, common, -1], 3000, p=[0.8, 0.12, 0.08]).astype(float)
    x[x < 0] = random.uniform(0.01, 0.03, (x < 0).sum())
    model = learn(np.c_[x, random.normal(size=3000)], x / common + random.normal(0, 0.1, 3000))
    assert not [text for text in model.warnings if "missing" in text]
    assert model.predict([[common, 0]]) == pytest.approx(1, abs=0.1)
