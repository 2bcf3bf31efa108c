"""Where an operator is looked at."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankstream import _arrays, _core
from rankstream._arrays import Doubles
from rankstream._errors import InputError
from rankstream._points import Shape


def _stack(points: ArrayLike, name: str) -> tuple[Doubles, Shape]:
    array = _arrays.doubles(points, name)
    if array.ndim not in (2, 3):
        raise InputError(
            f"{name}: has the shape {array.shape}. Give vectors or matrices along the first axis."
        )
    return (array if array.ndim == 3 else array[..., np.newaxis]), array.shape[1:]


@dataclass(frozen=True, eq=False, repr=False)
class Box:
    """The points center + sum(t[i] * directions[i]) with every abs(t[i]) at most `radius`.

    The center is m x n, and the directions, which must be independent, are p x m x n.

    >>> Box([[0, 0], [0, 0]], [[[1, 0], [0, 1]]], radius=2)
    <Box: 1 directions about a center of shape (2, 2), radius 2>
    """

    center: ArrayLike
    directions: ArrayLike
    radius: float = 1.0

    def _open(self) -> tuple[_core.Domain, Shape]:
        center = _arrays.matrix(self.center, "The center")
        directions = _stack(self.directions, "The directions")[0]
        return _core.Domain.box(
            center, directions, _arrays.scalar(self.radius, "radius")
        ), np.shape(self.center)

    def __repr__(self) -> str:
        return (
            f"<Box: {len(np.atleast_1d(self.directions))} directions about a center of shape "
            f"{np.shape(self.center)}, radius {self.radius:g}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Vectors or matrices, along the first axis.

    >>> Samples([[0, 1], [2, 3], [4, 5]])
    <Samples: 3 of shape (2,)>
    """

    points: ArrayLike

    def _open(self) -> tuple[_core.Domain, Shape]:
        points, shape = _stack(self.points, "The samples")
        return _core.Domain.samples(points), shape

    def __repr__(self) -> str:
        shape = np.atleast_1d(self.points).shape
        return f"<Samples: {shape[0]} of shape {shape[1:]}>"


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """The operator's own iterates, of which one in `every` is kept.

    All `starts` but the first are moved from `start` at random, by up to `spread` in each entry.

    >>> Trajectory([0, 0], steps=50)
    <Trajectory: 1 x 50 steps from a start of shape (2,)>
    """

    start: ArrayLike
    _: KW_ONLY
    steps: int = 100
    every: int = 1
    starts: int = 1
    spread: float = 0.1

    def _open(self) -> tuple[_core.Domain, Shape]:
        start = _arrays.matrix(self.start, "The start")
        return _core.Domain.trajectory(start, dict(vars(self))), np.shape(self.start)

    def __repr__(self) -> str:
        shape = np.shape(self.start)
        return f"<Trajectory: {self.starts} x {self.steps} steps from a start of shape {shape}>"


@dataclass(frozen=True)
class FileDomain:
    """The domain that a problem's file describes."""

    _domain: _core.Domain
    _shape: Shape

    def _open(self) -> tuple[_core.Domain, Shape]:
        return self._domain, self._shape


Domain = Box | Samples | Trajectory | FileDomain


def open_domain(domain: Domain | None) -> tuple[_core.Domain, Shape]:
    if not isinstance(domain, Domain):
        raise TypeError(
            f"The domain is a {type(domain).__name__}, but must be a Box, Samples or Trajectory."
        )
    return domain._open()
