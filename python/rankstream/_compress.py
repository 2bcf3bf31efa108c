"""Turning any model into one small network."""

import os
from collections.abc import Callable
from copy import deepcopy
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from rankstream import _arrays, _core, _files, _frames, _recombine, _tables
from rankstream._arrays import Doubles
from rankstream._compressed import Compressed
from rankstream._constraints import monotone_signs
from rankstream._errors import InputError, ToleranceWarning, warn
from rankstream._fit import Effort, monotone_columns
from rankstream._model import Model
from rankstream._original import TRIAL_ROWS, Original
from rankstream._result import OnProgress, Report, run_options, thread_count
from rankstream._tables import Columns, Dialect
from rankstream._train import Task

if TYPE_CHECKING:
    from rankstream._core import Ensemble as Core

Ask = Callable[[tuple[Any, ...]], Doubles]


def _row_count(data: Any, name: str) -> int:
    if _arrays.is_path(data):
        raise InputError(f"{data}: is a path, but the original takes rows. Load it as {name}.")
    columns = _frames.named_columns(data)
    try:
        return len(next(iter(columns.values()))) if columns else int(np.shape(data)[0])
    except (IndexError, TypeError):
        raise InputError(f"{name}: has no rows. Give an array or a data frame.") from None


def _compress_own(
    model: Model, data: Any, test: Any, dialect: Dialect | None, options: dict[str, object]
) -> tuple["Core", Report]:
    if test is not None:
        rows, y = test if _tables.is_pair(test) else (test, None)
        options["test"] = model._dataset(rows, y, dialect)
    return _core.compress(model._core, model._dataset(data, None, dialect), options)


def _open_texts(original: Original, recombiner: _recombine.Recombiner, count: int) -> list[int]:
    """The columns in which the original takes a text that X lacks.

    It is asked about lone texts as about new ones only if that leaves their mean answer as it was,
    which a table with a default for unknown keys does not.
    """
    if not recombiner.strangers:
        return []
    columns, count = list(recombiner.strangers), min(count, TRIAL_ROWS)
    strange = original.try_on(recombiner.first_rows(count, strange=True), count)
    if strange is None:
        recombiner.strangers = {}
        return []
    usual = original.answer(recombiner.first_rows(count), count)
    moved = (strange - usual)[(strange != usual).any(axis=1)]
    if moved.size and (abs(moved.mean(axis=0)) > usual.std(axis=0) / 3).any():
        recombiner.strangers = {}
    return columns


def _meet(model: Any, data: Any, count: int, task: Task | None) -> tuple[Original, Ask, list[int]]:
    """Tries another's model on some rows. The function then answers the core's batches."""
    if _arrays.is_sparse(data):
        original = Original(model, lambda n: data.tocsr()[:n].asformat(data.format), count, task)

        def ask_sparse(batch: tuple[Any, ...]) -> Doubles:
            return original.answer(_recombine.from_entries(data, *batch), len(batch[2]) - 1)

        return original, ask_sparse, []
    recombiner = _recombine.Recombiner(data)
    original = Original(model, recombiner.first_rows, count, task)

    def ask(batch: tuple[Any, ...]) -> Doubles:
        donors, texts, made = batch
        rows = recombiner.rows(donors.view(np.intp), texts, strange=made)
        return original.answer(rows, donors.shape[1])

    return original, ask, _open_texts(original, recombiner, count)


def _directions(original: Original, data: Any, given: dict[str, Any]) -> dict[str, list[str]]:
    """The columns that are `increasing` and `decreasing`, by the user's word or the model's."""
    names: Any = _frames.named_columns(data) or getattr(
        data, "column_names", getattr(data, "columns", ())
    )
    signs = monotone_signs(original.owner, [name for name in names if isinstance(name, str)])
    if signs and original.task == "classify" and len(original.names) > 2:
        warn(
            ["The original's monotone constraints are not kept: they need numbers or two classes."]
        )
        signs = {}
    found = {}
    for name, sign in ("increasing", 1), ("decreasing", -1):
        found[name] = monotone_columns(data, given[name], name)
        for column in (column for column in signs if signs[column] == sign):
            found[name] += monotone_columns(data, column, name)
    return found


