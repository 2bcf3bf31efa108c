"""The epochs of a fit, with their order and rate. The core's Trainer takes the steps.

Random numbers are drawn as scikit-learn draws them, so a `random_state` gives both the same start,
the same split and the same batches.
"""

import time
import warnings
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rankstream import _arrays, _core, _frames
from rankstream._arrays import Doubles
from rankstream._errors import DivergedError, InputError, ToleranceWarning, warn
from rankstream._network import Network
from rankstream._result import Report
from rankstream._train import remedy_for_error
from rankstream.sklearn._fitting import row_weights, undone_on
from rankstream.sklearn._parameters import Parameters, layer_sizes

Array = NDArray[Any]
Layers = list[tuple[Doubles, Doubles, str]]

# These types are read where they lie.
ACCEPTED = {"accept_sparse": ["csr", "csc"], "dtype": (np.float64, np.float32, np.uint8, np.bool_)}
# Scaling would make the rarest words the loudest, so "auto" leaves data this sparse as it is.
SPARSE_SHARE = 0.05


class DivergedFitError(DivergedError, ValueError):
    """scikit-learn raises a ValueError for this."""

    option = "learning_rate_init"


class _Cache:
    """The network that some coefficients stand for. Older pickles name this class."""

    entry: tuple[list[Array], str, _core.Network] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Cache, ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Cache)


