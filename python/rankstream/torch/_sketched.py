"""A step for converted layers, whose gradients are known only as G [V E].

Adam runs on G V. E picks other columns at every step, so what they add has no momentum: it is
applied at once, scaled by its columns' sizes and by a running second moment for each output.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from rankstream.torch import _algebra
from rankstream.torch._algebra import LONGEST_STEP, NEWS, ROUNDING, Rule, State, squares, tiny
from rankstream.torch._batches import Blocks, Held, Matrices, Span, Workspace, cut, spans
from rankstream.torch._layers import Streamed, observe, project
from rankstream.torch._shards import Shard, local

# In float32, the moments that are worked on at once have about this many entries.
BATCH_ENTRIES = 3 << 20
# A picked column is scaled up as if its mean square were at least this share of the others'.
FAINTEST_COLUMN = 0.01


@dataclass(frozen=True)
class Plan:
    """What the layers of a batch have in common."""

    rule: Rule
    watches_next: bool
    replicas: "distributed.ProcessGroup | None"


def room(layer: Streamed) -> int:
    """What a row of the layer's moments counts toward `BATCH_ENTRIES`.

    The step is in float32, so beside weights of half the size its copies must be far smaller.
    """
    return layer.rank * (4 if layer.weight.element_size() < 4 else 1)


def begin(layer: Streamed, state: State) -> None:
    weight, sketch = map(local, layer._parts())
    basis = layer._leading.to(weight, copy=True)
    exact = basis.new_empty(0, dtype=_algebra.working_type(weight))
    moments = _algebra.moment_type(weight)
    state.update(
        step=0,
        basis=basis,
        strength=exact.new_zeros(layer.rank),
        first=basis.new_zeros(len(sketch), layer.rank, dtype=moments),
        second=basis.new_zeros(len(sketch), layer.rank, dtype=moments),
        rows=exact.new_zeros(len(sketch)),
        live=exact.new_full((len(basis),), not layer._watching),
        shares=exact.new_zeros(2),
        watching=layer._watching,
    )


def install(layer: Streamed, state: State, columns: Tensor | None = None) -> None:
    """Makes the layer ready for the step that follows the state's."""
    basis = state["basis"]
    if columns is None:
        columns = _algebra.picked_columns(basis, state["step"] + 1)
    layer._witness.grad = None  # First, since a graph that is still alive keeps the old witness.
    if layer._leading is not basis:
        layer._aim(basis, columns)
    layer._columns, layer._turn = columns, state["step"] + 1
    layer._watching = state["watching"]


def _gradient_of(layer: Streamed, state: State, direct: Tensor | None) -> Tensor:
    """The sketch's gradient, with that of any `direct` use of the weight added."""
    given = layer._parts()[1].grad
    if direct is None:
        return local(given)
    basis = state["basis"].to(state["rows"].dtype)
    whole = local(direct).to(basis.dtype)
    whole = whole.T if layer._transposed else whole
    sketch = project(whole, basis, layer._columns.to(basis.device))
    if given is not None:
        return sketch.add_(local(given))
    if layer._watching:  # The layer was not called, so its basis follows the gradient instead.
        image = torch.cat([whole.T @ sketch[:, : layer.rank], torch.ones_like(basis[:1])])
        observe(layer._witness, image.to(layer._witness))
    return sketch


def _mean_images(layers: list[Streamed], like: Tensor, plan: Plan) -> Tensor:
    """X'X V over the number of rows, for the rows of all replicas."""
    seen = [
        layer._witness if layer._witness.grad is None else layer._witness.grad for layer in layers
    ]
    images = torch.stack(seen).to(like)
    if plan.replicas is not None:
        distributed.all_reduce(images, group=plan.replicas)
    return images[:, :-1] / images[:, -1:].clamp_min(1)


def _refresh(images: Tensor, held: Held, plan: Plan) -> Tensor:
    """Moves the basis, and returns the turn that the moments must take."""
    basis = held["basis"]
    images = (basis * held["strength"].unsqueeze(1)).lerp_(images, NEWS)
    moved = _algebra.follow(basis, images)
    if plan.replicas is not None:  # Sketches are added up, so their bases must agree to the bit.
        distributed.broadcast(moved, distributed.get_global_rank(plan.replicas, 0), plan.replicas)
    held["strength"] = torch.linalg.vector_norm(torch.bmm(moved.mT, images), dim=2)
    held["basis"] = moved
    return torch.bmm(basis.mT, moved)


def _column_scale(halves: Blocks, held: Held, shard: Shard) -> Tensor:
    """What brings the picked columns to one size. Their sizes also give the layer's error."""
    within, by_column = shard.total(halves.sums(lambda _, block: squares(block, 1))).chunk(2, dim=2)
    mean, inputs = by_column.mean(dim=2, keepdim=True), held["basis"].shape[1]
    _algebra.record_error(held["shares"], within.sum(dim=2), mean.squeeze(2) * inputs)
    return by_column.div_(mean.clamp_min_(tiny(mean))).add_(FAINTEST_COLUMN).rsqrt_()


def _directions_(block: Tensor, scale: Tensor, moments: Held, inputs: int, rule: Rule) -> None:
    """Turns some rows of the sketches into their steps, which are not yet levelled."""
    inside, outside = block.chunk(2, dim=2)
    by_row = squares(outside.mul_(scale), 2).div_(inside.shape[2])
    by_row.add_(squares(inside, 2), alpha=ROUNDING**2 / inputs)
    rows = moments["rows"].unsqueeze(2).lerp_(by_row, 1 - rule.betas[1])
    outside.div_(rule.root(rows)).clamp_(-LONGEST_STEP, LONGEST_STEP)
    _algebra.adam_direction_(moments, inside, rule)


