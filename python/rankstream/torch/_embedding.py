"""An embedding that is tied to a converted head, and adds its gradient to that head's sketch."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from rankstream.torch._layers import Streamed, map_nested, project


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        sketch: Tensor,
        tokens: Tensor,
        weight: Tensor,
        leading: Tensor,
        columns: Tensor,
        padding: int,
        by_frequency: bool,
    ) -> Tensor:
        ctx.save_for_backward(tokens, leading, columns)
        ctx.words, ctx.padding, ctx.by_frequency = weight.shape[0], padding, by_frequency
        return nn.functional.embedding(tokens, weight)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        tokens, leading, columns = ctx.saved_tensors
        by_token = project(delta.reshape(-1, delta.shape[-1]), leading, columns).to(delta.dtype)
        by_word = torch.ops.aten.embedding_dense_backward(
            by_token, tokens.reshape(-1), ctx.words, ctx.padding, ctx.by_frequency
        )
        return by_word, None, None, None, None, None, None


class StreamedEmbedding(nn.Embedding):
    _head: Streamed  # Not a child, which would list its parameters again.
    _plain: type[nn.Embedding]

    def forward(self, input: Tensor) -> Tensor:
        head = self._head
        if not (isinstance(head, Streamed) and self.weight is head.weight and head._sketches()):
            return super().forward(input)
        if input.is_nested:
            return map_nested(lambda tokens: StreamedEmbedding.forward(self, tokens), input)
        head._settle()
        output: Tensor = _Lookup.apply(
            head.sketch_weight,
            input,
            self.weight.detach(),
            head._leading,
            head._columns,
            -1 if self.padding_idx is None else self.padding_idx,
            self.scale_grad_by_freq,
        )
        return output

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return _blank, (self._plain,), vars(self).copy()


@functools.cache
def _streamed_class(plain: type) -> type[StreamedEmbedding]:
    """A subclass keeps its forward pass, such as Gemma's scaling, and its super() reaches ours."""
    bases = (StreamedEmbedding,) if plain is nn.Embedding else (plain, StreamedEmbedding)
    return type(f"Streamed{plain.__name__}", bases, {"_plain": plain})


def _blank(plain: type) -> StreamedEmbedding:
    """Pickles name this function."""
    return object.__new__(_streamed_class(plain))


def can_follow(module: nn.Module) -> bool:
    return (
        isinstance(module, nn.Embedding)
        and module.max_norm is None
        and not module.sparse
        and "forward" not in vars(module)
    )


def tie(embedding: Any, head: Streamed) -> None:
    if not isinstance(embedding, StreamedEmbedding):
        embedding.__class__ = _streamed_class(embedding.__class__)
    vars(embedding)["_head"], head._tied = head, True


def untie(embedding: Any) -> None:
    del vars(embedding)["_head"]
    embedding.__class__ = embedding._plain
