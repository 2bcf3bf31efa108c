"""Arrays, sparse matrices and data frames as the core's tables."""

import math
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankstream import _arrays, _core
from rankstream._errors import InputError

Column = str | int
_TEXT = frozenset([str])
_PLAIN = frozenset([str, int, float, bool, type(None)])


def is_frame(value: object) -> bool:
    if hasattr(value, "__arrow_c_stream__") and not hasattr(value, "__array__"):
        return True
    return hasattr(value, "columns") and hasattr(value, "shape")


def named_columns(value: Any) -> dict[str, Any] | None:
    """The columns of a dict, a list of dicts or a structured array."""
    if type(value) is dict and _TEXT.issuperset(map(type, value)):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(r, Mapping) for r in value):
        keys = dict.fromkeys(key for row in value for key in row)
        return {str(key): [row.get(key) for row in value] for key in keys}
    if isinstance(value, Mapping):
        return {str(name): column for name, column in value.items()}
    names = value.dtype.names if isinstance(value, np.ndarray | np.void) else None
    return {name: value[name] for name in names} if names else None


def is_one_row(columns: dict[str, Any]) -> bool:
    cells = columns.values()
    if _PLAIN.issuperset(map(type, cells)):
        return True
    return all(type(cell) in _PLAIN or np.ndim(cell) == 0 for cell in cells)


def _as_column(cells: Any) -> Any:
    """NumPy would turn the gaps beside text into text, and a vector in each cell into columns."""
    if isinstance(cells, list) or np.ndim(cells) == 2:
        return np.fromiter(cells, object)
    return np.array([cells], object) if np.ndim(cells) == 0 else cells


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, np.ndarray):
        return False
    try:
        return cell is None or bool(cell != cell)
    except TypeError:
        return True  # pandas' NA is neither equal nor unequal to itself.


def _spelling(cell: object) -> str:
    """A code such as 101 turns into 101.0 once its column has a gap."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _kind_of(cells: list[Any]) -> str:
    """A double would merge long integers, so the core gets their digits, as it does for dates."""
    if cells and all(isinstance(cell, bool | np.bool_) for cell in cells):
        return "truth"
    if not all(isinstance(cell, Real | Decimal | np.bool_) for cell in cells):
        return "text"
    exact: list[Any] = [cell for cell in cells if isinstance(cell, Integral | Decimal)]
    long = any(abs(cell) > 2**53 for cell in exact)
    return "code" if long else "number"


def encode(column: Any, name: str, as_text: bool) -> tuple[NDArray[Any], str, list[str]]:
    """The column as numbers, with its kind and, for text, the levels that they stand for."""
    # NumPy would make floats of integers beside a gap.
    nullable = hasattr(column, "hasnans") and not isinstance(column.dtype, np.dtype)
    values = _arrays.plain(column.astype(object) if nullable else column, name)
    kind = values.dtype.kind
    if kind in "Mm":
        span = values - np.datetime64(0, "D") if kind == "M" else values
        return span / np.timedelta64(1, "D"), "date" if kind == "M" else "number", []
    long = kind in "iu" and values.size and max(int(values.max()), -int(values.min())) > 2**53
    if kind == "c" or (kind in "biuf" and not as_text and not long):
        return _arrays.numbers(values, name), "truth" if kind == "b" else "number", []
    items = [None if _is_gap(cell) else cell for cell in values.tolist()]
    held = "category" if as_text else _kind_of([cell for cell in items if cell is not None])
    if held in ("number", "truth"):
        return np.array(items, dtype=np.float64), held, []
    levels: dict[str, int] = {}
    codes = [
        math.nan if cell is None else levels.setdefault(_spelling(cell), len(levels))
        for cell in items
    ]
    try:
        "".join(levels).encode()
    except UnicodeEncodeError as failure:
        odd = failure.object[failure.start]
        raise InputError(
            f"{name}: holds {odd!r}, which is no character. Decode the text in its own encoding."
        ) from None
    return np.array(codes, dtype=np.float64), held, list(levels)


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


def _names(frame: Any) -> tuple[list[str | None], bool]:
    """The columns' names, and whether they are integers. 0, 1, 2 and so on only count them."""
    labels = list(frame.columns)
    numbered = all(isinstance(label, Integral) for label in labels)
    if numbered and labels == list(range(len(labels))):
        return [None] * len(labels), True
    return [str(label) for label in labels], not any(isinstance(label, str) for label in labels)


def _is_one_block(frame: Any) -> bool:
    """pandas' nullable Float64 has gaps that NumPy cannot convert. polars' Float64 has none."""
    kinds = {str(kind) if hasattr(frame, "iloc") else str(kind).lower() for kind in frame.dtypes}
    return len(kinds) == 1 and kinds <= {"float16", "float32", "float64", "uint8"}


def _frame_table(frame: Any, source: str, text: Collection[Column]) -> _core.Table:
    if not hasattr(frame, "dtypes"):
        return _core.Rows.of_stream(source, frame.__arrow_c_stream__(), True, False).table()
    names, numbered = _names(frame)
    wanted = {j for j, name in enumerate(names) if name in text or j in text}
    wanted |= {j for j, kind in enumerate(frame.dtypes) if str(kind).lower().startswith("categor")}
    if wanted or not _is_one_block(frame):
        pick = frame.iloc if hasattr(frame, "iloc") else frame
        table = _column_table(source, names, (pick[:, j] for j in range(len(names))), wanted)
    else:
        table = _core.Table.dense(source, _arrays.cells(_arrays.numbers(frame, source)), False)
        for j, name in enumerate(names):
            table.describe(j, name, "number", [])
    table.numbered = numbered
    return table


