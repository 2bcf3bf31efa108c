"""AdamW's own step, for parameters where a rank does not pay."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from rankstream.torch._algebra import State, working_type
from rankstream.torch._batches import Workspace
from rankstream.torch._shards import local


def is_fused(parameter: Tensor, group: dict[str, Any]) -> bool:
    """Rounding to half precision needs the count of steps, so that must stay on the CPU."""
    return bool(group["fused"]) and parameter.dtype == working_type(parameter)


def step_count(count: float, part: Tensor, group: dict[str, Any]) -> Tensor:
    """In float32, whatever the default type: bfloat16 cannot count past 256."""
    device = part.device if is_fused(part, group) else "cpu"
    return torch.tensor(count, dtype=torch.float32, device=device)


def begin(parameter: Tensor, state: State, group: dict[str, Any]) -> None:
    """The state has AdamW's keys, so either optimizer's can be loaded into the other."""
    names = ["exp_avg", "exp_avg_sq"] + ["max_exp_avg_sq"] * group["amsgrad"]
    part = local(parameter)
    state["step"] = step_count(0, part, group)
    for name in names:
        state[name] = torch.zeros_like(part, dtype=working_type(part))


def step(
    members: list[tuple[Tensor, Tensor, State]], group: dict[str, Any], space: Workspace
) -> None:
    """Each member is a parameter, its gradient and its state. They have one shape and type."""
    weights, gradients = ([local(member[part]) for member in members] for part in (0, 1))
    states, stored = [state for _, _, state in members], weights
    fused, stack = is_fused(weights[0], group), None
    if weights[0].dtype != working_type(weights[0]):
        stack = space.stack(weights, 0)
        weights, gradients = list(stack.unbind()), list(space.stack(gradients, 1).unbind())

    def each(name: str) -> list[Tensor]:
        return [state[name] for state in states if name in state]

    at_once = not fused and not isinstance(group["lr"], Tensor) and len(weights) > 1
    adamw(
        weights,
        gradients,
        each("exp_avg"),
        each("exp_avg_sq"),
        each("max_exp_avg_sq"),
        each("step"),
        foreach=at_once if group["foreach"] is None else group["foreach"],
        fused=fused,
        has_complex=weights[0].is_complex(),
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        **{key: group[key] for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize")},
    )
    if stack is not None:
        rounding = space.rounding(stack.device, int(states[0]["step"]))
        torch._foreach_copy_(stored, rounding(stack, stored[0].dtype).unbind())
