"""A step for a matrix whose whole gradient is known.

The gradient is turned so that its rows are short. Adam runs on their coordinates in a basis. What
lies outside the basis is applied at once, scaled by running second moments of its rows and columns.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from rankstream import _core
from rankstream.torch import _algebra
from rankstream.torch._algebra import Rule, State

# The weight of a new gradient in the covariance that the basis follows.
NEWS = 0.3
# A product of row and column moments can be far too low for one entry, so its step is limited.
LONGEST_STEP = 8.0
# Below this share of the gradient, a remainder may be rounding error, and must not be scaled up.
# Products in TF32 leave about 5e-4, much of it along the basis, where noise does the most harm.
ROUNDING = 1e-2


def sides(parameter: Tensor) -> tuple[int, int]:
    """A convolution has a row for each output channel."""
    return (
        (len(parameter), parameter[0].numel())
        if parameter.ndim > 1 and parameter.numel()
        else (1, 1)
    )


def rank_limit(parameter: Tensor, group: dict[str, Any]) -> int:
    """The highest rank that the parameter may get; 0 if it is to be dense."""
    if group["dense"] or group["amsgrad"] or parameter.is_complex():
        return 0
    if group["rank"] is None:
        return _core.rank_cap(*sides(parameter), group["max_rank"])
    return int(group["rank"]) if _core.rank_pays(*sides(parameter), group["rank"]) else 0


def _tall(tensor: Tensor) -> Tensor:
    matrix = tensor.reshape(sides(tensor))
    return matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T


def _blocks(gradient: Tensor) -> Iterator[tuple[slice, Tensor]]:
    count = -(-gradient.numel() // _algebra.BLOCK_ENTRIES)
    size = -(-len(gradient) // count)
    for first in range(0, len(gradient), size):
        rows = slice(first, first + size)
        yield rows, gradient[rows].to(_algebra.working_type(gradient))


def _image(gradient: Tensor, basis: Tensor) -> Tensor:
    image = torch.zeros_like(basis)
    for _, block in _blocks(gradient):
        image.addmm_(block.T, block @ basis)
    return image


def begin(gradient: Tensor, state: State, group: dict[str, Any], index: int) -> None:
    """The first basis is a random sketch of the gradient. The step then refreshes it."""
    limit = rank_limit(gradient, group)
    gradient = _tall(gradient)
    long, short = gradient.shape
    basis = _algebra.orthonormal(_image(gradient, _algebra.gaussian(short, limit, gradient, index)))
    if group["rank"] is None:
        squares = sum((block @ basis).square().sum(dim=0) for _, block in _blocks(gradient))
        total = sum(torch.linalg.vector_norm(block).item() ** 2 for _, block in _blocks(gradient))
        found = torch.as_tensor(squares).tolist()
        basis = basis[:, : _core.first_rank(found, total, group["tolerance"])].contiguous()
    rank = basis.shape[1]
    state.update(
        step=0,
        basis=basis,
        first=basis.new_zeros(long, rank),
        second=basis.new_zeros(long, rank),
        rows=basis.new_zeros(long),
        columns=basis.new_zeros(short),
        shares=basis.new_zeros(2),
    )


def _outside_variance(state: State, directions: Tensor) -> tuple[Tensor, Tensor]:
    """The remainder's second moment along each direction is the product of these two."""
    columns = state["columns"] / state["columns"].mean().clamp_min(
        torch.finfo(directions.dtype).tiny
    )
    return state["rows"], columns @ directions.square()


def _refresh(gradient: Tensor, state: State, rule: Rule) -> None:
    basis = state["basis"]
    earlier = state["second"].sum(dim=0) / max(1 - rule.betas[1] ** (rule.step - 1), 1e-30)
    moved = _algebra.follow(basis, torch.lerp(basis * earlier, _image(gradient, basis), NEWS))
    turn = basis.T @ moved
    _algebra.rotate_moments(state, turn)
    # The part of a direction that is new to the basis brings the remainder's variance with it.
    state["second"].addr_(*_outside_variance(state, moved - basis @ turn))
    state["basis"] = moved


