"""Training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankstream import _arrays, _core, _files, _frames, _tables
from rankstream._arrays import PathLike
from rankstream._errors import InputError
from rankstream._network import Network
from rankstream._result import OnProgress, Report, run_options
from rankstream._tables import Columns, Dialect

Scale = Literal["auto", "standard", "shared", "sparse", "none"]
Activation = Literal["relu", "tanh", "sigmoid", "gelu"]
ClassWeights = Mapping[Any, float] | Literal["balanced"]
Task = Literal["classify", "regress", "multilabel"]


def network_options(
    scale: Scale, hidden: int | Sequence[int] | None, init: Network | PathLike | None
) -> dict[str, object]:
    return {
        "scale": None if scale == "auto" else scale,
        "hidden": [hidden] if isinstance(hidden, int | np.integer) else hidden,
        "init": None if init is None else _files.as_network(init)._core,
    }


def remedy_for_error(report: Report, rank: int | None) -> str:
    if 2 * report["rounding_error"] > report["error"]:
        return 'Use `precision="float32"`.'
    return "Raise `rank` or leave it out." if rank else "Use `dense=True`."


def class_options(weights: ClassWeights | None) -> dict[str, object]:
    balanced = isinstance(weights, str) and weights == "balanced"
    if weights is not None and not balanced and not isinstance(weights, Mapping):
        raise InputError(f'class_weights is {weights!r}. Give "balanced", or a dict by label.')
    by_label = weights.items() if isinstance(weights, Mapping) else ()
    return {
        "balance_classes": balanced,
        "class_weights": {
            str(int(label) if isinstance(label, bool | np.bool_) else label): weight
            for label, weight in by_label
        },
    }


def scored_data(
    test: Any,
    training: _core.Dataset,
    dialect: Dialect | None,
    sheet: str | int | None,
    limit: int | str | None,
) -> _core.Dataset | None:
    if test is None:
        return None
    data, y = test if _tables.is_pair(test) else (test, None)
    if sheet is not None:
        dialect = replace(dialect or Dialect(), sheet=sheet)
    if _arrays.is_path(data):
        return _tables.read_file(data, y, dialect, training, limit)
    rows = _frames.to_rows(data, "test")
    return _tables.rows_like(rows, _tables.labels_table(y), dialect, training)


def with_warnings_of(report: Report, *read: _core.Dataset | None) -> list[str]:
    return [warning for data in read if data for warning in data.warnings] + list(
        report["warnings"]
    )


def train(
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
    scale: Scale = "auto",
    hidden: int | Sequence[int] | None = None,
    activation: Activation | None = None,
    init: Network | PathLike | None = None,
    optimizer: Literal["adam", "sgd", "gd"] = "adam",
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    schedule: Literal["constant", "linear", "cosine"] | None = None,
    momentum: float | None = None,
    l2: float | None = None,
    weight_decay: float = 0,
    dropout: float = 0,
    tolerance: float | None = None,
    rank: int | None = None,
    remainder: Literal["carry", "drop"] | None = None,
    dense: bool = False,
    precision: Literal["auto", "float32", "bfloat16", "int16"] = "auto",
    validation: float | None = None,
    early_stopping: bool = False,
    patience: int | None = None,
    class_weights: ClassWeights | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    memory_limit: int | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Network:
    """Trains a network with rank-K steps, or with exact ones where those would not pay.

    The options are those of `rankstream train`, and the same options give the same bytes. Whatever
    is None is chosen from the data; the result's `settings` says what it became.

    Args:
        data: An array, sparse matrix or data frame with a row for each case, or a path.
        y: Labels or values. Without it the targets are the `target` columns, or the last one.
        target, ignore, keep, categorical: Columns, by name or by position from 0.
        weights: One for each row, or a column that holds them.
        test: Data to score: `(X, y)`, or anything that `data` may be if it holds the target.
        test_sheet: Its sheet or arrays, if they are not those of `dialect`.
        dialect: How a file is spelled, where that is not to be detected.
        task: If None, text and a few whole numbers are classes. To classify several target
            columns of 0 and 1 is "multilabel". A gap in one of several targets is masked.
        scale: Divide each centred column by its own deviation, or all by one, or keep the zeros.
        hidden: Units in each hidden layer; 100. Give [] for a linear model.
        init: A network to go on from, with its preprocessing; or a safetensors file of bare
            weights, such as those of `nn.Sequential`, which take the numbers as they are.
        l2: The objective adds l2 / 2 times the squared norm of all weights and biases.
        weight_decay: Each step takes the share learning_rate * weight_decay off the weights, as in
            AdamW. With it, `l2` is 0 unless it is given too.
        dropout: The share of the hidden units that each row of a step goes without.
        tolerance: On the relative error of the gradient: about 0.02, or 0.1 for "gd".
            It bounds the error of the steps, not the accuracy of the model.
        rank: Fixes the rank, which else follows the tolerance.
        remainder: Whether the gradient outside the basis is applied at checks, or left out.
        dense: Take exact steps.
        precision: Of the steps' products. "auto" takes the one that the processor is quickest at
            if the tolerance allows it, but float32 with `dense`.
        validation: The share of the rows to hold out.
        early_stopping, patience: Keep the best weights, and stop after so many epochs without gain.
        class_weights: A weight for each label, or "balanced".
        checkpoint: A file to save the run in as it goes, and on Ctrl-C. `resume` goes on from it.
        memory_limit: For a path: bytes, or a size such as "2G", for the data and the run. Rows
            that would not fit stay in their file.
        progress: Called after each step. If it returns False, the network so far is returned.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> net = train(X, np.where(X[:, 0] > X[:, 1], "more", "less"), hidden=16)
    >>> net.predict([[2, 0, 0, 0], [0, 2, 0, 0]]).tolist()
    ['more', 'less']
    """
    if resume and checkpoint is None:
        raise InputError("`resume` needs the file to go on from. Give `checkpoint` too.")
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
    scored = scored_data(test, rows, dialect, test_sheet, memory_limit)
    options = {
        **run_options(locals()),
        **network_options(scale, hidden, init),
        "test": scored,
        "precision": None if precision == "auto" else precision,
        **class_options(class_weights),
    }
    core, report, history = _core.train(rows, options)
    network = Network._wrap(core, report | {"detected": rows.notes}, history)
    network._announce(tolerance, remedy_for_error(report, rank))
    network.report["warnings"] = with_warnings_of(report, rows, scored)
    return network
