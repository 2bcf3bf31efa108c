"""What networks and ensembles share: taking rows in any form, and answering them."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankstream import _arrays, _core, _frames, _tables
from rankstream._arrays import Doubles, PathLike
from rankstream._core import Dataset
from rankstream._errors import InputError, warn
from rankstream._explanation import Explanation, Words
from rankstream._result import Report, Result, thread_count
from rankstream._tables import Dialect

Inputs = Literal["columns", "matrix", "plain"]
# Values with a row for each of some rows, and the positions of their classes if they have any.
Answers = tuple[Doubles, NDArray[np.uintp]]


def label_text(label: object) -> str | None:
    """A class as the core looks for it."""
    return None if label is None else str(label)


def without_lone_axis(values: Doubles) -> Doubles:
    """One output has no axis of its own."""
    return values[..., 0][()] if values.shape[-1] == 1 else values


def _unheld(columns: Report) -> int:
    """The columns of sparse training rows that had no entry, and so have no weights."""
    places = columns.get("places")
    return int(places[-1]) + 1 - len(places) if places else 0


def _label_type(classes: list[Any]) -> type | None:
    """NumPy would make floats of integers on both sides of 2**63."""
    if not all(isinstance(label, int) for label in classes) or max(classes) < 2**63:
        return None
    return np.uint64 if min(classes) >= 0 else object


def _cells(columns: list[tuple[Doubles, list[str]]]) -> NDArray[Any]:
    """Numbers alone stay floats, which shap colours by."""
    cells = np.column_stack([numbers for numbers, _ in columns])
    if not any(texts for _, texts in columns):
        return cells
    mixed = cells.astype(object)
    for j, (codes, texts) in enumerate(columns):
        if texts:
            mixed[:, j] = np.array([*texts, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]
    return mixed


class Model(Result):
    _core: _core.Network | _core.Ensemble

    @cached_property
    def _metadata(self) -> Report:
        """With many columns, making it can take longer than training did."""
        return self._core.metadata()

    @cached_property
    def _text_columns(self) -> set[str]:
        columns = self._metadata["columns"]
        kinds = zip(columns["names"], columns["kinds"], strict=True)
        return {name or str(j) for j, (name, kind) in enumerate(kinds) if kind == "text"}

    @cached_property
    def _classes(self) -> NDArray[Any] | None:
        classes = self._metadata.get("classes")
        return None if classes is None else np.array(classes, _label_type(classes))

    @property
    def task(self) -> Literal["classify", "regress", "multilabel"]:
        if "answers" in self._metadata:
            return "multilabel"
        return "regress" if self._classes is None else "classify"

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels, in the order of the outputs."""
        return None if self._classes is None else self._classes.copy()

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        """The range of each variable on which an approximation holds; else empty."""
        return {v["name"]: (v["lower"], v["upper"]) for v in self._metadata.get("domain", ())}

    def _dataset(self, data: Any, y: Any, dialect: Dialect | None) -> Dataset:
        if _arrays.is_path(data):
            return _tables.read_file(data, y, dialect, self._core)
        columns = self._metadata.get("columns")
        if columns is None:
            return _tables.rows_like(_frames.to_rows(data, "X"), None, dialect, self._core)
        names, inputs = columns["names"], columns["inputs"]
        # A file that pandas wrote has the frame's index as a column.
        if (
            hasattr(data, "iloc")
            and data.ndim == 2
            and (set(data.index.names) & set(names)) - set(data.columns)
        ):
            data = data.reset_index()
        rows = _frames.to_rows(data, "X", self._text_columns)
        has_names = _frames.named_columns(data) is not None or _frames.is_frame(data)
        by_name = has_names and (columns["named"] or columns.get("numbered"))
        # A LIBSVM file does not show how many columns follow the last that it uses.
        open_ended = names[0] in ("0", "1") and names[-1] == "label"
        # The command would take extra columns for targets, which an array of inputs never holds.
        if not by_name and not open_ended and rows.width > len(names) + _unheld(columns):
            raise InputError(
                f"X: has {rows.width} columns, but the {type(self).__name__.lower()} takes "
                f"{len(inputs) + _unheld(columns)}. Give the columns that it was made with."
            )
        return _tables.rows_like(rows, _tables.labels_table(y), dialect, self._core)

    def _answer(
        self,
        data: Any,
        y: Any,
        dialect: Dialect | None,
        threads: int | None,
        threshold: float | None = None,
    ) -> tuple[Doubles, NDArray[np.uintp], Report | None]:
        values, picks, score, warnings = self._core.predict(
            self._dataset(data, y, dialect),
            {"threads": thread_count(threads), "threshold": threshold},
        )
        warn(warnings)
        return values, picks, score

    def _evaluate(
        self,
        data: Any,
        dialect: Dialect | None,
        threads: int | None,
        threshold: float | None = None,
    ) -> Answers:
        return self._shaped(
            data, lambda rows: self._answer(rows, None, dialect, threads, threshold)[:2]
        )

    def _shaped(self, data: Any, ask: Callable[[Any], Answers], each: int = 1) -> Answers:
        """What `ask` gives, with the leading axes of `data`. It has `each` values for an output."""
        columns = self._metadata.get("columns", {})
        width = len(columns.get("inputs", ())) + _unheld(columns)
        if hasattr(data, "detach"):
            data = _arrays.plain(data, "X")
        if hasattr(data, "iloc") and data.ndim == 1:
            is_row = columns.get("named") and all(isinstance(key, str) for key in data.index)
            is_row = is_row and (width > 1 or columns["names"][columns["inputs"][0]] in data.index)
            if is_row and any(np.ndim(cell) for cell in data):
                values, picks = ask({key: [cell] for key, cell in data.items()})
                return values[0], picks[:1].squeeze()
            data = data.to_dict() if is_row else data.to_numpy()
        if (named := _frames.named_columns(data)) is not None:
            values, picks = ask(named)
            single = _frames.is_one_row(named)
            return (values[0], picks[:1].squeeze()) if single else (values, picks)
        if _arrays.is_path(data) or _arrays.is_sparse(data):
            return ask(data)
        if _frames.is_frame(data) and not hasattr(data, "shape"):  # A stream can be read once.
            return ask(data)
        shape = np.shape(data)
        lead = shape[:1]
        is_array = not _frames.is_frame(data)
        if width == 1 and is_array and (len(shape) < 2 or (self.domain and shape[-1] != 1)):
            lead, data = shape, _arrays.plain(data, "X").reshape(-1)
        elif len(shape) == 1 and shape[0]:
            lead, data = (), [list(data)]
        elif len(shape) > 2 and shape[-1] == width:
            lead, data = shape[:-1], _arrays.plain(data, "X").reshape(-1, width)
        elif (
            is_array
            and shape[1:] != (width,)
            and min(shape, default=0) > 1
            and np.prod(shape) == width
        ):
            lead, data = (), _arrays.plain(data, "X").reshape(1, width)  # One image.
        outputs = each * self._core.outputs
        if 0 in lead:
            return np.empty((*lead, outputs)), np.empty(lead, np.uintp)
        gaps = np.zeros(0, bool)
        if self.domain and is_array:  # A function has no mean to fill a gap with.
            data = _arrays.numbers(data, "X").reshape(math.prod(lead), -1)
            gaps = np.isnan(data).any(axis=1)
            if gaps.any() and data.shape[1] == width:
                data = np.where(gaps[:, None], [low for low, _ in self.domain.values()], data)
        values, picks = ask(data)
        values[gaps.nonzero()] = np.nan
        return values.reshape(*lead, outputs), picks.reshape(lead) if picks.size else picks

    def __call__(
        self,
        points: Any,
        /,
        *more: ArrayLike,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> Doubles:
        """The outputs: probabilities, or values in their own units.

        `points` has a row for each point, or is one point, or for one variable a number or vector.
        It may be a data frame, a sparse matrix or a path. One output has no axis of its own.
        Or give an argument for each variable, as from `np.meshgrid`.
        """
        if more:
            points = np.stack(np.broadcast_arrays(points, *more), axis=-1)
        return without_lone_axis(self._evaluate(points, dialect, threads)[0])

    def predict(
        self,
        data: Any,
        /,
        *,
        threshold: float | None = None,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> NDArray[Any]:
        """A classifier's labels, 0 or 1 for each of several labels, or else the outputs.

        Named columns may come in any order. With a `threshold`, the positive one of two classes, or
        a label, is given from that probability on.
        """
        values, picks = self._evaluate(data, dialect, threads, threshold)
        if (classes := self._classes) is not None:
            return classes[picks]
        values = without_lone_axis(values)
        if self.task == "regress":
            return values
        return (values > 0.5 if threshold is None else values >= threshold).astype(int)

    def predict_proba(
        self, data: Any, /, *, dialect: Dialect | None = None, threads: int | None = None
    ) -> Doubles:
        """A column of probabilities for each of `classes`, or for each of several labels."""
        if self.task == "regress":
            raise InputError("This model is no classifier, so it has no probabilities. Call it.")
        return self._evaluate(data, dialect, threads)[0]

    def explain(
        self,
        data: Any,
        /,
        *,
        label: object = None,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> Explanation:
        """Each column's part in each row's answer, as Shapley values that add up to it.

        For classes they add up to the log-odds of `label`. If that is None, it is the positive one
        of two classes, and of more the row's own answer.
        """
        told = []

        def ask(rows: Any) -> Answers:
            options = {"threads": thread_count(threads), "label": label_text(label)}
            told.append(self._core.explain(self._dataset(rows, None, dialect), options))
            return np.empty((len(told[0][0]), self._core.outputs)), np.empty(0, np.uintp)

        self._shaped(data, ask)
        if not told:
            raise InputError("X: has no rows to explain. Give at least one.")
        values, base, cells, rest = told[0]
        warn(rest["warnings"])
        names, classes = rest["columns"], self.classes
        words: list[Words] = [{} for _ in values]
        for own, found in zip(words, rest["words"], strict=True):
            for column, word, value in found:
                own.setdefault(names[column], {})[word] = value
        labels = None if classes is None else classes[rest["classes"]]
        return Explanation(
            without_lone_axis(values), without_lone_axis(base), names, _cells(cells), labels, words
        )

    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> Report:
        """`accuracy`, `log_loss`, `auc`, `f1` and `confusion`, or `rmse`, `mae` and `r2`.

        Numbers also get the `deviance` of the model's loss, and `total_ratio`. Without `y`, the
        data has the target. Rows count by their weights, if the data has training's column of them.
        """
        score = self._answer(data, y, dialect, threads)[2]
        if score is None:
            raise InputError("The data has no targets to score against. Give `y`.")
        return score

    def score(
        self,
        data: Any,
        y: Any = None,
        *,
        dialect: Dialect | None = None,
        threads: int | None = None,
    ) -> float:
        """Accuracy, or R² (NaN if a target is constant)."""
        found = self.evaluate(data, y, dialect=dialect, threads=threads)
        value = found.get("accuracy", found.get("r2"))
        return np.nan if value is None else float(value)

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file, which `load` and the command read."""
        self._core.to_file().write(path)

    def _export(self, path: PathLike, **options: object) -> Report:
        report = self._core.export(path, options)
        warn(report.pop("warnings"))
        return report
