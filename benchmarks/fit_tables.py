"""`fit` on tables, beside CatBoost, LightGBM and the published results of TabArena."""

import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np

import rankstream
from benchmarks import suite, tables
from benchmarks.harness import (
    THREADS,
    Bench,
    Line,
    Run,
    accuracy,
    no_slower,
    peak_megabytes,
    sooner,
    take_turns,
)
from benchmarks.suite import Split
from benchmarks.tables import Table
from benchmarks.workloads import against, catboost, lacking, theirs, timed


def measure_of(table: Table) -> str:
    if not table.classes:
        return "RMSE"
    return "AUC" if table.published and table.split.y.nunique() == 2 else "log loss"


def ours(table: Table, seed: int = 0, **options: Any) -> Run:
    """Its `accuracy` is an error: less is better."""
    task: Any = "classify" if table.classes else "regress"
    split, measure = table.split, measure_of(table)
    fit = partial(rankstream.fit, split.x, split.y, task=task, seed=seed, threads=THREADS)
    run = timed(partial(fit, **options), split, measure)[1]
    return Run(run.seconds, 1 - run.accuracy) if measure == "AUC" else run


def total(runs: list[Run]) -> list[Run]:
    return [Run(sum(run.seconds for run in runs))]


def ratio_line(work: str, ratios: dict[str, float], mean: float, worst: float | None) -> Line:
    overall, highest = statistics.geometric_mean(ratios.values()), max(ratios.values())
    others = statistics.geometric_mean(v for name, v in ratios.items() if name not in tables.TUNED)
    measured = f"{overall:.3f}, from {min(ratios.values()):.3f} to {highest:.3f}"
    measured += f"; {others:.3f} on the half not tuned on"
    line = Line(f"{work}: error over CatBoost's", measured, f"at most {mean}", overall <= mean)
    return line.also(f"none above {worst}", highest <= worst) if worst else line


def arena(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, "arena"))
    if absent or not bench.data:
        return
    runs: dict[str, dict[str, Run]] = {"normal": {}, "thorough": {}}
    published, released = {}, []
    for table in tables.from_arena(bench.data / "arena"):
        published[table.name] = table.published or 1
        for effort, own in runs.items():
            own[table.name] = ours(table, effort=effort)
        if bench.release:
            path = bench.folder / "rows.parquet"
            table.split.x.assign(target=table.split.y).to_parquet(path, index=False)
            task = "classify" if table.classes else "regress"
            words = "fit", path, "--task", task, "-o", bench.folder / "model.safetensors"
            released.append(Run(bench.released().report(*words)["seconds"]))
        normal, thorough = (own[table.name] for own in runs.values())
        yield against(table.name, "error", fit=[normal], thorough=[thorough])
    for effort, mean, worst, slower in ("normal", 0.93, 1.05, 2), ("thorough", 0.92, None, 10):
        ratios = {name: run.accuracy / published[name] for name, run in runs[effort].items()}
        yield ratio_line(f"TabArena, {effort}", ratios, mean, worst)
        if released:
            work = f"TabArena, {effort}: time over the release's"
            yield no_slower(work, total(list(runs[effort].values())), total(released), slower)


def twenty(_bench: Bench) -> Iterator[Line]:
    runs: dict[str, dict[str, Run]] = {"normal": {}, "quick": {}}
    rival = {}
    for table in tables.from_packages():
        for effort, own in runs.items():
            own[table.name] = ours(table, effort=effort)
        rival[table.name] = catboost(table.split, table.classes)
        normal, quick, trees = ([side[table.name]] for side in (*runs.values(), rival))
        yield against(table.name, measure_of(table), fit=normal, quick=quick, CatBoost=trees)
    for effort, mean, worst, share in ("normal", 0.96, 1.02, 0.5), ("quick", 0.99, None, 0.1):
        own, work = runs[effort], f"Twenty tables, {effort}"
        ratios = {name: run.accuracy / rival[name].accuracy for name, run in own.items()}
        yield ratio_line(work, ratios, mean, worst)
        both = total(list(own.values())), total(list(rival.values()))
        yield no_slower(f"{work}: time over CatBoost's", *both, share)
    slowest = max(run.seconds / rival[name].seconds for name, run in runs["quick"].items())
    work = "Twenty tables, quick: the highest time over CatBoost's"
    yield Line(work, f"{slowest:.2f}x", "under 1x", slowest < 1)


