"""Chooses the layers to convert, and keeps other optimizers away from them."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from numbers import Integral

from torch import nn
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook

from rankstream import _core
from rankstream._errors import InputError, warn
from rankstream.torch._layers import ONLY_OURS, Streamed, StreamedLinear, layers_by_parameter
from rankstream.torch._optimizer import StreamAdamW, is_sharded

Choice = str | nn.Module


@dataclass(frozen=True)
class Conversion:
    """What `stream_layers` did, by layer name: each one's rank, or the reason for leaving it."""

    converted: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Layers converted: {len(self.converted)}. Skipped: {len(self.skipped)}."]
        return "\n".join(lines + [f"  {name}: {reason}" for name, reason in self.skipped.items()])


def _guard(optimizer: Optimizer, *_: object) -> None:
    """Before any optimizer's step: no converted layer may be left untrained without a word."""
    if not (layers := layers_by_parameter()):
        return
    held = {id(parameter) for group in optimizer.param_groups for parameter in group["params"]}
    for key, layer in layers.items():
        if not layer.sketch_weight.requires_grad:
            continue
        if key in held and not isinstance(optimizer, StreamAdamW):
            raise RuntimeError(ONLY_OURS.format(layer._label))
        if not layer._claimed and id(layer.bias) in held:
            warn(
                [
                    f"The bias of {layer._label} is trained, but no StreamAdamW has its "
                    "`sketch_weight`. Add that, or freeze the weight."
                ]
            )


register_optimizer_step_pre_hook(_guard)


def excluded_modules(model: nn.Module, exclude: Choice | Iterable[Choice]) -> set[nn.Module]:
    """A name is a glob pattern for a module's whole name or its end, and covers its children."""
    named = list(model.named_modules(remove_duplicate=False))
    found: set[nn.Module] = set()
    for choice in [exclude] if isinstance(exclude, str | nn.Module) else exclude:
        matches = [
            module
            for name, module in named
            if module is choice
            or (
                isinstance(choice, str)
                and (fnmatchcase(name, choice) or fnmatchcase(name, f"*.{choice}"))
            )
        ]
        if not matches:
            raise InputError(
                f"exclude has {choice!r}, which is no module of the model. See named_modules()."
            )
        found.update(child for module in matches for child in module.modules())
    return found


def _streamed_class(module: nn.Module) -> tuple[type[Streamed], type[nn.Module]] | None:
    if isinstance(module, nn.Linear):
        return StreamedLinear, nn.Linear
    conv1d = getattr(sys.modules.get("transformers.pytorch_utils"), "Conv1D", None)
    if conv1d is None or not isinstance(module, conv1d):
        return None
    from rankstream.torch._conv1d import StreamedConv1D

    return StreamedConv1D, conv1d


def _obstacle(module: nn.Module, plain: type[nn.Module], uses: Counter[int]) -> str | None:
    weight = module.weight
    if isinstance(module, Streamed):
        return "it is converted already"
    if isinstance(module, nn.modules.linear.NonDynamicallyQuantizableLinear):
        return "MultiheadAttention uses its weight without calling it"
    if type(module) is not plain or "forward" in vars(module):
        return f"it is a {type(module).__name__} with a forward pass of its own"
    if type(weight) is not nn.Parameter or is_sharded(weight) or not weight.is_floating_point():
        return "its weight is no plain parameter of real numbers"
    if uses[id(weight)] > 1:
        return "its weight is tied to another module's"
    return None if weight.requires_grad else "it is frozen"


def stream_layers(
    model: nn.Module, *, rank: int | None = None, exclude: Choice | Iterable[Choice] = ()
) -> Conversion:
    """Converts nn.Linear and Hugging Face's Conv1D in place, so that they keep only sketches.

    A converted layer never forms its weight's gradient or saves its input. Its outputs and its
    `state_dict()` are unchanged. Call this before making the `StreamAdamW` that must train it, and
    before wrapping the model in DistributedDataParallel.

    Args:
        rank: Directions that follow the inputs; as many more are random. If None, each layer gets
            up to 64, within half of AdamW's state.
        exclude: Modules to leave alone, or patterns for their names, such as "lm_head" or "h.0.*".

    >>> import torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.Linear(512, 2))
    >>> stream_layers(model)
    Conversion(converted={'0': 64}, skipped={'1': 'a sketch would not be smaller'})
    """
    if rank is not None and not (isinstance(rank, Integral) and rank >= 1):
        raise InputError(f"rank is {rank!r}, but must be None or a whole number of 1 or more.")
    if any(isinstance(module, nn.parallel.DistributedDataParallel) for module in model.modules()):
        raise InputError("The model is in DistributedDataParallel already. Convert it first.")
    left_out = excluded_modules(model, exclude)
    uses = Counter(id(p) for module in model.modules() for p in module.parameters(recurse=False))
    outcome = Conversion()
    for number, (name, module) in enumerate(
        m for m in model.named_modules() if _streamed_class(m[1])
    ):
        streamed, plain = _streamed_class(module) or (StreamedLinear, nn.Linear)
        reason = "it is excluded" if module in left_out else _obstacle(module, plain, uses)
        if reason is None:
            outputs, inputs = module.weight.shape[:: 1 if plain is nn.Linear else -1]
            if chosen := _core.sketch_rank(inputs, outputs, rank):
                module.__class__ = streamed
                module._begin(chosen, name or type(module).__name__, number)
                outcome.converted[name] = chosen
                continue
        outcome.skipped[name] = reason or "a sketch would not be smaller"
    return outcome
