"""Averaged operators."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _arrays, _core, _points
from rankstream._arrays import Doubles
from rankstream._points import Step as Step
from rankstream._recipes import Remade, remembered
from rankstream._terms import Term


class Operator(Remade):
    """A map T on vectors or matrices, with what is known of it. Its residual is x - T(x).

    A plain function does wherever an operator is wanted. Wrap it to say more:

    Args:
        alpha: T = (1 - alpha) I + alpha S for some nonexpansive S.
        contraction: A Lipschitz constant of T below 1.
        decay: The part of the residual that is this times x, as from weight decay.
        objective: What the iteration lowers.

    >>> halve = Operator(lambda x: x / 2, alpha=0.25, contraction=0.5)
    >>> halve([2, 6]).tolist()
    [1.0, 3.0]
    """

    # The shape in which callbacks get their points, where that is not the caller's.
    _shape: _points.Shape | None = None

    def __init__(
        self,
        step: Step,
        *,
        alpha: float | None = None,
        contraction: float | None = None,
        decay: float = 0,
        objective: Callable[[Doubles], float] | None = None,
    ) -> None:
        self._core = _core.Operator.custom(
            {
                "step": _points.matrix_map(step, "the step"),
                "alpha": alpha,
                "contraction": contraction,
                "decay": decay,
                "objective": objective and _points.scalar_map(objective, "`objective`"),
            }
        )
        self._remember(
            Operator, step, alpha=alpha, contraction=contraction, decay=decay, objective=objective
        )

    @classmethod
    def _wrap(cls, core: _core.Operator) -> Self:
        op = cls.__new__(cls)
        op._core = core
        return op

    @property
    def alpha(self) -> float | None:
        return self._core.alpha

    @property
    def contraction(self) -> float | None:
        return self._core.contraction

    @property
    def shape(self) -> tuple[int, int] | None:
        """Of its argument, or None if any will do."""
        return self._core.shape if all(self._core.shape) else None

    def __call__(self, point: ArrayLike, /) -> Doubles:
        shape = np.shape(point)
        with _points.shaped(self._shape or shape):
            return self._core.apply(_arrays.matrix(point, "The point")).reshape(shape)

    def __repr__(self) -> str:
        shape = "any shape" if self.shape is None else "{} x {}".format(*self.shape)
        known = "not known to be averaged" if self.alpha is None else f"alpha {self.alpha:.4g}"
        return f"<Operator: on {shape}, {known}>"


def core_of(op: Operator | Step) -> _core.Operator:
    if isinstance(op, Term):
        raise TypeError("A Term is no operator. Make one of it, with gradient_step for instance.")
    return (op if isinstance(op, Operator) else Operator(op))._core


def _term(term: Term) -> _core.Term:
    if not isinstance(term, Term):
        raise TypeError(f"A Term is needed, not a {type(term).__name__}. See rankstream.Term.")
    return term._core


@remembered
def gradient_step(loss: Term, *, step: float | None = None) -> Operator:
    """x - step * gradient. The step must be below 2 over the smoothness, and is 1 over it if None.

    >>> from rankstream import least_squares
    >>> gradient_step(least_squares([[1.0]], [4]), step=0.5)([0]).tolist()
    [2.0]
    """
    return Operator._wrap(_core.gradient_step(_term(loss), step))


@remembered
def proximal_step(term: Term, *, step: float = 1) -> Operator:
    """The proximal map, which for a constraint is the projection on it.

    >>> from rankstream import l1_norm
    >>> proximal_step(l1_norm(1))([3, 0.5]).tolist()
    [2.0, 0.0]
    """
    return Operator._wrap(_core.proximal_step(_term(term), step))


@remembered
def forward_backward(loss: Term, penalty: Term, *, step: float | None = None) -> Operator:
    """A gradient step on `loss`, and then the proximal map of `penalty`.

    >>> from rankstream import l1_norm, least_squares
    >>> forward_backward(least_squares([[1.0]], [4]), l1_norm(1), step=1)([0]).tolist()
    [3.0]
    """
    return Operator._wrap(_core.forward_backward(_term(loss), _term(penalty), step))


@remembered
def douglas_rachford(first: Term, second: Term, *, step: float | None = None) -> Operator:
    """The splitting for two terms with proximal maps. `solve` returns their minimiser.

    >>> from rankstream import box_constraint, l1_norm, solve
    >>> solve(douglas_rachford(l1_norm(1), box_constraint(2, 5)), [9]).solution.round(6).tolist()
    [2.0]
    """
    return Operator._wrap(_core.douglas_rachford(_term(first), _term(second), step))


@remembered
def compose(first: Operator | Step, second: Operator | Step) -> Operator:
    """`first`, and then `second`.

    >>> compose(lambda x: x + 1, lambda x: x / 2)([3]).tolist()
    [2.0]
    """
    return Operator._wrap(_core.compose(core_of(first), core_of(second)))
