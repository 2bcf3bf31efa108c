"""Linear layers that keep a sketch of their input, and give a sketch of their gradient."""

import weakref
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from rankstream.torch import _algebra

ONLY_OURS = (
    "stream_layers has converted {}, so only rankstream.torch.StreamAdamW can train it. Make that "
    "optimizer after the conversion, or leave the layer out with `exclude`."
)

_living: "weakref.WeakSet[Streamed]" = weakref.WeakSet()


def layers_by_parameter() -> dict[int, "Streamed"]:
    """Every converted layer, under the ids of its weight and its sketch."""
    return {
        id(part): layer for layer in list(_living) for part in (layer.weight, layer.sketch_weight)
    }


class StreamedWeight(nn.Parameter):
    """It never takes a gradient itself. Freezing or unfreezing it does that to its sketch."""

    @property
    def requires_grad(self) -> bool:
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if layer := layers_by_parameter().get(id(self)):
            layer.sketch_weight.requires_grad_(wanted)

    def requires_grad_(self, mode: bool = True) -> "StreamedWeight":
        self.requires_grad = mode
        return self


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, bias: Tensor | None, sketch: Tensor, layer: "Streamed"
    ) -> Tensor:
        weight, basis = layer._matrix().detach(), layer._current_basis()
        projected = rows @ basis.to(rows.dtype)
        image = None
        if layer._watching:
            with _algebra.without_autocast(rows.device.type):
                image = rows.to(basis.dtype).T @ projected[:, : layer.rank].to(basis.dtype)
        ctx.layer = layer
        ctx.save_for_backward(weight, projected, image)
        return nn.functional.linear(rows, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        weight, projected, image = ctx.saved_tensors
        # Counted here, a pass repeated for checkpointing or never differentiated adds nothing.
        if image is not None:
            ctx.layer._observe(image, len(projected))
        wanted = ctx.needs_input_grad
        return (
            delta @ weight.to(delta.dtype) if wanted[0] else None,
            delta.sum(dim=0) if wanted[1] else None,
            delta.T @ projected.to(delta.dtype),
            None,
        )


class Streamed(nn.Module):
    """What a converted layer gains. `sketch_weight` is all zeros, and is there for its gradient.

    It is named so that a filter for "weight" among the parameters' names takes it.

    The basis is no buffer, since DistributedDataParallel would send it with every pass. It is
    [V Q]: the leading directions of the inputs, then as many random ones outside those.
    """

    weight: Tensor
    bias: Tensor
    sketch_weight: nn.Parameter
    rank: int
    _label: str
    _number: int
    _basis: Tensor | None
    _watching: bool  # Whether the next step moves the basis, and so needs X'X V.
    _image: Tensor | None  # That, summed over `observed` rows.
    _observed: int
    _claimed: bool  # By a StreamAdamW.
    _called: bool

    def _matrix(self) -> Tensor:
        """The weight, as outputs x inputs."""
        return self.weight

    def _begin(self, rank: int, label: str, number: int) -> None:
        self.rank, self._label, self._number = rank, label, number
        self._basis, self._watching, self._image, self._observed = None, True, None, 0
        self._claimed = self._called = False
        self.weight.grad = None
        self.sketch_weight = nn.Parameter(self.weight.new_zeros(len(self._matrix()), 2 * rank))
        self._enlist()

    def _enlist(self) -> None:
        if not isinstance(self.weight, StreamedWeight):
            self.weight.requires_grad_(False).__class__ = StreamedWeight
        _living.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._claimed = False
        self._enlist()

    def _apply(self, fn: Any, recurse: bool = True) -> Self:
        _living.discard(self)
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._enlist()  # `to_empty` makes the parameters anew.
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        del destination[prefix + "sketch_weight"]

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        sketch, self._parameters["sketch_weight"] = self.sketch_weight, None
        _living.discard(self)  # Loading sets the weight's flag, which must not reach the sketch.
        try:
            super()._load_from_state_dict(state, prefix, *rest)
        finally:
            if sketch.is_meta and not self.weight.is_meta:
                sketch = nn.Parameter(self.weight.new_zeros(sketch.shape), sketch.requires_grad)
            self._parameters["sketch_weight"] = sketch
            self._enlist()

    def extra_repr(self) -> str:
        outputs, inputs = self._matrix().shape
        return f"{inputs} -> {outputs}, rank={self.rank}"

    def _set_basis(self, leading: Tensor, step: int) -> None:
        """Draws the random half for the step after `step`. Its columns have about unit length."""
        inputs = len(leading)
        probes = _algebra.gaussian(inputs, self.rank, leading, self._number, step)
        probes.addmm_(leading, leading.T @ probes, alpha=-1).mul_((inputs - self.rank) ** -0.5)
        self._basis = torch.cat([leading, probes], dim=1)

    def _current_basis(self) -> Tensor:
        if self._basis is None:
            with _algebra.without_autocast(self.weight.device.type):
                start = _algebra.gaussian(
                    self._matrix().shape[1], self.rank, self.weight, self._number
                )
                self._set_basis(_algebra.orthonormal(start), 0)
        assert self._basis is not None
        self._basis = self._basis.to(self.weight.device, _algebra.working_type(self.weight))
        return self._basis

    def _observe(self, image: Tensor, rows: int) -> None:
        image = torch.where(image.isfinite().all(), image, 0)  # A GradScaler will skip that batch.
        self._image = image if self._image is None else self._image + image
        self._observed += rows

    def forward(self, input: Tensor) -> Tensor:
        if not (torch.is_grad_enabled() and self.sketch_weight.requires_grad):
            return super().forward(input)  # type: ignore[no-any-return]
        if not isinstance(self._parameters.get("weight"), StreamedWeight):
            raise RuntimeError(
                f"The weight of {self._label} was replaced after stream_layers, as tying, pruning "
                "and parametrizing do, so it would not be trained. Convert the model last."
            )
        if not self._called:
            self.sketch_weight.data.zero_()  # Initializing every parameter fills it too.
        elif not self._claimed and self.sketch_weight.any():
            raise RuntimeError(ONLY_OURS.format(self._label))
        self._called = True
        rows = input.reshape(-1, input.shape[-1])
        output: Tensor = _Product.apply(rows, self.bias, self.sketch_weight, self)
        return output if input.ndim == 2 else output.view(*input.shape[:-1], output.shape[1])


class StreamedLinear(Streamed, nn.Linear):  # type: ignore[misc]
    pass
