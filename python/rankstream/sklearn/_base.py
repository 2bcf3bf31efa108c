"""The epochs of a fit: their order, their rate and when to stop. The core takes the steps.

Random numbers are drawn as scikit-learn draws them, so a `random_state` gives both the same start,
the same split and the same batches.
"""

import time
import warnings
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rankstream import _arrays, _core, _tables
from rankstream._arrays import Doubles
from rankstream._errors import DivergedError, InputError, ToleranceWarning, warn
from rankstream._network import Network
from rankstream._result import Report, thread_count
from rankstream.sklearn._parameters import Parameters, layer_sizes

Array = NDArray[Any]
Layers = list[tuple[Doubles, Doubles, str]]

# These types are read where they lie.
ACCEPTED = {"accept_sparse": ["csr", "csc"], "dtype": (np.float64, np.float32, np.uint8, np.bool_)}
# Scaling would make the rarest words the loudest, so "auto" leaves data this sparse as it is.
SPARSE_SHARE = 0.05


class DivergedFitError(DivergedError, ValueError):
    """scikit-learn raises a ValueError for this."""


class _Cache:
    """The network that some coefficients stand for. A pickle or a copy starts empty."""

    entry: tuple[list[Array], str, _core.Network] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Cache, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Cache)


def _row_weights(sample_weight: Any, rows: int) -> Doubles | None:
    if sample_weight is None:
        return None
    weights = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows.")
    return _arrays.doubles(weights, "sample_weight")


