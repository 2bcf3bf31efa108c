"""The regressor."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from rankstream import _arrays
from rankstream._arrays import Doubles
from rankstream._errors import InputError
from rankstream._network import Network
from rankstream.sklearn._base import ACCEPTED, Array, StreamedMLP
from rankstream.sklearn._fitting import undone_on


@dataclass(repr=False, eq=False)
class _Loss:
    loss: str = "squared_error"  # As the last base's field, it is the first parameter.


@dataclass(repr=False, eq=False)
class StreamedMLPRegressor(RegressorMixin, StreamedMLP, _Loss):  # type: ignore[misc]
    """scikit-learn's MLPRegressor, trained with rank-K steps where they pay.

    It differs from that as `StreamedMLPClassifier` does from MLPClassifier, and adds the same
    parameters and attributes. Under the squared error the targets are standardised inside, unless
    scale="none", so `loss_`, `loss_curve_` and `tol` are in units of their variance.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(size=(500, 2))
    >>> y = 1000 * X[:, 0] * X[:, 1]
    >>> StreamedMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    def _read(self, X: Any, y: Any, first: bool, partial: bool) -> tuple[Any, Array, Array]:
        X = self._in_order(X, first=first)
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, reset=first, **ACCEPTED)
        y = _arrays.numbers(y, "y")
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        if first:
            self.n_outputs_ = 1 if y.ndim == 1 else y.shape[1]
            self.out_activation_ = "exp" if self.loss == "poisson" else "identity"
        if self.out_activation_ == "exp" and y.min() < 0:
            raise InputError(f"y holds {y.min()}, but loss='poisson' is for counts of 0 or more.")
        return X, y, y

    def _score_outputs(self, outputs: Doubles, y: Array, weights: Doubles | None) -> float:
        return float(r2_score(y, outputs, sample_weight=weights))

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """One pass of exact steps."""
        with undone_on(Exception, self):
            return self._fit(X, y, sample_weight, partial=True)

    def predict(self, X: Any) -> Array:
        """A value for each row, or a row of values if there are several targets."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs

    def to_network(self) -> Network:
        """The model as a `rankstream.Network`, to save, export, or use from the command."""
        check_is_fitted(self)
        return self._as_network(self._raw_layers(), [])
