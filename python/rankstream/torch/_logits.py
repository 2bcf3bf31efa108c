"""Logits that are worked out only when their loss is, a few tokens at a time.

Models differ in what lies between their head and their loss: a shift, a scale, a soft cap. So the
model's own code runs, on a stand-in that notes each of those operations.
"""

import contextlib
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.autograd.graph import get_gradient_edge
from torch.utils._pytree import tree_map_only

from rankstream._errors import InputError, warn
from rankstream.torch._layers import Streamed
from rankstream.torch._shards import is_distributed

# A chunk has about this many logits, but a batch is cut into 2 to 16 chunks.
CHUNK_ENTRIES = 3 << 20

Map = Callable[[Tensor], Tensor]
ENTRYWISE = {
    "add",
    "sub",
    "mul",
    "div",
    "truediv",
    "tanh",
    "sigmoid",
    "clamp",
    "float",
    "to",
    "contiguous",
}


@dataclass(frozen=True, eq=False)
class LazyLogits:
    """`maps` applied in turn to `head(hidden)`. `empty` is that result for no tokens."""

    head: nn.Module
    hidden: Tensor
    empty: Tensor
    maps: tuple[Map, ...] = ()
    # Operations that wrote to these logits or to any that they share a source with.
    writes: list[str] = field(default_factory=list)
    made: list[Tensor] = field(default_factory=list, init=False)  # The whole, once it is needed.

    @property
    def shape(self) -> torch.Size:
        return torch.Size((*self.hidden.shape[:-1], self.empty.shape[-1]))

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def finish(self, logits: Tensor) -> Tensor:
        for each in self.maps:
            logits = each(logits)
        return logits

    def check(self) -> None:
        if self.writes:
            raise InputError(
                f"The model applies {self.writes[0]} in place to one view of its logits and then "
                "uses another, which causal_lm_loss cannot follow. Use the model's own loss."
            )

    def whole(self, cause: str) -> Tensor:
        if not self.made:
            self.check()
            warn(
                [
                    f"The model applies {cause} to its logits, which needs all of them at once. "
                    "The loss is right, but saves no memory."
                ]
            )
            self.made.append(self.finish(self.head(self.hidden)))
        if cause.endswith("_"):
            self.writes.append(cause)
        return self.made[0]

    def apply(self, name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """`function(logits, *args, **kwargs)`, put off if it treats each token alike."""
        others = [x for x in (*args, *kwargs.values()) if isinstance(x, Tensor | LazyLogits)]
        lazy = not self.made
        if lazy and name in ENTRYWISE and all(map(_is_constant_row, others)):

            def each(logits: Tensor) -> Tensor:
                result: Tensor = function(logits, *args, **kwargs)
                return result

            return replace(self, empty=each(self.empty), maps=(*self.maps, each))
        if lazy and name in ("view", "reshape") and not kwargs:
            *leading, last = args[0] if isinstance(args[0], tuple | list) else args
            if last == self.shape[-1]:
                return replace(self, hidden=self.hidden.reshape(*leading, self.hidden.shape[-1]))
        if lazy and name == "getitem" and _spares_last_axis(args[0], self.hidden.ndim):
            return replace(self, hidden=self.hidden[args[0]])
        args, kwargs = tree_map_only(LazyLogits, lambda x: x.whole(name), (args, kwargs))
        return function(self.whole(name), *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("dtype", "device", "is_cuda"):
            return getattr(self.empty, name)
        if name == "ndim":
            return self.hidden.ndim
        if name.startswith("_") or not callable(method := getattr(Tensor, name)):
            raise AttributeError(name)
        return lambda *args, **kwargs: self.apply(name, method, *args, **kwargs)

    def __getitem__(self, index: Any) -> Any:
        return self.apply("getitem", operator.getitem, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.apply("__setitem__", operator.setitem, index, value)

    def __add__(self, other: Any) -> Any:
        return self.apply("add", operator.add, other)

    def __sub__(self, other: Any) -> Any:
        return self.apply("sub", operator.sub, other)

    def __mul__(self, other: Any) -> Any:
        return self.apply("mul", operator.mul, other)

    def __truediv__(self, other: Any) -> Any:
        return self.apply("truediv", operator.truediv, other)

    __radd__, __rmul__ = __add__, __mul__

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        _: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs, name = kwargs or {}, function.__name__
        if function is nn.functional.cross_entropy and _is_plain_loss(*args, **kwargs):
            return _cross_entropy(*args, **kwargs)
        if args and isinstance(args[0], cls):
            return args[0].apply(name, function, *args[1:], **kwargs)
        args, kwargs = tree_map_only(cls, lambda x: x.whole(name), (args, kwargs))
        return function(*args, **kwargs)


def _is_constant_row(other: "Tensor | LazyLogits") -> bool:
    return (
        isinstance(other, Tensor)
        and not other.requires_grad
        and other.ndim <= 2
        and other.shape[:-1].numel() == 1
    )


def _spares_last_axis(index: Any, axes: int) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    if not all(part is ... or isinstance(part, slice) for part in parts):
        return False
    return parts[-1] in (slice(None), ...) or (... not in parts and len(parts) < axes)


def _is_plain_loss(logits: Any, labels: Tensor, **options: Any) -> bool:
    by_class = options.get("weight") is not None or labels.is_floating_point()
    return logits.ndim == 2 and not (by_class or logits.made) and options["reduction"] != "none"


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _cross_entropy(logits: LazyLogits, labels: Tensor, **options: Any) -> Tensor:
    summed: dict[str, Any] = options | {"reduction": "sum"}

    def loss_of(scores: Tensor, tokens: slice) -> Tensor:
        return nn.functional.cross_entropy(logits.finish(scores), labels[tokens], **summed)

    head = logits.head
    logits.check()
    if any(map(is_distributed, head.parameters())):
        raise InputError(
            "The model's head is sharded again before its loss is taken. Leave it to the root's "
            "fully_shard, or give its own reshard_after_forward=False."
        )
    unused = head.weight if isinstance(head, Streamed) and head._sketches() else None
    trained = [p for p in head.parameters() if p.requires_grad and p is not unused]
    total: Tensor = _ChunkedLoss.apply(
        head, loss_of, torch.is_grad_enabled(), logits.hidden, *trained
    )
    counted = (labels != options["ignore_index"]).sum()
    # With no labels the loss is 0 / 0. Its gradients are zero, and must not meet that infinity.
    total = torch.where(counted > 0, total, total.detach())
    return total if options["reduction"] == "sum" else total / counted


Loss = Callable[[Tensor, slice], Tensor]


def _chunks(hidden: Tensor, head: nn.Module) -> list[slice]:
    tokens = len(hidden)
    count = min(max(-(-tokens * head(hidden[:0]).shape[-1] // CHUNK_ENTRIES), 2), 16)
    size = max(-(-tokens // count), 1)
    return [slice(first, first + size) for first in range(0, tokens, size)]


@contextlib.contextmanager
def _summing_sketches(head: nn.Module, pairs: list[tuple[Tensor, Tensor]]) -> Iterator[None]:
    """A converted head adds to its total itself, so that pair leaves the list."""
    if not isinstance(head, Streamed) or not head._sketches():
        yield
        return
    head._total = pairs.pop([p is head.sketch_weight for p, _ in pairs].index(True))[1]
    try:
        yield
    finally:
        head._total = None


def _differentiate(
    head: nn.Module, loss_of: Loss, scale: Tensor | None, hidden: Tensor, *trained: Tensor
) -> tuple[Tensor, list[Tensor]]:
    """The loss, and `scale` times its gradients. Each chunk's logits are freed before the next."""
    by_token, sums = torch.empty_like(hidden), [p.new_zeros(p.shape) for p in trained]
    # Autograd would make a whole second gradient of the head's weight for every chunk.
    direct = type(head) is nn.Linear and bool(trained) and trained[0] is head.weight
    pairs, losses = list(zip(trained, sums, strict=True))[direct:], []
    chunks = _chunks(hidden, head)
    with torch.enable_grad(), _summing_sketches(head, pairs):
        for tokens in chunks:
            rows = hidden.detach()[tokens].requires_grad_()
            scores = head(rows)
            loss = loss_of(scores, tokens)
            wanted: list[Any] = [
                rows,
                *[get_gradient_edge(scores)] * direct,
                *(p for p, _ in pairs),
            ]
            del scores
            by_token[tokens], *parts = torch.autograd.grad(loss, wanted, scale, allow_unused=True)
            if direct:
                sums[0].addmm_(parts.pop(0).T.to(sums[0].dtype), rows.detach().to(sums[0].dtype))
            for (_, total), part in zip(pairs, parts, strict=True):
                total += 0 if part is None else part
            losses.append(loss.detach())
            del loss, parts, wanted
    return torch.stack(losses).sum(), [by_token, *sums]


class _ChunkedLoss(torch.autograd.Function):
    """The gradients come with the loss, which spares a second product with the head.

    In float16 they would underflow without the loss's scale, so they wait for the backward pass.
    """

    @staticmethod
    def forward(ctx: Any, head: nn.Module, loss_of: Loss, wanted: bool, *inputs: Tensor) -> Tensor:
        hidden, kind = inputs[0], inputs[0].device.type
        ctx.head, ctx.loss_of, ctx.gradients = head, loss_of, None
        ctx.autocast = torch.autocast(
            kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
        )
        ctx.save_for_backward(*inputs)
        if wanted and any(ctx.needs_input_grad) and head(hidden[:0]).dtype != torch.float16:
            loss, ctx.gradients = _differentiate(head, loss_of, None, *inputs)
            return loss
        return torch.stack(
            [loss_of(head(hidden[tokens]), tokens) for tokens in _chunks(hidden, head)]
        ).sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        ready, ctx.gradients = ctx.gradients, None
        if ready is not None:
            return None, None, None, *(gradient.mul_(scale) for gradient in ready)
        with ctx.autocast:
            return (
                None,
                None,
                None,
                *_differentiate(ctx.head, ctx.loss_of, scale, *ctx.saved_tensors)[1],
            )
