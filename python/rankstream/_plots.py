"""Plots of results. matplotlib is imported only when one is asked for."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def literal(text: str) -> str:
    """matplotlib would read a name with two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def axes(ax: "Axes | None", x_label: str, y_label: str) -> "Axes":
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError:
            raise ImportError("Plots need matplotlib: pip install 'rankstream[plot]'.") from None
        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=literal(x_label), ylabel=literal(y_label))
    return ax


def falling(ax: "Axes", x: ArrayLike, y: ArrayLike, label: str, **style: Any) -> None:
    """A curve on a logarithmic scale, unless it is all zeros."""
    ax.plot(x, y, label=label, **style)
    if np.any(np.asarray(y) > 0):
        ax.set_yscale("log", nonpositive="mask")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def finish(ax: "Axes", tolerance: float | None = None) -> "Axes":
    if tolerance is not None:
        ax.axhline(tolerance, color="grey", linestyle="--", label=f"tolerance {tolerance:g}")
    ax.legend()
    return ax
