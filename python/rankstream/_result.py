"""What all calls share: progress, threads, and results that carry a report."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rankstream._errors import ToleranceWarning, warn

Report = dict[str, Any]
_CORES = os.cpu_count() or 1


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback is told. It may return False to cancel the call.

    `total` is 0 if unknown. In training, `done` counts steps and `error` is the recent loss.
    """

    stage: str
    done: int
    total: int
    rank: int | None
    error: float | None


OnProgress = Callable[[Progress], object]


def thread_count(threads: int | None) -> int:
    """0 is all cores. joblib limits its workers through OMP_NUM_THREADS."""
    if threads is not None:
        return threads
    if limit := os.environ.get("OMP_NUM_THREADS"):
        with contextlib.suppress(ValueError):
            return min(max(int(limit), 0), _CORES)
    return 0


def run_options(arguments: Mapping[str, Any]) -> dict[str, object]:
    """A call's own keyword arguments, as the core takes them. It reads those that it knows."""
    progress = arguments["progress"]

    def go_on(*fields: Any) -> bool:
        answer = progress(Progress(*fields)) if progress else None
        return answer is not False and answer is not np.False_

    if progress is not None and not callable(progress):
        raise TypeError(f"progress is {progress!r}, but must be a function that takes a Progress.")
    return {
        **arguments,
        "threads": thread_count(arguments["threads"]),
        "progress": progress and go_on,
    }


class Result:
    """Each key of `report` is an attribute too. They are the command's JSON keys."""

    report: Report
    tolerance: float | None
    error: float
    tolerance_met: bool | None
    evidence: Literal["proved", "conditional", "measured"]
    seconds: float

    if not TYPE_CHECKING:  # A type checker would accept any misspelt name.

        def __getattr__(self, name: str) -> object:
            report = self.__dict__.get("report", {})
            if name in report:
                return report[name]
            raise AttributeError(f"This {type(self).__name__} has no attribute {name!r}.")

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *self.report}

    def _summary(self, *parts: str) -> str:
        shown = list(parts)
        if "evidence" in self.report:
            error = "unbounded" if self.error is None else f"{self.error:.3g}"
            shown.append(f"error {error} ({self.evidence})")
        if self.report.get("tolerance") is not None:
            shown.append(
                f"tolerance {self.tolerance:g} {'met' if self.tolerance_met else 'NOT met'}"
            )
        return f"<{type(self).__name__}: {', '.join(shown)}>"

    def _announce(self, tolerance: float | None, remedy: str) -> None:
        warn(self.report.get("warnings", ()))
        if tolerance is not None and self.tolerance_met is False:
            message = f"The tolerance {tolerance:g} was not met: the error is {self.error:.3g}."
            warn([f"{message} {remedy}"], ToleranceWarning)