def _are_equal(a: list[Array], b: list[Array]) -> bool:
    return len(a) == len(b) and all(map(np.array_equal, a, b))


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
    _model: _core.Estimator  # The scaling, and the weights and moments of the last step.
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
        return "_model" in vars(self)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            """After `partial_fit`, the coefficients leave the core only when they are asked for."""
            if name not in ("coefs_", "intercepts_") or not self.__sklearn_is_fitted__():
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            coefs, intercepts = self._trained_arrays()
            vars(self).update({"coefs_": coefs, "intercepts_": intercepts} | vars(self))
            return vars(self)[name]

    def __delattr__(self, name: str) -> None:
        """Without its coefficients an estimator is unfitted, as in scikit-learn."""
        if name == "coefs_" and self.__sklearn_is_fitted__():
            self._forget("_model", "coefs_")
        else:
            super().__delattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_scale"], state["_weights"], state["_momentum"] = state.pop("_model").state()
            state |= {"coefs_": self.coefs_, "intercepts_": self.intercepts_}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        scale, weights, moments = (
            state.pop(key, ()) for key in ("_scale", "_weights", "_momentum")
        )
        super().__setstate__(state)
        if "coefs_" in state:
            self._model = _core.Estimator(scale, weights, moments or ([], [], 0))
            if not weights:  # The first release kept only the coefficients.
                self._model.set_raw_layers(self._raw_layers())

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Trains for up to `max_iter` epochs. Ctrl-C keeps the weights so far, and is raised."""
        with undone_on(Exception, self):
            return self._fit(X, y, sample_weight, partial=False)

    def _fit(self, X: Any, y: Any, sample_weight: Any, partial: bool) -> Self:
        began = time.perf_counter()
        options = self._checked_options()
        if partial and (self.early_stopping or self.rank is not None):
            raise InputError(
                "partial_fit does not support early_stopping=True or a rank: it takes one exact "
                "pass over the rows that it is given. Use fit."
            )
        first = not self.__sklearn_is_fitted__() or not (self.warm_start or partial)
        if first:  # A fit that is interrupted early must not look like a finished one.
            self._forget("_model", "coefs_", "intercepts_")
        X, y, targets = self._read(X, y, first, partial)
        weights = row_weights(sample_weight, X.shape[0])
        random = check_random_state(self.random_state)
        model = self._new_model(X, random) if first else self._edited_model()
        train, held = self._split(y, random)
        rows = np.sort(train).astype(np.uint32)
        data = _core.Dataset.join(_frames.to_table(X, "X"), _frames.to_table(targets, "y"), weights)
        if self.batch_size != "auto" and int(self.batch_size) > len(rows):
            warn([f"batch_size is {self.batch_size}, so it is clipped to the {len(rows)} rows."])
        if first:
            self._scale_follows = partial
        if first or not partial:
            self._rate_factor = 1.0
        if partial:
            options |= {"epochs": 1, "dense": True}
        options |= {
            "trained": not first,
            "rescale": first or (partial and self._scale_follows),
            "keep_moments": partial,
        }
        run = _core.Fit(model, data, rows, options)
        judged = (
            None if held is None else (X[held], y[held], None if weights is None else weights[held])
        )
        try:
            try:
                self._descend(run, np.searchsorted(rows, train), random, judged, partial)
            except KeyboardInterrupt:
                self._keep(run, partial)
                raise
            self._keep(run, partial)
        except DivergedError as failure:
            raise DivergedFitError(*failure.args) from None
        self._conclude(run, time.perf_counter() - began)
        return self

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _new_model(self, X: Any, random: np.random.RandomState) -> _core.Estimator:
        widths = [self.n_features_in_, *layer_sizes(self.hidden_layer_sizes), self.n_outputs_]
        self._dtype = np.float32 if X.dtype == np.float32 else np.float64
        self.n_layers_ = len(widths)
        self.t_ = 0
        self.loss_curve_ = []
        self.best_loss_ = self.validation_scores_ = self.best_validation_score_ = None
        self._idle_epochs = 0
        scale = None if self.scale == "auto" else self.scale
        if scale is None and _arrays.is_sparse(X) and X.nnz < SPARSE_SHARE * np.prod(X.shape):
            scale = "none"
        model = _core.Estimator((scale, 0.0, np.empty((0, 3)), np.empty((0, 3))), [], ([], [], 0))
        draws = random.uniform(-1, 1, sum((a + 1) * b for a, b in pairwise(widths)))
        model.initialize(widths, 2 if self.activation == "logistic" else 6, draws)
        model.set_activations(self._activations())
        return model

    def _edited_model(self) -> _core.Estimator:
        """`coefs_` and `intercepts_` are the model, so a user's changes to them count."""
        if vars(self).keys() & {"coefs_", "intercepts_"}:
            coefs, intercepts = self._trained_arrays()
            if not _are_equal([*coefs, *intercepts], [*self.coefs_, *self.intercepts_]):
                self._model.set_raw_layers(self._raw_layers())
        self._require_same_model()
        self._model.set_activations(self._activations())
        return self._model

    def _require_same_model(self) -> None:
        hidden = self._model.widths[1:-1]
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

    def _descend(
        self,
        run: _core.Fit,
        order: Array,
        random: np.random.RandomState,
        judged: tuple[Any, Array, Doubles | None] | None,
        partial: bool,
    ) -> None:
        order = order.astype(np.uint32)
        held = judged and _core.Dataset.join(_frames.to_table(judged[0], "X"), None, None)
        self.n_iter_ = 0
        for _ in range(1 if partial else self.max_iter):
            if self.shuffle:
                order = order[random.permutation(len(order))]
            self._record(run.epoch(order, self.learning_rate_init * self._rate_factor), len(order))
            if judged and held:
                outputs = run.network().predict(held, {"threads": self._threads()})[0]
                stalled = self._judge_score(run, self._score_outputs(outputs, *judged[1:]))
            else:
                best = np.inf if self.best_loss_ is None else self.best_loss_
                self.best_loss_, self._idle_epochs, stalled = run.judge(
                    self.loss_, best, self._idle_epochs
                )
            if self._is_done(stalled):
                return
        if not partial:
            message = f"Maximum iterations ({self.max_iter}) reached before convergence."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _record(self, loss: float, rows: int) -> None:
        self.n_iter_ += 1
        self.t_ += rows
        self.loss_ = loss
        self.loss_curve_.append(loss)
        if self.verbose:
            print(f"Iteration {self.n_iter_}, loss = {loss:.8f}")

    def _judge_score(self, run: _core.Fit, score: float) -> bool:
        if self.verbose:
            print(f"Validation score: {score:f}")
        best = -np.inf if self.best_validation_score_ is None else self.best_validation_score_
        self.validation_scores_ = [*(self.validation_scores_ or ()), score]
        least, self._idle_epochs, stalled = run.judge(-score, -best, self._idle_epochs)
        self.best_validation_score_ = -least
        return stalled

    def _is_done(self, stalled: bool) -> bool:
        """Moves the schedule on, which only "sgd" has."""
        schedule = self.learning_rate if self.solver == "sgd" else "constant"
        if schedule == "invscaling":
            self._rate_factor = float(self.t_ + 1) ** -self.power_t
        if not stalled:
            return False
        go_on = schedule == "adaptive" and self.learning_rate_init * self._rate_factor > 1e-6
        if go_on:
            self._rate_factor /= 5
            self._idle_epochs = 0
        if self.verbose:
            outcome = "The rate falls to a fifth." if go_on else "Stopping."
            print(f"No gain of tol={self.tol:g} in {self.n_iter_no_change} epochs. {outcome}")
        return not go_on

    def _keep(self, run: _core.Fit, partial: bool) -> None:
        self._model, self._cache = run.result(), _Cache()
        self.scale_ = self._model.scale
        self._forget("coefs_", "intercepts_")
        if not partial:
            self.coefs_, self.intercepts_ = self._trained_arrays()

    def _trained_arrays(self) -> tuple[list[Array], list[Array]]:
        layers = self._model.raw_layers()
        coefs = [np.array(weight.T, self._dtype, order="C") for weight, _, _ in layers]
        return coefs, [bias.astype(self._dtype) for _, bias, _ in layers]

    def _conclude(self, run: _core.Fit, seconds: float) -> None:
        report = run.finish()
        for key in "settings", "stop", "best_epoch":  # The estimator's attributes say these.
            del report[key]
        self.report_ = report | {"seconds": seconds}
        self.rank_ = report["rank"]
        if report["tolerance_met"] is False and self.tolerance != type(self)().tolerance:
            message = f"The error of the steps, {report['error']:.3g}, is above the tolerance."
            warn([f"{message} {remedy_for_error(report, self.rank)}"], ToleranceWarning)

    def _raw_layers(self) -> Layers:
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
        if entry is None or self.activation != entry[1] or not _are_equal(arrays, entry[0]):
            *hidden, (weight, bias, last) = self._raw_layers()
            layers = [*hidden, (weight, bias, "exp" if last == "exp" else "identity")]
            network = self._model.network_of(layers, [], [])
            entry = [np.array(array) for array in arrays], self.activation, network
            self._cache.entry = entry
        return entry[2]

    def _in_order(self, X: Any, *, first: bool) -> Any:
        """scikit-learn checks the names of a frame's columns only if they are strings."""
        labels = list(X.columns) if hasattr(X, "iloc") and X.ndim == 2 else []
        if first:
            self._column_numbers = [] if any(isinstance(label, str) for label in labels) else labels
        known = getattr(self, "_column_numbers", [])
        shuffled = labels != known and len(labels) == len(known) == len(set(labels) & set(known))
        return X[known] if shuffled else X

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, self._in_order(X, first=False), reset=False, **ACCEPTED)
        data = _core.Dataset.join(_frames.to_table(X, "X"), None, None)
        outputs = self._network().predict(data, {"threads": self._threads()})[0]
        if self.out_activation_ == "softmax":
            outputs = softmax(outputs, axis=1)
        elif self.out_activation_ == "logistic":
            outputs = expit(outputs)
        return outputs.astype(self._dtype if X.dtype == np.float32 else np.float64, copy=False)

    def _as_network(self, layers: Layers, labels: list[tuple[str, float | None]]) -> Network:
        names = list(getattr(self, "feature_names_in_", ()))
        return Network._wrap(self._model.network_of(layers, names, labels), {})