def review(gradient: Tensor, state: State, group: dict[str, Any], index: int) -> None:
    """Widens the basis toward the remainder if the error calls for it. It reads the device."""
    basis = state["basis"]
    short, rank = basis.shape
    error = _core.remainder_error(*state["shares"].tolist())
    added = _core.next_rank(rank, error, group["tolerance"], rank_limit(gradient, group)) - rank
    if added == 0:
        return
    probes = _algebra.gaussian(short, added, basis, index, state["step"])
    image = _image(_tall(gradient), probes - basis @ (basis.T @ probes))
    fresh = _algebra.orthonormal(torch.cat([basis, image], dim=1))[:, rank:]
    state["basis"] = torch.cat([basis, fresh], dim=1)
    state["shares"] *= 1e-3  # The old basis's error stands only until the next step.
    state["first"] = torch.nn.functional.pad(state["first"], (0, added))
    state["second"] = torch.cat(
        [state["second"], torch.outer(*_outside_variance(state, fresh))], dim=1
    )


class Workspace:
    """Two buffers for all the blocks of a step. Fresh memory costs as much as the arithmetic."""

    def __init__(self) -> None:
        self._buffers = [torch.empty(0), torch.empty(0)]

    def like(self, block: Tensor, slot: int = 0) -> Tensor:
        buffer, size = self._buffers[slot], block.numel()
        if len(buffer) < size or (buffer.device, buffer.dtype) != (block.device, block.dtype):
            buffer = self._buffers[slot] = block.new_empty(size)
        across = block.stride(0) < block.stride(1)
        return (
            buffer[:size].view(block.shape[::-1]).T if across else buffer[:size].view(block.shape)
        )


def _remainder(block: Tensor, coordinates: Tensor, basis: Tensor, space: Workspace) -> Tensor:
    return space.like(block).copy_(block).addmm_(coordinates, basis.T, alpha=-1)


def step(
    parameter: Tensor, gradient: Tensor, state: State, rule: Rule, index: int, space: Workspace
) -> None:
    weights, gradient = _tall(parameter), _tall(gradient)
    if _core.is_refresh(rule.step, index):
        _refresh(gradient, state, rule)
    basis, news = state["basis"], 1 - rule.betas[1]
    long, short = gradient.shape

    coordinates = basis.new_empty(long, basis.shape[1])
    by_column = basis.new_zeros(short)
    # A matrix of one block keeps its remainder from the first pass for the second.
    kept = None
    for rows, block in _blocks(gradient):
        torch.mm(block, basis, out=coordinates[rows])
        remainder = _remainder(block, coordinates[rows], basis, space)
        if len(block) == long:
            kept = remainder
        squares = torch.square(remainder, out=space.like(block, slot=int(kept is not None)))
        by_column += squares.sum(dim=0)
        inside = coordinates[rows].square().sum(dim=1)
        state["rows"][rows].lerp_(squares.sum(dim=1).add_(inside, alpha=ROUNDING**2) / short, news)
    inside = torch.linalg.vector_norm(coordinates).square()
    _algebra.record_error(state, inside, by_column.sum())
    state["columns"].lerp_(by_column.add_(inside, alpha=ROUNDING**2 / short) / long, news)

    tiny = torch.finfo(basis.dtype).tiny
    row_scale = (
        state["rows"].div(rule.seen(1)).sqrt_().add_(rule.eps).clamp_min_(tiny).reciprocal_()
    )
    column_scale = (
        state["columns"].div(state["columns"].mean().clamp_min(tiny)).clamp_min_(1e-12).rsqrt_()
    )
    random = (
        None if weights.dtype == basis.dtype else _algebra.generator(basis.device, index, rule.step)
    )
    for rows, block in _blocks(gradient):
        update = _remainder(block, coordinates[rows], basis, space) if kept is None else kept
        update.mul_(row_scale[rows, None]).mul_(column_scale).clamp_(-LONGEST_STEP, LONGEST_STEP)
        direction = _algebra.adam_direction(
            state["first"][rows], state["second"][rows], coordinates[rows], rule
        )
        update.addmm_(direction, basis.T)
        if random is not None:
            _algebra.store(
                weights[rows],
                update.mul_(-rule.rate).add_(weights[rows].float(), alpha=rule.shrink),
                random,
            )
            continue
        if rule.shrink != 1:
            weights[rows].mul_(rule.shrink)
        weights[rows].add_(update, alpha=-rule.rate)
    if weights.data_ptr() != parameter.data_ptr():  # A channels-last kernel has no such view.
        parameter.copy_(
            (weights if weights.shape == sides(parameter) else weights.T).reshape(parameter.shape)
        )
