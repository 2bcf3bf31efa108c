"""`compress`: what it loses of CatBoost and of `fit`, its time, and whether its bound holds."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np

import rankstream
from benchmarks import suite, tables
from benchmarks.fit_tables import measure_of
from benchmarks.harness import THREADS, Bench, Line, Run
from benchmarks.suite import Split
from benchmarks.tables import Table
from benchmarks.workloads import fitted_catboost, lacking, timed


@dataclass(frozen=True)
class Outcome:
    original: Run
    small: Run
    covered: float  # The share of the test rows within the bound.

    @property
    def ratio(self) -> float:
        return self.small.accuracy / self.original.accuracy


def compressed(model: Any, own: Run, split: Split, measure: str, size: int) -> tuple[Outcome, str]:
    make = partial(rankstream.compress, model, split.x, max_bytes=size, threads=THREADS)
    small, run = timed(make, split, measure)
    answer = "predict" if measure == "RMSE" else "predict_proba"
    apart = abs(getattr(small, answer)(split.held_x) - getattr(model, answer)(split.held_x))
    covered = np.mean(apart.reshape(len(apart), -1).max(axis=1) <= small.error)
    outcome = Outcome(own, run, float(covered))
    sizes = f"{small.original_bytes / 1e3:.0f} to {small.bytes / 1e3:.0f} kB"
    times = f"{run.seconds:.1f} s against {own.seconds:.1f} s"
    return outcome, f"{outcome.ratio:.3f}x the loss, {sizes}, {times}"


def loss_line(work: str, ratios: dict[str, float], most: float) -> Line:
    mean = statistics.geometric_mean(ratios.values())
    measured = f"{mean:.3f}, from {min(ratios.values()):.3f} to {max(ratios.values()):.3f}"
    return Line(work, measured, f"at most {most}", mean <= most)


def coverage_line(work: str, outcomes: dict[str, Outcome]) -> Line:
    shares = [outcome.covered for outcome in outcomes.values()]
    measured = f"{statistics.mean(shares):.1%}, at least {min(shares):.1%}"
    return Line(f"{work}: test rows within a bound from the original's training rows", measured)


def on_tables(work: str, chosen: list[Table]) -> Iterator[Line]:
    theirs, ours = {}, {}
    for table in chosen:
        name, split, measure = table.name, table.split, measure_of(table)
        trees, as_given, run = fitted_catboost(split, table.classes)
        theirs[name], text = compressed(trees, run, as_given, measure, 100_000)
        yield Line(f"{name}: CatBoost into 100 kB", text)
        task: Any = "classify" if table.classes else "regress"
        fit = partial(rankstream.fit, split.x, split.y, task=task, threads=THREADS)
        ours[name], text = compressed(*timed(fit, split, measure), split, measure, 250_000)
        yield Line(f"{name}: `fit` into 250 kB", text)
    ratios = {name: outcome.ratio for name, outcome in theirs.items()}
    yield loss_line(f"{work}, CatBoost into 100 kB: loss over the original's", ratios, 1.01)
    times = [(own.small.seconds, own.original.seconds) for own in theirs.values()]
    highest = max(a / b for a, b in times)
    measured = "{:.0f} s against {:.0f} s".format(*map(sum, zip(*times, strict=True)))
    measured += f", at most {highest:.2f}x on a table"
    yield Line(f"{work}: time, beside CatBoost's training", measured, "at most 1x", highest <= 1)
    yield coverage_line(f"{work}, CatBoost", theirs)
    ratios = {name: outcome.ratio for name, outcome in ours.items()}
    yield loss_line(f"{work}, `fit` into 250 kB: loss over the original's", ratios, 1.02)
    ratios = {name: ours[name].small.accuracy / theirs[name].original.accuracy for name in ours}
    yield loss_line(f"{work}, `fit` into 250 kB: loss over CatBoost's", ratios, 1)
    yield coverage_line(f"{work}, `fit`", ours)


def twenty(_bench: Bench) -> Iterator[Line]:
    yield from on_tables("Twenty tables", list(tables.from_packages()))


def ten(_bench: Bench) -> Iterator[Line]:
    splits = suite.more_tables().items()
    chosen = [Table(name, split, split.y.dtype.kind not in "if") for name, split in splits]
    yield from on_tables("Ten more tables", chosen)


def bound(_bench: Bench) -> Iterator[Line]:
    """Each run draws its rows from a table, on all of which the true coverage is then counted."""
    runs, split = 200, suite.tables()["CASP"]
    trees = lightgbm.LGBMRegressor(verbose=-1, n_jobs=THREADS).fit(split.held_x, split.held_y)
    truth = trees.predict(split.x)
    shares, met = [], []
    for seed in range(runs):
        rows = split.x.sample([200, 600, 3000][seed % 3], replace=True, random_state=seed)
        goal: Any = {"max_bytes": 8000} if seed % 2 else {"tolerance": 3.5}
        small = rankstream.compress(trees, rows, **goal, effort="quick", seed=seed, threads=THREADS)
        shares.append(np.mean(abs(small.predict(split.x) - truth) <= small.error))
        met.append(small.tolerance_met)
    short = np.mean(np.array(shares) < 0.95)
    allowed = 0.05 + 2 * math.sqrt(0.05 * 0.95 / runs)
    measured = f"{short:.1%}; the mean coverage is {np.mean(shares):.1%}"
    measured += f", and {met.count(True)} of {runs // 2} tolerances were met"
    work = f"The bound: runs of {runs} whose true coverage is under 95%"
    yield Line(work, measured, "at most 5%, within sampling error", bool(short <= allowed))


def banking(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, *suite.BANKING))
    if absent or not bench.data:
        return
    rows, test = (bench.data / name for name in suite.BANKING)
    model = rankstream.fit(rows, threads=THREADS)
    runs = [
        rankstream.compress(model, rows, max_bytes="10MB", test=test, seed=seed, threads=THREADS)
        for seed in range(3)
    ]
    own, original = [run.report["test"]["accuracy"] for run in runs], model.score(test)
    measured = f"{', '.join(f'{share:.2%}' for share in own)} against {original:.2%}"
    measured += f"; {runs[0].bytes / 1e6:.1f} MB from {runs[0].report['original_bytes'] / 1e6:.1f}"
    target = "at most 10 MB, and within 0.1 points, which is three test rows"
    met = runs[0].bytes <= 1e7 and statistics.mean(own) >= original - 0.001
    yield Line(
        "Banking77's text model, compressed with three seeds: accuracy", measured, target, met
    )


CASES = {
    "compress-twenty": twenty,
    "compress-ten": ten,
    "compress-bound": bound,
    "compress-text": banking,
}
