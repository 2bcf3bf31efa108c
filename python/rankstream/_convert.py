"""Operators of low rank."""

import contextlib
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _arrays, _core, _points
from rankstream._arrays import Doubles, PathLike
from rankstream._domains import Domain, open_domain
from rankstream._operators import Operator, Step, core_of
from rankstream._problem import Problem, as_problem
from rankstream._result import OnProgress, Report, Result, run_options


def _shape_taken(original: Operator | Step, center: Doubles) -> _points.Shape:
    """A file does not say whether a function wants its one column as a vector."""
    if center.shape[1] == 1:
        with contextlib.suppress(ValueError, IndexError):
            if np.shape(original(center[:, 0].copy())) == (len(center),):
                return (len(center),)
    return center.shape


class LowRankOperator(Operator, Result):
    """An operator whose residual is a multiple of x plus `rank` rank-one matrices.

    `error` bounds the distance of its residual from the original's, on the `scope` that it names.
    """

    rank: int
    rank_lower_bound: int
    form: str
    scope: str
    measured_error: float
    fixed_point_bound: float | None
    break_even_steps: float | None

    def __init__(self) -> None:
        raise TypeError("A LowRankOperator comes from `convert` or `load`.")

    def _adopt(self, core: _core.LowRankOperator, report: Report) -> None:
        self._low_rank = core
        self._core = core.as_operator()
        self.report = report

    @classmethod
    def _open(cls, file: _core.File, source: str, original: Operator | Step | None) -> Self:
        core = _core.LowRankOperator.from_file(file, source, None)
        op = cls.__new__(cls)
        if original is not None:
            op._shape = _shape_taken(original, core.center())
            with _points.shaped(op._shape):
                core = _core.LowRankOperator.from_file(file, source, core_of(original))
        op._adopt(core, file.metadata(source)["report"])
        return op

    def __getstate__(self) -> dict[str, Any]:
        if self.form == "projected":
            raise TypeError(
                "The projected form calls the original operator, so it cannot be pickled. Save it, "
                "and load it with `original`."
            )
        return {
            "file": self._low_rank.to_file().bytes(),
            "report": self.report,
            "shape": self._shape,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        file, self._shape = _core.File.parse(state["file"]), state["shape"]
        self._adopt(_core.LowRankOperator.from_file(file, "the operator", None), state["report"])

    def __repr__(self) -> str:
        return self._summary(
            "{} on {} x {}".format(self.form, *self._core.shape), f"rank {self.rank}"
        )

    def distance_from_domain(self, point: ArrayLike, /) -> float:
        """Outside the domain, the error grows in proportion to this."""
        return self._low_rank.distance_from_domain(_arrays.matrix(point, "The point"))

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file, which `load` and the command read."""
        self._low_rank.to_file().write(path)


def convert(
    operator: Operator | Step | Problem | PathLike,
    domain: Domain | None = None,
    *,
    tolerance: float | None = None,
    rank: int | None = None,
    form: Literal["shepard", "projected", "quadratic"] = "shepard",
    lipschitz: float | None = None,
    samples: int | None = None,
    max_points: int = 1_000_000,
    inverse_distance: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> LowRankOperator:
    """Turns an averaged operator into one of low rank, on a domain.

    Args:
        operator: A function from x to T(x), an `Operator`, or a problem with its own domain.
        tolerance: On the largest norm of the residual's error. Give it, `rank` or both.
        form: How the coefficients follow from a point: by interpolation, from the original, or as
            the gradient of a quadratic.
        lipschitz: The residual's constant. If None it is 2 alpha, or 2, as for any averaged step.
        samples: Take this many random points of a box, and not a net.
        inverse_distance: Interpolate with 1 / (distance + delta), which has no bound.

    >>> import numpy as np
    >>> from rankstream import Box
    >>> box = Box(np.zeros((3, 3)), [np.ones((3, 3)) / 3], radius=1)
    >>> op = convert(lambda x: x / 2, box, tolerance=0.1)
    >>> op.rank, op.error <= 0.1, op.evidence
    (1, True, 'conditional')
    """
    step: Any = operator
    if problem := as_problem(operator, seed):
        step, domain = problem.operator, domain or problem.domain
    where, shape = open_domain(domain)
    options = run_options(locals())
    converted = LowRankOperator.__new__(LowRankOperator)
    converted._shape = shape
    with _points.shaped(shape):
        converted._adopt(*_core.convert(core_of(step), where, options))
    converted._announce(tolerance, "Try another `form`, a higher rank or a smaller domain.")
    return converted
