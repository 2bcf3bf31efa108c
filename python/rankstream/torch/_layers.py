"""Linear layers that keep a sketch of their input, and give a sketch of their gradient."""

from collections.abc import Callable
from typing import Any, Self, cast

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from rankstream._errors import InputError
from rankstream.torch import _algebra
from rankstream.torch._parameters import Placeholder, StreamedWeight, living, owners, set_flag
from rankstream.torch._shards import Shard, is_distributed

ONLY_OURS = (
    "stream_layers has converted {}, so only rankstream.torch.StreamAdamW can train it. Make that "
    "optimizer after the conversion, or leave the layer out with `exclude`."
)
REPLACED = (
    "The weight of {} was replaced after stream_layers, as tying, pruning and parametrizing do, so "
    "it would not be trained. Convert the model last."
)
DATA_PARALLEL = (
    "nn.DataParallel has copied the converted layer {} to another GPU, where its basis is not. "
    "Trainer picks that wrapper when it sees several GPUs. Start with torchrun or accelerate "
    "launch, which use DistributedDataParallel, or show one GPU in CUDA_VISIBLE_DEVICES."
)
CUT_ACROSS = (
    "The converted layer {} is being sharded along its inputs, but its sketch has a row for each "
    "output. Leave it out of stream_layers with `exclude`."
)


def map_nested(function: Callable[[Tensor], Tensor], nested: Any) -> Tensor:
    """Applies a function of single rows to the rows of all parts at once."""
    if nested.layout != torch.jagged:
        parts = nested.unbind()
        outputs = function(torch.cat(parts)).split([len(part) for part in parts])
        return torch.nested.as_nested_tensor(list(outputs))
    # Only the same offsets make it addable to the input. Attention would recompute the lengths.
    return torch.nested.nested_tensor_from_jagged(
        function(nested.values()),
        nested.offsets(),
        nested.lengths(),
        nested._ragged_idx,
        nested._maybe_min_seqlen,
        nested._maybe_max_seqlen,
    )


def project(rows: Tensor, leading: Tensor, columns: Tensor) -> Tensor:
    """X [V E], where E picks columns."""
    inside = rows @ leading.to(rows.dtype)
    return torch.cat([inside, rows.index_select(1, columns).to_dense().to(inside.dtype)], dim=1)


