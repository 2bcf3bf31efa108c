"""Hugging Face's Conv1D is a linear layer with its weight transposed."""

from transformers.pytorch_utils import Conv1D

from rankstream.torch._layers import Streamed


class StreamedConv1D(Streamed, Conv1D):  # type: ignore[misc]
    _transposed = True

    def __repr__(self) -> str:
        return f"StreamedConv1D({self.extra_repr()})"
