"""Hugging Face's Conv1D is a linear layer with its weight transposed."""

from torch import Tensor
from transformers.pytorch_utils import Conv1D

from rankstream.torch._layers import Streamed


class StreamedConv1D(Streamed, Conv1D):  # type: ignore[misc]
    def _matrix(self) -> Tensor:
        return self.weight.T

    def __repr__(self) -> str:
        return f"StreamedConv1D({self.extra_repr()})"