def _compressed_rows(matrix: Any, source: str) -> tuple[str, int, Any, Any, Any]:
    rows = matrix.tocsr()
    if rows.ndim != 2:
        raise InputError(f"{source}: is a sparse vector. Give a matrix with a row for each case.")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return (
        source,
        rows.shape[1],
        rows.indptr.astype(np.uintp),
        rows.indices.astype(np.uint32),
        _arrays.doubles(rows.data, source),
    )


def _named_table(columns: dict[str, Any], source: str, text: Collection[Column]) -> _core.Table:
    def encode_other(name: str, cells: Any) -> tuple[Any, str, list[str]]:
        values, kind, levels = encode(_as_column(cells), f"{source}, column {name!r}", False)
        return _arrays.doubles(values, source), kind, levels

    if not text and (table := _core.Table.of_cells(source, columns, encode_other)):
        return table
    names = list(columns)
    cells = [_as_column(column) for column in columns.values()]
    if len({len(column) for column in cells}) > 1:
        raise InputError(f"{source}: its columns differ in length. Give each the same rows.")
    wanted = {j for j, name in enumerate(names) if name in text or j in text}
    return _column_table(source, names, cells, wanted)


def to_table(
    data: Any, source: str, text: Collection[Column] = (), labels: bool = False
) -> _core.Table:
    """The columns in `text` are categories even if they hold numbers. `labels` keep their types."""
    if hasattr(data, "to_pylist") and not hasattr(data, "columns") and data.null_count:
        data = np.fromiter(data.to_pylist(), object)  # NumPy would lose the nulls of a dictionary.
    if (columns := named_columns(data)) is not None:
        return _named_table(columns, source, text)
    if _arrays.is_sparse(data) and not text:
        return _core.Table.sparse(*_compressed_rows(data, source))
    if is_frame(data):
        return _frame_table(data, source, text)
    array = _arrays.plain(data, source)
    if array.dtype.kind == "U" and isinstance(data, list | tuple):
        array = np.array(data, dtype=object)  # NumPy would turn the numbers beside text into text.
    if labels and isinstance(data, list | tuple) and _kind_of(list(data)) == "code":
        array = np.array(data, dtype=object)  # And integers on both sides of 2**63 into floats.
    if array.ndim == 0:
        raise InputError(f"{source}: is {data!r}. Give an array, a data frame or a path.")
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    name = getattr(data, "name", None)
    heads = [name if isinstance(name, str) and array.ndim == 1 else None] * rows.shape[1]
    if hasattr(data, "hasnans"):
        return _column_table(source, heads, [data], {0} if 0 in text or name in text else ())
    typed = labels and (array.dtype.kind == "b" or array.dtype in (np.int64, np.uint64))
    if array.dtype.kind in "biuf" and not text and not any(heads) and not typed:
        return _core.Table.dense(source, _arrays.cells(rows), array.ndim > 2)
    return _column_table(
        source, heads, rows.T, {j for j in range(len(heads)) if j in text or heads[j] in text}
    )


def _holds_vectors(column: Any) -> bool:
    """Lists of numbers whose lengths differ often are sets of tags, and so levels."""
    cells = column.dropna().iloc[:400].tolist()
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return False
    lengths = Counter(len(cell) for cell in cells if len(cell) > 1 and not isinstance(cell[0], str))
    return bool(lengths) and 10 * max(lengths.values()) >= 9 * len(cells)


def _needs_spelling(column: Any, is_text: bool) -> bool:
    """Arrow gives what stores such cells, as the two ends of an interval, not their text."""
    values = column.cat.categories if column.dtype.name == "category" else column
    kind = sys.modules["pandas"].api.types.infer_dtype(values)
    if kind == "mixed":
        return is_text or values is not column or not _holds_vectors(column)
    return kind in ("period", "interval", "bytes")


def _pandas_rows(frame: Any, source: str, text: Collection[str]) -> _core.Rows | None:
    """None where pandas makes no stream: without pyarrow, or from a column of mixed types."""
    if _is_one_block(frame) or not hasattr(frame, "__arrow_c_stream__"):
        return None
    names, numbered = _names(frame)
    plain = frame.set_axis([name or str(j) for j, name in enumerate(names)], axis=1)
    for j, (name, column) in enumerate(list(plain.items())):
        if column.dtype.kind == "O" and _needs_spelling(column, name in text):
            plain.isetitem(j, column.map(_spelling, na_action="ignore"))
    try:
        stream = plain.reset_index(drop=True).__arrow_c_stream__()
    except (ImportError, NotImplementedError, OverflowError, TypeError, ValueError):
        return None
    return _core.Rows.of_stream(source, stream, None not in names, numbered)


def to_rows(data: Any, source: str, text: Collection[str] = ()) -> _core.Rows:
    """The core types the columns like a file's. A model has those in `text` as text."""
    if hasattr(data, "collect_schema") and not hasattr(data, "height"):
        raise InputError(f"{source}: is a lazy frame. Give the result of its collect().")
    if (columns := named_columns(data)) is not None:
        return _core.Rows.of_table(_named_table(columns, source, ()))
    if _arrays.is_sparse(data):
        return _core.Rows.sparse(*_compressed_rows(data, source))
    rows = None
    if is_frame(data) and hasattr(data, "iloc"):
        rows = _pandas_rows(data, source, text)
    elif is_frame(data) and hasattr(data, "__arrow_c_stream__"):
        rows = _core.Rows.of_stream(source, data.__arrow_c_stream__(), True, False)
    return rows or _core.Rows.of_table(to_table(data, source))
