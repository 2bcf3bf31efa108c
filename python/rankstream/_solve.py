"""Fixed points, and tests of operators."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _arrays, _core, _plots, _points
from rankstream._arrays import Doubles, PathLike
from rankstream._convert import LowRankOperator
from rankstream._domains import Domain, open_domain
from rankstream._errors import InputError
from rankstream._operators import Operator, Step, core_of
from rankstream._problem import Problem, as_problem
from rankstream._result import OnProgress, Report, Result, run_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Solution(Result):
    """The outcome of `solve`. `solution` has the shape of the start."""

    solution: Doubles
    stop: str
    iterations: int
    evaluations: int
    residual: float
    objective: float | None
    distance_bound: float | None

    def __init__(self, solution: Doubles, report: Report, history: Doubles) -> None:
        self.solution = solution
        self.report = report
        self._history = history

    def __repr__(self) -> str:
        return self._summary(f"{self.stop} after {self.iterations} iterations")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the residual at each iteration."""
        ax = _plots.axes(ax, "iteration", "relative residual")
        _plots.falling(ax, self._history[:, 0], self._history[:, 1], "residual")
        return _plots.finish(ax, self.tolerance)


def solve(
    operator: Operator | Step | Problem | PathLike,
    start: ArrayLike | None = None,
    *,
    tolerance: float = 1e-10,
    max_iterations: int = 100_000,
    anderson: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Solution:
    """Iterates an operator toward its fixed point. A converted one runs on its K coefficients.

    Args:
        operator: A function from x to T(x), an `Operator`, or a problem with its own start.
        start: If None, zeros of the operator's shape, or the center of a converted one's domain.
        tolerance: On the residual's norm, over the larger of the point's and the first residual's.
        anderson: Iterates that the acceleration remembers; 0 for none. If None it is 10, unless the
            operator was converted or is not convex.

    >>> import numpy as np
    >>> solve(np.cos, [0.0]).solution.round(6).tolist()
    [0.739085]
    """
    op: Any = operator
    if problem := as_problem(operator, seed):
        op, start = problem.operator, problem.start if start is None else start
    core = op._low_rank if isinstance(op, LowRankOperator) else core_of(op)
    shape = op._shape if isinstance(op, Operator) else None
    if start is None:
        start = core.center() if isinstance(core, _core.LowRankOperator) else np.zeros(core.shape)
        if not start.size:
            raise InputError("The operator takes any shape, so give it a `start`.")
        start = start.reshape(shape) if shape else start[:, 0] if start.shape[1] == 1 else start
    options = run_options(locals())
    with _points.shaped(shape or np.shape(start)):
        point, report, history = _core.solve(core, _arrays.matrix(start, "The start"), options)
    found = Solution(point.reshape(np.shape(start)), report, history)
    found._announce(tolerance, "Raise it, or `max_iterations`.")
    return found


@dataclass(frozen=True, eq=False)
class Averagedness:
    """`first` and `second` are the pair that S = I - r / alpha moved apart most, by `expansion`."""

    holds: bool
    alpha: float
    expansion: float
    pairs: int
    first: Doubles = field(repr=False)
    second: Doubles = field(repr=False)


def averagedness(
    operator: Operator | Step,
    center: ArrayLike,
    *,
    radius: float = 1,
    pairs: int = 200,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Averagedness:
    """Searches near `center` for a pair that refutes the operator's alpha, or 1 if it has none.

    A pair can refute averagedness. No number of them can prove it.

    >>> averagedness(lambda x: 2 * x, [0, 0]).holds
    False
    """
    shape = np.shape(center)
    options = run_options(locals()) | {"points": pairs}
    with _points.shaped(shape):
        holds, alpha, expansion, tried, first, second = _core.averagedness(
            core_of(operator), _arrays.matrix(center, "The center"), radius, options
        )
    return Averagedness(holds, alpha, expansion, tried, first.reshape(shape), second.reshape(shape))


@dataclass(frozen=True, eq=False)
class ResidualDistance:
    """The largest `distance` between two residuals that was seen, `at` one of `points` points."""

    distance: float
    points: int
    at: Doubles = field(repr=False)


def residual_distance(
    a: Operator | Step,
    b: Operator | Step,
    domain: Domain,
    *,
    points: int = 200,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> ResidualDistance:
    """Measures d_R at every sample, or at `points` random points and corners of a box.

    >>> from rankstream import Samples
    >>> residual_distance(lambda x: x, lambda x: x / 2, Samples([[0, 2], [6, 8]])).distance
    5.0
    """
    where, shape = open_domain(domain)
    options = run_options(locals())
    with _points.shaped(shape):
        distance, seen, at = _core.residual_distance(core_of(a), core_of(b), where, options)
    return ResidualDistance(distance, seen, at.reshape(shape))
