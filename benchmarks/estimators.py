"""The estimators beside scikit-learn's, both with their defaults."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from mlxtend.data import autompg_data
from numpy.typing import NDArray
from sklearn import datasets as toys
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler, scale
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.harness import THREADS, Bench, Line
from rankstream.sklearn import StreamedMLPClassifier, StreamedMLPRegressor

Array = NDArray[Any]
Split = tuple[Array, Array, Array, Array]  # Rows and targets to fit, then those to score.


def folds(data: tuple[Array, Array], classes: bool = True) -> Iterator[Split]:
    x, y = data
    splitter = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)
    for train, held in splitter.split(x, y):
        yield x[train], y[train], x[held], y[held]


def standardised(split: Split, classes: bool) -> Split:
    x, y, held_x, held_y = split
    scaler = StandardScaler().fit(x)
    if not classes:
        y, held_y = scale(y), (held_y - y.mean()) / y.std()
    return scaler.transform(x), y, scaler.transform(held_x), held_y


def fit(model: Any, split: Split) -> tuple[float, float]:
    with threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        began = time.perf_counter()
        model.fit(*split[:2])
        seconds = time.perf_counter() - began
    return 100 * model.score(*split[2:]), seconds


def compare(name: str, splits: Iterable[Split], classes: bool = True, least: float = 1) -> Line:
    """We get the raw data. scikit-learn gets it standardised, targets too, outside its time."""
    ours = StreamedMLPClassifier if classes else StreamedMLPRegressor
    theirs = MLPClassifier if classes else MLPRegressor
    runs = [
        (
            fit(ours(random_state=seed, threads=THREADS), split),
            fit(theirs(random_state=seed), standardised(split, classes)),
        )
        for seed, split in enumerate(splits)
    ]
    (score, seconds), (their_score, their_seconds) = np.mean(runs, axis=0)
    return Line(
        f"{name}: {'accuracy' if classes else 'R²'} in percent, and time to fit",
        f"{score:.2f} against {their_score:.2f}; {their_seconds / seconds:.1f}x sooner "
        f"({seconds:.3g} s against {their_seconds:.3g} s)",
        f"within 1 point; {f'at least {least:g}x ' if least > 1 else ''}sooner",
        bool(score >= their_score - 1 and their_seconds > least * seconds),
    )


def tables(_: Bench) -> Iterator[Line]:
    yield compare("Digits", folds(toys.load_digits(return_X_y=True)))
    yield compare("Breast cancer", folds(toys.load_breast_cancer(return_X_y=True)))
    yield compare("Wine", folds(toys.load_wine(return_X_y=True)))
    yield compare("Diabetes", folds(toys.load_diabetes(return_X_y=True), False), False)
    cars, mileage = autompg_data()
    yield compare("Auto MPG", folds((cars[:, :-1].astype(float), mileage), False), False)


def wide(_: Bench) -> Iterator[Line]:
    train, held = datasets.indian_pines(0)
    yield compare("Indian Pines", [(train.x, train.y, held.x, held.y)])
    mnist = datasets.mnist_5k()
    yield compare("MNIST 5k", folds((mnist.x, mnist.y)), least=2)


def fashion(bench: Bench) -> Iterator[Line]:
    train, test = (datasets.fashion_pixels(bench.fashion, part) for part in ("train", "t10k"))
    yield compare("Fashion-MNIST", [(train.x, train.y, test.x, test.y)], least=5)


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "estimators-tables": tables,
    "estimators-wide": wide,
    "estimators-fashion": fashion,
}
