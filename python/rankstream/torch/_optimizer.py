"""The optimizer."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, overload

import torch
from torch import Tensor, distributed
from torch.optim.optimizer import Optimizer, ParamsT, StateDict

from rankstream import _core
from rankstream._errors import InputError, warn
from rankstream.torch import _dense, _projected, _sketched
from rankstream.torch._algebra import Rule, without_autocast, working_type
from rankstream.torch._layers import ONLY_OURS, Streamed, layers_by_parameter
from rankstream.torch._report import LayerReports, describe

Group = dict[str, Any]

# The layout of `state_dict()`.
FORMAT = 1
# A converted layer that has not been called after this many steps is probably used in another way.
PATIENCE = 10


def is_sharded(parameter: Tensor) -> bool:
    """DTensor, FSDP's flat parameters and their views, and DeepSpeed's partitions."""
    marks = ("device_mesh", "_is_flat_param", "_fsdp_flattened", "ds_id")
    kinds = ("FlatParameter", "ShardedTensor")
    return any(hasattr(parameter, mark) for mark in marks) or type(parameter).__name__ in kinds


def _check(group: Group) -> None:
    def is_count(value: object) -> bool:
        return isinstance(value, Integral) and int(value) >= 1

    rules = {
        "lr": ("0 or more", group["lr"] >= 0),
        "betas": (
            "two numbers from 0 to below 1",
            len(group["betas"]) == 2 and all(0 <= b < 1 for b in group["betas"]),
        ),
        "eps": ("0 or more", group["eps"] >= 0),
        "weight_decay": ("0 or more", group["weight_decay"] >= 0),
        "rank": ("None or 1 or more", group["rank"] is None or is_count(group["rank"])),
        "max_rank": ("1 or more", is_count(group["max_rank"])),
        "tolerance": ("above 0 and below 1", 0 < group["tolerance"] < 1),
        "capturable": ("False: steps cannot be captured in a graph", not group["capturable"]),
        "differentiable": ("False: steps cannot be differentiated", not group["differentiable"]),
    }
    for name, (wanted, holds) in rules.items():
        if not holds:
            raise InputError(f"StreamAdamW: {name} is {group[name]!r}, but must be {wanted}.")
    if any(map(is_sharded, group["params"])):
        raise InputError(
            "StreamAdamW: a parameter is sharded or flattened (by FSDP, DTensor or DeepSpeed), but "
            "a basis needs the whole matrix. Use DistributedDataParallel, or AdamW."
        )


class StreamAdamW(Optimizer):
    """AdamW with each matrix's moments in a basis of low rank. Use AdamW's own settings.

    The part of a gradient outside the basis is applied in the same step, so nothing is dropped.
    Vectors, and matrices too small for a rank to pay, get exactly AdamW. Weights in bfloat16 or
    float16 have float32 state, and are rounded at random so that small updates count.

    The first five arguments and `maximize` are AdamW's; `foreach` and `fused` reach its own steps.
    A parameter group may set any argument but `replicas`.

    Args:
        tolerance: A matrix's rank grows until the norm of its gradient outside the basis is at most
            this share of the whole, or until it reaches the cap. `report()` says which.
        max_rank: The cap is this, or the rank that holds a quarter of AdamW's state if lower.
        rank: Fixes the rank. Converted layers keep the one that `stream_layers` gave them.
        dense: Exactly AdamW, as with `amsgrad`, except for converted layers.
        replicas: The processes among which converted layers agree on their bases. True is all of
            them, if torch.distributed is running. Give False if each trains a model of its own.

    >>> import torch
    >>> model = torch.nn.Linear(256, 512)
    >>> optimizer = StreamAdamW(model.named_parameters(), lr=1e-3)
    >>> model(torch.randn(8, 256)).square().mean().backward()
    >>> optimizer.step()
    >>> [(layer["name"], layer["rank"]) for layer in optimizer.report()]
    [('weight', 8), ('bias', None)]
    """

    _replicas: "distributed.ProcessGroup | bool" = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        tolerance: float = 0.1,
        max_rank: int = 64,
        rank: int | None = None,
        dense: bool = False,
        replicas: "distributed.ProcessGroup | bool" = True,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._replicas = replicas
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "tolerance": tolerance,
            "max_rank": max_rank,
            "rank": rank,
            "dense": dense,
            "maximize": maximize,
            "foreach": foreach,
            "fused": fused,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_replicas": self._replicas}

    def add_param_group(self, param_group: Group) -> None:
        """A converted layer's sketch joins the group of its weight, if that is in one."""
        layers = layers_by_parameter()
        given = param_group["params"]
        if not isinstance(given, Tensor | set):
            held = {id(p) for group in self.param_groups for p in group["params"]}

            def has_come(item: Any) -> bool:
                parameter = item[1] if isinstance(item, tuple) else item
                layer = layers.get(id(parameter))
                return (
                    layer is not None
                    and parameter is layer.sketch_weight
                    and id(layer.weight) in held
                )

            param_group["params"] = [item for item in given if not has_come(item)]
            if not param_group["params"] and "param_names" in (self.param_groups or [{}])[0]:
                param_group["param_names"] = []
        super().add_param_group(param_group)
        group = self.param_groups.pop()
        _check(group)
        for parameter in list(group["params"]):
            if (layer := layers.get(id(parameter))) is None:
                continue
            layer._claimed = True
            if parameter is layer.weight and all(
                p is not layer.sketch_weight for p in group["params"]
            ):
                self._discard(layer.sketch_weight)
                group["params"].append(layer.sketch_weight)
                group.get("param_names", []).append(f"{layer._label}.sketch_weight")
        self.param_groups.append(group)

    def _discard(self, parameter: Tensor) -> None:
        for group in self.param_groups:
            for place in [i for i, p in enumerate(group["params"]) if p is parameter]:
                del group["params"][place], group.get("param_names", [None] * (place + 1))[place]

    def _members(self) -> Iterator[tuple[int, Group, Tensor, Streamed | None]]:
        """Each parameter with its number. A converted layer comes once, as its sketch."""
        layers = layers_by_parameter()
        members = [(group, p) for group in self.param_groups for p in group["params"]]
        held = {id(parameter) for _, parameter in members}
        for index, (group, parameter) in enumerate(members):
            layer = layers.get(id(parameter))
            if layer is not None and id(layer.sketch_weight) not in held:
                raise RuntimeError(ONLY_OURS.format(layer._label))
            if layer is None or parameter is layer.sketch_weight:
                yield index, group, parameter, layer

    @overload
    def step(self, closure: None = None) -> None: ...

    @overload
    def step(self, closure: Callable[[], float]) -> float: ...

    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        members = list(self._members())
        if any(p.grad is not None and p.grad.is_sparse for _, _, p, _ in members):
            raise RuntimeError(
                "StreamAdamW, like AdamW, takes no sparse gradients. Use sparse=False."
            )
        with torch.no_grad(), contextlib.ExitStack() as stack:
            for device in {p.device.type for _, _, p, _ in members}:
                stack.enter_context(without_autocast(device))
            self._step_layers([(group, layer) for _, group, _, layer in members if layer])
            space = _projected.Workspace()
            for group in self.param_groups:
                own = [(i, p) for i, owner, p, layer in members if owner is group and not layer]
                self._step_group(group, own, space)
        return loss

    def _step_group(
        self, group: Group, members: list[tuple[int, Tensor]], space: _projected.Workspace
    ) -> None:
        dense = []
        for index, parameter in members:
            if (gradient := parameter.grad) is None:
                continue
            state = self.state[parameter]
            if not state and _projected.rank_limit(parameter, group):
                _projected.begin(gradient, state, group, index)
            elif not state:
                _dense.begin(parameter, state, group)
            if "basis" not in state:
                dense.append((index, parameter, gradient, state))
                continue
            state["step"] += 1
            _projected.step(parameter, gradient, state, Rule.of(group, state["step"]), index, space)
            if group["rank"] is None and _core.is_review(state["step"]):
                _projected.review(gradient, state, group, index)
        _dense.step(dense, group)

    def _step_layers(self, members: list[tuple[Group, Streamed]]) -> None:
        replicas = None
        if (
            self._replicas is not False
            and distributed.is_available()
            and distributed.is_initialized()
        ):
            replicas = distributed.group.WORLD if self._replicas is True else self._replicas
        moving = [
            layer
            for _, layer in members
            if layer._watching and layer.sketch_weight.grad is not None
        ]
        images = dict(zip(moving, _sketched.mean_images(moving, replicas), strict=True))
        for group, layer in members:
            if layer.sketch_weight.grad is None:
                continue
            state = self.state[layer.sketch_weight]
            if not state:
                _sketched.begin(layer, state)
            state["step"] += 1
            rule = Rule.of(group, state["step"])
            _sketched.step(layer, layer.sketch_weight.grad, images.pop(layer, None), state, rule)
        self._steps = getattr(self, "_steps", 0) + 1
        idle = [
            layer._label
            for _, layer in members
            if layer.sketch_weight.requires_grad and layer.sketch_weight not in self.state
        ]
        if idle and self._steps == PATIENCE:
            message = (
                f"Converted layers have had no gradient in {PATIENCE} steps: "
                f"{', '.join(idle)}. If the model "
                "uses their weights without calling them, give them to `exclude`."
            )
            warn([message])

    def report(self) -> LayerReports:
        """A dict for each parameter that has taken a step. Printed, the list is a table.

        `rank` is None for exact AdamW. `error` is the norm of the gradient outside the basis, as a
        share of the whole, over the last twenty steps or so. `bytes` is the state that is held,
        beside `adamw_bytes`, and `gradient_bytes` the size of the gradient or of its sketch.
        """
        names = [
            name
            for number, group in enumerate(self.param_groups)
            for name in group.get("param_names")
            or [f"group {number}, parameter {i}" for i in range(len(group["params"]))]
        ]
        return LayerReports(
            describe(names[index], parameter, layer, self.state[parameter], group)
            for index, group, parameter, layer in self._members()
            if self.state.get(parameter)
        )

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"format": FORMAT}

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Also takes AdamW's, whose matrices then keep their whole moments."""
        if state_dict.get("format", FORMAT) > FORMAT:
            raise InputError(
                f"The optimizer's state is in format {state_dict['format']}. Upgrade rankstream."
            )
        numbers = [number for group in state_dict["param_groups"] for number in group["params"]]
        members = list(self._members())
        saved = {
            parameter: state_dict["state"][numbers[index]]
            for index, _, parameter, _ in members
            if index < len(numbers) and state_dict["state"].get(numbers[index])
        }
        if len(numbers) != sum(len(group["params"]) for group in self.param_groups) or not all(
            _fits(saved[parameter], parameter, layer)
            for _, _, parameter, layer in members
            if parameter in saved
        ):
            raise InputError(
                "The optimizer's state does not fit these parameters. Give it the same ones as "
                "before, with the same call to stream_layers."
            )
        # The base class would cast the state to each parameter's type, which may be bfloat16.
        earlier = self.param_groups
        super().load_state_dict({**state_dict, "state": {}})
        for group, old in zip(self.param_groups, earlier, strict=True):
            group.update(
                {key: old[key] for key in self.defaults if key in old and key not in group}
            )
        for _, group, parameter, layer in members:
            if parameter in saved:
                self.state[parameter] = {
                    key: _placed(key, value, parameter, group)
                    for key, value in saved[parameter].items()
                }
            if layer is not None and parameter in saved:
                _sketched.install(layer, self.state[parameter])
            elif layer is not None:
                layer._basis, layer._watching, layer._image, layer._observed = None, True, None, 0


def _fits(state: Group, parameter: Tensor, layer: Streamed | None) -> bool:
    if "basis" not in state:
        return layer is None and "exp_avg" in state and state["exp_avg"].shape == parameter.shape
    sides = len(state["first"]), len(state["basis"])
    if layer is None:
        return "columns" in state and sorted(sides) == sorted(_projected.sides(parameter))
    return (
        "strength" in state
        and sides == layer._matrix().shape
        and len(state["strength"]) == layer.rank
    )


def _placed(key: str, value: object, parameter: Tensor, group: Group) -> object:
    if not isinstance(value, Tensor):
        return copy.copy(value)
    if key == "step":
        return value.to(parameter.device if group["fused"] else "cpu", copy=True)
    return value.to(parameter.device, working_type(parameter), copy=True)
