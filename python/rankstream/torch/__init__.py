"""AdamW's quality in far less memory, for an ordinary PyTorch training loop."""

from importlib.util import find_spec as _find_spec

if _find_spec("torch") is None:
    raise ImportError("rankstream.torch needs PyTorch: pip install 'rankstream[torch]'.")

from rankstream.torch import _guards  # noqa: F401  It registers hooks.
from rankstream.torch._conversion import (
    Conversion,  # noqa: F401  Stored pickles look for it here.
    stream_layers,
    unstream_layers,
)
from rankstream.torch._loss import causal_lm_loss, use_causal_lm_loss
from rankstream.torch._optimizer import StreamAdamW
from rankstream.torch._ulra import ulra

__all__ = [
    "StreamAdamW",
    "causal_lm_loss",
    "stream_layers",
    "ulra",
    "unstream_layers",
    "use_causal_lm_loss",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
