"""The model that `fit` finds."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from rankstream import _core, _plots
from rankstream._arrays import Doubles, PathLike
from rankstream._errors import InputError, warn
from rankstream._model import Answers, Inputs, Model, without_lone_axis
from rankstream._result import Report, thread_count
from rankstream._tables import Dialect

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Core: TypeAlias = _core.Ensemble  # Within the class, `_core` is the attribute.


class EncodedModel(Model):
    """What `fit` and `compress` make: members that read a table's columns through encodings."""

    _core: Core

    def _adopt(self, core: Core, report: Report) -> None:
        self._core = core
        self.report = core.report() | report

    @classmethod
    def _wrap(cls, core: Core, report: Report) -> Self:
        model = cls.__new__(cls)
        model._adopt(core, report)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self._core.to_file().bytes(), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        file = _core.File.parse(state["file"])
        self._adopt(_core.Ensemble.from_file(file, "the model"), state["report"])

    def _private_report(self) -> Report:
        """What the page shows of the data's rows."""
        return {}

    def _page(self, *, whole: bool) -> str:
        report = self.report | self._private_report()
        finite = json.loads(json.dumps(report), parse_constant=lambda _: None)
        return self._core.page(json.dumps(finite), whole)

    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def save_report(self, path: PathLike) -> None:
        """Writes the page that the command's `--report` does: one HTML file that loads nothing."""
        page = self._page(whole=True)
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path}: the report is a web page. End its name with .html.")
        Path(path).write_text(page, encoding="utf-8")

    def export(
        self, path: PathLike, *, inputs: Inputs | None = None, interval: float | None = None
    ) -> Report:
        """Writes .c or .onnx, which take the table's own columns: numbers, or strings for texts.

        With inputs="matrix", an ONNX model without text columns takes one matrix instead, and with
        "plain" a compressed one has only layers, for OMLT. `interval` gives an ONNX model outputs
        for intervals or sets of that coverage. C has a function for any.
        """
        return self._export(path, inputs=inputs, interval=interval)


class Ensemble(EncodedModel):
    """A weighted sum of networks and trees, with the encodings of their columns and a report.

    `fit` and `load` return one. `validation`, `linear` and `baseline` are cross-validated scores,
    and `error` is the first one's `measure`. `importance` has the largest first. In a notebook,
    the model shows its report.

    `cross_validated` has each training row's answer from the members that did not train on it:
    values, or probabilities as from `predict_proba`. It is NaN for a row that no fold held out.
    `held_out` has the worst errors. Both show training rows, so they are neither saved nor pickled,
    and after that they are None.

    >>> import numpy as np, rankstream
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> model = rankstream.fit(X, X[:, 1] ** 2, effort="quick")
    >>> next(iter(model.importance)), model.validation["r2"] > 0.9
    ('column 2', True)
    """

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
    held_out: Report | None = None
    loss: str | None
    measure: str
    exposure: str | None
    positive: Any
    thresholds: list[Report]
    intervals: list[Report]
    effects: list[Report]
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
        super()._adopt(core, report)
        ranked = sorted(self.importance.items(), key=lambda entry: -entry[1])
        self.report["importance"] = dict(ranked)

    def __repr__(self) -> str:
        parts = f"{self.networks} networks and {self.trees} trees"
        return f"<Ensemble: {parts}, cross-validated {self.measure} {self.error:.4g}>"

    def _private_report(self) -> Report:
        return {"held_out": self.held_out} if self.held_out else {}

    def _cover(
        self, data: Any, coverage: float, dialect: Dialect | None, threads: int | None
    ) -> Doubles:
        """Each output's low end and then each one's high end, or else 1 for each class in a set."""

        def ask(rows: Any) -> Answers:
            options = {"coverage": coverage, "threads": thread_count(threads)}
            low, high, sets, warnings = self._core.cover(
                self._dataset(rows, None, dialect), options
            )
            warn(warnings)
            return sets.astype(float) if sets.size else np.hstack([low, high]), np.empty(
                0, np.uintp
            )

        if coverage is None:
            raise InputError("coverage is None, but must be a share between 0 and 1, such as 0.9.")
        return self._shaped(data, ask, 2 if self.task == "regress" else 1)[0]

    def predict_interval(
        self,
        data: Any,
        /,
        coverage: float = 0.9,
        *,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> tuple[Doubles, Doubles]:
        """The low and the high ends of intervals that hold this share of new rows' targets."""
        if self.task == "classify":
            raise InputError("This model gives classes, which have no intervals. Use predict_set.")
        low, high = np.split(self._cover(data, coverage, dialect, threads), 2, axis=-1)
        return without_lone_axis(low), without_lone_axis(high)

    def predict_set(
        self,
        data: Any,
        /,
        coverage: float = 0.9,
        *,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> list[Any]:
        """For each row a list of classes, such that this share of them hold the true one.

        A list always has the likeliest class, so the share is never below the accuracy.
        """
        if self.task == "regress":
            raise InputError("This model gives numbers, which have no sets. Use predict_interval.")
        chosen, classes = (
            self._cover(data, coverage, dialect, threads) > 0,
            np.asarray(self.classes),
        )
        sets = [classes[row].tolist() for row in chosen.reshape(-1, len(classes))]
        return sets[0] if chosen.ndim == 1 else sets

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the cross-validated predictions, in bins, against what was true of their rows."""
        predicted = [part["predicted"] for part in self.calibration]
        ax = _plots.axes(ax, "predicted", "observed")
        ax.plot(predicted, predicted, "--", color="grey", label="perfectly calibrated")
        observed = [part["observed"] for part in self.calibration]
        ax.plot(predicted, observed, "o-", label="held-out rows")
        return _plots.finish(ax)
