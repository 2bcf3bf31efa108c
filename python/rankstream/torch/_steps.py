"""Sorts an optimizer's parameters into batches, and gives each batch its kind of step."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from rankstream import _core
from rankstream.torch import _dense, _full_rank, _projected, _ranks, _saved, _sketched
from rankstream.torch._algebra import Rule, State, without_autocast
from rankstream.torch._batches import BLOCK_ENTRIES, Workspace, batched
from rankstream.torch._layers import Streamed
from rankstream.torch._layout import Layout
from rankstream.torch._parameters import Placeholder
from rankstream.torch._shards import Shard

States = MutableMapping[Tensor, State]

# Whole gradients are stacked up to this many entries, or to an eighth of all of them if less.
LARGEST_STACK = 1 << 24


@dataclass(frozen=True)
class Member:
    """A parameter, or a converted layer by its sketch. Numbers run through all of the groups."""

    index: int
    group: dict[str, Any]
    parameter: Tensor
    layer: Streamed | None = None
    weight_index: int | None = None  # If the optimizer holds the layer's weight too.

    def direct(self) -> Tensor | None:
        """The gradient from any use of the layer's weight that is not a call of the layer."""
        held = self.weight_index is not None and self.parameter.requires_grad
        return self.layer._parts()[0].grad if self.layer and held else None

    def kind(self) -> Hashable:
        parameter = self.parameter
        return (
            id(self.group),
            parameter.shape,
            parameter.dtype,
            parameter.device,
            Shard.of(parameter),
        )


def _moments(state: State) -> Hashable:
    return state["step"], state["first"].shape, state["first"].dtype


def _step_layers(
    members: list[Member],
    states: States,
    turns: Iterator[int],
    replicas: "distributed.ProcessGroup | None",
) -> None:
    for member in members:
        assert member.layer is not None
        state = states[member.parameter]
        if state and "live" not in state:  # The first release pickled this optimizer.
            state.update(_saved.upgraded(state, member.layer))
        if isinstance(member.parameter, Placeholder):
            member.parameter.release()

    def kind(member: Member) -> tuple[Hashable, int]:
        layer, state = member.layer, states[member.parameter]
        assert layer is not None
        begun = (_moments(state), state["watching"]) if state else layer._watching
        alike = member.kind(), begun, layer._sides(), layer._turn, layer._transposed
        return alike, max(layer._sides()) * _sketched.room(layer)

    space = Workspace(BLOCK_ENTRIES // 3)
    for batch in batched(members, kind, _sketched.BATCH_ENTRIES):
        parts = [(m.layer, m.direct(), states[m.parameter]) for m in batch if m.layer]
        # States begin batch by batch, in the room that earlier batches' images leave.
        for layer, _, state in parts:
            if not state:
                _sketched.begin(layer, state)
            state["step"] += 1
        rule = Rule.of(batch[0].group, parts[0][2]["step"])
        watches_next = _core.has_turn(rule.step + 1, next(turns))
        _sketched.step(parts, _sketched.Plan(rule, watches_next, replicas), space)


def _step_matrices(
    members: list[Member], states: States, turns: Iterator[int], space: Workspace
) -> None:
    def kind(member: Member) -> tuple[Hashable, int]:
        return (member.kind(), _moments(states[member.parameter])), member.parameter.numel()

    for member in members:
        states[member.parameter]["step"] += 1
    for batch in batched(members, kind, space.entries):
        parts = [(p, p.grad, states[p]) for m in batch if (p := m.parameter).grad is not None]
        group, (parameter, _, state) = batch[0].group, parts[0]
        layout, rule = Layout.of(parameter, state), Rule.of(group, state["step"])
        if _full_rank.is_full_rank(state):
            _full_rank.step(parts, layout, rule, group["masked"], space)
            continue
        refreshes = _core.is_refresh(rule.step, next(turns))
        _projected.step(parts, _projected.Plan(layout, rule, refreshes, group["masked"]), space)
        if group["rank"] is None and _core.is_review(rule.step):
            for _, gradient, state in parts:
                _ranks.review(gradient, state, group, layout, space)


def _step_plain(members: list[Member], states: States, turns: Iterator[int]) -> None:
    entries = sum(member.parameter.numel() for member in members)
    space = Workspace(min(max(entries // 8, BLOCK_ENTRIES), LARGEST_STACK))
    for member in members:
        parameter, group = member.parameter, member.group
        state = states[parameter]
        if "rank" in state:  # ZeroRedundancyOptimizer puts a saved state here as it is.
            states[parameter] = _saved.imported(_saved.unpacked(state), parameter, group)
        if state:
            continue
        layout = Layout.of(parameter, state)
        if layout.rank_limit(group) and parameter.grad is not None and not parameter.is_complex():
            _ranks.begin(parameter.grad, state, group, layout, space)
        else:
            _dense.begin(parameter, state, group)
    _step_matrices([m for m in members if "first" in states[m.parameter]], states, turns, space)
    dense = (member for member in members if "first" not in states[member.parameter])
    for batch in batched(dense, lambda m: (m.kind(), m.parameter.numel()), BLOCK_ENTRIES):
        parts = [(p, p.grad, states[p]) for m in batch if (p := m.parameter).grad is not None]
        _dense.step(parts, batch[0].group, space)


def step(
    members: list[Member], states: States, replicas: "distributed.ProcessGroup | None"
) -> None:
    """Batches take turns to move their bases. Every process forms the same ones."""
    members = [m for m in members if m.parameter.grad is not None or m.direct() is not None]
    gradients = (gradient for m in members for gradient in (m.parameter.grad, m.direct()))
    if any(gradient is not None and gradient.is_sparse for gradient in gradients):
        raise RuntimeError("StreamAdamW, like AdamW, takes no sparse gradients. Use sparse=False.")
    with torch.no_grad(), contextlib.ExitStack() as stack:
        for device in {member.parameter.device.type for member in members}:
            stack.enter_context(without_autocast(device))
        turns = itertools.count()
        _step_layers([member for member in members if member.layer], states, turns, replicas)
        _step_plain([member for member in members if not member.layer], states, turns)
