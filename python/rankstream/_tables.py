"""Arrays, sparse matrices, data frames and files as the core's data sets."""

import datetime
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rankstream import _arrays, _core
from rankstream._errors import InputError, warn

Column = str | int
Columns = Column | Sequence[Column]


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a text file is spelled. Whatever is left as None is detected from the file.

    `missing` lists the texts that mean "no value", in place of NA, null and the like.

    >>> Dialect(separator=";", decimal=",").separator
    ';'
    """

    format: Literal["csv", "libsvm"] | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: Sequence[str] | None = None


def is_frame(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def is_pair(value: object) -> bool:
    """Whether it is `(X, y)`. Two lists in a list are two rows."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return isinstance(value, tuple) or np.ndim(value[0]) > 1 or _arrays.is_path(value[0])


def named_columns(value: Any) -> dict[str, Any] | None:
    """The columns of a dict or a structured array."""
    if isinstance(value, Mapping):
        return {str(name): column for name, column in value.items()}
    names = value.dtype.names if isinstance(value, np.ndarray | np.void) else None
    return {name: value[name] for name in names} if names else None


def _as_column(cells: Any) -> Any:
    """NumPy would turn the gaps beside text into text."""
    return (
        np.array(cells, dtype=object, ndmin=1)
        if isinstance(cells, list) or np.ndim(cells) == 0
        else cells
    )


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    try:
        return cell is None or bool(cell != cell)
    except TypeError:
        return True  # pandas' NA is neither equal nor unequal to itself.


