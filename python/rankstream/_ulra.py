"""The test for streamability."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _arrays, _core, _plots, _points, _tables
from rankstream._arrays import Doubles, PathLike
from rankstream._decompose import read_tensor
from rankstream._domains import Domain, open_domain
from rankstream._errors import InputError
from rankstream._network import Network
from rankstream._operators import core_of
from rankstream._problem import Problem
from rankstream._result import OnProgress, Report, Result, run_options
from rankstream._tables import Columns, Dialect
from rankstream._train import Activation, Scale, Task, network_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Streamability(Result):
    """The outcome of `ulra`. `errors[K - 1]` is the worst relative error at rank K."""

    verdict: Literal["streamable", "non-streamable", "too-small"]
    score: float | None
    rank: int
    saving: float
    errors: list[float]
    shared_errors: list[float]
    spectrum: list[float]
    effective_rank: float
    decay_exponent: float | None
    tier: str | None

    def __init__(self, report: Report) -> None:
        self.report = report

    def __repr__(self) -> str:
        score = [] if self.score is None else [f"score {self.score:.3f}"]
        return self._summary(self.verdict, *score, f"rank {self.rank}")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the error against the rank."""
        ax = _plots.axes(ax, "rank", "worst relative error")
        for errors, label in (self.errors, "a basis for each"), (self.shared_errors, "one basis"):
            _plots.falling(ax, np.arange(len(errors)) + 1, errors, label, marker=".")
        return _plots.finish(ax, self.tolerance)


def _stack(stack: ArrayLike | PathLike, name: str, samples_first: bool) -> Doubles:
    array = read_tensor(stack) if _arrays.is_path(stack) else _arrays.doubles(stack, name)
    return np.ascontiguousarray(np.moveaxis(array, 0, -1)) if samples_first else array


def ulra(
    data: Any = None,
    y: Any = None,
    *,
    residuals: ArrayLike | PathLike | None = None,
    points: ArrayLike | PathLike | None = None,
    samples_first: bool = False,
    domain: Domain | None = None,
    tolerance: float | None = None,
    target: Columns | None = None,
    ignore: Columns | None = None,
    keep: Columns | None = None,
    categorical: Columns | None = None,
    weights: Any = None,
    dialect: Dialect | None = None,
    task: Task | None = None,
    scale: Scale = "auto",
    hidden: int | Sequence[int] | None = None,
    activation: Activation | None = None,
    init: Network | PathLike | None = None,
    optimizer: Literal["adam", "sgd", "gd"] | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    schedule: Literal["linear", "cosine", "constant"] | None = None,
    momentum: float | None = None,
    l2: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Streamability:
    """Tests whether residuals or gradients all have a low rank. There are three ways to call it:

    - `ulra(residuals=stack)`, for your own, rows x columns x samples unless `samples_first`. With
      the `points` at which they were taken, averagedness is judged too. An array of three axes may
      also be given alone.
    - `ulra(operator, domain)`, or a `Problem` or the path of its JSON file.
    - `ulra(X, y)`, for a network's gradients during a run. `target` to `epochs` are as for `train`.

    `tolerance` is the relative error at which to give the rank.

    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> stack = np.einsum("in,jn->ijn", random.normal(size=(40, 5)), random.normal(size=(30, 5)))
    >>> found = ulra(residuals=stack)
    >>> found.verdict, found.rank
    ('streamable', 1)
    """
    options = run_options(locals())
    if residuals is None and y is None and getattr(data, "ndim", 0) == 3:
        data, residuals = None, data
    if (data is None) == (residuals is None):
        raise InputError("Give either data or an operator, or else `residuals`.")
    if _arrays.is_path(data) and os.fspath(data).endswith(".json"):
        data = Problem.load(data, seed=seed)
    if isinstance(data, Problem):
        data, domain = data.operator, domain or y or data.domain
    shared = "task activation optimizer batch_size learning_rate schedule momentum l2 epochs"
    training = network_options(scale, hidden, init) | {key: options[key] for key in shared.split()}
    columns = {"target": target, "ignore": ignore, "keep": keep, "categorical": categorical}
    for_data = (*training.values(), *columns.values(), weights, dialect)
    if (residuals is not None or callable(data)) and any(given is not None for given in for_data):
        raise InputError("The options of `train` apply only to a data set. Leave them out.")
    if residuals is None and (points is not None or samples_first):
        raise InputError("`points` and `samples_first` describe `residuals`. Leave them out.")
    if domain is not None and not callable(data):
        raise InputError("`domain` goes with an operator. Leave it out.")

    if residuals is not None:
        places = None if points is None else _stack(points, "points", samples_first)
        stack = _stack(residuals, "residuals", samples_first)
        return Streamability(_core.ulra_of_stack(stack, places, options))
    if callable(data):
        where, shape = open_domain(domain or y)
        with _points.shaped(shape):
            return Streamability(_core.ulra_of_operator(core_of(data), where, options))
    rows = _tables.training_data(data, y, dialect, weights, None, **columns)
    return Streamability(_core.ulra_of_data(rows, training, options))