class StreamedMLP(Parameters, ABC):
    coefs_: list[Array]
    intercepts_: list[Array]
    n_iter_: int
    t_: int
    n_layers_: int
    n_outputs_: int
    out_activation_: str
    loss_: float
    loss_curve_: list[float]
    best_loss_: float | None
    validation_scores_: list[float] | None
    best_validation_score_: float | None
    scale_: str
    rank_: int | None
    report_: Report
    _scale: Any
    _scale_follows: bool  # A scaling that `partial_fit` began follows its batches.

    @abstractmethod
    def _read(self, X: Any, y: Any, first: bool, partial: bool) -> tuple[Any, Array, Array]:
        """X and y as checked, and y as the core takes it. Sets the outputs' number and kind."""

    @abstractmethod
    def _score_outputs(self, outputs: Doubles, y: Array, weights: Doubles | None) -> float: ...

    def _strata(self, y: Array) -> Array | None:
        return None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Trains for up to `max_iter` epochs. Ctrl-C keeps the weights so far, and is raised."""
        return self._fit(X, y, sample_weight, partial=False)

    def _fit(self, X: Any, y: Any, sample_weight: Any, partial: bool) -> Self:
        began = time.perf_counter()
        self._check_parameters()
        if partial and (self.early_stopping or self.rank is not None):
            raise InputError(
                "partial_fit does not support early_stopping=True or a rank: it takes one exact "
                "pass over the rows that it is given. Use fit."
            )
        first = not hasattr(self, "coefs_") or not (self.warm_start or partial)
        if first and hasattr(self, "coefs_"):
            del self.coefs_  # A fit that fails must not look like a finished one.
        X, y, targets = self._read(X, y, first, partial)
        weights = _row_weights(sample_weight, X.shape[0])
        random = check_random_state(self.random_state)
        if first:
            self._begin(X)
        else:
            self._require_same_model()
        # Old weights are put in the scaling that they were trained in, before that changes.
        layers = self._random_layers(random) if first else self._scaled_layers()
        train, held = self._split(y, random)
        rows = np.sort(train).astype(np.uint32)
        data = _core.Dataset.join(
            _tables.to_table(X, "X"), _tables.to_table(targets, "y"), weights, {}
        )
        if first or (partial and self._scale_follows):
            own_units = self.out_activation_ == "identity"
            self._scale = _core.update_scale(self._scale, data, rows, own_units, self._threads())
            self._scale_follows = partial
            self.scale_ = str(self._scale[0])
        if first or not partial:
            self._momentum: Any = [], [], 0
            self._rate_factor = 1.0

        start = _core.scaled_network(layers, self._scale, False, [], [])
        options = self._options(len(rows), partial) | {"trained": not first}
        epochs = _core.Epochs.begin(data, rows, start, self._momentum, options)
        judged = (
            None if held is None else (X[held], y[held], None if weights is None else weights[held])
        )
        try:
            self._descend(epochs, np.searchsorted(rows, train), random, judged, partial)
        except DivergedError as failure:
            message = str(failure).replace("`learning_rate`", "`learning_rate_init`")
            raise DivergedFitError(message) from None
        self._conclude(epochs, time.perf_counter() - began)
        return self

    def _begin(self, X: Any) -> None:
        self._dtype = np.float32 if X.dtype == np.float32 else np.float64
        self.n_layers_ = len(layer_sizes(self.hidden_layer_sizes)) + 2
        self.t_ = 0
        self.loss_curve_ = []
        self.best_loss_ = self.validation_scores_ = self.best_validation_score_ = None
        self._idle_epochs = 0
        scale = None if self.scale == "auto" else self.scale
        if scale is None and _arrays.is_sparse(X) and X.nnz < SPARSE_SHARE * np.prod(X.shape):
            scale = "none"
        self._scale = scale, 0.0, np.empty((0, 3)), np.empty((0, 3))

    def _require_same_model(self) -> None:
        hidden = [len(bias) for bias in self.intercepts_[:-1]]
        changes = {
            "hidden_layer_sizes": list(layer_sizes(self.hidden_layer_sizes)) != hidden,
            "scale": self.scale not in ("auto", self.scale_),
            "loss": (getattr(self, "loss", None) == "poisson") != (self.out_activation_ == "exp"),
        }
        for name, changed in changes.items():
            if changed:
                raise InputError(
                    f"{name} has changed since the last fit. Set it back, or fit anew."
                )

    def _activations(self) -> list[str]:
        names = [self.activation] * (self.n_layers_ - 2) + [self.out_activation_]
        return ["sigmoid" if name == "logistic" else name for name in names]

    def _random_layers(self, random: np.random.RandomState) -> Layers:
        widths = [self.n_features_in_, *layer_sizes(self.hidden_layer_sizes), self.n_outputs_]
        layers = []
        for (inputs, outputs), activation in zip(
            pairwise(widths), self._activations(), strict=True
        ):
            reach = np.sqrt((2 if self.activation == "logistic" else 6) / (inputs + outputs))
            weight = np.ascontiguousarray(random.uniform(-reach, reach, (inputs, outputs)).T)
            layers.append((weight, random.uniform(-reach, reach, outputs), activation))
        return layers

    def _split(self, y: Array, random: np.random.RandomState) -> tuple[Array, Array | None]:
        rows = np.arange(y.shape[0])
        if not self.early_stopping:
            return rows, None
        train, held = train_test_split(
            rows, test_size=self.validation_fraction, random_state=random, stratify=self._strata(y)
        )
        if len(held) < 2:
            raise InputError("The validation set is too small. Raise validation_fraction.")
        return train, held

    def _threads(self) -> int:
        return int(thread_count(self.threads))

    def _options(self, rows: int, partial: bool) -> dict[str, object]:
        if self.batch_size != "auto" and int(self.batch_size) > rows:
            warn([f"batch_size is {self.batch_size}, so it is clipped to the {rows} rows."])
        return {
            "optimizer": self.solver,
            "epochs": 1 if partial else self.max_iter,
            "batch_size": 200 if self.batch_size == "auto" else self.batch_size,
            "learning_rate": self.learning_rate_init,
            "momentum": self.momentum if self.solver == "sgd" else 0,
            "nesterov": self.nesterovs_momentum,
            "alpha": self.alpha,
            "first_decay": self.beta_1,
            "second_decay": self.beta_2,
            "epsilon": self.epsilon,
            "tolerance": None if self.dense or partial else self.tolerance,
            "rank": self.rank,
            "threads": self._threads(),
        }

    def _descend(
        self,
        epochs: _core.Epochs,
        order: Array,
        random: np.random.RandomState,
        judged: tuple[Any, Array, Doubles | None] | None,
        partial: bool,
    ) -> None:
        order = order.astype(np.uint32)
        held = judged and _core.Dataset.join(_tables.to_table(judged[0], "X"), None, None, {})
        best = epochs.network() if judged else None
        self.n_iter_ = 0
        try:
            for _ in range(1 if partial else self.max_iter):
                if self.shuffle:
                    order = order[random.permutation(len(order))]
                self._record(
                    epochs.run(order, self.learning_rate_init * self._rate_factor), len(order)
                )
                if judged and held:
                    network = epochs.network()
                    outputs = network.predict(held, {"threads": self._threads()})[0]
                    if self._judge_score(self._score_outputs(outputs, *judged[1:])):
                        best = network
                else:
                    self._judge_loss()
                if self._is_done():
                    break
            else:
                if not partial:
                    message = f"Maximum iterations ({self.max_iter}) reached before convergence."
                    warnings.warn(message, ConvergenceWarning, stacklevel=4)
        except KeyboardInterrupt:
            self._keep(best or epochs.network())
            raise
        self._keep(best or epochs.network())

    def _record(self, loss: float, rows: int) -> None:
        self.n_iter_ += 1
        self.t_ += rows
        self.loss_ = loss
        self.loss_curve_.append(loss)
        if self.verbose:
            print(f"Iteration {self.n_iter_}, loss = {loss:.8f}")

    def _judge_loss(self) -> None:
        best = np.inf if self.best_loss_ is None else self.best_loss_
        self._idle_epochs = self._idle_epochs + 1 if self.loss_ > best - self.tol else 0
        self.best_loss_ = min(best, self.loss_)

    def _judge_score(self, score: float) -> bool:
        """Returns whether it is the best so far."""
        if self.verbose:
            print(f"Validation score: {score:f}")
        best = -np.inf if self.best_validation_score_ is None else self.best_validation_score_
        self.validation_scores_ = [*(self.validation_scores_ or ()), score]
        self._idle_epochs = self._idle_epochs + 1 if score < best + self.tol else 0
        self.best_validation_score_ = max(best, score)
        return bool(score > best)

    def _is_done(self) -> bool:
        """Moves the schedule on, which only "sgd" has."""
        schedule = self.learning_rate if self.solver == "sgd" else "constant"
        if schedule == "invscaling":
            self._rate_factor = float(self.t_ + 1) ** -self.power_t
        if self._idle_epochs <= self.n_iter_no_change:
            return False
        go_on = schedule == "adaptive" and self.learning_rate_init * self._rate_factor > 1e-6
        if go_on:
            self._rate_factor /= 5
            self._idle_epochs = 0
        if self.verbose:
            outcome = "The rate falls to a fifth." if go_on else "Stopping."
            print(f"No gain of tol={self.tol:g} in {self.n_iter_no_change} epochs. {outcome}")
        return not go_on

    def _keep(self, network: _core.Network) -> None:
        self._cache = _Cache()
        layers = _core.raw_layers(network)
        self.coefs_ = [np.array(weight.T, self._dtype, order="C") for weight, _, _ in layers]
        self.intercepts_ = [bias.astype(self._dtype) for _, bias, _ in layers]

    def _conclude(self, epochs: _core.Epochs, seconds: float) -> None:
        self._momentum = epochs.momentum()
        report = epochs.finish()
        for key in "settings", "stop", "best_epoch":  # The estimator's attributes say these.
            del report[key]
        self.report_ = report | {"seconds": seconds}
        self.rank_ = report["rank"]
        if report["tolerance_met"] is False and self.tolerance != type(self)().tolerance:
            message = f"The error of the steps, {report['error']:.3g}, is above the tolerance."
            warn([f"{message} Raise `rank` or leave it out, or set dense=True."], ToleranceWarning)

    def _raw_layers(self) -> Layers:
        """`coefs_` and `intercepts_` are the model, so a user's changes to them count."""
        return [
            (
                _arrays.matrix(np.transpose(weight), "coefs_"),
                _arrays.doubles(bias, "intercepts_"),
                name,
            )
            for weight, bias, name in zip(
                self.coefs_, self.intercepts_, self._activations(), strict=True
            )
        ]

    def _network(self) -> _core.Network:
        """It ends in scores, as float32 would round a sure probability to 0 or 1."""
        arrays, entry = [*self.coefs_, *self.intercepts_], self._cache.entry
        if (
            entry is None
            or (len(arrays), self.activation) != (len(entry[0]), entry[1])
            or not all(map(np.array_equal, arrays, entry[0]))
        ):
            *hidden, (weight, bias, last) = self._raw_layers()
            layers = [*hidden, (weight, bias, "exp" if last == "exp" else "identity")]
            network = _core.scaled_network(layers, self._scale, True, [], [])
            entry = [np.array(array) for array in arrays], self.activation, network
            self._cache.entry = entry
        return entry[2]

    def _scaled_layers(self) -> Layers:
        named = zip(self._network().layers(), self._activations(), strict=True)
        return [(weight, bias, name) for (weight, bias, _), name in named]

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ACCEPTED)
        data = _core.Dataset.join(_tables.to_table(X, "X"), None, None, {})
        outputs = self._network().predict(data, {"threads": self._threads()})[0]
        if self.out_activation_ == "softmax":
            outputs = softmax(outputs, axis=1)
        elif self.out_activation_ == "logistic":
            outputs = expit(outputs)
        return outputs.astype(self._dtype if X.dtype == np.float32 else np.float64, copy=False)

    def _as_network(self, layers: Layers, labels: list[tuple[str, float | None]]) -> Network:
        names = list(getattr(self, "feature_names_in_", ()))
        return Network._wrap(_core.scaled_network(layers, self._scale, True, names, labels), {})
