"""`rankstream.fit` as estimators."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from rankstream import _arrays, _frames
from rankstream._arrays import Doubles
from rankstream._errors import InputError
from rankstream._explanation import Explanation
from rankstream._fit import Effort, Families, fit
from rankstream._tables import Column, Columns
from rankstream._train import ClassWeights
from rankstream.sklearn._base import Array
from rankstream.sklearn._fitting import row_weights, undone_on


class _StreamedEnsemble(BaseEstimator, ABC):  # type: ignore[misc]
    def __init__(
        self,
        *,
        effort: Effort = "normal",
        folds: int | None = None,
        time_order: Column | None = None,
        categorical: Columns | None = None,
        keep: Columns | None = None,
        threads: int | None = None,
        random_state: Any = 0,
        families: Families | None = None,
        time_limit: float | None = None,
        increasing: Columns | None = None,
        decreasing: Columns | None = None,
    ) -> None:
        self.effort = effort
        self.folds = folds
        self.time_order = time_order
        self.categorical = categorical
        self.keep = keep
        self.threads = threads
        self.random_state = random_state
        self.families = families
        self.time_limit = time_limit
        self.increasing = increasing
        self.decreasing = decreasing

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle may lack parameters that were added since."""
        super().__setstate__(vars(type(self)()) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _rows(self, X: Any, *, first: bool) -> Any:
        """Frames keep their columns' types, which an array would lose."""
        if not _frames.is_frame(X):
            mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            X = check_array(
                np.array(X, dtype=object) if mixed else X,
                accept_sparse="csr",
                dtype=None,
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if first else 1,
                estimator=self,
            )
        return validate_data(self, X, reset=first, skip_check_array=True)

    def _targets(self, y: Any) -> Array:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        dense = y.toarray() if _arrays.is_sparse(y) else y
        dtype = None if is_classifier(self) else "float64"
        values: Array = check_array(dense, ensure_2d=False, dtype=dtype, input_name="y")
        return values

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Rows with equal `groups` share a fold. A fit that fails leaves the estimator as it was.

        `sample_weight` has a weight for each row, or names their column. It scales the row's loss,
        which is not quite repeating the row: copies would fall into different folds.
        """
        with undone_on(BaseException, self):
            y = self._targets(y)
            in_column = isinstance(sample_weight, str)
            weights = sample_weight if in_column else row_weights(sample_weight, len(y))
            self._learn(self._rows(X, first=True), y, weights=weights, groups=groups)
        return self

    @abstractmethod
    def _learn(self, X: Any, y: Array, **options: Any) -> None:
        """Chooses the task, and calls `_fit`."""

    def _fit(self, X: Any, y: Array, **options: Any) -> None:
        check_consistent_length(X, y)
        state = self.random_state
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        self.model_ = fit(
            X,
            y,
            categorical=self.categorical,
            keep=self.keep,
            effort=self.effort,
            families=self.families,
            time_limit=self.time_limit,
            increasing=self.increasing,
            decreasing=self.decreasing,
            folds=self.folds,
            time_order=self.time_order,
            seed=int(seed),
            threads=self.threads,
            **options,
        )
        self.report_ = self.model_.report

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._rows(X, first=False)

    def _outputs(self, X: Any) -> Doubles:
        rows = self._new_rows(X)
        return self.model_._answer(rows, None, None, self.threads)[0]

    def explain(self, X: Any) -> Explanation:
        """Each column's part in each row's answer, as from `Ensemble.explain`."""
        rows = self._new_rows(X)
        return self.model_.explain(rows, threads=self.threads)

    @property
    def feature_importances_(self) -> Doubles:
        """The rise in the held-out loss when each column is shuffled; 0 if it was not measured."""
        check_is_fitted(self)
        columns = self.model_._metadata["columns"]
        rises = [
            max(self.model_.importance.get(name or f"column {j + 1}", 0.0), 0.0)
            for j, name in enumerate(columns["names"])
        ]
        if len(rises) == self.n_features_in_:
            return np.array(rises)
        if "places" in columns:
            return np.bincount(columns["places"], rises, self.n_features_in_).astype(np.float64)
        # The entries of a vector are named pose[0], pose[1] and so on.
        starts = [not re.search(r"\[[1-9]\d*\]$", name) for name in columns["names"]]
        return np.bincount(np.cumsum(starts) - 1, rises).astype(np.float64)


class StreamedRegressor(RegressorMixin, _StreamedEnsemble):  # type: ignore[misc]
    """A cross-validated blend of networks and trees. It takes frames with text and gaps.

    Parameters
    ----------
    effort : {"quick", "normal", "thorough"}, default="normal"
        How much is tried.
    folds : int, default=None
        5, or as many as the rows or groups allow.
    time_order : str or int, default=None
        A column of numbers or dates. Folds are then judged on later rows. If it is None, one is
        looked for, and if "none" it is not.
    categorical : list, default=None
        Columns whose numbers are only names.
    keep : list, default=None
        Columns to use as they are, even with identifiers or wild values.
    threads : int, default=None
        None is OMP_NUM_THREADS if that is set, as in joblib's workers, and else every core.
    random_state : int, RandomState or None, default=0
    families : list, default=None
        Some of "linear", "networks" and "trees". None is all that suit the data.
    time_limit : float, default=None
        Seconds. A fit that reaches it cannot be repeated exactly.
    increasing, decreasing : list, default=None
        Columns with which the answer never falls, or never rises.
    loss : str, default=None
        "squared", "absolute", "poisson", "gamma", "tweedie", "tweedie:1.7" or "quantile:0.9". None
        is "poisson" for counts and skewed amounts, and else "squared".
    exposure : str or int, default=None
        A column of X to which y and the answers are proportional.

    Attributes
    ----------
    model_ : rankstream.Ensemble
        It can be saved and exported.
    report_ : dict
        The cross-validated scores, the members and the columns that matter.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> y = np.abs(X[:, 0])
    >>> StreamedRegressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
    True
    """

    def __init__(
        self,
        *,
        effort: Effort = "normal",
        folds: int | None = None,
        time_order: Column | None = None,
        categorical: Columns | None = None,
        keep: Columns | None = None,
        threads: int | None = None,
        random_state: Any = 0,
        families: Families | None = None,
        time_limit: float | None = None,
        increasing: Columns | None = None,
        decreasing: Columns | None = None,
        loss: str | None = None,
        exposure: Column | None = None,
    ) -> None:
        super().__init__(
            effort=effort,
            folds=folds,
            time_order=time_order,
            categorical=categorical,
            keep=keep,
            threads=threads,
            random_state=random_state,
            families=families,
            time_limit=time_limit,
            increasing=increasing,
            decreasing=decreasing,
        )
        self.loss = loss
        self.exposure = exposure

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _learn(self, X: Any, y: Array, **options: Any) -> None:
        self._flat = y.ndim == 1
        self._fit(X, y, task="regress", loss=self.loss, exposure=self.exposure, **options)

    def predict(self, X: Any) -> Doubles:
        values = self._outputs(X)
        return values[:, 0] if self._flat else values

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Doubles, Doubles]:
        """The low and the high ends of intervals that hold this share of new rows' targets."""
        rows = self._new_rows(X)
        low, high = self.model_.predict_interval(rows, coverage, threads=self.threads)
        shape = (-1,) if self._flat else (len(low), -1)
        return low.reshape(shape), high.reshape(shape)


class StreamedClassifier(ClassifierMixin, _StreamedEnsemble):  # type: ignore[misc]
    """A cross-validated blend of networks and trees, with calibrated probabilities.

    Its parameters and attributes are those of StreamedRegressor, with `classes_`. These three take
    the place of `loss` and `exposure`.
    A matrix of 0 and 1 as `y` gives several labels for each row.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        A weight for each label. The probabilities are then those of the weighted classes.
    positive : label, default=None
        Of two classes, the one that the report, the reasons and monotone columns are about. None is
        a label such as 1, True or "yes", or else the rarer.
    threshold : float, default=None
        The probability from which `predict` gives the positive class, or a label.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> StreamedClassifier().fit(X, y).report_["validation"]["accuracy"] > 0.95
    True
    """

    def __init__(
        self,
        *,
        effort: Effort = "normal",
        folds: int | None = None,
        time_order: Column | None = None,
        categorical: Columns | None = None,
        keep: Columns | None = None,
        class_weight: ClassWeights | None = None,
        threads: int | None = None,
        random_state: Any = 0,
        families: Families | None = None,
        time_limit: float | None = None,
        increasing: Columns | None = None,
        decreasing: Columns | None = None,
        positive: Any = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(
            effort=effort,
            folds=folds,
            time_order=time_order,
            categorical=categorical,
            keep=keep,
            threads=threads,
            random_state=random_state,
            families=families,
            time_limit=time_limit,
            increasing=increasing,
            decreasing=decreasing,
        )
        self.class_weight = class_weight
        self.positive = positive
        self.threshold = threshold

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn(self, X: Any, y: Array, **options: Any) -> None:
        check_classification_targets(y)
        if type_of_target(y) == "multilabel-indicator":
            self.classes_, self._label_type = np.arange(y.shape[1]), y.dtype
            self._fit(X, y, task="multilabel", class_weights=self.class_weight, **options)
            return
        self.classes_, indices = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        names = self._names()
        if len(names) < 2:
            raise InputError(f"y has one class, {self.classes_.tolist()[0]!r}. Give at least two.")
        weights = options["weights"]
        # The model knows only the classes that have some weight.
        kept = np.unique(indices[weights != 0] if isinstance(weights, np.ndarray) else indices)
        if len(kept) < 2:
            raise InputError("sample_weight is zero for all but one class. Give weight to two.")
        options["class_weights"] = self._class_weights(names.tolist(), kept)
        if self.positive is not None:
            options["positive"] = names[self._place_of(self.positive)]
        self._fit(X, names[indices], task="classify", **options)
        places = {name: k for k, name in enumerate(names.tolist())}
        self._columns = [places[name] for name in self.model_._metadata["classes"]]

    def _place_of(self, label: Any) -> int:
        labels = self.classes_.tolist()
        if label not in labels:
            raise InputError(f"positive is {label!r}, which is no class. Give one of {labels!r}.")
        return int(labels.index(label))

    def _class_weights(self, names: list[Any], kept: Array) -> ClassWeights | None:
        """`class_weight`, under the model's names for the classes."""
        given, labels = self.class_weight, self.classes_.tolist()
        if not isinstance(given, Mapping):
            return given
        strays = [label for label in given if label not in labels]
        # A fold may lack a rare class. So, as in scikit-learn, a full list may have more.
        if strays and not all(label in given for label in labels):
            raise InputError(
                f"class_weight has the label {strays[0]!r}, which is no class. Use those of y: "
                f"{self.classes_!r}."
            )
        return {names[k]: given[labels[k]] for k in kept if labels[k] in given}

    def _names(self) -> Array:
        """The labels for the model: ours, unless it would merge or respell some of them."""
        if self.classes_.dtype.kind in "iuf" and np.abs(self.classes_).max() < 2**53:
            return self.classes_
        texts = [str(label) for label in self.classes_]
        plain = all(text and text == text.strip() and text.isprintable() for text in texts)
        distinct = len({normalize("NFKC", text).casefold() for text in texts}) == len(texts)
        composed = all(text == normalize("NFC", text) for text in texts)
        return np.array(texts) if plain and distinct and composed else np.arange(len(texts))

    def predict_proba(self, X: Any) -> Doubles:
        values = self._outputs(X)
        if self.model_.task == "multilabel":
            return values.clip(1e-15, 1 - 1e-15)
        probabilities = np.zeros((len(values), len(self.classes_)))
        probabilities[:, self._columns] = values
        return probabilities

    def predict(self, X: Any) -> Array:
        rows = self._new_rows(X)
        values, picks, _ = self.model_._answer(rows, None, None, self.threads, self.threshold)
        if self.model_.task == "multilabel":
            given = values > 0.5 if self.threshold is None else values >= self.threshold
            return given.astype(self._label_type)
        probabilities = np.zeros((len(values), len(self.classes_)))
        probabilities[:, self._columns] = values
        # Of equal probabilities, scikit-learn expects the first in its own order.
        chosen = (
            probabilities.argmax(axis=1)
            if self.threshold is None
            else np.take(self._columns, picks)
        )
        return self.classes_[chosen]  # type: ignore[no-any-return]

    def predict_set(self, X: Any, coverage: float = 0.9) -> list[list[Any]]:
        """For each row a list of classes, such that this share of them hold the true one."""
        rows = self._new_rows(X)
        chosen = self.model_._cover(rows, coverage, None, self.threads) > 0
        return [self.classes_[np.sort(np.compress(row, self._columns))].tolist() for row in chosen]

    def explain(self, X: Any) -> Explanation:
        """Each column's part in the log-odds of each row's class in `labels`."""
        told = super().explain(X)
        if told.labels is not None:
            labels = dict(zip(self.model_._metadata["classes"], self._columns, strict=True))
            told.labels = self.classes_[[labels[name] for name in told.labels.tolist()]]
        return told
