"""`train` with its defaults on real tables, texts and molecules, beside each field's usual tool."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import rankstream
from benchmarks import suite
from benchmarks.harness import (
    NO_RELEASE,
    THREADS,
    Bench,
    Line,
    Run,
    accuracy,
    seconds,
    sooner,
    take_turns,
)
from benchmarks.suite import Split
from benchmarks.time_to_accuracy import by_processor

Measure = Callable[[Any, Any, Any], float]  # Of a model, on rows and their targets.

MEASURES: dict[str, Measure] = {
    "accuracy": lambda model, x, y: accuracy_score(y, model.predict(x)),
    "AUC": lambda model, x, y: roc_auc_score(y, model.predict_proba(x)[:, 1]),
    "log loss": lambda model, x, y: log_loss(y, model.predict_proba(x)),
    "RMSE": lambda model, x, y: root_mean_squared_error(y, model.predict(x)),
}


def timed(fit: Callable[[], Any], split: Split, measure: str) -> tuple[Any, Run]:
    """The run's `accuracy` is the measure, whatever that is."""
    with threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        began = time.perf_counter()
        model = fit()
        took = time.perf_counter() - began
        return model, Run(took, MEASURES[measure](model, split.held_x, split.held_y))


def ours(split: Split, measure: str, seed: int, **options: Any) -> Run:
    fit = partial(rankstream.train, split.x, split.y, seed=seed, threads=THREADS, **options)
    network, run = timed(fit, split, measure)
    if network.sparse_steps:
        return replace(run, steps="sparse steps")
    streamed = network.report["streamed_steps"] / network.steps
    ending = f"rank {network.rank}" if network.rank else f"{streamed:.0%} streamed, then dense"
    return replace(run, steps=ending if streamed else "dense")


def theirs(model: Any, split: Split, measure: str, _seed: int) -> Run:
    return timed(partial(model.fit, split.x, split.y), split, measure)[1]


def told(runs: list[Run], measure: str) -> str:
    score = format(accuracy(runs), ".2%" if measure == "accuracy" else ".4g")
    steps = f", {runs[0].steps}" if runs[0].steps else ""
    return f"{score} in {seconds(runs):.2f} s{steps}"


def against(work: str, measure: str, **runs: list[Run]) -> Line:
    parts = (f"{name} {told(own, measure)}" for name, own in runs.items())
    return Line(f"{work}: {measure}", "; ".join(parts))


def lacking(bench: Bench, *names: str) -> list[Line]:
    absent = [name for name in names if not bench.data or not (bench.data / name).exists()]
    return [Line(f"Needs {name}", "skipped: give its folder as `DATA`") for name in absent]


def embeddings(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, *suite.BANKING))
    if absent or not bench.data:
        return
    split = suite.banking_embeddings(bench.data)
    own, mlp = take_turns(
        3,
        partial(ours, split, "accuracy"),
        lambda seed: theirs(MLPClassifier(random_state=seed), split, "accuracy", seed),
    )
    linear = [theirs(LogisticRegressionCV(), split, "accuracy", 0)]
    work = "Banking77 embeddings"
    yield against(work, "accuracy", rankstream=own, MLPClassifier=mlp, LogisticRegressionCV=linear)
    line = sooner(f"{work}: sooner than `MLPClassifier`", own, mlp, by_processor(10, 6))
    yield line.also("at least 92.4%", accuracy(own) >= 0.924)


def as_entries(split: Split) -> Split:
    x, held_x = (scipy.sparse.csr_matrix(rows, dtype="f4") for rows in (split.x, split.held_x))
    return replace(split, x=x, held_x=held_x)


def fingerprints(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, suite.HIV))
    if absent or not bench.data:
        return
    split = suite.hiv_fingerprints(bench.data)
    entries = as_entries(split)
    own, boosted = take_turns(
        3,
        partial(ours, split, "AUC"),
        partial(theirs, LGBMClassifier(n_jobs=THREADS, verbose=-1), entries, "AUC"),
    )
    forest = [theirs(RandomForestClassifier(n_jobs=THREADS, random_state=0), entries, "AUC", 0)]
    yield against("HIV fingerprints", "AUC", rankstream=own, LightGBM=boosted, forest=forest)
    if not bench.release:
        yield NO_RELEASE
        return
    files = [bench.save("bits", split.x), "--labels", bench.save("active", split.y)]

    def command(program: Bench, seed: int) -> Run:
        run = program.seeded(files, seed)
        network = rankstream.load(bench.folder / "model.safetensors")
        return replace(run, accuracy=MEASURES["AUC"](network, split.held_x, split.held_y))

    now, before = take_turns(3, partial(command, bench), partial(command, bench.released()))
    yield against("HIV fingerprints", "AUC", now=now, release=before)
    line = sooner("HIV fingerprints: sooner than the first release", now, before, 5)
    yield line.also("no lower AUC", accuracy(now) >= accuracy(before))


def as_files(bench: Bench, split: Split) -> Split:
    """We read CSV files, so that dates are dates. The time of that is counted."""
    paths = bench.folder / "rows.csv", bench.folder / "held.csv"
    split.x.assign(target=split.y).to_csv(paths[0], index=False)
    split.held_x.to_csv(paths[1], index=False)
    return Split(*paths, None, split.held_y)


def loss_of(split: Split) -> str:
    return "RMSE" if split.y.dtype.kind in "if" and split.y.nunique() > 2 else "log loss"


_TRAINED: dict[object, tuple[Any, Split, Run]] = {}


def fitted_catboost(split: Split, classes: bool, **settings: int) -> tuple[Any, Split, Run]:
    """With its defaults, and with text columns as categories. The split is as it was given them.

    Several cases need the same model, which takes minutes, so one run trains it once.
    """
    key = (*split.x, len(split.x), str(split.y.dtype), classes, *settings.items())
    if key in _TRAINED:
        return _TRAINED[key]
    text = list(split.x.select_dtypes(exclude="number"))
    x, held_x = (
        rows.assign(**{column: rows[column].fillna("").astype(str) for column in text})
        for rows in (split.x, split.held_x)
    )
    trees = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=text,
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
        **settings,
    )
    given = replace(split, x=x, held_x=held_x)
    run = theirs(trees, given, "log loss" if classes else "RMSE", 0)
    return _TRAINED.setdefault(key, (trees, given, run))


def catboost(split: Split, classes: bool) -> Run:
    return fitted_catboost(split, classes)[2]


def partial_least_squares(split: Split) -> Run:
    pls = GridSearchCV(PLSRegression(), {"n_components": np.arange(1, 31)})
    return theirs(pls, split, "RMSE", 0)


def tables(bench: Bench) -> Iterator[Line]:
    """`benchmarks.fit_tables` has `fit` and CatBoost on the same tables."""
    for name, split in suite.tables().items():
        own = [ours(as_files(bench, split), loss_of(split), seed) for seed in range(3)]
        yield against(name, loss_of(split), rankstream=own)
    split = suite.meat_spectra()
    own = [ours(split, "RMSE", seed) for seed in range(3)]
    yield against("Meat spectra", "RMSE", rankstream=own, PLS=[partial_least_squares(split)])


CASES = {"embeddings": embeddings, "fingerprints": fingerprints, "tables": tables}
