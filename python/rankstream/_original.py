"""Another library's model, or a function, as `compress` asks it."""

import contextlib
import pickle
import textwrap
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from rankstream import _arrays
from rankstream._arrays import Doubles
from rankstream._errors import InputError
from rankstream._train import Task

TRIAL_ROWS = 1009  # No model has so many outputs, so an answer that is turned shows.


def _method_of(model: Any) -> tuple[Any, Callable[[Any], Any], bool]:
    """What owns the method to call, that method, and whether it gives probabilities."""
    if getattr(model, "__name__", "") in ("predict_proba", "predict"):
        return getattr(model, "__self__", None), model, model.__name__ == "predict_proba"
    # AutoGluon's regressors have the method too, and say that it will not work.
    if hasattr(model, "predict_proba") and getattr(model, "can_predict_proba", True):
        return model, model.predict_proba, True
    if hasattr(model, "predict"):
        return model, model.predict, False
    if not callable(model) or isinstance(model, type):
        raise TypeError(
            f"A {type(model).__name__} cannot be compressed. Give a model with predict_proba or "
            "predict, or a function of rows."
        )
    return None, model, False


def _label_type(labels: list[Any]) -> str:
    if all(isinstance(label, bool) for label in labels):
        return "truth"
    return "number" if all(isinstance(label, Real) for label in labels) else "text"


def _listed(labels: Any) -> list[Any]:
    """As Python's own values. A regressor of CatBoost's has an empty list of classes."""
    found = [] if labels is None else list(labels)
    return [label.item() if isinstance(label, np.generic) else label for label in found]


def _task_of(answers: Any, probabilities: bool, labelled: bool) -> Task:
    real = answers.dtype.kind == "f" and answers.shape[1] > 1 and np.isfinite(answers).all()
    shares = real and (answers >= 0).all() and np.allclose(answers.sum(axis=1), 1, atol=1e-4)
    if probabilities:
        return "multilabel" if real and not shares else "classify"
    if answers.shape[1] > 1:
        return "classify" if shares else "multilabel" if labelled else "regress"
    return "classify" if labelled or answers.dtype.kind in "bOUS" else "regress"


class Original:
    """`first_rows` gives so many of the user's `total`. Their answers show the task."""

    def __init__(
        self, model: Any, first_rows: Callable[[int], Any], total: int, task: Task | None
    ) -> None:
        self.owner, self._method, probabilities = _method_of(model)
        self._labels: list[Any] | None = None  # Set if it answers with labels alone.
        self._outputs = 0
        count = min(total, TRIAL_ROWS)
        given = self._call(first_rows(count), count)
        classes = _listed(getattr(self.owner, "classes_", None))
        heads = _listed(getattr(given, "columns", None))
        answers = self._array(given, count)
        self._outputs = width = answers.shape[1]
        self.task = task or _task_of(answers, probabilities, labelled=bool(classes))
        self.names = heads or [f"output {k + 1}" if width > 1 else "" for k in range(width)]
        fractions = not classes and answers.dtype.kind == "f" and bool((answers % 1).any())
        if self.task == "classify" and width == 1 and not probabilities and not fractions:
            if not classes and total > count:  # A rare label may come late.
                answers = self._array(self._call(first_rows(total), total), total)
            self.names = self._labels = classes or sorted(set(answers[:, 0].tolist()))
            if not 2 <= len(self.names) <= max(total // 2, len(classes)):
                raise InputError(
                    f"The original gives {len(self.names)} different labels for {total} rows. It "
                    "must give numbers, or at least two labels that recur."
                )
        elif self.task == "classify":
            known = heads if len(heads) > 1 else classes
            self.names = known if len(known) == max(width, 2) else list(range(max(width, 2)))
        self._values(answers)

    def _call(self, rows: Any, count: int) -> Any:
        try:
            return self._method(rows)
        except MemoryError:
            raise
        except Exception as failure:
            said = textwrap.shorten(str(failure), 400, placeholder=" ...").removesuffix(".")
            mixed = " Its rows mix the cells of X's, and it must answer those too."
            raise InputError(
                f"The original raised {type(failure).__name__} on a {type(rows).__name__} of "
                f"{count} rows: {said}. Give X as the model takes it, "
                f"or a function that converts it.{mixed if self._outputs else ''}"
            ) from failure

    def _array(self, given: Any, count: int) -> Any:
        """Rows x outputs. scikit-learn gives several labels as a list of pairs of columns."""
        if isinstance(given, list) and given and all(np.shape(p)[:-1] == (count,) for p in given):
            if any(pair.shape[1] != 2 for pair in given):
                raise InputError(
                    "The original has several targets, and not each has two classes. Compress a "
                    "function that gives one target's probabilities."
                )
            given = np.column_stack([pair[:, 1] for pair in given])
        answers = _arrays.plain(given, "The original's answer")
        if answers.dtype == object:
            with contextlib.suppress(TypeError):
                answers = np.array(answers.tolist(), float if None in answers else None)
        table = answers[:, None] if answers.ndim == 1 else answers
        if (
            table.ndim != 2
            or len(table) != count
            or table.shape[1] != (self._outputs or table.shape[1])
            or not table.size
        ):
            each = f"{self._outputs} numbers" if self._outputs > 1 else "an answer or a row of them"
            raise InputError(
                f"The original gave the shape {answers.shape} for {count} rows. It must take a "
                f"batch of rows, and give {each} for each."
            )
        return table

    def answer(self, rows: Any, count: int) -> Doubles:
        """Rows x outputs, with a column for each class."""
        return self._values(self._array(self._call(rows, count), count))

    def _values(self, answers: Any) -> Doubles:
        if self._labels is not None:
            hits = answers == np.array(self._labels)
            return np.where(hits.any(axis=1, keepdims=True), hits, np.nan)
        values = _arrays.doubles(answers, "The original's answer")
        lone = self.task == "classify" and self._outputs == 1
        return np.hstack([1 - values, values]) if lone else values

    def try_on(self, rows: Any, count: int) -> Doubles | None:
        """None if it cannot answer them."""
        with contextlib.suppress(InputError):
            answers = self.answer(rows, count)
            return answers if np.isfinite(answers).all() else None
        return None

    def describe(self) -> dict[str, object]:
        names = [str(name) for name in self.names]
        return {
            "task": self.task,
            "names": names,
            "type": _label_type(self.names),
            "bytes": self._size(),
        }

    def _size(self) -> int | None:
        """Its bytes on disk, or as a pickle. None for a function."""
        if hasattr(self.owner, "disk_usage"):
            return int(self.owner.disk_usage())
        with contextlib.suppress(Exception):
            return len(pickle.dumps(self.owner)) if self.owner is not None else None
        return None
