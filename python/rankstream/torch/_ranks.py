"""A matrix's first basis, and its growth. Unless the rank is fixed, both read from the device."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from rankstream import _core
from rankstream.torch import _algebra, _full_rank, _noise
from rankstream.torch._algebra import State, squares
from rankstream.torch._batches import Blocks, Matrices, Workspace
from rankstream.torch._layout import Layout
from rankstream.torch._projected import image_of, outside_variance
from rankstream.torch._shards import local


def _each(gradient: Tensor, layout: Layout, space: Workspace) -> Iterator[Blocks]:
    for matrix in layout.matrices(gradient):
        stack = Matrices([matrix], layout.transposed, space)
        yield Blocks(stack.spans(), stack.load)


def _images(gradient: Tensor, probes: Tensor, layout: Layout, space: Workspace) -> Tensor:
    images = torch.empty(probes.shape, dtype=probes.dtype, device=probes.device)
    for k, blocks in enumerate(_each(gradient, layout, space)):
        images[k] = image_of(blocks, probes[k, None], layout)[0]
    return images


def _probes(gradient: Tensor, layout: Layout, count: int, *key: int) -> Tensor:
    part = local(gradient)
    drawn = _noise.uniform((layout.short, count), part.device, _algebra.working_type(part), *key)
    return drawn.expand(len(part) if layout.stacked else 1, -1, -1)


def _first_rank(
    gradient: Tensor, basis: Tensor, layout: Layout, tolerance: float, space: Workspace
) -> int:
    found = (basis * _images(gradient, basis, layout, space)).sum(dim=(0, 1))
    total = basis.new_zeros(1)
    for blocks in _each(gradient, layout, space):
        total += blocks.sums(lambda _, block: squares(block, 2).sum())
    total = layout.rows.total(layout.columns.total(total))
    *leading, whole = layout.slabs.total(torch.cat([found, total])).tolist()
    return _core.first_rank(leading, whole, tolerance)


def begin(
    gradient: Tensor, state: State, group: dict[str, Any], layout: Layout, space: Workspace
) -> None:
    """The first basis is a random sketch of the gradient. The step then refreshes it."""
    probes = _probes(gradient, layout, layout.rank_limit(group))
    basis = _algebra.orthonormal(_images(gradient, probes, layout, space))
    if group["rank"] is None:
        basis = basis[..., : _first_rank(gradient, basis, layout, group["tolerance"], space)]
    basis = (basis if layout.stacked else basis[0]).clone(memory_format=torch.contiguous_format)
    *slabs, short, rank = basis.shape
    long = layout.long if layout.rows.axis is None else layout.rows.stop - layout.rows.start
    moments = _algebra.moment_type(gradient)
    state.update(
        step=0,
        basis=basis,
        first=basis.new_zeros(*slabs, long, rank, dtype=moments),
        second=basis.new_zeros(*slabs, long, rank, dtype=moments),
        rows=basis.new_zeros(*slabs, long),
        columns=basis.new_zeros(*slabs, short),
        shares=basis.new_zeros(*slabs, 2),
    )


def review(
    gradient: Tensor, state: State, group: dict[str, Any], layout: Layout, space: Workspace
) -> None:
    """Widens the basis toward the remainder if the error calls for it, at last to full rank."""
    *slabs, short, rank = state["basis"].shape
    error = _core.remainder_error(*layout.slabs.total(state["shares"].view(-1, 2).sum(0)).tolist())
    added = _core.next_rank(rank, error, group["tolerance"], layout.rank_limit(group)) - rank
    if added == 0:
        if error > group["tolerance"] and layout.may_reach_full_rank(group):
            _full_rank.adopt(state, layout)
        return
    basis = state["basis"].view(-1, short, rank)
    probes = _probes(gradient, layout, added, state["step"])
    image = _images(gradient, probes - basis @ (basis.mT @ probes), layout, space)
    fresh = _algebra.orthonormal(torch.cat([basis, image], dim=2))[..., rank:]
    fresh = fresh.reshape(*slabs, short, added)
    state["basis"] = torch.cat([state["basis"], fresh], dim=-1)
    state["shares"] *= 1e-3  # The old basis's error stands only until the next step.
    state["first"] = torch.nn.functional.pad(state["first"], (0, added))
    variance = outside_variance(state["rows"], state["columns"], fresh)
    state["second"] = torch.cat([state["second"], variance.to(state["second"].dtype)], dim=-1)
