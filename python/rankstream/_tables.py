"""Tables and files as the core's data sets, with a role for each column."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from rankstream import _arrays, _core, _frames
from rankstream._errors import InputError, warn

Column = str | int
Columns = Column | Sequence[Column]
Like = _core.Dataset | _core.Network | _core.Ensemble


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a file is spelled. Whatever is left as None is detected from the file.

    `missing` lists the texts that mean "no value", in place of NA, null and the like. It,
    `decimal` and `date_order` also apply to a data frame. `sheet` is a workbook's, by name or by
    position from 0; for an npz file it names arrays, as in "X,y". `index_base` is the index that a
    LIBSVM file gives its first column.

    >>> Dialect(separator=";", decimal=",").separator
    ';'
    """

    format: Literal["csv", "libsvm", "arff"] | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: Sequence[str] | None = None
    sheet: str | int | None = None
    index_base: Literal[0, 1] | None = None


def _spelling(dialect: Dialect | None) -> dict[str, object]:
    if dialect is None:
        return {}
    options = asdict(dialect)
    if isinstance(options["sheet"], int):
        options["sheet"] = f"\0{options['sheet'] + 1}"
    return options


def is_pair(value: object) -> bool:
    """Whether it is `(X, y)`. Two lists in a list are two rows."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return isinstance(value, tuple) or np.ndim(value[0]) > 1 or _arrays.is_path(value[0])


def _is_integer_name(data: Any, column: Column) -> bool:
    """An integer is a position, unless the frame has no such position and has that name."""
    return (
        hasattr(data, "iloc")
        and column in data.columns
        and not isinstance(column, str)
        and column >= data.shape[1]
    )


def from_left(data: Any, columns: Columns | None) -> list[Column]:
    """The same columns of `data`, with no position counted from the right."""
    chosen = [str(c) if _is_integer_name(data, c) else c for c in listed(columns)]
    if _arrays.is_path(data) or all(isinstance(c, str) or c >= 0 for c in chosen):
        return chosen
    width = _frames.to_rows(data, "X").width
    return [c if isinstance(c, str) or c < -width else c % width if c < 0 else c for c in chosen]


def listed(columns: Columns | None) -> list[Column]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns)


def choices(columns: Columns | None, width: int | None) -> list[str]:
    """Python counts columns from 0, and the core from 1. No name begins with a NUL."""

    def choice(column: Column) -> str:
        if isinstance(column, str):
            return column
        place = column + width if column < 0 and width else column
        if place < 0 or (width and place >= width):
            known = f"from 0 to {width - 1}" if width else "of 0 or more"
            raise InputError(f"There is no column {column}. Give a name, or a position {known}.")
        return f"\0{place + 1}"

    return [choice(column) for column in listed(columns)]


def read_file(
    path: _arrays.PathLike,
    y: Any,
    dialect: Dialect | None,
    like: Like | None = None,
    memory_limit: int | str | None = None,
    **roles: object,
) -> _core.Dataset:
    if y is not None and not _arrays.is_path(y):
        raise InputError(f"{path}: is a file, so its labels must be one too. Or load both first.")
    data = _core.Dataset.read(
        path,
        {
            "labels": y,
            "memory_limit": None if memory_limit is None else str(memory_limit),
            **_spelling(dialect),
            **roles,
        },
        *([] if like is None else [like]),
    )
    warn(data.warnings)
    return data


def labels_table(y: Any) -> _core.Table | None:
    if _arrays.is_path(y):
        raise InputError(f"y: is the text {str(y)!r}. Give the labels, or a column as `target`.")
    return None if y is None else _frames.to_table(y, "y", labels=True)


def rows_like(
    rows: _core.Rows, labels: _core.Table | None, dialect: Dialect | None, like: Like
) -> _core.Dataset:
    data = _core.Dataset.read(_core.Source.of(rows, labels, None), _spelling(dialect), like)
    warn(data.warnings)
    return data


def training_data(
    data: Any,
    y: Any,
    dialect: Dialect | None,
    weights: Any = None,
    memory_limit: int | str | None = None,
    **columns: Columns | None,
) -> _core.Dataset:
    """`columns` are those of target, ignore, keep and categorical. The last is the usual target."""
    in_column = isinstance(weights, str | int)
    columns["weights"] = weights if in_column else None
    rows = None if _arrays.is_path(data) else _frames.to_rows(data, "X")
    width = rows.width if rows else None
    named = {
        role: [str(c) if _is_integer_name(data, c) else c for c in listed(given)]
        for role, given in columns.items()
    }
    roles: dict[str, Any] = {role: choices(given, width) for role, given in named.items()}
    roles["weights"] = roles["weights"][0] if in_column else None
    if rows is None:
        if weights is not None and not in_column:
            raise InputError(f"{data}: is a file, so `weights` must name one of its columns.")
        return read_file(data, y, dialect, None, memory_limit, **roles)
    if dialect and any(
        (
            dialect.format,
            dialect.separator,
            dialect.skip_rows,
            dialect.encoding,
            dialect.header is not None,
        )
    ):
        raise InputError("`dialect` describes a text file, but X is none. Leave it out.")
    if memory_limit is not None:
        raise InputError("`memory_limit` is for a file, but X is in memory. Give its path.")
    row_weights = None if in_column or weights is None else _arrays.doubles(weights, "weights")
    if row_weights is not None and (row_weights.ndim != 1 or not row_weights.size):
        raise InputError(f"weights: has the shape {row_weights.shape}. Give one for each row.")
    source = _core.Source.of(rows, labels_table(y), row_weights)
    taken = _core.Dataset.read(source, roles | _spelling(dialect))
    warn(taken.warnings)
    return taken
