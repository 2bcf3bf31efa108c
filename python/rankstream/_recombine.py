"""Rows that are put together from a user's cells, in the user's own container and types."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankstream import _arrays, _frames

Rows = NDArray[np.intp]
# For a column: a new text for each row, or None where the cell stays what it is.
Texts = list[str | None]


def _package(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _cells(column: Any) -> list[Any]:
    if _package(column) == "pyarrow":
        return list(column.to_pylist())
    return list(column.tolist() if hasattr(column, "tolist") else column)


def _take(column: Any, rows: Rows, texts: Texts | None) -> Any:
    if isinstance(column, list | tuple):
        taken = [column[row] for row in rows]
    elif hasattr(column, "iloc"):
        taken = column.take(rows).reset_index(drop=True)
    else:
        taken = column.take(rows) if _package(column) == "pyarrow" else column[rows]
    if texts is None:
        return taken
    new = [cell if text is None else text for cell, text in zip(_cells(taken), texts, strict=True)]
    if isinstance(column, np.ndarray):
        return np.array(new, object if column.dtype == object else None)
    if hasattr(column, "iloc"):
        kind = "category" if column.dtype.name == "category" else column.dtype
        return type(column)(new, dtype=kind, name=column.name)
    if _package(column) == "pyarrow":
        return sys.modules["pyarrow"].array(new, column.type)
    return type(column)(column.name, new) if _package(column) == "polars" else new


def _columns_of(data: Any) -> list[Any]:
    if (named := _frames.named_columns(data)) is not None:
        return list(named.values())
    if hasattr(data, "iloc") and data.ndim == 2:
        return [column for _, column in data.items()]
    if _frames.is_frame(data):
        return list(data.columns if _package(data) == "pyarrow" else data.get_columns())
    if _package(data) in ("pandas", "polars", "pyarrow"):
        return [data]
    array = np.array(data, object) if isinstance(data, list | tuple) else _arrays.plain(data, "X")
    return list(array.reshape(len(array), -1).T)


def _joined(like: Any, columns: list[Any]) -> Any:
    if isinstance(like, Mapping):
        return dict(zip(like, columns, strict=True))
    if isinstance(like, np.ndarray) and like.dtype.names:
        return np.rec.fromarrays(columns, like.dtype).view(type(like))
    if isinstance(like, list | tuple) and isinstance(like[0], Mapping):
        keys = list(dict.fromkeys(key for row in like for key in row))
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
    if hasattr(like, "iloc") and like.ndim == 2:
        return sys.modules["pandas"].concat(columns, axis=1).set_axis(like.columns, axis=1)
    if _frames.is_frame(like) and _package(like) == "pyarrow":
        return type(like).from_arrays(columns, schema=like.schema)
    if _frames.is_frame(like):
        return type(like)(columns)
    if _package(like) in ("pandas", "polars", "pyarrow"):
        return columns[0]
    array = np.ascontiguousarray(np.array(columns).T).reshape(-1, *np.shape(like[0]))
    if hasattr(like, "new_tensor"):
        return like.new_tensor(array)
    return array.tolist() if isinstance(like, list | tuple) else array


class Recombiner:
    """`data` is an array, a frame, a dict of columns, or a list of rows."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self._columns = _columns_of(data)
        self.strangers: dict[int, NDArray[np.object_]] = {}
        """By column, the texts that occur once, with a space added, and None for the others.

        A new row's text of that kind will be one that the model never saw, while in `data` it may
        recall the very row that it learned from. The space tells them apart for no one else.
        """
        for j, column in enumerate(self._columns):
            kind = str(getattr(column, "dtype", getattr(column, "type", "object"))).lower()
            if not kind.startswith(("object", "str", "large_str", "<u")):
                continue
            texts = [cell if isinstance(cell, str) else None for cell in _cells(column)]
            counts = Counter(texts)
            lone = [f"{text} " if text and counts[text] == 1 else None for text in texts]
            if 20 * sum(map(bool, lone)) > len(lone):
                self.strangers[j] = np.array(lone, object)

    def rows(self, donors: Rows, texts: Mapping[int, Texts], *, strange: bool = False) -> Any:
        """Cell i of column j is that of the data's row `donors[j, i]`, or else from `texts`."""
        if strange:
            texts = {j: list(own[donors[j]]) for j, own in self.strangers.items()} | dict(texts)
        taken = [_take(column, donors[j], texts.get(j)) for j, column in enumerate(self._columns)]
        return _joined(self._data, taken)

    def first_rows(self, count: int, *, strange: bool = False) -> Any:
        donors = np.broadcast_to(np.arange(count), (len(self._columns), count))
        return self.rows(donors, {}, strange=strange)


def from_entries(data: Any, values: NDArray[np.float64], columns: Rows, starts: Rows) -> Any:
    """Compressed rows, as a sparse matrix like `data`."""
    parts = values.astype(data.dtype), columns.astype(np.int32), starts.astype(np.int32)
    kind = type(data.tocsr()[:1])
    return kind(parts, shape=(len(starts) - 1, data.shape[1])).asformat(data.format)