def _spelling(cell: object) -> str:
    """A code such as 101 turns into 101.0 once its column has a gap."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _days(moment: datetime.date) -> float:
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / 86400


def encode(column: Any, name: str, as_text: bool) -> tuple[NDArray[Any], str, list[str]]:
    """The column as numbers, with its kind and, for text, the levels that they stand for."""
    values = _arrays.plain(column, name)
    if values.dtype.kind in "Mm":
        span = values - np.datetime64(0, "D") if values.dtype.kind == "M" else values
        return span / np.timedelta64(1, "D"), "date" if values.dtype.kind == "M" else "number", []
    if values.dtype.kind == "c" or (values.dtype.kind in "biuf" and not as_text):
        return _arrays.numbers(values, name), "number", []
    items = [None if _is_gap(cell) else cell for cell in values.tolist()]
    known = [cell for cell in items if cell is not None]
    if not as_text and all(isinstance(cell, Real | Decimal | np.bool_) for cell in known):
        return np.array(items, dtype=np.float64), "number", []
    if not as_text and all(isinstance(cell, datetime.date) for cell in known):
        return np.array([math.nan if cell is None else _days(cell) for cell in items]), "date", []
    levels: dict[str, int] = {}
    codes = [
        math.nan if cell is None else levels.setdefault(_spelling(cell), len(levels))
        for cell in items
    ]
    return np.array(codes, dtype=np.float64), "text", list(levels)


def _column_table(
    source: str, names: Sequence[str | None], columns: Iterable[Any], text: Collection[int]
) -> _core.Table:
    encoded = [
        encode(column, f"{source}, column {names[j] or j + 1!r}", j in text)
        for j, column in enumerate(columns)
    ]
    if not encoded:
        raise InputError(f"{source}: has no columns. Give at least one.")
    cells = _arrays.cells(np.column_stack([values for values, _, _ in encoded]))
    table = _core.Table.dense(source, cells, False)
    for j, (_, kind, levels) in enumerate(encoded):
        table.describe(j, names[j], kind, levels)
    return table


def _frame_table(frame: Any, source: str, text: Collection[Column]) -> _core.Table:
    named = any(isinstance(name, str) for name in frame.columns)
    names = [str(name) if named else None for name in frame.columns]
    wanted = {j for j, name in enumerate(names) if name in text or j in text}
    kinds = [str(kind).lower() for kind in frame.dtypes]
    wanted |= {j for j, kind in enumerate(kinds) if kind.startswith("categor")}
    if wanted or len(set(kinds)) != 1 or not kinds[0].startswith(("float", "uint8")):
        pick = frame.iloc if hasattr(frame, "iloc") else frame
        return _column_table(source, names, (pick[:, j] for j in range(len(names))), wanted)
    table = _core.Table.dense(source, _arrays.cells(_arrays.numbers(frame, source)), False)
    for j, name in enumerate(names):
        table.describe(j, name, "number", [])
    return table


def _sparse_table(matrix: Any, source: str) -> _core.Table:
    rows = matrix.tocsr()
    if rows.ndim != 2:
        raise InputError(f"{source}: is a sparse vector. Give a matrix with a row for each case.")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return _core.Table.sparse(
        source,
        rows.shape[1],
        rows.indptr.astype(np.uintp),
        rows.indices.astype(np.uint32),
        _arrays.doubles(rows.data, source),
    )


def to_table(data: Any, source: str, text: Collection[Column] = ()) -> _core.Table:
    """The columns in `text` are categories even if they hold numbers."""
    if (columns := named_columns(data)) is not None:
        names = list(columns)
        if len({np.shape(column) for column in columns.values()}) > 1:
            raise InputError(f"{source}: its columns differ in length. Give each the same rows.")
        wanted = {j for j, name in enumerate(names) if name in text or j in text}
        return _column_table(source, names, map(_as_column, columns.values()), wanted)
    if _arrays.is_sparse(data) and not text:
        return _sparse_table(data, source)
    if is_frame(data):
        return _frame_table(data, source, text)
    array = _arrays.plain(data, source)
    if array.dtype.kind == "U" and isinstance(data, list | tuple):
        array = np.array(data, dtype=object)  # NumPy would turn the numbers beside text into text.
    if array.ndim == 0:
        raise InputError(f"{source}: is {data!r}. Give an array, a data frame or a path.")
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    name = getattr(data, "name", None)
    heads = [name if isinstance(name, str) and array.ndim == 1 else None] * rows.shape[1]
    if array.dtype.kind in "biuf" and not text and not any(heads):
        return _core.Table.dense(source, _arrays.cells(rows), array.ndim > 2)
    return _column_table(
        source, heads, rows.T, {j for j in range(len(heads)) if j in text or heads[j] in text}
    )


def from_left(data: Any, columns: Columns | None) -> list[Column]:
    """The same columns of `data`, with no position counted from the right."""
    chosen = listed(columns)
    if _arrays.is_path(data) or all(isinstance(c, str) or c >= 0 for c in chosen):
        return chosen
    width = to_table(data, "X").shape[1]
    return [column if isinstance(column, str) else column % width for column in chosen]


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
    like: _core.Dataset | _core.Network | _core.Ensemble | None = None,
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
            **asdict(dialect or Dialect()),
            **roles,
        },
        *([] if like is None else [like]),
    )
    warn(data.warnings)
    return data


def labels_table(y: Any, text: bool = False) -> _core.Table | None:
    if _arrays.is_path(y):
        raise InputError(f"y: is the text {str(y)!r}. Give the labels, or a column as `target`.")
    if y is None:
        return None
    values = _arrays.plain(y, "y")
    # A double would merge long identifiers, so they are text, as they are in a file.
    whole = values.dtype.kind in "iu" and values.size
    long = whole and max(int(values.max()), -int(values.min())) > 2**53
    return to_table(y, "y", [0] if text or long else ())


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
    table = None
    if not _arrays.is_path(data):
        if dialect is not None:
            raise InputError("`dialect` describes a text file, but X is none. Leave it out.")
        if memory_limit is not None:
            raise InputError("`memory_limit` is for a file, but X is in memory. Give its path.")
        table = to_table(data, "X", from_left(data, columns.get("categorical")))
    width = table.shape[1] if table else None
    roles: dict[str, object] = {role: choices(given, width) for role, given in columns.items()}
    roles["weights"] = choices(weights, width)[0] if in_column else None
    if table is None:
        if weights is not None and not in_column:
            raise InputError(f"{data}: is a file, so `weights` must name one of its columns.")
        return read_file(data, y, dialect, None, memory_limit, **roles)
    if y is None and not roles.get("target"):
        roles["target"] = choices(-1, width)
    row_weights = None if in_column or weights is None else _arrays.doubles(weights, "weights")
    if row_weights is not None and (row_weights.ndim != 1 or not row_weights.size):
        raise InputError(f"weights: has the shape {row_weights.shape}. Give one for each row.")
    return _core.Dataset.join(table, labels_table(y), row_weights, roles)
