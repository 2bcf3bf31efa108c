"""Problems that are described in a JSON file."""

from dataclasses import dataclass
from typing import Self

from rankstream import _arrays, _core
from rankstream._arrays import Doubles, PathLike
from rankstream._domains import Domain, FileDomain
from rankstream._operators import Operator


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An operator with its start and its domain. `solve`, `convert` and `ulra` take one.

    >>> from pathlib import Path
    >>> _ = Path("observed.csv").write_text("1,2\\n3,4\\n")
    >>> _ = Path("problem.json").write_text(
    ...     '{"format": 1, "loss": {"type": "masked_entries", "observed": "observed.csv"}}')
    >>> Problem.load("problem.json").start.shape
    (2, 2)
    """

    operator: Operator
    start: Doubles
    domain: Domain

    @classmethod
    def load(cls, path: PathLike, *, seed: int = 0) -> Self:
        """Reads the file that the command takes. `seed` draws a network's start."""
        op, start, domain = _core.load_problem(path, seed)
        return cls(Operator._wrap(op), start, FileDomain(domain, start.shape))

    def __repr__(self) -> str:
        return repr(self.operator).replace("Operator", "Problem", 1)


def as_problem(given: object, seed: int) -> Problem | None:
    if _arrays.is_path(given):
        return Problem.load(given, seed=seed)
    return given if isinstance(given, Problem) else None
