"""What `compress` makes of a model, and what it promises of that."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.stats

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


def wave(x):
    return np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 4))


def quickly(model, data, **options):
    return rankstream.compress(model, data, effort="quick", **options)


def test_a_looser_tolerance_gives_a_smaller_network_whose_bound_holds():
    new, sizes = points(20_000, 1), []
    for tolerance in 0.2, 0.03:
        small = quickly(wave, points(3000), tolerance=tolerance)
        assert small.tolerance_met
        assert small.error <= tolerance
        assert np.mean(abs(small.predict(new) - wave(new)) <= small.error) > 0.94
        assert (small.coverage, small.confidence, small.evidence) == (0.95, 0.95, "measured")
        assert sum(size["chosen"] for size in small.sizes) == 1
        sizes.append(small.bytes)
    assert sizes[0] < sizes[1] < 20_000


@pytest.mark.parametrize(("rows", "coverage"), [(100, 0.95), (900, 0.95), (700, 0.8), (2000, 0.99)])
def test_the_bound_is_an_order_statistic_of_rows_that_nothing_else_used(rows, coverage):
    x, asked = points(rows), []

    def original(batch):
        asked.append(batch)
        return wave(batch)

    small = quickly(original, x, max_bytes=6000, coverage=coverage)
    held = asked[4]  # After a trial, the rows to learn from, some again, and those that choose.
    assert len(held) == small.bound_rows
    deviations = np.sort(abs(small.predict(held) - wave(held)))
    rank = int(scipy.stats.binom.ppf(0.95, len(held), coverage)) + 1
    assert small.error == pytest.approx(deviations[rank - 1], rel=1e-9)
    made = np.concatenate(asked[5:])
    assert len(made) == small.made_rows
    assert np.isin(made, x).all()
    assert not np.isin(made, held).any()


@pytest.mark.parametrize(("rows", "seed"), [(1500, 0), (150, 0), (150, 1), (150, 4)])
def test_a_tolerance_that_is_missed_names_one_that_is_met(rows, seed):
    x = points(rows)
    with pytest.warns(rankstream.ToleranceWarning, match="was not met") as said:
        best = quickly(wave, x, tolerance=1e-7, seed=seed)
    could = float(re.search(r"tolerance=(\S+)\. ", str(said[0].message))[1])
    assert best.tolerance_met is False
    assert best.error <= could < 1.01 * best.error
    assert quickly(wave, x, tolerance=could, seed=seed).tolerance_met


@pytest.mark.parametrize("limit", [6000, "15kB", 40_000])
def test_the_file_keeps_to_the_limit_and_answers_as_before(orders, limit):
    model = rankstream.fit(orders, effort="quick")
    small = quickly(model, orders, max_bytes=limit)
    small.save("small.safetensors")
    most = 15_000 if limit == "15kB" else limit
    assert 0.8 * most < small.bytes == Path("small.safetensors").stat().st_size <= most
    assert small.original_bytes > 3 * most
    for again in rankstream.load("small.safetensors"), pickle.loads(pickle.dumps(small)):
        assert isinstance(again, rankstream.Compressed)
        assert (again.error, again.bytes, again.worst) == (small.error, small.bytes, None)
        np.testing.assert_array_equal(again.predict(orders), small.predict(orders))
    tensors = safetensors.numpy.load_file("small.safetensors")
    assert tensors["members.0.layers.0.weight"].dtype == np.int8
    assert small.score(orders) > model.score(orders) - (0.25 if most < 10_000 else 0.04)


def test_without_a_goal_it_stops_where_doubling_gains_little():
    line = quickly(lambda x: x @ [1, 2, 3, 4], points(1000))
    assert (line.tolerance, line.tolerance_met) == (None, None)
    assert line.error < 0.05
    assert line.bytes < quickly(wave, points(1000)).bytes < 30_000


def test_columns_and_levels_that_do_not_matter_go_first():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(4000, 20))).add_prefix("x")
    frame["shop"] = [f"shop {k}" for k in random.integers(300, size=4000)]
    effects = {f"shop {k}": 3.0 * (k % 10 == 7) for k in range(300)}

    def original(rows):
        return abs(rows["x3"]) + rows["shop"].map(effects)

    small = quickly(original, frame, max_bytes=6000)
    assert small.error < 0.1
    reasons = abs(small.explain(frame[:200]).values).mean(axis=0)
    assert set(frame.columns[reasons > 0.02]) == {"x3", "shop"}


def test_labels_and_reasons_carry_over(orders):
    labels = np.array(["3.10", "007", "löw"])[pd.qcut(orders.pop("total"), 3, labels=False)]
    model = rankstream.fit(orders, labels, effort="quick", task="classify")
    small = quickly(model, orders, max_bytes=30_000, test=(orders, labels))
    assert small.classes.tolist() == model.classes.tolist()
    assert np.mean(small.predict(orders) == model.predict(orders)) > 0.9
    assert small.test == small.evaluate(orders, labels)
    assert small.original_test == model.evaluate(orders, labels)
    apart = abs(small.predict_proba(orders) - model.predict_proba(orders)).max(axis=1)
    assert small.test_coverage == np.mean(apart <= small.error)
    worst = small.worst[0]
    assert abs(worst["original"] - worst["compressed"]) == pytest.approx(apart[worst["row"]])
    told = small.explain(orders[:20], label="007")
    chance = small.predict_proba(orders[:20])[:, small.classes.tolist().index("007")]
    odds = told.values.sum(axis=1) + told.base_values
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), chance, atol=1e-4)


def test_monotone_columns_and_an_exposure_carry_over():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.uniform(0, 2, (3000, 4)), columns=["up", "down", "free", "years"])
    rate = np.exp(frame["up"] + np.sin(9 * frame["up"]) / 3 - frame["down"] * frame["free"])
    model = rankstream.fit(
        frame,
        random.poisson(rate * frame["years"]),
        exposure="years",
        increasing="up",
        decreasing="down",
        effort="quick",
    )
    small = quickly(model, frame, max_bytes=6000)
    assert small.rms < 0.1 * model.predict(frame).std()
    for name, sign in ("up", 1), ("down", -1):
        sweep = [small.predict(frame[:200].assign(**{name: x})) for x in np.linspace(-1, 3, 200)]
        assert (sign * np.diff(sweep, axis=0) >= 0).all()
    twice = small.predict(frame.assign(years=2 * frame["years"]))
    np.testing.assert_allclose(twice, 2 * small.predict(frame))


def test_many_columns_and_a_trained_network(wide):
    rows = np.load(wide)
    model = rankstream.train(rows[:, :-1], rows[:, -1], epochs=5)
    small = quickly(model, rows[:, :-1], max_bytes=80_000)
    assert small.agreement > 0.93


def test_equal_seeds_give_equal_bytes_on_any_threads(orders):
    model, files = rankstream.fit(orders, effort="quick"), []
    for seed, threads in (0, 1), (0, 3), (1, 3):
        quickly(model, orders, max_bytes=9000, seed=seed, threads=threads).save("m")
        files.append(Path("m").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (70, {}, "too few rows for the bound.*needs 59 rows.*has 70"),
        (300, {"coverage": 0.99}, "needs 299 rows"),
        (300, {"coverage": 95}, "coverage` is 95, but must be a share"),
        (300, {"tolerance": 0}, "tolerance` is 0"),
        (300, {"max_bytes": 500}, r"max_bytes` is 500, but .* about \d{4}"),
        (300, {"max_bytes": "small"}, "must be a size"),
    ],
)
def test_what_cannot_be_done_is_refused(rows, options, said):
    with pytest.raises(rankstream.InputError, match=said):
        rankstream.compress(wave, points(rows), **options)


def test_progress_can_cancel():
    with pytest.raises(rankstream.CancelledError):
        rankstream.compress(wave, points(300), progress=lambda now: now.stage != "distilling")
