"""The classifier."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from rankstream import _arrays
from rankstream._arrays import Doubles
from rankstream._errors import InputError
from rankstream._network import Network
from rankstream.sklearn._base import ACCEPTED, Array, StreamedMLP
from rankstream.sklearn._fitting import undone_on


class StreamedMLPClassifier(ClassifierMixin, StreamedMLP):  # type: ignore[misc]
    """scikit-learn's MLPClassifier, trained with rank-K steps where they pay.

    Its parameters and attributes have the same names, defaults and meanings. Only solver="lbfgs",
    with `max_fun`, is refused. Inputs are scaled inside, so `alpha` acts on the weights for scaled
    inputs, while `coefs_` and `intercepts_` act on the raw ones. Weights are float32.

    Parameters
    ----------
    tolerance : float, default=0.02
        The relative error allowed in the gradient. `tol` is the stopping rule.
    rank : int, default=None
        Fixes the rank of the steps, which else follows `tolerance`.
    dense : bool, default=False
        Take exact steps.
    scale : {"auto", "standard", "shared", "sparse", "none"}, default="auto"
        Divide each centred column by its own deviation, or all by one, or keep the zeros. With
        "none" and dense=True, a fit is scikit-learn's to within rounding.
    threads : int, default=None
        None is OMP_NUM_THREADS if that is set, as in joblib's workers, and else every core.
    precision : {"auto", "float32", "bfloat16", "int16"}, default="auto"
        Of the steps' products. "auto" takes the one that the processor is quickest at if the
        tolerance allows it, but float32 with dense=True.

    Attributes
    ----------
    rank_ : int or None
        Of the last step; None if it was exact.
    scale_ : str
        What `scale` became.
    report_ : dict
        The `tolerance`, `error`, `tolerance_met` and `evidence` of the last fit's steps.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> StreamedMLPClassifier(max_iter=500, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    classes_: Array

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read(self, X: Any, y: Any, first: bool, partial: bool) -> tuple[Any, Array, Array]:
        X = self._in_order(X, first=first)
        X, y = validate_data(self, X, y, multi_output=True, reset=first, **ACCEPTED)
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        if first and not partial:
            self._binarizer = LabelBinarizer().fit(y)
            self.classes_ = self._binarizer.classes_
        else:
            self._require_known(unique_labels(y), whole=not partial)
        if self._binarizer.y_type_ == "multiclass":
            self.n_outputs_, self.out_activation_ = len(self.classes_), "softmax"
            return X, y, np.searchsorted(self.classes_, y)
        targets = self._binarizer.transform(y)
        self.n_outputs_, self.out_activation_ = targets.shape[1], "logistic"
        return X, y.tocsr() if _arrays.is_sparse(y) else y, targets

    def _require_known(self, labels: Array, whole: bool) -> None:
        seen, known = set(labels.tolist()), set(self.classes_.tolist())
        if whole and seen != known:
            raise InputError(
                f"warm_start needs the earlier classes, {self.classes_}, but y has {labels}."
            )
        if seen - known:
            raise InputError(f"y has {labels}, but the classes are {self.classes_}. Fit anew.")

    def _strata(self, y: Array) -> Array | None:
        if self.n_outputs_ > 1:
            return None
        _, strata, counts = np.unique(y, return_inverse=True, return_counts=True)
        return strata if counts.min() > 1 else None

    def _labels(self, outputs: Array) -> Any:
        return self._binarizer.inverse_transform(outputs[:, 0] if self.n_outputs_ == 1 else outputs)

    def _score_outputs(self, outputs: Doubles, y: Array, weights: Doubles | None) -> float:
        return float(accuracy_score(y, self._labels(outputs), sample_weight=weights))

    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """One pass of exact steps. The first call must give all the `classes` there will be."""
        with undone_on(Exception, self):
            self._declare(classes, y)
            return self._fit(X, y, sample_weight, partial=True)

    def _declare(self, classes: ArrayLike | None, y: Any) -> None:
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit.")
            multilabel = type_of_target(y).startswith("multilabel")
            self._binarizer = LabelBinarizer().fit(y if multilabel else classes)
            self.classes_ = self._binarizer.classes_
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise InputError(f"classes is {classes!r}, but was {self.classes_!r} before. Keep it.")

    def predict(self, X: Any) -> Any:
        """A label for each row, or a row of indicators if the targets were multilabel."""
        return self._labels(self._outputs(X))

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if self.n_outputs_ == 1 else outputs

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(np.log(self.predict_proba(X)))

    def to_network(self) -> Network:
        """The model as a `rankstream.Network`, to save, export, or use from the command.

        A multilabel model becomes a network with a probability for each label, and no classes.
        """
        check_is_fitted(self)
        layers = self._raw_layers()
        if self._binarizer.y_type_.startswith("multilabel") or len(self.classes_) == 1:
            return self._as_network(layers, [])
        if self.n_outputs_ == 1:  # A sigmoid is the softmax of zero and its score.
            weight, bias, _ = layers[-1]
            layers[-1] = np.vstack([0 * weight, weight]), np.append(0, bias), "softmax"
        labels = self.classes_.tolist()
        return self._as_network(
            layers, [(str(x), float(x) if isinstance(x, Real) else None) for x in labels]
        )