def _turn(moments: Held, turn: Tensor) -> None:
    """The part of a direction that is new to the basis brings the remainder's variance with it."""
    _algebra.turn_moments(moments, turn)
    moments["second"].addcmul_(moments["rows"].unsqueeze(2), (1 - squares(turn, 1)).clamp_min_(0))


def _used_basis(
    sketches: Blocks, images: Tensor | None, columns: Tensor, held: Held, shard: Shard
) -> Tensor:
    """An input that has only ever been zero is left out, and so its weights stay."""
    touched = sketches.sums(lambda _, block: squares(block[..., len(columns) :], 1))
    live = held["live"].index_add_(1, columns, shard.total(touched).squeeze(1))
    if images is not None:
        live += torch.linalg.vector_norm(images, dim=2)
    return held["basis"] * live.sign_().unsqueeze(2)


def _levelling(gram: Tensor, inputs: int, rule: Rule) -> tuple[Tensor, Tensor]:
    """Each half becomes as long as Adam's step on all n coordinates.

    An unbiased step on the picked columns would be longer by that factor again, and its noise makes
    regression diverge.
    """
    gain = (inputs / gram.shape[2] - 1) ** 0.5
    first, second = _algebra.levelling(gram, _algebra.inverse_root(gram)).mul_(gain).chunk(2)
    return first.div_(rule.seen(0)), second


def _descend(
    weights: list[Tensor],
    transposed: bool,
    directions: tuple[Tensor, Tensor, Tensor, Tensor],
    rule: Rule,
    space: Workspace,
) -> None:
    """With A, V, B and E's columns as the directions, the weights step against A V' + B E'."""
    along, basis, outside, columns = directions
    across, outside = basis.mT, outside.mul_(-rule.rate)
    if weights[0].dtype == basis.dtype:
        parts = (basis, along.mT, outside.mT) if transposed else (along, across, outside)
        for weight, left, right, rest in zip(weights, *map(torch.unbind, parts), strict=True):
            weight.addmm_(left, right, beta=rule.shrink, alpha=-rule.rate)
            weight.index_add_(int(not transposed), columns, rest)
        return
    for some in spans(len(weights), weights[0].numel(), space.entries):
        stack = Matrices(weights[some or slice(None)], transposed, space)
        left, right, rest = (cut(part, some, 0) for part in (along, across, outside))
        for span in stack.spans():
            exact = stack.load(span)
            exact.baddbmm_(cut(left, span), right, beta=rule.shrink, alpha=-rule.rate)
            stack.store(span, exact.index_add_(2, columns, cut(rest, span)), rule)


def _step_stack(
    layers: list[Streamed], states: list[State], gradients: Matrices, plan: Plan, space: Workspace
) -> None:
    weights, transposed = [local(layer._parts()[0]) for layer in layers], layers[0]._transposed
    held, rule = Held(states, "basis", "strength", "live", "shares"), plan.rule
    shard, columns = Shard.of(layers[0]._parts()[0]), layers[0]._columns.to(held["basis"].device)
    images = _mean_images(layers, held["basis"], plan) if states[0]["watching"] else None
    runs = spans(len(states[0]["rows"]), room(layers[0]) * len(layers), BATCH_ENTRIES)
    sketches = Blocks(runs, gradients.load)
    basis = _used_basis(sketches, images, columns, held, shard)
    crossing, inputs = basis.index_select(1, columns), basis.shape[1]

    def split(_: Span, block: Tensor) -> Tensor:
        inside, picked = block.chunk(2, dim=2)
        picked.baddbmm_(inside, crossing.mT, alpha=-1)
        return block

    halves = sketches.then(split)
    scale = _column_scale(halves, held, shard)
    turn = None if images is None else _refresh(images, held, plan)
    held.store(rule.step, turn is not None)
    del held, images
    steps = []

    def advance(span: Span, block: Tensor) -> Tensor:
        moments = Held(states, "first", "second", "rows", span=span)
        _directions_(block, scale, moments, inputs, rule)
        if turn is not None:
            _turn(moments, turn)
        moments.store(rule.step)
        steps.append(block if span is None else block.to(weights[0].dtype, copy=True))
        return torch.cat([torch.bmm(half.mT, half) for half in block.chunk(2, dim=2)])

    levellings = _levelling(shard.total(halves.sums(advance)), inputs, rule)
    for span in runs:
        along, outside = map(torch.bmm, steps.pop(0).to(basis.dtype).chunk(2, dim=2), levellings)
        along.baddbmm_(
            outside, crossing, alpha=-1
        )  # So that the picked columns' step is outside V.
        rows = [cut(weight, span, int(transposed)) for weight in weights]
        _descend(rows, transposed, (along, basis, outside, columns), rule, space)


def step(
    members: list[tuple[Streamed, Tensor | None, State]], plan: Plan, space: Workspace
) -> None:
    """Each member is a layer, any gradient that its weight has directly, and its state."""
    layers, states = [layer for layer, _, _ in members], [state for _, _, state in members]
    gradients = [_gradient_of(layer, state, direct) for layer, direct, state in members]
    _step_stack(layers, states, Matrices(gradients, False, space), plan, space)
    columns = _algebra.picked_columns(states[0]["basis"], plan.rule.step + 1)
    for layer, state in zip(layers, states, strict=True):
        state["watching"] = plan.watches_next
        install(layer, state, columns)
