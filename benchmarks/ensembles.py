"""`fit` with its defaults, beside each field's usual tool."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import rankstream
from benchmarks import datasets, suite
from benchmarks.fit_tables import total
from benchmarks.harness import (
    NO_RELEASE,
    THREADS,
    Bench,
    Line,
    Run,
    accuracy,
    no_slower,
    peak_megabytes,
    seconds,
    sooner,
    take_turns,
)
from benchmarks.suite import Split
from benchmarks.time_to_accuracy import by_processor
from benchmarks.workloads import (
    MEASURES,
    against,
    as_entries,
    as_files,
    catboost,
    lacking,
    loss_of,
    partial_least_squares,
    theirs,
    timed,
)


def fitted(split: Split, measure: str, seed: int, **options: Any) -> tuple[Any, Run]:
    fit = partial(rankstream.fit, split.x, split.y, seed=seed, threads=THREADS, **options)
    return timed(fit, split, measure)


def ours(split: Split, measure: str, seed: int) -> Run:
    return fitted(split, measure, seed)[1]


def loss_ratio(work: str, own: list[Run], rival: list[Run], most: float) -> Line:
    ratio = statistics.geometric_mean(
        a.accuracy / b.accuracy for a, b in zip(own, rival, strict=True)
    )
    return Line(
        f"{work}: geometric mean of loss over CatBoost's",
        f"{ratio:.3f}",
        f"at most {most:.2f}",
        ratio <= most,
    )


def ten_tables(bench: Bench) -> Iterator[Line]:
    own, thorough, rival, optimism, gaps = [], [], [], [], []
    for name, split in suite.more_tables().items():
        files, measure = as_files(bench, split), loss_of(split)
        model, run = fitted(files, measure, 0)
        own.append(run)
        optimism.append(model.optimism / model.error)
        gaps.append(run.accuracy / model.error)
        rival.append(catboost(split, measure != "RMSE"))
        thorough.append(fitted(files, measure, 0, effort="thorough")[1])
        yield against(name, measure, fit=own[-1:], thorough=thorough[-1:], CatBoost=rival[-1:])
    yield loss_ratio("Ten tables", own, rival, 0.99)
    yield no_slower("Ten tables: time over CatBoost's", total(own), total(rival), 1)
    yield loss_ratio("Ten tables, thorough", thorough, rival, 0.97)
    yield no_slower("Ten tables: thorough over normal time", total(thorough), total(own), 10)
    yield Line(
        "Ten tables: optimism of the cross-validated loss",
        f"{statistics.mean(optimism):.1%} on average, at most {max(optimism):.1%}; "
        f"test over cross-validated loss {statistics.geometric_mean(gaps):.3f}",
    )


def faint_band(rows: int, seed: int) -> tuple[Any, Any]:
    """Spectra of 200 channels, whose target sets a narrow band that is 1,000 times fainter."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, 200)
    broad = np.exp(-(((axis - np.linspace(0.1, 0.9, 4)[:, None]) / 0.2) ** 2))
    amount = random.normal(size=rows)
    x = random.normal(size=(rows, 4)) @ broad + 2e-4 * random.normal(size=(rows, 200))
    return x + 1e-3 * amount[:, None] * np.exp(-(((axis - 0.4) / 0.04) ** 2)), amount


def spectra(_bench: Bench) -> Iterator[Line]:
    split = suite.meat_spectra()
    own = [ours(split, "RMSE", seed) for seed in range(3)]
    line = against("Meat spectra", "RMSE", fit=own, PLS=[partial_least_squares(split)])
    yield replace(line, target="under 1.5", met=accuracy(own) < 1.5)
    r2 = rankstream.fit(*faint_band(70, 0), threads=THREADS).score(*faint_band(1000, 1))
    yield Line("A faint band in 70 made spectra: R²", f"{r2:.3f}", "at least 0.94", r2 >= 0.94)


def mistyped(texts: list[str]) -> list[str]:
    """A fifth of the longer words lose a letter, swap two, or have a wrong one."""
    random = np.random.default_rng(0)

    def slip(word: str) -> str:
        if len(word) < 4 or random.random() >= 0.2:
            return word
        k = random.integers(1, len(word) - 1)
        pair = word[k + 1], word[k + 1] + word[k], chr(97 + random.integers(26)) + word[k + 1]
        return word[:k] + pair[int(random.integers(3))] + word[k + 2 :]

    return [" ".join(map(slip, text.split())) for text in texts]


