"""A parameter's state as `state_dict()` gives it, and its way back from this format or the first.

torch.distributed.checkpoint loads into the tensors of a fresh optimizer. So a saved state has the
shapes of its highest rank, with the real one in "rank", and what is sharded is a DTensor.
Where that is full rank, "first" has room for the whole momentum. Until then the two moments of low
rank lie side by side in it, and afterwards the basis is all zeros. "second" is then unused.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from rankstream.torch import _algebra, _dense
from rankstream.torch._algebra import State
from rankstream.torch._full_rank import is_full_rank
from rankstream.torch._layers import Streamed
from rankstream.torch._layout import Layout
from rankstream.torch._shards import WHOLE, Shard, is_distributed, local

Group = dict[str, Any]

BY_RANK = "basis", "first", "second"


def _cut_of(key: str, state: State, parameter: Tensor) -> tuple[Shard, int]:
    """How a tensor of the state is sharded, and along which of its axes."""
    shard = Shard.of(parameter)
    if "first" not in state:
        return WHOLE if key == "step" else shard, shard.axis or 0
    if "columns" in state:
        layout = Layout.of(parameter, state)
        if layout.stacked:
            return layout.slabs, 0
        shard = layout.rows
    return shard if key in ("first", "second", "rows") else WHOLE, 0


def _padded(state: State, layout: Layout, group: Group) -> State:
    first, limit = state["first"], layout.rank_limit(group)
    rank, unused = first.shape[-1], torch.zeros_like(first[..., :1])
    saved = state | {"rank": rank}
    if is_full_rank(state):
        return saved | {"basis": state["columns"].new_zeros(layout.short, limit), "second": unused}
    saved |= {key: pad(state[key], (0, limit - rank)) for key in BY_RANK if limit > rank}
    if layout.may_reach_full_rank(group) and 2 * rank <= layout.short:
        both = torch.cat([first, state["second"]], dim=1)
        saved |= {"first": pad(both, (0, layout.short - 2 * rank)), "second": unused}
    return saved


def unpacked(saved: State) -> State:
    """Undoes the packing for full rank. What is sharded stays so, and padding may remain."""
    if "columns" not in saved or "basis" not in saved:
        return saved
    first, second = saved["first"], saved["second"]
    # A flattened checkpoint keeps only the keys of a live state.
    rank = saved.get("rank") or int(local(saved["basis"]).any(dim=-2).sum(dim=-1).max())
    if first.shape == second.shape:
        return saved | {"rank": rank}
    if rank in (0, first.shape[1]):
        return {key: value for key, value in saved.items() if key not in ("basis", "second")}
    return saved | {"rank": rank, "first": first[:, :rank], "second": first[:, rank : 2 * rank]}


def exported(state: State, parameter: Tensor, group: Group) -> State:
    saved = (
        _padded(state, Layout.of(parameter, state), group) if "columns" in state else dict(state)
    )
    for key, value in saved.items():
        if isinstance(value, Tensor):
            shard, axis = _cut_of(key, state, parameter)
            saved[key] = shard.published(value, axis)
    return saved


def fits(saved: State, parameter: Tensor) -> bool:
    """For a parameter of no converted layer."""
    if "first" not in saved:
        return "exp_avg" in saved and saved["exp_avg"].shape == parameter.shape
    layout = Layout.of(parameter, saved)
    if is_full_rank(saved):
        return bool(saved["first"].shape == (layout.long, layout.short))
    slabs = parameter.shape[:1] if layout.stacked else ()
    found = saved["first"].shape[:-1], saved["basis"].shape[:-1]
    return "columns" in saved and found == ((*slabs, layout.long), (*slabs, layout.short))


def fits_layer(saved: State, layer: Streamed) -> bool:
    return (
        "strength" in saved
        and (len(saved["first"]), len(saved["basis"])) == layer._sides()
        and len(saved["strength"]) == layer.rank
    )


def upgraded(saved: State, layer: Streamed) -> State:
    """A converted layer's state from either format, with the basis in the weight's type."""
    basis = saved["basis"][:, : layer.rank].to(layer._parts()[0].dtype).contiguous()
    return (
        {"live": saved["strength"].new_ones(len(basis)), "watching": True}
        | saved
        | {"basis": basis}
    )


def for_tied_layer(saved: State, layer: Streamed) -> State:
    """From the state of its weight, which the first release did not convert.

    The moments are turned into a basis of the layer's rank that starts with the mean's strongest
    directions among the inputs.
    """
    if "basis" not in saved:
        mean, variance = saved["exp_avg"].float(), saved["exp_avg_sq"].float()
        start, rows = mean.T @ (mean @ layer._leading.to(mean)), variance.mean(dim=1)
    elif Layout.of(layer.weight, saved).transposed:
        mean = saved["basis"] @ saved["first"].T
        variance = saved["basis"].square() @ saved["second"].T + saved["rows"]
        start, rows = saved["first"], variance.mean(dim=1)
    else:
        mean, variance, start, rows = saved["first"], saved["second"], saved["basis"], saved["rows"]
    basis = _algebra.orthonormal(torch.cat([start, layer._leading.to(start)], 1)[:, : layer.rank])
    turn = saved["basis"].T @ basis if start is saved.get("basis") else basis
    moments = {"first": mean, "second": variance}
    _algebra.turn_moments(moments, turn)
    moments["second"].addr_(rows, (1 - turn.square().sum(dim=0)).clamp_min(0))
    return upgraded(
        {
            "step": int(saved["step"]),
            "basis": basis,
            "strength": basis.new_zeros(layer.rank),
            **moments,
            "rows": rows,
            "shares": saved.get("shares", basis.new_zeros(2)),
        },
        layer,
    )


def imported(saved: State, parameter: Tensor, group: Group) -> State:
    """A copy on the parameter's device, with only this process's part of each tensor."""
    state, here = {}, local(parameter)
    for key, value in saved.items():
        if not isinstance(value, Tensor):
            state[key] = value
        elif key == "step":
            state[key] = _dense.step_count(float(value), here, group)
        else:
            shard, axis = _cut_of(key, saved, parameter)
            part = local(value) if is_distributed(value) else shard.own(value, axis)
            part = part[..., : saved["rank"]] if "rank" in saved and key in BY_RANK else part
            narrow = key in ("first", "second") and part.dtype == _algebra.moment_type(here)
            narrow |= key == "basis" and "strength" in saved
            state[key] = part.to(
                here.device, part.dtype if narrow else _algebra.working_type(here), copy=True
            )
    state.pop("rank", None)
    return state
