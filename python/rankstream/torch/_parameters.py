"""The two parameters of a converted layer: its weight, and the placeholder for its sketch."""

import weakref
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves


class Owner(Protocol):
    """What the parameters need of their layer."""

    _tied: bool

    def _fits(self) -> bool: ...
    def _parts(self) -> tuple[Tensor, Tensor]: ...


living: weakref.WeakSet[Owner] = weakref.WeakSet()


def owners() -> dict[int, Owner]:
    """Every converted layer, under the ids of its weight and its sketch."""
    return {id(part): layer for layer in list(living) if layer._fits() for part in layer._parts()}


def set_flag(parameter: Tensor, wanted: bool) -> None:
    """Of this parameter alone."""
    Tensor.requires_grad_(parameter, wanted)


class StreamedWeight(nn.Parameter):
    """Freezing or unfreezing either parameter of a converted layer does that to both."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "requires_grad":
            self.requires_grad_(value)
        else:
            super().__setattr__(name, value)

    def requires_grad_(self, requires_grad: bool = True) -> "StreamedWeight":
        layer = owners().get(id(self))
        if isinstance(self, Placeholder) and layer and layer._tied:
            return self  # Its name is the head's, and must not undo a choice by the embedding's.
        for part in (self,) if layer is None else layer._parts():
            set_flag(part, requires_grad)
        return self


def _needs_storage(function: Callable[..., Any]) -> bool:
    """Whether it writes to a tensor, hands out a view to write to, or asks how it is laid out."""
    name = getattr(function, "__name__", "")
    if name == "__get__":
        return bool(function == Tensor.data.__get__)  # type: ignore[attr-defined]
    if name.startswith("__"):
        return name.endswith("item__") or name in ("__iadd__", "__isub__", "__imul__", "__idiv__")
    writes = name.endswith("_") and name != "requires_grad_"
    return writes or name in ("detach", "is_contiguous", "view", "view_as", "flatten")


class Placeholder(StreamedWeight):
    """Zeros that are there for their gradient, and all share one number's storage.

    Code that initializes, averages or broadcasts every parameter writes to this one too. It then
    gets real storage, until the optimizer's next step.
    """

    @classmethod
    def like(cls, weight: Tensor, shape: tuple[int, ...], trains: bool) -> "Placeholder":
        zero = torch.zeros((), dtype=weight.dtype, device=weight.device)
        return cls(zero.expand(shape), trains)

    def has_storage(self) -> bool:
        return any(self.stride())

    def release(self) -> None:
        if self.has_storage():
            self.data = self.new_zeros(()).expand(self.shape)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Placeholder":
        return Placeholder.like(self, self.shape, self.requires_grad)

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        _: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            writes = "out" in (kwargs or {})
            if not torch.compiler.is_compiling() and (writes or _needs_storage(function)):
                for each in tree_leaves((args, kwargs)):
                    if isinstance(each, cls) and not each.has_storage():
                        with torch.inference_mode(False):
                            each.data = each.new_zeros(each.shape)
            return function(*args, **(kwargs or {}))