def _announce(small: Compressed) -> Compressed:
    warn(small.warnings)
    if small.tolerance_met is False:
        could = Context(4, ROUND_CEILING).create_decimal_from_float(small.error)
        message = (
            f"The tolerance {small.tolerance:g} was not met. The nearest network meets "
            f"tolerance={could:g}. More rows, effort or bytes may bring that down."
        )
        warn([message], ToleranceWarning)
    return small


def compress(
    model: Any,
    data: Any,
    /,
    *,
    tolerance: float | None = None,
    coverage: float = 0.95,
    max_bytes: int | str | None = None,
    test: Any = None,
    effort: Effort = "normal",
    task: Task | None = None,
    categorical: Columns | None = None,
    increasing: Columns | None = None,
    decreasing: Columns | None = None,
    dialect: Dialect | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Compressed:
    """Trains one small network to answer as `model` does, and bounds how far it strays.

    A row's deviation is the largest difference between the two models' outputs, in the target's
    units or in probability. The result's `error` is above that of `coverage` of new rows, with 95%
    confidence. It is measured on rows of `data` that nothing else uses. With neither `tolerance`
    nor `max_bytes`, the size is the one past which doubling gains little.

    Args:
        model: One of ours or its path, anything with `predict_proba` or `predict`, or a function of
            rows. It is called on batches that have the kind and the types of `data`.
        data: Rows like those that will be asked about. They need no targets.
        tolerance: Asks for the smallest network whose `error` is within it. If there is none, the
            best is returned with a `ToleranceWarning`.
        max_bytes: A limit on the saved file: bytes, or a size such as "100kB".
        test: `(X, y)`, on which both models are scored. For one of ours, X may hold the target.
        effort: How long it trains. It is counted in operations, so equal seeds give equal bytes.
        task: What another's model gives. If None, labels and rows that add up to 1 are classes.
        categorical: Columns whose numbers or phrases are only names to another's model.
        increasing, decreasing: Columns in which another's model is monotone, so that the result is
            too. The constraints of boosted trees are found without them, outside a pipeline.
        progress: Called often. If it returns False, `CancelledError` is raised.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    >>> small = compress(lambda rows: rows[:, 0] * rows[:, 1], X, tolerance=0.05)
    >>> small.tolerance_met, small.bytes < 4000, abs(float(small.predict([0.5, 0.5])) - 0.25) < 0.1
    (True, True, True)
    """
    options = run_options(locals()) | {"test": None}
    if max_bytes is not None:
        options["max_bytes"] = str(max_bytes)
    if isinstance(model, str | os.PathLike):
        model = _files.load(model)
    if isinstance(model, Model):
        for name in "task", "categorical", "increasing", "decreasing":
            if options[name] is not None:
                raise InputError(f"`{name}` describes another library's model. Leave it out.")
        return _announce(Compressed._wrap(*_compress_own(model, data, test, dialect, options)))

    count = _row_count(data, "X")
    rows = _tables.training_data(data, np.zeros(count), dialect, categorical=categorical)
    original, ask, open_texts = _meet(model, data, count, task)
    about = original.describe() | _directions(original, data, options) | {"open_texts": open_texts}
    held, y = test if _tables.is_pair(test) else (test, None)
    # A function may change its argument.
    answers = None if held is None else original.answer(deepcopy(held), _row_count(held, "test"))
    small = Compressed._wrap(*_core.compress_other(ask, rows, about, options))
    if answers is not None:
        tested = small._dataset(held, y, dialect)
        found, said = _core.compare(
            small._core, tested, answers, small.error, thread_count(threads)
        )
        small.report |= found
        warn(said)
    return _announce(small)
