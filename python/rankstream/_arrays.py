"""Users' arrays as the core wants them: the same memory if that will do, and else a copy."""

import os
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from rankstream._errors import InputError

Doubles = NDArray[np.float64]
PathLike = str | os.PathLike[str]


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def plain(value: Any, name: str) -> NDArray[Any]:
    """An ordinary array of any type. Masked entries become NaN, and tensors lose their graph."""
    if is_sparse(value):
        value = value.toarray()
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        value = np.ma.filled(value.astype(float if value.dtype.kind in "biuf" else object), np.nan)
    try:
        return np.asarray(value)
    except ValueError as failure:
        raise InputError(f"{name}: is not an array ({failure}) Give rows of one length.") from None


def numbers(value: Any, name: str) -> NDArray[Any]:
    array = plain(value, name)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O" and value is not None:
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as failure:
            raise InputError(f"{name}: {failure}. Give real numbers.") from None
    held = "None" if value is None else array.dtype
    raise InputError(f"{name}: holds {held}, but only real numbers will do. Convert it first.")


def doubles(value: Any, name: str) -> Doubles:
    return np.require(numbers(value, name), np.float64, ["C", "A"])


def scalar(value: Any, name: str) -> float:
    array = numbers(value, name)
    if array.size != 1:
        raise InputError(f"{name}: has the shape {array.shape}. Give one number.")
    return float(array.item())


def matrix(value: Any, name: str) -> Doubles:
    """A vector becomes one column."""
    array = doubles(value, name)
    if array.ndim > 2:
        raise InputError(f"{name}: has the shape {array.shape}. Give a matrix or a vector.")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def cells(array: NDArray[Any]) -> NDArray[Any]:
    """Rows of bytes, floats or doubles. They may lie apart, as after `table[:, :-1]`."""
    size = array.itemsize
    if array.dtype == np.bool_:
        array = array.view(np.uint8)
    if array.dtype in (np.uint8, np.float32, np.float64) and array.flags.aligned:
        across, along = array.strides
        packed = along == size or array.shape[1] == 1
        if packed and across % size == 0 and across >= size * array.shape[1]:
            return array
        return np.array(array, order="C")
    narrow = np.can_cast(array.dtype, np.float32)
    return np.array(array, np.float32 if narrow else np.float64, order="C")


def frozen(array: Doubles) -> Doubles:
    """For arrays that a report describes, and that must therefore stay as they are."""
    array.flags.writeable = False
    return array