def typos(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, *suite.BANKING))
    if absent or not bench.data:
        return
    texts = suite.banking_texts(bench.data)
    texts = replace(texts, held_x=mistyped(texts.held_x))
    own = [ours(replace(texts, x={"text": texts.x}, held_x={"text": texts.held_x}), "accuracy", 0)]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    svm = [theirs(make_pipeline(make_union(words, characters), LinearSVC()), texts, "accuracy", 0)]
    line = against("Banking77 with typos", "accuracy", fit=own, LinearSVC=svm)
    yield replace(line, target="at least 88.5%", met=accuracy(own) >= 0.885)


def banking(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, *suite.BANKING))
    if absent or not bench.data:
        return
    paths = [bench.data / name for name in suite.BANKING]
    raw = Split(paths[0], paths[1], None, pd.read_csv(paths[1])["category"])
    words = suite.word_weights(suite.banking_texts(bench.data))
    own, svm = take_turns(
        3, partial(ours, raw, "accuracy"), partial(theirs, LinearSVC(), words, "accuracy")
    )
    yield against("Banking77 as raw text", "accuracy", fit=own, LinearSVC=svm)
    line = no_slower("Banking77 as raw text: time over `LinearSVC`'s", own, svm, 10)
    yield line.also("at least 90.5%", accuracy(own) >= 0.905)

    split = suite.banking_embeddings(bench.data)
    own = [ours(split, "accuracy", seed) for seed in range(3)]
    linear = [theirs(LogisticRegressionCV(), split, "accuracy", 0)]
    yield against("Banking77 embeddings", "accuracy", fit=own, LogisticRegressionCV=linear)
    line = sooner("Banking77 embeddings: sooner than `LogisticRegressionCV`", own, linear, 10)
    yield line.also("within 0.3 points", accuracy(own) >= accuracy(linear) - 0.003)


def molecules(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, suite.HIV))
    if absent or not bench.data:
        return
    split = suite.hiv_fingerprints(bench.data)
    models, runs = zip(*(fitted(split, "AUC", seed) for seed in range(3)), strict=True)
    loss = statistics.mean(MEASURES["log loss"](m, split.held_x, split.held_y) for m in models)
    trees = RandomForestClassifier(n_jobs=THREADS, random_state=0)
    own, forest = list(runs), [theirs(trees, as_entries(split), "AUC", 0)]
    yield against("HIV fingerprints", "AUC", fit=own, forest=forest)
    yield Line("HIV fingerprints: log loss", f"{loss:.4f}", "at most 0.112", loss <= 0.112)
    line = sooner("HIV fingerprints: sooner than a random forest", own, forest, 1)
    yield line.also("AUC at least 0.82", accuracy(own) >= 0.82)


