"""Saved results. They are the same files that the command reads and writes."""

import os
from typing import Literal

from rankstream import _arrays, _core
from rankstream._arrays import PathLike
from rankstream._compressed import Compressed
from rankstream._convert import LowRankOperator
from rankstream._decompose import Decomposition
from rankstream._ensemble import Ensemble
from rankstream._errors import InputError
from rankstream._model import Inputs, Model
from rankstream._network import Network
from rankstream._operators import Operator, Step
from rankstream._result import Report


def load(
    path: PathLike, *, original: Operator | Step | None = None
) -> Network | Ensemble | Compressed | Decomposition | LowRankOperator:
    """Reads a model, a CP model or a converted operator.

    An operator of the projected form needs the `original` that it was converted from.

    >>> import rankstream
    >>> rankstream.approximate("x^2", domain={"x": (0, 1)}, pieces=4).save("square.safetensors")
    >>> load("square.safetensors").pieces
    4
    """
    file, source = _core.File.read(path), os.fspath(path)
    kind = file.metadata(source).get("kind")
    if kind == "operator":
        return LowRankOperator._open(file, source, original)
    if original is not None:
        raise InputError(f"{source}: is no converted operator. Leave `original` out.")
    if kind == "ensemble":
        core = _core.Ensemble.from_file(file, source)
        return Compressed._wrap(core, {}) if core.compressed else Ensemble._wrap(core, {})
    if kind == "cp":
        return Decomposition._open(file, source, {})
    return Network._wrap(_core.Network.from_file(file, source), {})


def as_network(network: Network | PathLike, checksum: bool = True) -> Network:
    if isinstance(network, Network):
        return network
    if not _arrays.is_path(network):
        raise TypeError(f"A Network or the path of one is needed, not {type(network).__name__}.")
    file = _core.File.read(network)
    file.altered &= checksum
    return Network._wrap(_core.Network.from_file(file, os.fspath(network)), {})


def save(result: Model | Decomposition | LowRankOperator, path: PathLike) -> None:
    """The same as `result.save(path)`. A failure leaves an older file whole.

    Only a safetensors file or an empty one is replaced.

    >>> save(Network([([[2.0]], [1.0], "identity")]), "line.safetensors")
    """
    if not isinstance(result, Model | Decomposition | LowRankOperator):
        raise TypeError(f"A {type(result).__name__} cannot be saved. Give a result, then a path.")
    result.save(path)


def export(
    network: Model | PathLike,
    path: PathLike,
    *,
    lookup: Literal["float32", "fixed16"] | None = None,
    outside: Literal["clamp", "extend"] | None = None,
    inputs: Inputs | None = None,
    interval: float | None = None,
) -> Report:
    """The same as the method `export`, for any model or the path of one.

    >>> export(Network([([[2.0]], [1.0], "identity")]), "line.c")["inputs"]
    ['column 1']
    """
    model = load(network) if isinstance(network, str | os.PathLike) else network
    chosen = model if isinstance(model, Model) else as_network(network)  # type: ignore[arg-type]
    return chosen._export(path, lookup=lookup, outside=outside, inputs=inputs, interval=interval)
