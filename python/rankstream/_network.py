"""A network, whether it was trained, constructed or loaded."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from rankstream import _arrays, _core, _plots
from rankstream._arrays import Doubles, PathLike
from rankstream._errors import InputError
from rankstream._model import Inputs, Model
from rankstream._result import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Core: TypeAlias = _core.Network  # Within the class, `_core` is the attribute.


class Layer(NamedTuple):
    """y = activation(weight @ x + bias). The weight is outputs x inputs."""

    weight: Doubles
    bias: Doubles
    activation: str = "identity"


class Network(Model):
    """Dense layers, with the preprocessing that their inputs need and a report.

    `train`, `approximate`, `separate`, `circuit` and `load` return one. To make your own, give a
    weight, a bias and an activation for each layer.

    >>> net = Network([([[1], [-1]], [0, 0], "relu"), ([[1, 1]], [0], "identity")])
    >>> net([-2, 0.5]).tolist()
    [2.0, 0.5]
    """

    _core: Core
    # From `train`.
    rank: int | None
    loss: float
    objective: float
    worst_error: float
    checks: int
    steps: int
    sparse_steps: int
    rounding_error: float
    remainder_gain: float
    stop: str
    note: str | None
    settings: Report
    test: Report | None
    validation: Report | None
    training: Report | None
    # From `approximate`, `separate` and `circuit`.
    norm: str
    units: int
    pieces: int | None
    pieces_lower_bound: int | None
    lipschitz: float | None
    lower_bound: float
    risk_bound: float | None
    margin: float

    def __init__(
        self,
        layers: Iterable[Sequence[Any]],
        *,
        precision: Literal["float32", "float64"] = "float64",
    ) -> None:
        arrays = [
            (_arrays.matrix(weight, "A weight"), _arrays.doubles(bias, "A bias").ravel(), name)
            for weight, bias, name in (Layer(*layer) for layer in layers)
        ]
        self._adopt(_core.Network.build(arrays, precision), {}, None)

    def _adopt(self, core: Core, report: Report, history: Doubles | None) -> None:
        self._core = core
        self._history = history
        self.report = core.report() | report

    @classmethod
    def _wrap(cls, core: Core, report: Report, history: Doubles | None = None) -> Self:
        network = cls.__new__(cls)
        network._adopt(core, report, history)
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {
            "file": self._core.to_file().bytes(),
            "report": self.report,
            "history": self._history,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        core = _core.Network.from_file(_core.File.parse(state["file"]), "the network")
        self._adopt(core, state["report"], state["history"])

    def __repr__(self) -> str:
        parts = ["-".join(map(str, self._core.widths))]
        if self.classes is not None:
            parts.append(f"{len(self.classes)} classes")
        if self.report.get("pieces"):
            parts.append(f"{self.pieces} pieces")
        if "rank" in self.report:
            full = "sparse steps" if self.report.get("sparse_steps") else "dense"
            parts += [f"loss {self.loss:.3g}", f"rank {self.rank}" if self.rank else full]
        return self._summary(*parts)

    @property
    def layers(self) -> list[Layer]:
        """Copies of the layers, which act on preprocessed inputs."""
        return [Layer(*layer) for layer in self._core.layers()]

    @property
    def precision(self) -> str:
        return self._core.precision

    @property
    def feature_names(self) -> list[str]:
        """One for each input of the first layer, such as "width" or "site=north"."""
        return self._core.features

    def export(
        self,
        path: PathLike,
        *,
        lookup: Literal["float32", "fixed16"] | None = None,
        outside: Literal["clamp", "extend"] | None = None,
        inputs: Inputs | None = None,
    ) -> Report:
        """Writes .onnx or .c, or for a piecewise-linear approximation also .csv or .lp.

        `lookup` makes the C a table of pieces, and `outside` says what it does beyond the domain.
        With inputs="columns", ONNX takes each column under its name, and categories as strings.
        With "plain", the default for an approximation, it has only layers, as OMLT needs.
        The result has the `inputs`, the `outputs`, and the `error` in the export's own arithmetic.
        """
        return self._export(path, lookup=lookup, outside=outside, inputs=inputs)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws an approximation in one variable with its error band, or a run's loss."""
        if len(self.domain) == 1 and self._core.widths[-1] == 1:
            return self._plot_function(ax)
        if self._history is None:
            raise InputError(
                "Only a network of one variable, or one that `train` returned, has a curve. Saved "
                "files do not keep the loss at each step."
            )
        ax = _plots.axes(ax, "step", "training loss")
        _plots.falling(ax, self._history[:, 0], self._history[:, 1], "loss")
        return _plots.finish(ax)

    def _plot_function(self, ax: "Axes | None") -> "Axes":
        ((name, (lower, upper)),) = self.domain.items()
        x = np.linspace(lower, upper, 4001)
        y = self(x)
        formula = self.report.get("formula")
        ax = _plots.axes(ax, name, formula or "value")
        ax.plot(x, y, label="network")
        if formula:
            exact = _core.formula_values(formula, [(name, lower, upper)], x.reshape(-1, 1))
            ax.plot(x, exact, "--", label="function")
        if self.report.get("norm") == "sup" and self.error is not None and np.isfinite(self.error):
            reach = self.error * (np.abs(y) if self.report["relative"] else 1)
            label = f"error {self.error:.3g} ({self.evidence})"
            side = self.report.get("side")
            low, high = y - reach * (side != "below"), y + reach * (side != "above")
            ax.fill_between(x, low, high, alpha=0.25, label=label)
        return _plots.finish(ax)
