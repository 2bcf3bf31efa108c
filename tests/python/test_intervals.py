"""Intervals and sets of classes, on new rows from distributions that are known."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import rankstream
from rankstream.sklearn import StreamedClassifier

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
QUICK = {"effort": "quick"}


def widening(rows, seed):
    """The noise follows a column that says nothing of the mean."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 3))
    deviation = np.exp(1.2 * x[:, 1])
    return x, 3 * x[:, 0] + deviation * random.normal(size=rows), deviation


@pytest.mark.parametrize("families", [None, "networks,trees"])
def test_the_width_follows_the_row_at_any_coverage(families):
    (x, y, _), (new, truth, deviation) = widening(4000, 0), widening(20000, 1)
    model = rankstream.fit(x, y, families=families, **QUICK)
    for coverage in 0.5, 0.9, 0.99:
        low, high = model.predict_interval(new, coverage)
        inside = (low <= truth) & (truth <= high)
        assert inside.mean() == pytest.approx(
            coverage, abs=3 * np.sqrt(coverage * (1 - coverage) / 3000)
        )
        for half in deviation < 1, deviation > 1:
            assert inside[half].mean() == pytest.approx(coverage, abs=0.05)
        ideal = 2 * scipy.stats.norm.ppf((1 + coverage) / 2) * deviation
        assert np.abs(np.log((high - low) / ideal)).mean() < 0.2
    for entry in model.intervals:
        assert entry["measured"] == pytest.approx(entry["coverage"], abs=0.015)


def test_an_interval_is_saved_and_depends_on_its_row_alone():
    x, y, _ = widening(1000, 0)
    model = rankstream.fit(x, np.c_[y, 100 * x[:, 2] + y], **QUICK)
    model.save("m")
    low, high = model.predict_interval(x)
    assert low.shape == high.shape == (1000, 2)
    np.testing.assert_array_equal(rankstream.load("m").predict_interval(x), (low, high))
    np.testing.assert_allclose(model.predict_interval(x[5]), (low[5], high[5]), rtol=1e-6)


def test_skewed_errors_get_lopsided_intervals():
    random = np.random.default_rng(2)
    x = random.uniform(size=(8000, 2))
    y = np.exp(3 * x[:, 0] + random.normal(size=8000))
    low, high = rankstream.fit(x[:3000], y[:3000], **QUICK).predict_interval(x[3000:])
    assert np.mean(y[3000:] < low) == pytest.approx(0.05, abs=0.02)
    assert np.mean(y[3000:] > high) == pytest.approx(0.05, abs=0.02)


def test_the_reported_coverage_of_rare_events_is_the_true_one():
    random = np.random.default_rng(5)
    x = random.normal(size=(9000, 2))
    y = random.poisson(0.13 * np.exp(0.3 * x[:, 0]))
    model = rankstream.fit(x[:4000], y[:4000], **QUICK)
    for entry in model.intervals:
        low, high = model.predict_interval(x[4000:], entry["coverage"])
        covered = np.mean((low <= y[4000:]) & (y[4000:] <= high))
        assert covered == pytest.approx(entry["measured"], abs=0.025)
        assert covered > entry["coverage"] - 0.02


def test_rows_of_little_weight_are_covered_too():
    random = np.random.default_rng(6)
    x, weights = random.normal(size=(6000, 2)), random.choice([1, 50], 6000, p=[0.8, 0.2])
    y = x[:, 0] + random.normal(size=6000) / np.sqrt(weights)
    model = rankstream.fit(x[:3000], y[:3000], weights=weights[:3000], **QUICK)
    low, high = model.predict_interval(x[3000:])
    assert np.mean((low <= y[3000:]) & (y[3000:] <= high)) == pytest.approx(0.9, abs=0.025)


def test_a_time_series_is_calibrated_on_its_later_rows():
    random = np.random.default_rng(3)
    x, noise = random.normal(size=(2, 7000))
    y = x + noise * np.where(np.arange(7000) < 3600, 0.2, 1)
    frame = pd.DataFrame({"day": pd.date_range("2000", periods=7000), "x": x, "y": y})
    low, high = rankstream.fit(frame[:6000], time_order="day", **QUICK).predict_interval(
        frame[6000:]
    )
    assert np.mean((low <= y[6000:]) & (y[6000:] <= high)) == pytest.approx(0.9, abs=0.04)


def test_sets_hold_the_true_class_and_grow_with_the_doubt():
    random = np.random.default_rng(4)
    x = random.normal(size=(9000, 4))
    y = np.array([40, 3, 200, 7])[(2 * x + random.gumbel(size=x.shape)).argmax(axis=1)]
    estimator = StreamedClassifier(**QUICK).fit(x[:3000], y[:3000])
    for model in estimator, rankstream.fit(x[:3000], y[:3000], **QUICK):
        sets = model.predict_set(x[3000:], 0.95)
        held = [label in own for label, own in zip(y[3000:], sets, strict=True)]
        assert np.mean(held) == pytest.approx(0.95, abs=0.015)
        assert [len(own) for own in model.predict_set(np.diag([3.0, 0, 0, 0])[:2] - 1, 0.95)] == [
            1,
            4,
        ]


def test_a_coverage_that_the_rows_cannot_support_is_refused():
    x, y, _ = widening(60, 0)
    model = rankstream.fit(x, y, **QUICK)
    assert np.isfinite(model.predict_interval(x, 0.95)).all()
    with pytest.raises(rankstream.InputError, match=r"60 .*rows"):
        model.predict_interval(x, 0.99)
    for coverage in 0, 1, 90, np.nan, None:
        with pytest.raises(rankstream.InputError, match="between 0 and 1"):
            model.predict_interval(x, coverage)
    with pytest.raises(rankstream.InputError, match="predict_interval"):
        model.predict_set(x)
