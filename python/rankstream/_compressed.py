"""The model that `compress` makes."""

from typing import TYPE_CHECKING

from rankstream import _plots
from rankstream._ensemble import Core, EncodedModel
from rankstream._result import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Compressed(EncodedModel):
    """One small network that stands in for another model, with a bound on how far it strays.

    `compress` and `load` return one. On `coverage` of new rows its outputs are within `error` of
    the original's, with `confidence`. `bytes` is the size of its file. In a notebook, the model
    shows its report.

    `sizes` has the networks that were tried, and `test` and `original_test` both models' scores.
    These are not saved. `worst` has the rows that differ most, and is not pickled either.

    >>> import numpy as np, rankstream
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> small = rankstream.compress(lambda rows: abs(rows[:, 0]), X, max_bytes=5000)
    >>> small.bytes <= 5000, small.coverage, small.evidence
    (True, 0.95, 'measured')
    """

    coverage: float
    confidence: float
    bytes: int
    original_bytes: int | None
    hidden: list[int]
    bits: int
    bound_rows: int
    rms: float
    agreement: float | None
    sizes: list[Report]
    test: Report | None
    original_test: Report | None
    test_coverage: float | None
    warnings: list[str]
    worst: list[Report] | None = None

    def __init__(self) -> None:
        raise TypeError("A Compressed comes from `rankstream.compress` or `rankstream.load`.")

    def _adopt(self, core: Core, report: Report) -> None:
        super()._adopt(core, report)
        self.worst = self.report.pop("worst", None)
        unsaved: Report = {"sizes": [], "test": None, "original_test": None, "test_coverage": None}
        self.report = unsaved | self.report
        if "bytes" not in report:
            self.report["bytes"] = len(core.to_file().bytes())

    def __repr__(self) -> str:
        return self._summary(f"{self.bytes} bytes")

    def _private_report(self) -> Report:
        return {"worst": self.worst} if self.worst else {}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the size of each network that was tried against its deviation."""
        ax = _plots.axes(ax, "bytes", f"deviation that {100 * self.coverage:g}% are within")
        if self.sizes:
            sizes, deviations = (
                [size[key] for size in self.sizes] for key in ("bytes", "deviation")
            )
            ax.plot(sizes, deviations, "o-", label="tried")
        ax.plot([self.bytes], [self.error], "s", label="the bound of the one kept")
        ax.set_xscale("log")
        return _plots.finish(ax, self.tolerance)
