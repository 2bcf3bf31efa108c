"""AdamW's own step, for parameters where a rank does not pay."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from rankstream.torch._algebra import State, generator, store, working_type


def begin(parameter: Tensor, state: State, group: dict[str, Any]) -> None:
    """The state has AdamW's keys, so either optimizer's can be loaded into the other."""
    names = ["exp_avg", "exp_avg_sq"] + ["max_exp_avg_sq"] * group["amsgrad"]
    state["step"] = torch.zeros((), device=parameter.device if group["fused"] else "cpu")
    for name in names:
        state[name] = torch.zeros_like(parameter, dtype=working_type(parameter))


def _adamw(
    weights: list[Tensor], gradients: list[Tensor], states: list[State], group: dict[str, Any]
) -> None:
    def each(name: str) -> list[Tensor]:
        return [state[name] for state in states if name in state]

    adamw(
        weights,
        gradients,
        each("exp_avg"),
        each("exp_avg_sq"),
        each("max_exp_avg_sq"),
        each("step"),
        has_complex=any(weight.is_complex() for weight in weights),
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        **{
            key: group[key]
            for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize", "foreach", "fused")
        },
    )


def step(members: list[tuple[int, Tensor, Tensor, State]], group: dict[str, Any]) -> None:
    """Each member is a parameter's number, the parameter, its gradient and its state."""
    full = [member for member in members if member[1].dtype == working_type(member[1])]
    if full:
        _, weights, gradients, states = map(list, zip(*full, strict=True))
        _adamw(weights, gradients, states, group)
    for index, parameter, gradient, state in members:
        if parameter.dtype != working_type(parameter):
            exact = parameter.float()
            _adamw([exact], [gradient.float()], [state], group | {"fused": None})
            store(parameter, exact, generator(parameter.device, index, int(state["step"])))
