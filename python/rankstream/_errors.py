"""Exceptions and warnings, and the library's messages in Python's terms."""

import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import FrameType


class InputError(ValueError):
    """The data or the options cannot be used. The message gives the place, cause and remedy."""


class MissingFileError(InputError, FileNotFoundError):
    """A path names no file, or no folder to write in."""


class RunError(RuntimeError):
    """Work that began with usable input could not be finished, for instance on a full disk."""


class DivergedError(RunError):
    """The loss, the weights or the iterates grew without bound."""


class CancelledError(RunError):
    """The progress callback returned False before there was any result to give."""


class DataWarning(UserWarning):
    """Something was filled in, left out or had no effect. The result stands."""


class ToleranceWarning(UserWarning):
    """A tolerance that you gave was not met or not proved. The result says so too."""


_PLAIN = (
    "activation anderson batch-size categorical checkpoint class-weights convergence date-order "
    "decimal domain encoding epochs form hidden ignore init keep l2 learning-rate lipschitz lookup "
    "loss-lipschitz margin max-boxes max-iterations max-points max-rank max-units method momentum "
    "memory-limit name norm objective optimizer outputs outside patience pieces precision rank "
    "remainder "
    "restarts samples scale schedule separator side skip-rows slice-tolerance target task threads "
    "tolerance validation weights"
)
_SWITCHES = "dense early-stopping header missing inverse-distance relative resume"
_KEYWORDS = {
    **{flag: flag.replace("-", "_") for flag in _PLAIN.split()},
    **{flag: flag.replace("-", "_") + "=True" for flag in _SWITCHES.split()},
    "labels": "y",
    "test-labels": "test=(X, y)",
    "no-header": "header=False",
}
_WORDS = (
    "adam boxes classify cosine dmy fitted float32 l1 linear mdy none optimal quadratic "
    "regress sgd shared shepard standard sup worst-slice ymd"
)
# Quoted text is the user's own, and is matched only to be left alone.
_FLAG = re.compile(
    rf"(?<!\w)'[^']*'|(?<![^\s(])--([a-z][a-z0-9-]*)(?: ({'|'.join(_WORDS.split())})\b)?"
)


def reword(message: str) -> str:
    """Turns the command's flags into keywords: `--scale none` into `scale="none"`."""

    def keyword(found: re.Match[str]) -> str:
        if found[1] not in _KEYWORDS:
            return found[0]
        return f'`{_KEYWORDS[found[1]]}="{found[2]}"`' if found[2] else f"`{_KEYWORDS[found[1]]}`"

    message = message.replace("it with --missing", "it in `Dialect(missing=...)`")
    return _FLAG.sub(keyword, message)


def from_core(kind: str, message: str) -> Exception:
    kinds = {
        error.__name__: error for error in (InputError, RunError, DivergedError, CancelledError)
    }
    absent = kind in ("InputError", "RunError") and "No such file or directory" in message
    return (MissingFileError if absent else kinds[kind])(reword(message))


def warn(messages: Iterable[str], category: type[Warning] = DataWarning) -> None:
    """Points each warning at the first line outside this package."""
    package = str(Path(__file__).parent)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(reword(message), category, stacklevel=level)
