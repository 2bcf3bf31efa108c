"""Matrices of one shape take their step together, as a stack."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from rankstream.torch import _noise
from rankstream.torch._algebra import Rule, State, working_type

Item = TypeVar("Item")
# Some rows of each matrix in a stack; None is all of them, and costs no operation.
Span = slice | None

# Large matrices are worked on in blocks of about this many entries, and so are never copied whole.
BLOCK_ENTRIES = 1 << 22


def batched(
    items: Iterable[Item], kind: Callable[[Item], tuple[Hashable, int]], entries: int
) -> Iterator[list[Item]]:
    """`kind` gives what a batch's items have in common, and an item's share of its `entries`."""
    alike = defaultdict(list)
    for item in items:
        alike[kind(item)].append(item)
    for (_, size), members in alike.items():
        for span in spans(len(members), size, entries):
            yield members[span or slice(None)]


def spans(count: int, size: int, entries: int) -> Sequence[Span]:
    """The fewest even runs of `count` things of this size that each keep within `entries`."""
    runs = -(-count // max(entries // max(size, 1), 1))
    if runs <= 1:
        return [None]
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]


def cut(stack: Tensor, span: Span, axis: int = 1) -> Tensor:
    return stack if span is None else stack.narrow(axis, span.start, span.stop - span.start)


class Held(dict[str, Tensor]):
    """Stacked copies of the states' tensors, or of some of their rows, in float32 at least."""

    def __init__(self, states: list[State], *names: str, span: Span = None) -> None:
        self._kept = {name: [cut(state[name], span, 0) for state in states] for name in names}
        for name, kept in self._kept.items():
            self[name] = torch.stack(kept).to(working_type(kept[0]))

    def store(self, step: int, moved: bool = False) -> None:
        """A second moment changes by less than bfloat16 resolves, so it must round without bias."""
        for name, kept in self._kept.items():
            if name == "basis" and not moved:
                continue
            if name != "basis" and kept[0].dtype != self[name].dtype:
                _noise.round_(self[name], kept[0].dtype, _noise.threshold(step))
            torch._foreach_copy_(kept, self[name].unbind())


class Workspace:
    """What a step's batches share. Fresh memory costs as much as the arithmetic on it."""

    def __init__(self, entries: int = BLOCK_ENTRIES) -> None:
        self.entries = entries
        self._buffers: dict[Hashable, Tensor] = {}
        self._roundings: dict[Hashable, _noise.Rounding] = {}

    def stack(self, parts: list[Tensor], slot: int) -> Tensor:
        """It holds until the slot's next use."""
        first = parts[0]
        key, size = (slot, first.device, working_type(first)), len(parts) * first.numel()
        if key not in self._buffers or len(self._buffers[key]) < size:
            self._buffers.pop(key, None)
            self._buffers[key] = first.new_empty(size, dtype=working_type(first))
        stack = self._buffers[key][:size].view(len(parts), *first.shape)
        torch._foreach_copy_(stack.unbind(), parts)
        return stack

    def rounding(self, device: torch.device, step: int) -> _noise.Rounding:
        return self._roundings.setdefault((device, step), _noise.Rounding(device, step))


class Matrices:
    """Two-dimensional tensors of one shape, seen as a stack, and transposed if asked."""

    def __init__(self, tensors: list[Tensor], transposed: bool, space: Workspace) -> None:
        self._tensors, self._transposed, self._space = tensors, transposed, space

    def spans(self, width: int | None = None) -> Sequence[Span]:
        """Processes that hold parts of the rows agree on these if they give the whole `width`."""
        rows, columns = self._tensors[0].shape[:: -1 if self._transposed else 1]
        return spans(rows, (width or columns) * len(self._tensors), self._space.entries)

    def _parts(self, span: Span) -> list[Tensor]:
        return [cut(tensor, span, int(self._transposed)) for tensor in self._tensors]

    def _turned(self, stack: Tensor) -> Tensor:
        return stack.mT if self._transposed else stack

    def load(self, span: Span, slot: int = 0) -> Tensor:
        """A copy, in float32 at least."""
        return self._turned(self._space.stack(self._parts(span), slot))

    def store(self, span: Span, exact: Tensor, rule: Rule) -> None:
        """Into tensors of half precision."""
        rounding = self._space.rounding(exact.device, rule.step)
        rounded = rounding(self._turned(exact), self._tensors[0].dtype)
        torch._foreach_copy_(self._parts(span), rounded.unbind())

    def descend(self, span: Span, update: Tensor, rule: Rule) -> None:
        """Decays the weights and steps against `update`, which is spent."""
        if update.dtype != self._tensors[0].dtype:
            update.mul_(-rule.rate).add_(self.load(span, slot=1), alpha=rule.shrink)
            self.store(span, update, rule)
            return
        parts = self._parts(span)
        if rule.shrink != 1:
            torch._foreach_mul_(parts, rule.shrink)
        torch._foreach_add_(parts, self._turned(update).unbind(), alpha=-rule.rate)


class Blocks:
    """Blocks of a stack, for several passes. Each is made anew unless it is the only one."""

    def __init__(self, spans: Sequence[Span], make: Callable[[Span], Tensor]) -> None:
        self._spans, self._make = spans, make
        if len(spans) == 1:
            only = make(spans[0])
            self._make = lambda _: only

    def __iter__(self) -> Iterator[tuple[Span, Tensor]]:
        return ((span, self._make(span)) for span in self._spans)

    def then(self, change: Callable[[Span, Tensor], Tensor]) -> "Blocks":
        """`change` may work in place, so these blocks are not to be used again."""
        return Blocks(self._spans, lambda span: change(span, self._make(span)))

    def sums(self, down: Callable[[Span, Tensor], Tensor]) -> Tensor:
        first, *rest = (down(span, block) for span, block in self)
        return sum(rest, first)


def joined(parts: list[Tensor]) -> Tensor:
    """The results for each span of rows, as one."""
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
