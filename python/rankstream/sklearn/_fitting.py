"""What the `fit` methods of all the estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_array

from rankstream import _arrays
from rankstream._arrays import Doubles
from rankstream._errors import InputError


def row_weights(sample_weight: Any, rows: int) -> Doubles | None:
    if sample_weight is None:
        return None
    weights = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows.")
    if not weights.any():
        raise InputError("sample_weight is zero for every row. Give some rows more.")
    return _arrays.doubles(weights, "sample_weight")


@contextmanager
def undone_on(failure: type[BaseException], estimator: object) -> Iterator[None]:
    """Puts the attributes back as they were. Checking the data already sets some of them."""
    before = dict(vars(estimator))
    curve = before.get("loss_curve_", [])  # It alone grows in place.
    epochs = len(curve)
    try:
        yield
    except failure:
        del curve[epochs:]
        estimator.__dict__ = before
        raise
