"""Finding a good model by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from rankstream import _core, _frames, _tables
from rankstream._arrays import Doubles
from rankstream._ensemble import Ensemble
from rankstream._errors import InputError, warn
from rankstream._model import label_text
from rankstream._result import OnProgress, run_options
from rankstream._tables import Column, Columns, Dialect
from rankstream._train import ClassWeights, Task, class_options, scored_data, with_warnings_of

Effort = Literal["quick", "normal", "thorough"]
Families = str | Sequence[str]


def _one_column(data: Any, column: Column | None) -> str | None:
    return None if column is None else _tables.choices(_tables.from_left(data, column), None)[0]


def _family_names(families: Families | None) -> list[str] | None:
    if families is None:
        return None
    names = families.split(",") if isinstance(families, str) else list(families)
    if not names:
        raise InputError("`families` is empty. Give some of linear, networks and trees.")
    return [str(name).strip() for name in names]


def _group_numbers(groups: Any) -> Doubles:
    if np.ndim(groups) != 1 or not len(groups):
        raise InputError("groups: must be a column of the data, or one value for each row.")
    return _frames.encode(groups, "groups", as_text=True)[0]


def monotone_columns(data: Any, columns: Columns | None, option: str) -> list[str]:
    """Refuses the signs and masks that other libraries take, which would pass for positions."""
    listed = _tables.listed(columns)
    numbers = [column for column in listed if not isinstance(column, str)]
    signs = len(set(numbers)) < len(numbers) or (-1 in numbers and {0, 1} & set(numbers))
    if isinstance(columns, Mapping) or signs or any(isinstance(c, bool | np.bool_) for c in listed):
        raise InputError(
            f"`{option}` takes a list of columns, not a sign or a flag for each. List the names "
            "or positions in `increasing` and `decreasing`."
        )
    return _tables.choices(_tables.from_left(data, listed), None)


def fit(
    data: Any,
    y: Any = None,
    *,
    target: Columns | None = None,
    ignore: Columns | None = None,
    keep: Columns | None = None,
    categorical: Columns | None = None,
    weights: Any = None,
    dialect: Dialect | None = None,
    test: Any = None,
    test_sheet: str | int | None = None,
    task: Task | None = None,
    scale: Literal["auto", "standard", "shared"] = "auto",
    loss: str | None = None,
    exposure: Column | None = None,
    positive: object = None,
    increasing: Columns | None = None,
    decreasing: Columns | None = None,
    effort: Effort = "normal",
    families: Families | None = None,
    time_limit: float | None = None,
    folds: int | None = None,
    groups: Any = None,
    time_order: Column | None = None,
    class_weights: ClassWeights | None = None,
    memory_limit: int | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Ensemble:
    """Compares linear models, networks and trees by cross-validation, and blends the best.

    The options are those of `rankstream fit`, and the data is as for `train`. It may have gaps,
    categories, dates and free text.

    Args:
        data: An array, sparse matrix or data frame with a row for each case, or a path.
        y: Labels or values. Without it the targets are the `target` columns, or the last one.
        target, ignore, keep, categorical: Columns, by name or by position from 0.
        weights: One for each row, or a column that holds them.
        test: Data to score: `(X, y)`, or anything that `data` may be if it holds the target.
        test_sheet: Its sheet or arrays, if they are not those of `dialect`.
        task: If None, text and a few whole numbers that are no counts are classes, and several
            targets of 0 and 1 are labels.
        scale: "shared" says that the numeric columns are in one unit, and "standard" that they
            are not.
        loss: "squared", "absolute", "poisson", "gamma", "tweedie", "tweedie:1.7" or "quantile:0.9".
            If None, counts and skewed amounts get "poisson", and other numbers "squared".
        exposure: A column, such as years insured, to which the target and the answers are
            proportional.
        positive: One of two classes. If None, a label such as 1, True or "yes", or else the rarer.
        increasing, decreasing: Columns with which the answer, or the probability of the positive
            class, never falls or never rises.
        effort: How much is tried. It is counted in operations, so equal seeds give equal bytes.
        families: Some of "linear", "networks" and "trees". If None, all that suit the data.
        time_limit: Seconds. It alone reads the clock, so a run that reaches it cannot be repeated.
        folds: 5, or as many as the rows or groups allow.
        groups: A column, or a value for each row. Rows with equal values share a fold. If
            None, related rows and copies are looked for, and if "none" they are not.
        time_order: A column of numbers or dates. Folds are then judged on later rows. None and
            "none" are as for `groups`.
        class_weights: A weight for each label, or "balanced".
        memory_limit: For a path: bytes, or a size such as "2G", for the data and the run.
        progress: Called often. If it returns False, the best model so far is returned.

    >>> import numpy as np
    >>> depth = np.linspace(0, 9, 300)
    >>> site = np.resize(["hill", "moor"], 300)
    >>> state = np.where(depth + 3 * (site == "hill") > 6, "wet", "dry")
    >>> model = fit({"depth": depth, "site": site, "state": state}, target="state")
    >>> model.predict({"depth": [4.5, 4.5], "site": ["hill", "moor"]}).tolist()
    ['wet', 'dry']
    """
    rows = _tables.training_data(
        data,
        y,
        dialect,
        weights,
        memory_limit,
        target=target,
        ignore=ignore,
        keep=keep,
        categorical=categorical,
    )
    in_column = groups is None or isinstance(groups, str | int | np.integer)
    for name, column in ("time_order", time_order), ("exposure", exposure):
        if isinstance(column, bool) or not isinstance(column, str | int | np.integer | None):
            raise InputError(f"`{name}` must name a column of the data. Add its values as one.")
    scored = scored_data(test, rows, dialect, test_sheet, memory_limit)
    options = {
        **run_options(locals()),
        **class_options(class_weights),
        "scale": None if scale == "auto" else scale,
        "groups": _one_column(data, groups) if in_column else None,
        "time_order": _one_column(data, time_order),
        "exposure": _one_column(data, exposure),
        "positive": label_text(positive),
        "increasing": monotone_columns(data, increasing, "increasing"),
        "decreasing": monotone_columns(data, decreasing, "decreasing"),
        "families": _family_names(families),
        "test": scored,
    }
    core, report, answers = _core.fit(rows, None if in_column else _group_numbers(groups), options)
    warn(report["warnings"])
    report["warnings"] = with_warnings_of(report, rows, scored)
    held_out = report.pop("held_out")
    model = Ensemble._wrap(core, report | {"detected": rows.notes})
    model.held_out = held_out
    model.cross_validated = answers[:, 0] if answers.shape[1] == 1 else answers
    return model
