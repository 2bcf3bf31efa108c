"""The reasons for a model's answers."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rankstream._arrays import Doubles

Words = dict[str, dict[str, float]]


@dataclass(repr=False, eq=False)
class Explanation:
    """Shapley values, from `explain`. A row's base value and values add up to its answer.

    For classes they add up to the log-odds of the class in `labels`. Indexing picks rows.

    shap's plots accept only its own class, and importing shap takes seconds. So this one passes for
    a `shap.Explanation` once you have imported shap, and hands it what it does not know itself.

    Attributes:
        values: Rows x columns. Several targets or labels add a last axis, here and in the next.
        base_values: For each row, the mean answer for typical rows.
        feature_names: The columns that the model reads.
        data: Their cells.
        labels: For a classifier, the class that each row is about. Else None.
        words: For each row, each free text's words with their parts in that column's value.
    """

    values: Doubles
    base_values: Doubles
    feature_names: list[str]
    data: NDArray[Any]
    labels: NDArray[Any] | None
    words: list[Words] | Words

    def __repr__(self) -> str:
        return f"<Explanation: values of shape {self.values.shape}>"

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.values, self.base_values, self.feature_names, self.data, self.labels
        return Explanation, (*fields, self.words)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, tuple) or isinstance(self.words, dict):
            return self.to_shap()[rows]
        picked = np.arange(len(self))[rows]
        return Explanation(
            self.values[picked],
            self.base_values[picked],
            self.feature_names,
            self.data[picked],
            None if self.labels is None else self.labels[picked],
            [self.words[i] for i in picked] if np.ndim(picked) else self.words[int(picked)],
        )

    def to_shap(self) -> Any:
        """The same as a true `shap.Explanation`."""
        import shap

        names = list(self.feature_names)
        return shap.Explanation(self.values, self.base_values, self.data, feature_names=names)

    if not TYPE_CHECKING:

        @property
        def __class__(self) -> type:
            return getattr(sys.modules.get("shap"), "Explanation", Explanation)

        def __getattr__(self, name: str) -> object:
            if name.startswith("__") or "shap" not in sys.modules:
                raise AttributeError(f"This Explanation has no attribute {name!r}.")
            return getattr(self.to_shap(), name)
