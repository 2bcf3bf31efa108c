"""The model that `fit` finds."""

from typing import TYPE_CHECKING, Any, Self, TypeAlias

from rankstream import _core, _plots
from rankstream._arrays import Doubles, PathLike
from rankstream._model import Inputs, Model
from rankstream._result import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Core: TypeAlias = _core.Ensemble  # Within the class, `_core` is the attribute.


class Ensemble(Model):
    """A weighted sum of networks and trees, with the encodings of their columns and a report.

    `fit` and `load` return one. `validation`, `linear` and `baseline` are cross-validated scores,
    and `error` is the first one's log loss or RMSE. `importance` has the largest first.

    `cross_validated` has each training row's answer from the members that did not train on it:
    values, or probabilities as from `predict_proba`. It is NaN for a row that no fold held out. It
    is neither saved nor pickled, so after that it is None.

    >>> import numpy as np, rankstream
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> model = rankstream.fit(X, X[:, 1] ** 2, effort="quick")
    >>> next(iter(model.importance)), model.validation["r2"] > 0.9
    ('column 2', True)
    """

    _core: Core
    validation: Report
    linear: Report | None
    baseline: Report
    test: Report | None
    optimism: float | None
    importance: dict[str, float]
    members: list[Report]
    candidates: list[Report]
    calibration: list[Report]
    cross_validated: Doubles | None = None
    folding: str | None
    unseen: Report | None
    networks: int
    trees: int
    rank: int | None
    saving: float
    stop: str

    def __init__(self) -> None:
        raise TypeError("An Ensemble comes from `rankstream.fit` or `rankstream.load`.")

    def _adopt(self, core: Core, report: Report) -> None:
        self._core = core
        self._metadata = core.metadata()
        self.report = self._metadata["report"] | report
        ranked = sorted(self.importance.items(), key=lambda entry: -entry[1])
        self.report["importance"] = dict(ranked)

    @classmethod
    def _wrap(cls, core: Core, report: Report) -> Self:
        ensemble = cls.__new__(cls)
        ensemble._adopt(core, report)
        return ensemble

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self._core.to_file().bytes(), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        file = _core.File.parse(state["file"])
        self._adopt(_core.Ensemble.from_file(file, "the ensemble"), state["report"])

    def __repr__(self) -> str:
        loss = "RMSE" if self.task == "regress" else "log loss"
        parts = f"{self.networks} networks and {self.trees} trees"
        return f"<Ensemble: {parts}, cross-validated {loss} {self.error:.4g}>"

    def export(self, path: PathLike, *, inputs: Inputs | None = None) -> Report:
        """Writes .onnx, which takes each column under its name: floats, or strings for categories.

        With inputs="matrix", a model without text columns takes one matrix instead.
        """
        return self._export(path, inputs=inputs)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the cross-validated predictions, in bins, against what was true of their rows."""
        predicted = [part["predicted"] for part in self.calibration]
        ax = _plots.axes(ax, "predicted", "observed")
        ax.plot(predicted, predicted, "--", color="grey", label="perfectly calibrated")
        observed = [part["observed"] for part in self.calibration]
        ax.plot(predicted, observed, "o-", label="held-out rows")
        return _plots.finish(ax)
