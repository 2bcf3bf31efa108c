"""Exceptions and warnings."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import FrameType


class InputError(ValueError):
    """The data or the options cannot be used. The message gives the place, cause and remedy."""

    option: str | None = None  # The first keyword that the library's message names.


class MissingFileError(InputError, FileNotFoundError):
    """A path names no file, or no folder to write in."""


class RunError(RuntimeError):
    """Work that began with usable input could not be finished, for instance on a full disk."""

    option: str | None = None


class DivergedError(RunError):
    """The loss, the weights or the iterates grew without bound."""


class CancelledError(RunError):
    """The progress callback returned False before there was any result to give."""


class DataWarning(UserWarning):
    """Something was filled in, left out or had no effect. The result stands."""


class ToleranceWarning(UserWarning):
    """A tolerance that you gave was not met or not proved. The result says so too."""


def warn(messages: Iterable[str], category: type[Warning] = DataWarning) -> None:
    """Points each warning at the first line outside this package."""
    if not messages:
        return
    package = str(Path(__file__).parent)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, category, stacklevel=level)