def five_folds_of_lightgbm(table: Table, seed: int) -> Run:
    """The folds stop together, and their answers are averaged. Texts are categories."""
    split = table.split
    kinds = dict.fromkeys(split.x.select_dtypes(exclude="number"), "category")
    x, held_x = split.x.astype(kinds), split.held_x.astype(kinds)
    settings = {
        "objective": "binary" if table.classes else "regression",
        "learning_rate": 0.05,
        "num_leaves": 63,
        "feature_fraction": 0.6,
        "num_threads": THREADS,
        "seed": seed,
        "verbose": -1,
    }
    began = time.perf_counter()
    folds: Any = lightgbm.cv(
        settings,
        lightgbm.Dataset(x, split.y),
        5000,
        stratified=table.classes,
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    took = time.perf_counter() - began
    answers, y = (
        np.mean(folds.predict(held_x, num_iteration=folds.best_iteration), axis=0),
        split.held_y,
    )
    if table.classes:
        return Run(took, float(-np.log(np.where(y, answers, 1 - answers)).mean()))
    return Run(took, float(np.sqrt(np.mean((answers - y) ** 2))))


def trees(_bench: Bench) -> Iterator[Line]:
    splits = suite.tables()
    for name in "CASP", "diamonds", "flights", "hotel_rates":
        table = Table(name, splits[name], name == "flights")
        quick = partial(ours, table, families="trees", effort="quick")
        own, rival = take_turns(1, quick, partial(five_folds_of_lightgbm, table))
        yield against(name, measure_of(table), trees=own, LightGBM=rival)
        line = sooner(f"{name}: quick trees, sooner than five folds of LightGBM", own, rival, 2)
        yield line.also("no worse a loss", accuracy(own) <= accuracy(rival))


def friedman(rows: int, seed: int) -> tuple[Any, Any]:
    """Friedman's first function, with 25 useless columns."""
    random = np.random.default_rng(seed)
    x = random.random((rows, 30), np.float32)
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, y + 10 * x[:, 3] + 5 * x[:, 4] + random.standard_normal(rows, np.float32)


FIT_FILES = """
import sys, numpy, rankstream
rankstream.fit(*map(numpy.load, sys.argv[1:3]), effort="quick", threads=int(sys.argv[3]))
"""


def millions(bench: Bench) -> Iterator[Line]:
    (x, y), (held_x, held_y) = friedman(5_000_000, 0), friedman(50_000, 1)
    split = Split(x, held_x, y, held_y)
    whole = [ours(Table("", split, False), effort="quick")]
    fifth = [ours(Table("", Split(x[::5], held_x, y[::5], held_y), False), effort="quick")]
    rival = [theirs(lightgbm.LGBMRegressor(n_jobs=THREADS, verbose=-1), split, "RMSE", 0)]
    line = against("Five million rows", "RMSE", quick=whole, LightGBM=rival)
    yield Line(line.work, line.measured, "no worse a loss", accuracy(whole) <= accuracy(rival))
    yield no_slower("Five million rows: time over that of one million", whole, fifth, 5.5)
    paths = bench.save("x", x), bench.save("y", y)
    share = peak_megabytes(sys.executable, "-c", FIT_FILES, *paths, THREADS) * 1e6 / x.nbytes
    work = "Five million rows: peak memory, with the data, over the data's"
    yield Line(work, f"{share:.2f}x", "under 2x", share < 2)


CASES = {"fit-arena": arena, "fit-twenty": twenty, "fit-trees": trees, "fit-millions": millions}
