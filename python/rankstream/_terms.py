"""Parts of an objective. A vector counts as a matrix of one column. A term copies its data."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _core, _points
from rankstream._arrays import Doubles, matrix, scalar
from rankstream._errors import InputError
from rankstream._recipes import Remade, remembered


class Term(Remade):
    """A part f of an objective, from your own functions. Calling it gives f(x).

    Args:
        proximal: Given x and a step s, the y that minimises s f(y) + ||y - x||² / 2.
        smoothness: The Lipschitz constant of the gradient.
        convexity: f less this times ||x||² / 2 is still convex.

    >>> half_square = Term(value=lambda x: x @ x / 2, gradient=lambda x: x, smoothness=1)
    >>> half_square([3, 4])
    12.5
    """

    def __init__(
        self,
        *,
        value: Callable[[Doubles], float] | None = None,
        gradient: _points.Step | None = None,
        proximal: Callable[[Doubles, float], ArrayLike] | None = None,
        smoothness: float | None = None,
        convex: bool = True,
        convexity: float = 0,
        name: str = "term",
    ) -> None:
        options: dict[str, object] = {
            "value": value and _points.scalar_map(value, "`value`"),
            "gradient": gradient and _points.matrix_map(gradient, "`gradient`"),
            "smoothness": smoothness,
            "convex": convex,
            "convexity": convexity,
            "name": name,
        }
        if proximal is not None:
            options["proximal"] = lambda s: _points.matrix_map(
                lambda x: proximal(x, s), "`proximal`"
            )
        self._core = _core.Term.custom(options)
        given = {"value": value, "gradient": gradient, "proximal": proximal}
        self._remember(Term, **options | given)

    @classmethod
    def _wrap(cls, core: _core.Term) -> Self:
        term = cls.__new__(cls)
        term._core = core
        return term

    @property
    def smoothness(self) -> float | None:
        return self._core.smoothness

    def __call__(self, point: ArrayLike, /) -> float:
        with _points.shaped(np.shape(point)):
            return self._core.value(matrix(point, "The point"))

    def __repr__(self) -> str:
        smooth = "" if self.smoothness is None else f", smoothness {self.smoothness:.4g}"
        return f"<Term: {self._core.name}{smooth}>"


@remembered
def least_squares(features: ArrayLike, targets: ArrayLike, *, l2: float = 0) -> Term:
    """||features @ x - targets||² / 2 over the number of rows, plus l2 ||x||² / 2.

    >>> least_squares([[1, 0], [0, 1]], [2, 2])([0, 0])
    2.0
    """
    return Term._wrap(
        _core.least_squares(matrix(features, "features"), matrix(targets, "targets"), l2)
    )


@remembered
def logistic(features: ArrayLike, targets: ArrayLike, *, l2: float = 0) -> Term:
    """The mean over rows of the logistic loss, summed over the columns of targets: 1, and 0 or -1.

    >>> round(logistic([[1], [2]], [0, 1])([0]), 3)
    0.693
    """
    return Term._wrap(_core.logistic(matrix(features, "features"), matrix(targets, "targets"), l2))


@remembered
def masked_entries(observed: ArrayLike, *, l2: float = 0) -> Term:
    """Half the squared distance from `observed`, over its entries that are not NaN.

    >>> masked_entries([[1, float("nan")]])([[3, 9]])
    2.0
    """
    return Term._wrap(_core.masked_entries(matrix(observed, "observed"), l2))


@remembered
def bilinear(left: ArrayLike, right: ArrayLike, targets: ArrayLike, *, l2: float = 0) -> Term:
    """Half the sum over k of (left[k] @ x @ right[k] - targets[k])².

    >>> bilinear([[1, 0]], [[0, 1]], [1])([[0, 3], [0, 0]])
    2.0
    """
    arrays = matrix(left, "left"), matrix(right, "right"), matrix(targets, "targets")
    return Term._wrap(_core.bilinear(*arrays, l2))


@remembered
def relu_network(
    features: ArrayLike,
    targets: ArrayLike,
    *,
    hidden: int,
    l2: float = 0,
    task: Literal["regress", "classify"] = "regress",
) -> Term:
    """The mean loss of a ReLU network with one hidden layer, which is not convex.

    Its matrix has a row [W1 | b1 | W2'] for each hidden unit, and b2 at the end of one more row.
    With task="classify", the targets are classes from 0.

    >>> relu_network([[1, 2]], [3], hidden=4)(relu_network_start(2, 4, 1) * 0)
    4.5
    """
    arrays = matrix(features, "features"), matrix(targets, "targets")
    if task not in ("regress", "classify"):
        raise InputError(f'task is {task!r}, but must be "regress" or "classify".')
    return Term._wrap(_core.relu_network(*arrays, hidden, l2, task == "classify"))


def relu_network_start(inputs: int, hidden: int, outputs: int, *, seed: int = 0) -> Doubles:
    """The weights that `train` starts from, as a matrix for `relu_network`.

    >>> relu_network_start(2, 4, 1).shape
    (5, 4)
    """
    return _core.relu_network_start(inputs, hidden, outputs, seed)


@remembered
def l1_norm(weight: float) -> Term:
    """`weight` times the sum of the entries' sizes.

    >>> l1_norm(2)([1, -3])
    8.0
    """
    return Term._wrap(_core.l1_norm(scalar(weight, "weight")))


@remembered
def nuclear_norm(weight: float) -> Term:
    """`weight` times the sum of the singular values.

    >>> round(nuclear_norm(1)([[3, 0], [0, -4]]), 9)
    7.0
    """
    return Term._wrap(_core.nuclear_norm(scalar(weight, "weight")))


@remembered
def box_constraint(lower: float, upper: float) -> Term:
    """Every entry lies from `lower` to `upper`, which may be infinite.

    >>> from rankstream import proximal_step
    >>> proximal_step(box_constraint(0, 1))([-1, 0.5, 2]).tolist()
    [0.0, 0.5, 1.0]
    """
    return Term._wrap(_core.box_constraint(scalar(lower, "lower"), scalar(upper, "upper")))


@remembered
def ball_constraint(radius: float) -> Term:
    """The Frobenius norm is at most `radius`.

    >>> from rankstream import proximal_step
    >>> proximal_step(ball_constraint(1))([0, 4]).tolist()
    [0.0, 1.0]
    """
    return Term._wrap(_core.ball_constraint(scalar(radius, "radius")))
