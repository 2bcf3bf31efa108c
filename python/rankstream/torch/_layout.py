"""How a parameter is seen as a matrix, or as a stack of them, and the rank that it may get."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from rankstream import _core
from rankstream.torch._shards import WHOLE, Shard, local

# A parameter with three axes is a stack of matrices, as experts are, if its last two are at least
# this long. A shorter one is the width of a convolution.
NARROWEST_EXPERT = 32
# The widest basis, unless `max_rank` is given.
HIGHEST_RANK = 64


def sides(parameter: Tensor) -> tuple[int, int]:
    """A convolution has a row for each output channel."""
    shape = parameter.shape
    return (shape[0], shape[1:].numel()) if len(shape) > 1 and shape.numel() else (1, 1)


@dataclass(frozen=True)
class Layout:
    """Each matrix is `long` x `short` once it is turned. The shards say what is held here."""

    stacked: bool
    transposed: bool
    long: int
    short: int
    slabs: Shard
    rows: Shard
    columns: Shard

    @classmethod
    def of(cls, parameter: Tensor, state: dict[str, Any]) -> "Layout":
        """A state that has begun keeps the layout that it began with."""
        stacked = parameter.ndim == 3 and min(parameter.shape[1:]) >= NARROWEST_EXPERT
        if "first" in state:
            stacked = stacked and state["first"].ndim == 3
        shard = Shard.of(parameter)
        height, width = parameter.shape[1:] if stacked else sides(parameter)
        transposed = height < width
        rows, columns = shard.along(int(transposed)), shard.along(int(not transposed))
        shards = (shard, WHOLE, WHOLE) if stacked else (WHOLE, rows, columns)
        return cls(stacked, transposed, max(height, width), min(height, width), *shards)

    def rank_limit(self, group: dict[str, Any]) -> int:
        """The highest rank that the parameter may get; 0 if it is to be dense."""
        if group["dense"] or group["amsgrad"]:
            return 0
        if group["rank"] is None:
            return _core.rank_cap(self.long, self.short, group["max_rank"] or HIGHEST_RANK)
        return int(group["rank"]) if _core.rank_pays(self.long, self.short, group["rank"]) else 0

    def may_reach_full_rank(self, group: dict[str, Any]) -> bool:
        """Where memory sets the limit on the rank, a whole momentum takes about as much."""
        most, limit = group["max_rank"], self.rank_limit(group)
        allowed = limit < HIGHEST_RANK if most is None else most >= self.short
        return allowed and limit > 0 and group["rank"] is None and not self.stacked

    def matrices(self, tensor: Tensor) -> list[Tensor]:
        """This process's, not yet turned."""
        part = local(tensor)
        if self.stacked:
            return list(part.unbind())
        return [part if part.ndim == 2 else part.flatten(1)]

    def write_back(self, parameter: Tensor, matrix: Tensor) -> None:
        """The matrix of a channels-last kernel is a copy."""
        if parameter.ndim > 2 and not (part := local(parameter)).is_contiguous():
            part.copy_(matrix.reshape(part.shape))
