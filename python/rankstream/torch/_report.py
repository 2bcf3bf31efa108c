"""What the optimizer holds for each layer, and what that leaves out."""

from typing import Any

from torch import Tensor

from rankstream import _core
from rankstream.torch._algebra import State
from rankstream.torch._layers import Streamed
from rankstream.torch._shards import local


class LayerReports(list[dict[str, Any]]):
    def __str__(self) -> str:
        width = max((len(layer["name"]) for layer in self), default=0)
        lines = [
            f"{'':{width}}  {'shape':>14}  {'rank':>5}  {'error':>6}  {'bytes':>13}  of AdamW's"
        ]
        lines += [
            f"{layer['name']:{width}}  {' x '.join(map(str, layer['shape'])):>14}  "
            f"{layer['rank'] or 'dense':>5}  {layer['error']:6.3f}  {layer['bytes']:13,}  "
            f"{layer['bytes'] / max(layer['adamw_bytes'], 1):10.0%}"
            for layer in self
        ]
        held, adamw = (sum(layer[key] for layer in self) for key in ("bytes", "adamw_bytes"))
        return "\n".join([*lines, f"{held:,} bytes in all, where AdamW would hold {adamw:,}"])


def describe(
    name: str, parameter: Tensor, layer: Streamed | None, state: State, group: dict[str, Any]
) -> dict[str, Any]:
    """Sizes are of what this process holds, and a stack's error is over its matrices here."""
    weight = parameter if layer is None else layer._parts()[0]
    streamed = "first" in state
    error = _core.remainder_error(*state["shares"].view(-1, 2).sum(0).tolist()) if streamed else 0.0
    if streamed and not state["rows"].isfinite().all():
        error = float("nan")
    tolerance = group["tolerance"] if streamed and layer is None and group["rank"] is None else None
    return {
        "name": name if layer is None else f"{layer._label}.weight",
        "shape": tuple(weight.shape),
        "converted": layer is not None,
        "rank": state["first"].shape[-1] if streamed else None,
        "tolerance": tolerance,
        "error": error,
        "tolerance_met": None if tolerance is None else error <= tolerance,
        "evidence": "measured",
        "bytes": sum(v.nbytes for k, v in state.items() if k != "step" and isinstance(v, Tensor)),
        "adamw_bytes": 2 * local(weight).nbytes,
        "gradient_bytes": local(parameter).nbytes,
    }