def images(bench: Bench) -> Iterator[Line]:
    """The dense runs have the networks' size, steps and penalties, and hold out as many rows."""
    files = *datasets.fashion_flags(bench.fashion), "-o", bench.folder / "model.safetensors"
    report = bench.report("fit", *files)
    score = report["test"]["accuracy"]
    measured = f"{score:.2%} in {report['seconds']:.1f} s"
    yield Line("Fashion-MNIST: accuracy of `fit`", measured, "at least 90.3%", score >= 0.903)

    report = bench.report("fit", *files, "--effort", "quick", "--folds", 10)
    network = max(report["members"], key=lambda member: member["weight"])
    flags = [*datasets.fashion_flags(bench.fashion), "--dense", "--validation", 0.1]
    flags += ["--hidden", ",".join(map(str, network["hidden"]))]
    flags += ["--epochs", network["steps"] * network["batch_size"] // 54000]
    for key in ("batch_size", "learning_rate", "weight_decay", "dropout"):
        flags += ["--" + key.replace("_", "-"), network[key]]
    dense = [bench.seeded(flags, seed) for seed in range(10)]
    work = f"Fashion-MNIST: 10 networks on one projection of rank {network['rank']}"
    yield sooner(
        f"{work}, against 10 dense runs", [Run(report["seconds"])], total(dense), by_processor(5, 3)
    )
    yield Line(
        f"{work}: accuracy",
        f"{report['test']['accuracy']:.2%} together; a dense run has {accuracy(dense):.2%}",
    )


def beside_release(bench: Bench) -> Iterator[Line]:
    """Data that gets no trees must not have become worse, or much slower."""
    yield from (absent := lacking(bench, *suite.BANKING, suite.HIV))
    if not bench.release:
        yield NO_RELEASE
    if absent or not bench.data or not bench.release:
        return

    def arrays(name: str, split: Split) -> list[object]:
        parts = split.x, split.y, split.held_x, split.held_y
        x, y, held_x, held_y = (
            bench.save(f"{name}{k}", np.asarray(p)) for k, p in enumerate(parts)
        )
        return [x, "--labels", y, "--test", held_x, "--test-labels", held_y]

    def run(side: Bench, words: Callable[[int], list[object]], seed: int) -> Run:
        model = "-o", bench.folder / "model.safetensors"
        report = side.report("fit", *words(seed), "--seed", seed, *model)
        return Run(report["seconds"], report["test"].get("log_loss") or report["test"]["rmse"])

    def meats(seed: int) -> list[object]:
        """A test of so few rows says little, so each turn has another."""
        given = suite.meat_spectra()
        x, y = np.r_[given.x, given.held_x], np.r_[given.y, given.held_y]
        return arrays("s", Split(*train_test_split(x, y, test_size=0.2, random_state=seed)))

    embeddings = suite.banking_embeddings(bench.data)
    known = np.unique(embeddings.y)
    numbered = {key: np.searchsorted(known, getattr(embeddings, key)) for key in ("y", "held_y")}
    vectors = [*arrays("e", replace(embeddings, **numbered)), "--task", "classify"]
    texts = [bench.data / name for name in suite.BANKING]
    bits = arrays("h", suite.hiv_fingerprints(bench.data))
    works: list[tuple[str, int, Callable[[int], list[object]]]] = [
        ("Banking77 as raw text", 3, lambda _: [texts[0], "--test", texts[1]]),
        ("Banking77 embeddings", 3, lambda _: vectors),
        ("Meat spectra", 20, meats),
        ("HIV fingerprints", 3, lambda _: bits),
        ("Fashion-MNIST", 3, lambda _: datasets.fashion_flags(bench.fashion)),
    ]
    for work, turns, words in works:
        sides = (partial(run, side, words) for side in (bench, bench.released()))
        own, old = take_turns(turns, *sides)
        ratio = accuracy(own) / accuracy(old)
        line = no_slower(f"{work}: time over the release's", own, old, 1.3)
        line = replace(line, measured=f"{line.measured}; {ratio:.3f} of its test loss")
        yield line.also("no worse a loss, within 1%", ratio <= 1.01)


def many_rows(bench: Bench) -> Iterator[Line]:
    """Friedman's first function, with 10 useless columns."""
    random = np.random.default_rng(0)
    x = random.random((500_000, 15), np.float32)
    y = (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1])
        + 20 * (x[:, 2] - 0.5) ** 2
        + 10 * x[:, 3]
        + 5 * x[:, 4]
    )
    rows = np.column_stack([x, y + random.normal(size=len(x))]).astype(np.float32)
    small, large = bench.save("tenth", rows[:50_000]), bench.save("whole", rows)
    model = "-o", bench.folder / "model.safetensors"
    tenth, whole = ([Run(bench.report("fit", path, *model)["seconds"])] for path in (small, large))
    yield no_slower("500,000 rows: time over that of 50,000", whole, tenth, 12)
    began, limit = time.perf_counter(), 200
    peak = peak_megabytes(
        bench.program, "fit", large, *model, "--threads", THREADS, "--memory-limit", f"{limit}M"
    )
    slower = (time.perf_counter() - began) / seconds(whole)
    yield Line(
        f"500,000 rows under {limit} MiB: peak memory",
        f"{peak:.0f} MB, in {slower:.1f}x the time",
        "within the limit",
        peak * 1e6 <= limit * 2**20,
    )


CASES = {
    "fit-ten": ten_tables,
    "fit-spectra": spectra,
    "fit-banking": banking,
    "fit-typos": typos,
    "fit-molecules": molecules,
    "fit-images": images,
    "fit-rows": many_rows,
    "fit-release": beside_release,
}
