"""A step for converted layers, whose gradients are known only as G [V E].

Adam runs on G V. E picks other columns at every step, so what they add has no momentum: it is
applied at once, scaled by its columns' sizes and by a running second moment for each output.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from rankstream.torch import _algebra
from rankstream.torch._algebra import LONGEST_STEP, NEWS, ROUNDING, Rule, State, squares, tiny
from rankstream.torch._batches import Held, Matrices, Workspace, cut, spans
from rankstream.torch._layers import Streamed, observe, project
from rankstream.torch._shards import Shard, local

# A batch's moments have about this many entries.
BATCH_ENTRIES = 3 << 20
# A picked column is scaled up as if its mean square were at least this share of the others'.
FAINTEST_COLUMN = 0.01
NAMES = "basis", "first", "second", "rows", "live", "shares"


@dataclass(frozen=True)
class Plan:
    """What the layers of a batch have in common."""

    rule: Rule
    watches_next: bool
    replicas: "distributed.ProcessGroup | None"


def begin(layer: Streamed, state: State) -> None:
    weight, sketch = map(local, layer._parts())
    basis = layer._leading.to(weight.device, _algebra.working_type(weight), copy=True)
    moments = _algebra.moment_type(weight)
    state.update(
        step=0,
        basis=basis,
        strength=basis.new_zeros(layer.rank),
        first=basis.new_zeros(len(sketch), layer.rank, dtype=moments),
        second=basis.new_zeros(len(sketch), layer.rank, dtype=moments),
        rows=basis.new_zeros(len(sketch)),
        live=basis.new_full((len(basis),), not layer._watching),
        shares=basis.new_zeros(2),
        watching=layer._watching,
    )


def install(layer: Streamed, state: State, columns: Tensor | None = None) -> None:
    """Makes the layer ready for the step that follows the state's."""
    basis = state["basis"]
    if columns is None:
        columns = _algebra.picked_columns(basis, state["step"] + 1)
    if layer._leading is not basis:
        layer._aim(basis, columns)
    layer._columns, layer._turn = columns, state["step"] + 1
    layer._watching, layer._witness.grad = state["watching"], None


def _gradient_of(layer: Streamed, state: State, direct: Tensor | None) -> Tensor:
    """The sketch's gradient, with that of any `direct` use of the weight added."""
    given = layer._parts()[1].grad
    if direct is None:
        return local(given)
    basis = state["basis"]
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


def _refresh(states: list[State], images: Tensor, held: Held, plan: Plan) -> None:
    basis, strength = held["basis"], torch.stack([state["strength"] for state in states])
    images = (basis * strength.unsqueeze(1)).lerp_(images, NEWS)
    moved = _algebra.follow(basis, images)
    if plan.replicas is not None:  # Sketches are added up, so their bases must agree to the bit.
        distributed.broadcast(moved, distributed.get_global_rank(plan.replicas, 0), plan.replicas)
    turn = torch.bmm(basis.mT, moved)
    held["strength"] = torch.linalg.vector_norm(torch.bmm(moved.mT, images), dim=2)
    _algebra.turn_moments(held, turn)
    # The part of a direction that is new to the basis brings the remainder's variance with it.
    held["second"].addcmul_(held["rows"].unsqueeze(2), (1 - squares(turn, 1)).clamp_min_(0))
    held["basis"] = moved


def _scale_(outside: Tensor, inside: Tensor, held: Held, shard: Shard, rule: Rule) -> None:
    inputs, rank = held["basis"].shape[1:]
    within, by_column = squares(inside, 2), shard.total(squares(outside, 1))
    mean = by_column.mean(dim=2, keepdim=True)
    _algebra.record_error(held["shares"], shard.total(within.sum(dim=1)), mean.squeeze(2) * inputs)
    outside.mul_(by_column.div_(mean.clamp_min_(tiny(mean))).add_(FAINTEST_COLUMN).rsqrt_())
    by_row = squares(outside, 2).div_(rank).add_(within, alpha=ROUNDING**2 / inputs)
    rows = held["rows"].unsqueeze(2).lerp_(by_row, 1 - rule.betas[1])
    outside.div_(rule.root(rows)).clamp_(-LONGEST_STEP, LONGEST_STEP)


def _used_basis(
    picked: Tensor, images: Tensor | None, columns: Tensor, held: Held, shard: Shard
) -> Tensor:
    """An input that has only ever been zero is left out, and so its weights stay."""
    live = held["live"].index_add_(1, columns, shard.total(squares(picked, 1)).squeeze(1))
    if images is not None:
        live += torch.linalg.vector_norm(images, dim=2)
    return held["basis"] * live.sign_().unsqueeze(2)


def _levelled(
    along: Tensor, outside: Tensor, inputs: int, shard: Shard, rule: Rule
) -> tuple[Tensor, Tensor]:
    """Each half becomes as long as Adam's step on all n coordinates.

    An unbiased step on the picked columns would be longer by that factor again, and its noise makes
    regression diverge.
    """
    gram = shard.total(torch.cat([torch.bmm(half.mT, half) for half in (along, outside)]))
    gain = (inputs / along.shape[2] - 1) ** 0.5
    first, second = _algebra.levelling(gram, _algebra.inverse_root(gram)).mul_(gain).chunk(2)
    return torch.bmm(along, first.div_(rule.seen(0))), torch.bmm(outside, second)


def _descend(
    layers: list[Streamed],
    directions: tuple[Tensor, Tensor, Tensor],
    columns: Tensor,
    rule: Rule,
    space: Workspace,
) -> None:
    """With A, V and B as the directions, the weights step against A V' + B E'."""
    along, basis, outside = directions
    weights, transposed = [local(layer._parts()[0]) for layer in layers], layers[0]._transposed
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


def step(
    members: list[tuple[Streamed, Tensor | None, State]], plan: Plan, space: Workspace
) -> None:
    """Each member is a layer, any gradient that its weight has directly, and its state."""
    layers, states = [layer for layer, _, _ in members], [state for _, _, state in members]
    gradients = [_gradient_of(layer, state, direct) for layer, direct, state in members]
    held, rule = Held(states, *NAMES), plan.rule
    shard, columns = Shard.of(layers[0]._parts()[0]), layers[0]._columns.to(held["basis"].device)
    images = _mean_images(layers, held["basis"], plan) if states[0]["watching"] else None
    inside, picked = space.stack(gradients, 0).chunk(2, dim=2)
    basis = _used_basis(picked, images, columns, held, shard)
    crossing = basis.index_select(1, columns)
    outside = picked.baddbmm_(inside, crossing.mT, alpha=-1)
    _scale_(outside, inside, held, shard, rule)
    along = _algebra.adam_direction_(held, inside, rule)
    if images is not None:
        _refresh(states, images, held, plan)
    held.store(rule.step, images is not None)
    del inside, picked, images, held
    along, outside = _levelled(along, outside, basis.shape[1], shard, rule)
    along.baddbmm_(outside, crossing, alpha=-1)  # So that the picked columns' step is outside V.
    _descend(layers, (along, basis, outside), columns, rule, space)
    columns = _algebra.picked_columns(basis, rule.step + 1)
    for layer, state in zip(layers, states, strict=True):
        state["watching"] = plan.watches_next
        install(layer, state, columns)
