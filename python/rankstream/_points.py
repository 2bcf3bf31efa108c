"""The core's points are matrices. Callbacks get them in the shape in which the caller gave them."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from numpy.typing import ArrayLike

from rankstream import _arrays
from rankstream._arrays import Doubles
from rankstream._errors import InputError

Step = Callable[[Doubles], ArrayLike]
Shape = tuple[int, ...]

_shape: ContextVar[Shape | None] = ContextVar("shape", default=None)


@contextlib.contextmanager
def shaped(shape: Shape) -> Iterator[None]:
    token = _shape.set(shape)
    try:
        yield
    finally:
        _shape.reset(token)


def _as_given(point: Doubles) -> Doubles:
    shape = _shape.get()
    return point.reshape(shape) if shape is not None and len(shape) < 2 else point


def _require_callable(function: object, name: str) -> None:
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, but must be a function.")


def matrix_map(function: Step, name: str) -> Callable[[Doubles], Doubles]:
    def call(point: Doubles) -> Doubles:
        given = _as_given(point)
        found = _arrays.doubles(function(given), f"The result of {name}")
        if found.shape != given.shape:
            raise InputError(
                f"{name[0].upper()}{name[1:]} turned the shape {given.shape} into "
                f"{found.shape}. It must keep the shape."
            )
        return found.reshape(point.shape)

    _require_callable(function, name)
    return call


def scalar_map(function: Callable[[Doubles], Any], name: str) -> Callable[[Doubles], float]:
    _require_callable(function, name)
    return lambda point: float(function(_as_given(point)))
