"""Which part of a parameter this process holds, when FSDP2 has cut it along one axis."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from rankstream._errors import InputError


def is_distributed(tensor: Tensor) -> bool:
    """Whether it is a DTensor, whose module a build without torch.distributed lacks."""
    return hasattr(tensor, "placements")


def is_flattened(parameter: Tensor) -> bool:
    """The first FSDP's flat parameters and their views, and DeepSpeed's partitions."""
    marks = ("device_mesh", "_is_flat_param", "_fsdp_flattened", "ds_id")
    return not is_distributed(parameter) and (
        any(hasattr(parameter, mark) for mark in marks)
        or type(parameter).__name__ in ("FlatParameter", "ShardedTensor")
    )


def local(tensor: Any) -> Tensor:
    part: Tensor = tensor.to_local() if is_distributed(tensor) else tensor
    return part


@dataclass(frozen=True)
class Shard:
    """Entries `start` to `stop` of `size` along `axis`. The default is a whole tensor."""

    axis: int | None = None
    start: int = 0
    stop: int = 0
    size: int = 0
    mesh: Any = None
    mesh_axis: int = 0

    @classmethod
    def of(cls, parameter: Any) -> "Shard":
        if not is_distributed(parameter):
            return WHOLE
        cuts = [(i, cut) for i, cut in enumerate(parameter.placements) if not cut.is_replicate()]
        if not cuts:
            return WHOLE
        mesh_axis, cut = cuts[0]
        if len(cuts) > 1 or type(cut).__name__ != "Shard" or (cut.dim and parameter.ndim > 2):
            raise InputError(
                f"StreamAdamW: a parameter of shape {tuple(parameter.shape)} is placed as "
                f"{parameter.placements}, but may be cut only once, and along its first axis "
                "unless it is a matrix. Use fully_shard alone, or AdamW."
            )
        mesh, size = parameter.device_mesh, parameter.shape[cut.dim]
        each = -(-size // mesh.size(mesh_axis))
        start = min(each * mesh.get_local_rank(mesh_axis), size)
        return cls(cut.dim, start, min(start + each, size), size, mesh, mesh_axis)

    def along(self, axis: int) -> "Shard":
        """This, if the tensor is cut along that axis."""
        return self if self.axis == axis else WHOLE

    def total(self, partial: Tensor) -> Tensor:
        """The sum over the processes that share the tensor."""
        if self.axis is not None:
            distributed.all_reduce(partial, group=self.mesh.get_group(self.mesh_axis))
        return partial

    def own(self, whole: Tensor, axis: int) -> Tensor:
        if self.axis is None:
            return whole
        return whole.narrow(axis, self.start, self.stop - self.start)

    def joined(self, part: Tensor, axis: int) -> Tensor:
        if self.axis is None:
            return part
        whole = part.new_zeros(self._shape(part, axis))
        self.own(whole, axis).copy_(part)
        return self.total(whole)

    def published(self, part: Tensor, axis: int) -> Tensor:
        """A DTensor, so that torch.distributed.checkpoint saves each process's part."""
        if self.axis is None:
            return part
        from torch.distributed import tensor

        places: list[tensor.Placement] = [tensor.Replicate()] * self.mesh.ndim
        places[self.mesh_axis] = tensor.Shard(axis)
        shape = self._shape(part, axis)
        strides = torch.empty(shape, device="meta").stride()
        return tensor.DTensor.from_local(part, self.mesh, places, shape=shape, stride=strides)

    def _shape(self, part: Tensor, axis: int) -> torch.Size:
        return torch.Size((*part.shape[:axis], self.size, *part.shape[axis + 1 :]))


WHOLE = Shard()