def image_of(rows: Tensor, projected: Tensor, dtype: torch.dtype) -> Tensor:
    """X'X V, over a last row that counts the rows of X."""
    with _algebra.without_autocast(rows.device.type):
        image = rows.to(dtype).T @ projected[:, : projected.shape[1] // 2].to(dtype)
    image = torch.cat([image, torch.ones_like(image[:1]) * rows.shape[0]])
    return torch.where(image.isfinite().all(), image, 0)  # A GradScaler will skip that batch.


def observe(witness: Tensor, image: Tensor) -> None:
    witness.grad = image if witness.grad is None else witness.grad + image


class _Product(torch.autograd.Function):
    """The image counts only in the backward pass, so that a repeated forward pass adds nothing."""

    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        bias: Tensor | None,
        sketch: Tensor,
        witness: Tensor | None,
        weight: Tensor,
        leading: Tensor,
        columns: Tensor,
        total: Tensor | None,
    ) -> Tensor:
        # Compressed layouts cannot pick columns.
        entries = rows if rows.layout == torch.strided else rows.to_sparse_coo()
        projected = project(entries, leading, columns)
        image = None if witness is None else image_of(entries, projected, witness.dtype)
        # A compiled graph has no side effects, so there the image is returned as a gradient. That
        # would not do everywhere: torch.autograd.grad drops those that it was not asked for.
        ctx.witness = None if torch.compiler.is_compiling() else witness
        ctx.total = total
        ctx.save_for_backward(weight, projected, image)
        return nn.functional.linear(rows, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        weight, projected, image = ctx.saved_tensors
        if ctx.witness is not None:
            observe(ctx.witness, image)
        if ctx.total is not None:
            ctx.total.addmm_(delta.T.to(ctx.total.dtype), projected.to(ctx.total.dtype))
        wanted = ctx.needs_input_grad
        return (
            delta @ weight.to(delta.dtype) if wanted[0] else None,
            delta.sum(dim=0) if wanted[1] else None,
            delta.T @ projected.to(delta.dtype) if ctx.total is None else None,
            image if ctx.witness is None else None,
            None,
            None,
            None,
            None,
        )


class Streamed(nn.Module):
    """What a converted layer gains. The gradient of `sketch_weight` is G [V E].

    It is named so that a filter for "weight" among the parameters' names takes it. V is no buffer,
    since DistributedDataParallel would send it with every pass.
    """

    weight: Tensor
    bias: Tensor
    sketch_weight: nn.Parameter
    rank: int
    _transposed = False  # Whether the weight is inputs x outputs.
    _tied: bool = False  # To an embedding.
    _retired: bool = False
    _label: str
    _leading: Tensor  # V: the leading directions of the inputs, in the type that products use.
    _columns: Tensor  # The inputs that E picks at this step.
    _turn: int  # The step that picks those.
    _watching: bool  # Whether the next step moves V, and so needs X'X V.
    _witness: Tensor  # Its gradient is the sum of those images.
    _total: Tensor | None = None  # While this is set, calls add their sketches to it instead.
    _claimed: bool  # By a StreamAdamW.
    _called: bool
    _shards: dict[str, Tensor] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        """FSDP2 swaps the parameters between their shards, which are trained, and whole copies."""
        if name in ("weight", "sketch_weight") and is_distributed(value):
            if self._transposed or Shard.of(value).axis not in (0, None):
                raise InputError(CUT_ACROSS.format(self._label))
            self._shards = (self._shards or {}) | {name: value}
        super().__setattr__(name, value)

    def _parts(self) -> tuple[Tensor, Tensor]:
        """The weight and the sketch, as an optimizer holds them."""
        shards = self._shards or {}
        return shards.get("weight", self.weight), shards.get("sketch_weight", self.sketch_weight)

    def _sides(self) -> tuple[int, int]:
        """Outputs and inputs."""
        rows, columns = self.weight.shape
        return (columns, rows) if self._transposed else (rows, columns)

    def _fits(self) -> bool:
        """A layer is a plain one again if it has retired, or its weight was resized in place."""
        sides = self.sketch_weight.shape[0], self._leading.shape[0]
        return not self._retired and self._sides() == sides

    def _retire(self) -> None:
        self._retired = True
        set_flag(self._parts()[1], False)

    def _begin(self, rank: int, label: str) -> None:
        self.rank, self._label = rank, label
        self._claimed = self._called = False
        self.weight.grad = None
        self.sketch_weight = Placeholder.like(self.weight, (self._sides()[0], 2 * rank), True)
        self._restart()
        self._enlist()

    def _restart(self) -> None:
        inputs, weight = self._sides()[1], self.weight
        start = _algebra.first_basis(inputs, self.rank, _algebra.working_type(weight))
        start = start.to(weight.device, weight.dtype, copy=True)
        self._aim(start, _algebra.picked_columns(start, 1))
        self._turn, self._watching = 1, True

    def _aim(self, leading: Tensor, columns: Tensor) -> None:
        self._leading, self._columns = leading, columns
        shape = leading.shape[0] + 1, self.rank
        zero = leading.new_zeros((), dtype=_algebra.working_type(leading))
        self._witness = zero.expand(shape).requires_grad_()

    def _enlist(self) -> None:
        """Whatever was done to the parameters, the rest of the layer follows them."""
        weight, sketch = self.weight, self.sketch_weight
        if type(weight) is nn.Parameter:
            weight.__class__ = StreamedWeight
        if type(sketch) is nn.Parameter:
            sketch.__class__ = Placeholder
        if isinstance(sketch, Placeholder):
            sketch.release()
        self._settle()
        living.add(self)

    def _settle(self) -> None:
        """Brings the basis to the weight, which some libraries move without telling its module."""
        place = self.weight.device, self.weight.dtype
        if self._leading.is_meta and not self.weight.is_meta:
            self._restart()
        elif (self._leading.device, self._leading.dtype) != place:
            self._aim(self._leading.to(*place), self._columns.to(place[0]))

    def _end(self) -> None:
        living.discard(self)
        if isinstance(self.weight, StreamedWeight):
            self.weight.__class__ = nn.Parameter  # type: ignore[assignment]
        for name in "sketch_weight", "rank", *(n for n in Streamed.__annotations__ if n[0] == "_"):
            if name in vars(self) or name in self._parameters:
                delattr(self, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        earlier = "_leading" not in state
        basis = state.pop("_basis", None)
        for name in "_image", "_observed", "_number":
            state.pop(name, None)
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if earlier:  # The first release kept [V Q], and only the sketch's flag.
            self._restart()
            if basis is not None:
                self._aim(basis[:, : self.rank].clone(), self._columns)
            set_flag(self.weight, self.sketch_weight.requires_grad)
        self._claimed = False
        self._enlist()

    def _apply(self, fn: Any, recurse: bool = True) -> Self:
        living.discard(self)
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._enlist()  # `to_empty` makes the parameters anew.
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        sketch, self._parameters["sketch_weight"] = self.sketch_weight, None
        try:
            super()._save_to_state_dict(destination, prefix, keep_vars)
        finally:
            self._parameters["sketch_weight"] = sketch

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        sketch, self._parameters["sketch_weight"] = self.sketch_weight, None
        living.discard(self)
        state.pop(prefix + "sketch_weight", None)  # A distributed checkpoint's loader adds it.
        try:
            super()._load_from_state_dict(state, prefix, *rest)
        finally:
            if sketch.is_meta and not self.weight.is_meta:
                zeros = torch.zeros_like(sketch, device=self.weight.device)
                sketch = nn.Parameter(zeros, sketch.requires_grad)
            self.sketch_weight = sketch
            self._enlist()

    def extra_repr(self) -> str:
        outputs, inputs = self._sides()
        return f"{inputs} -> {outputs}, rank={self.rank}"

    def _sketches(self) -> bool:
        """Whether a call now gives the sketch a gradient. If not, the layer is a plain one."""
        return (
            torch.is_grad_enabled()
            and self.sketch_weight.requires_grad
            and self.weight.requires_grad
            and self._fits()
        )

    def _check(self) -> None:
        if getattr(self, "_is_replica", False):
            raise RuntimeError(DATA_PARALLEL.format(self._label))
        self._settle()
        sketch = self.sketch_weight
        if not isinstance(sketch, Placeholder):  # FSDP2 puts its own in the place of both.
            return
        if not (self._tied or isinstance(self._parameters.get("weight"), StreamedWeight)):
            raise RuntimeError(REPLACED.format(self._label))
        if self._claimed or torch.compiler.is_compiling():
            return
        if self._called and sketch.has_storage() and sketch.any():
            raise RuntimeError(ONLY_OURS.format(self._label))
        sketch.release()  # Initializing every parameter fills it too.
        self._called = True

    def forward(self, input: Tensor) -> Tensor:
        if not self._sketches():
            return super().forward(input)  # type: ignore[no-any-return]
        if input.is_nested:
            return map_nested(lambda rows: Streamed.forward(self, rows), input)
        self._check()
        weight = self.weight.detach()
        # A graph must be the same at every step, so a compiled one always takes the image.
        watching = torch.compiler.is_compiling() or self._watching
        output: Tensor = _Product.apply(
            input if input.ndim == 2 else input.reshape(-1, input.shape[-1]),
            self.bias,
            self.sketch_weight,
            self._witness if watching else None,
            weight.T if self._transposed else weight,
            self._leading,
            self._columns,
            self._total,
        )
        if input.ndim != 2:  # As matmul does it. A true view would lose FSDP2's hooks if changed.
            output = torch.ops.aten._unsafe_view(output, (*input.shape[:-1], output.shape[1]))
        return output


class StreamedLinear(Streamed, nn.Linear):  # type: ignore[misc]
    pass


def layers_by_parameter() -> dict[int, Streamed]:
    return cast(dict[int, Streamed], owners())


def retire_resized_layers() -> None:
    for layer in [layer for layer in living if not layer._fits()]:
        cast(Streamed, layer)._retire()
