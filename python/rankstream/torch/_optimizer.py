"""The optimizer."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, overload

import torch
from torch import Tensor, distributed
from torch.optim.optimizer import Optimizer, ParamsT, StateDict

from rankstream._errors import InputError, warn
from rankstream.torch import _checkpoints, _steps
from rankstream.torch._layers import ONLY_OURS, layers_by_parameter
from rankstream.torch._report import LayerReports, describe
from rankstream.torch._shards import Shard, is_flattened
from rankstream.torch._steps import Member

Group = dict[str, Any]

# A converted layer that has had no gradient after this many steps is probably not in use.
PATIENCE = 10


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
        "max_rank": ("None or 1 or more", group["max_rank"] is None or is_count(group["max_rank"])),
        "tolerance": ("above 0 and below 1", 0 < group["tolerance"] < 1),
        "capturable": ("False: steps cannot be captured in a graph", not group["capturable"]),
        "differentiable": ("False: steps cannot be differentiated", not group["differentiable"]),
    }
    for name, (wanted, holds) in rules.items():
        if not holds:
            raise InputError(f"StreamAdamW: {name} is {group[name]!r}, but must be {wanted}.")
    for parameter in group["params"]:
        Shard.of(parameter)
        if is_flattened(parameter):
            raise InputError(
                "StreamAdamW: a parameter is sharded or flattened by the first FSDP or DeepSpeed, "
                "which hide its shape. Use fully_shard or DistributedDataParallel, or AdamW."
            )


class StreamAdamW(Optimizer):
    """AdamW with each matrix's moments in a basis of low rank. Use AdamW's own settings.

    The part of a gradient outside the basis is applied in the same step, so nothing is dropped.
    Vectors, and matrices too small for a rank to pay, get exactly AdamW. Weights in bfloat16 or
    float16 are rounded at random, so that small updates count.

    The first five arguments and `maximize` are AdamW's; `foreach` and `fused` reach its own steps.
    A parameter group may set any argument but `replicas`.

    Args:
        tolerance: A matrix's rank grows until the norm of its gradient outside the basis is at most
            this share of the whole, or until it reaches the cap. `report()` says which.
        max_rank: The cap. A basis also never takes over a quarter of AdamW's state: a matrix that
            needs more goes to full rank, with one whole momentum in that room, if the cap allows.
            None is 64, and full rank for matrices so narrow that the quarter comes first.
        rank: Fixes the rank. Converted layers keep the one that `stream_layers` gave them.
        dense: Exactly AdamW, as with `amsgrad`, except for converted layers that are not tied.
        masked: An entry whose gradient is exactly zero in a step only decays, so that pruned
            weights stay pruned. Converted layers do not see their entries, and ignore this.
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
        max_rank: int | None = None,
        rank: int | None = None,
        dense: bool = False,
        masked: bool = False,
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
            "masked": masked,
            "maximize": maximize,
            "foreach": foreach,
            "fused": fused,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_replicas": self._replicas}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for settings in self.defaults, *self.param_groups:
            settings.setdefault("masked", False)
        for each in self.state.values():  # A pickle may count its steps in half precision.
            if isinstance(each.get("step"), Tensor):
                each["step"] = each["step"].float()

    def add_param_group(self, param_group: Group) -> None:
        """A converted layer's sketch joins the group of its weight, if that is in one.

        A tied weight is named for the embedding and its sketch for the head: the weight decides.
        """
        layers = layers_by_parameter()
        given = param_group["params"]
        if not isinstance(given, Tensor | set):
            held = {id(p) for group in self.param_groups for p in group["params"]}

            def has_come(item: Any) -> bool:
                parameter = item[1] if isinstance(item, tuple) else item
                layer = layers.get(id(parameter))
                if layer is None:
                    return False
                weight, sketch = layer._parts()
                return parameter is sketch and (layer._tied or id(weight) in held)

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
            if layer._tied and any(group[key] for key in ("dense", "amsgrad", "masked")):
                layer._retire()
                continue
            weight, sketch = layer._parts()
            if parameter is weight and all(p is not sketch for p in group["params"]):
                self._discard(sketch)
                group["params"].append(sketch)
                group.get("param_names", []).append(f"{layer._label}.sketch_weight")
        self.param_groups.append(group)

    def _discard(self, parameter: Tensor) -> None:
        for group in self.param_groups:
            for place in [i for i, p in enumerate(group["params"]) if p is parameter]:
                del group["params"][place], group.get("param_names", [None] * (place + 1))[place]

    def _members(self) -> Iterator[Member]:
        """Each parameter with its number. A converted layer comes once, as its sketch."""
        layers = layers_by_parameter()
        members = [(group, p) for group in self.param_groups for p in group["params"]]
        places = {id(parameter): index for index, (_, parameter) in enumerate(members)}
        for index, (group, parameter) in enumerate(members):
            if (layer := layers.get(id(parameter))) is None:
                yield Member(index, group, parameter)
                continue
            weight, sketch = layer._parts()
            if id(sketch) not in places:
                raise RuntimeError(ONLY_OURS.format(layer._label))
            if parameter is sketch:
                yield Member(index, group, parameter, layer, places.get(id(weight)))

    @overload
    def step(self, closure: None = None) -> None: ...

    @overload
    def step(self, closure: Callable[[], float]) -> float: ...

    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        self._step()
        return loss

    # Tracing would unroll the batches, and start again whenever a rank or a refresh changed them.
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _step(self) -> None:
        members, replicas = list(self._members()), None
        running = distributed.is_available() and distributed.is_initialized()
        if running and self._replicas is not False:
            replicas = distributed.group.WORLD if self._replicas is True else self._replicas
        _steps.step(members, self.state, replicas)
        self._steps = getattr(self, "_steps", 0) + 1
        trained = [(m.layer, m.parameter) for m in members if m.layer and m.parameter.requires_grad]
        idle = [layer._label for layer, sketch in trained if sketch not in self.state]
        if idle and self._steps == PATIENCE:
            warn([f"Converted layers have had no gradient in {PATIENCE} steps: {', '.join(idle)}."])
        hooked = [
            layer._label
            for layer, sketch in trained
            if self._steps == 1 and layer.weight._backward_hooks and not sketch._backward_hooks
        ]
        if hooked:
            message = (
                f"The weights of {', '.join(hooked)} have gradient hooks, but a converted layer "
                "forms no such gradient, so they are not called. Give these layers to `exclude`."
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
            describe(names[m.index], m.parameter, m.layer, self.state[m.parameter], m.group)
            for m in self._members()
            if self.state.get(m.parameter)
        )

    def state_dict(self) -> StateDict:
        def export(_: Optimizer, plain: StateDict) -> StateDict:
            return _checkpoints.saved(plain, list(self._members()))

        with self.register_state_dict_post_hook(export, prepend=True):
            return super().state_dict()

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Also takes AdamW's, whose matrices then keep their whole moments."""
        earlier, found = self.param_groups, {}

        # The base class would cast the state to each parameter's type, which may be bfloat16. So
        # the state is set aside after all other hooks have seen it, and is back before the rest do.
        def set_aside(_: Optimizer, given: StateDict) -> StateDict:
            groups, states = _checkpoints.matched(given, earlier, list(self._members()))
            found.update(states)
            for group, old in zip(groups, earlier, strict=True):
                group |= {key: old[key] for key in self.defaults if key in old and key not in group}
            return {"state": {}, "param_groups": groups}

        def put_back(_: Optimizer) -> None:
            self.state.update(_checkpoints.restored(found, list(self._members())))

        with (
            self.register_load_state_dict_pre_hook(set_aside),
            self.register_load_state_dict_post_hook(put_back, prepend=True),
        ):
            super().load_state_dict(state_dict)
