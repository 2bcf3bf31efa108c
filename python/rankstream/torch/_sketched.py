"""A step for a converted layer, whose gradient is known only as G [V Q].

Adam runs on G V. Q is drawn afresh for every step, so G Q has no momentum: it is applied at once,
scaled by a running second moment for each output.
"""

import torch
from torch import Tensor, distributed

from rankstream import _core
from rankstream.torch import _algebra
from rankstream.torch._algebra import Rule, State
from rankstream.torch._layers import Streamed

# The weight of a new batch in the covariance that the basis follows.
NEWS = 0.3


def begin(layer: Streamed, state: State) -> None:
    basis, outputs = layer._current_basis(), len(layer.sketch_weight)
    state.update(
        step=0,
        basis=basis,
        strength=basis.new_zeros(layer.rank),
        first=basis.new_zeros(outputs, layer.rank),
        second=basis.new_zeros(outputs, layer.rank),
        rows=basis.new_zeros(outputs),
        shares=basis.new_zeros(2),
    )


def install(layer: Streamed, state: State) -> None:
    """Makes the layer ready for the step that follows the state's."""
    layer._basis = state["basis"]
    layer._watching = _core.is_refresh(state["step"] + 1, layer._number)
    layer._image, layer._observed = None, 0


def mean_images(
    layers: list[Streamed], replicas: "distributed.ProcessGroup | None"
) -> list[Tensor]:
    """X'X V over the number of rows, for the rows of all replicas."""
    parts = []
    for layer in layers:
        leading = layer._current_basis()[:, : layer.rank]
        image = torch.zeros_like(leading) if layer._image is None else layer._image
        parts.append(torch.cat([image, image.new_full((1, layer.rank), layer._observed)]))
    if replicas is not None:
        for pending in [
            distributed.all_reduce(part, group=replicas, async_op=True) for part in parts
        ]:
            pending.wait()
    return [part[:-1] / part[-1].clamp_min(1) for part in parts]


def _refresh(leading: Tensor, image: Tensor, state: State) -> Tensor:
    image = torch.lerp(leading * state["strength"], image, NEWS)
    moved = _algebra.follow(leading, image)
    turn = leading.T @ moved
    state["strength"] = (moved.T @ image).norm(dim=1)
    _algebra.rotate_moments(state, turn)
    # The part of a direction that is new to the basis brings the remainder's variance with it.
    state["second"].addr_(state["rows"], (1 - turn.square().sum(dim=0)).clamp_min_(0))
    return moved


def step(layer: Streamed, sketch: Tensor, image: Tensor | None, state: State, rule: Rule) -> None:
    basis, rank = layer._current_basis(), layer.rank
    inside, outside = sketch.to(basis.dtype).split(rank, dim=1)
    spread = (len(basis) - rank) / rank  # Directions outside V, for each one that Q probes.
    by_row = outside.square().mean(dim=1)
    _algebra.record_error(state, inside.square().sum(), by_row.sum() * rank * spread)
    state["rows"].lerp_(by_row, 1 - rule.betas[1])
    root = (
        state["rows"]
        .div(rule.seen(1))
        .sqrt_()
        .add_(rule.eps)
        .clamp_min_(torch.finfo(basis.dtype).tiny)
    )
    along = _algebra.adam_direction(state["first"], state["second"], inside, rule)
    # Each half becomes as long as Adam's step on all n coordinates. An unbiased step along Q would
    # be longer by this factor again, and its noise makes regression diverge.
    direction = torch.cat([along, outside / root[:, None]], dim=1) * spread**0.5

    weights = layer._matrix()
    if weights.dtype == basis.dtype:
        weights.addmm_(direction, basis.T, beta=rule.shrink, alpha=-rule.rate)
    else:
        random = _algebra.generator(basis.device, layer._number, rule.step, 0)
        size = max(_algebra.BLOCK_ENTRIES // len(basis), 1)
        for block, some in zip(weights.split(size), direction.split(size), strict=True):
            exact = block.float().addmm_(some, basis.T, beta=rule.shrink, alpha=-rule.rate)
            _algebra.store(block, exact, random)

    leading = basis[:, :rank]
    layer._set_basis(leading if image is None else _refresh(leading, image, state), rule.step)
    state["basis"] = layer._basis
    install(layer, state)
