"""`train` on sparse rows: beside `LinearSVC` on words, and as the columns in use multiply."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse
from sklearn.svm import LinearSVC

from benchmarks import suite
from benchmarks.harness import Bench, Line, accuracy, no_slower, sooner, take_turns
from benchmarks.suite import Split
from benchmarks.workloads import against, lacking, ours, theirs

ROUNDS = 9


def words(bench: Bench) -> Iterator[Line]:
    yield from (absent := lacking(bench, *suite.BANKING))
    if absent or not bench.data:
        return
    split, goal = suite.word_weights(suite.banking_texts(bench.data)), 0.9
    run = partial(ours, split, "accuracy")
    enough = (n for n in range(1, 10) if accuracy(*take_turns(3, partial(run, epochs=n))) >= goal)
    epochs = next(enough, 10)
    usual, short, svm = take_turns(
        ROUNDS, run, partial(run, epochs=epochs), partial(theirs, LinearSVC(), split, "accuracy")
    )
    for work, own in ("with the defaults", usual), (f"in {epochs} epochs", short):
        yield against(f"Banking77 words {work}", "accuracy", rankstream=own, LinearSVC=svm)
        line = sooner(f"Banking77 words {work}: sooner than `LinearSVC`", own, svm, 3)
        yield line.also("at least 90%", accuracy(own) >= goal)


def power_law(columns: int, rows: int = 25_000, entries: int = 40) -> Split:
    """The k-th commonest column is drawn with a chance of 1/k, as words are."""
    random = np.random.default_rng(0)
    chances = 1 / random.permutation(np.arange(1, columns + 1))
    drawn = random.choice(columns, rows * entries, p=chances / chances.sum())
    starts = np.arange(rows + 1) * entries
    x = scipy.sparse.csr_array((np.ones(len(drawn)), drawn, starts), (rows, columns)).sign()
    score = x @ random.normal(size=columns)
    return suite.split(x, (score > np.median(score)).astype(int), classes=True)


def more_columns(_bench: Bench) -> Iterator[Line]:
    few, many = power_law(20_000), power_law(200_000)
    used = " against ".join(f"{len(np.unique(own.x.indices)):,}" for own in (many, few))
    for length, options in ("the default epochs", {}), ("one epoch", {"epochs": 1}):
        sides = (partial(ours, own, "accuracy", **options) for own in (many, few))
        work = f"20,000 sparse rows for {length}, with {used} columns in use: time"
        wide, narrow = take_turns(ROUNDS, *sides)
        yield no_slower(work, wide, narrow, 4)


CASES = {"words": words, "columns": more_columns}
