"""Chooses the layers to convert, and turns them back."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

from torch import nn

from rankstream import _core
from rankstream._errors import InputError
from rankstream.torch import _embedding
from rankstream.torch._layers import Streamed, StreamedLinear
from rankstream.torch._parameters import StreamedWeight
from rankstream.torch._shards import is_distributed, is_flattened

Choice = str | nn.Module


@dataclass(frozen=True)
class Conversion:
    """What `stream_layers` did, by layer name: each one's rank, or the reason for leaving it."""

    converted: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Layers converted: {len(self.converted)}. Skipped: {len(self.skipped)}."]
        return "\n".join(lines + [f"  {name}: {reason}" for name, reason in self.skipped.items()])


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


def _classes(module: nn.Module) -> tuple[type[Streamed], type[nn.Module]] | None:
    """A linear layer's class when it is converted, and when it is not."""
    if isinstance(module, nn.Linear):
        return StreamedLinear, nn.Linear
    conv1d = getattr(sys.modules.get("transformers.pytorch_utils"), "Conv1D", None)
    if conv1d is None or not isinstance(module, conv1d):
        return None
    from rankstream.torch._conv1d import StreamedConv1D

    return StreamedConv1D, conv1d


def _obstacle(module: nn.Module, plain: type[nn.Module], sharers: list[nn.Module]) -> str | None:
    weight: Any = module.weight
    if isinstance(module, Streamed):
        return "it is converted already"
    if isinstance(module, nn.modules.linear.NonDynamicallyQuantizableLinear):
        return "MultiheadAttention uses its weight without calling it"
    if type(module) is not plain or "forward" in vars(module):
        return f"it is a {type(module).__name__} with a forward pass of its own"
    if is_distributed(weight) or is_flattened(weight):
        return "it is sharded already"
    if type(weight) not in (nn.Parameter, StreamedWeight) or not weight.is_floating_point():
        return "its weight is no plain parameter of real numbers"
    if sharers and not (plain is nn.Linear and all(map(_embedding.can_follow, sharers))):
        return "its weight is tied to another module's"
    return None if weight.requires_grad else "it is frozen"


def _other_kind(module: nn.Module) -> str | None:
    """Why a module that is no linear layer keeps whole gradients, if it has matrices to train."""
    names = [
        name
        for name, parameter in module.named_parameters(recurse=False)
        if parameter.requires_grad and not nn.parameter.is_lazy(parameter) and parameter.ndim > 1
    ]
    if not names:
        return None
    if isinstance(module, nn.Embedding):
        return "it is an embedding that is tied to no converted head"
    return (
        f"it is no linear layer, so {' and '.join(names)} will have low-rank state, but no sketch"
    )


def _turn_back(module: nn.Module) -> bool:
    """Whether it was converted."""
    if isinstance(module, _embedding.StreamedEmbedding):
        _embedding.untie(module)
        return True
    if not (isinstance(module, Streamed) and (classes := _classes(module))):
        return False
    module._end()
    module.__class__ = classes[1]  # type: ignore[assignment]
    return True


def _refuse_wrapped(model: nn.Module, remedy: str) -> None:
    if any(isinstance(module, nn.parallel.DistributedDataParallel) for module in model.modules()):
        raise InputError(f"The model is in DistributedDataParallel already. {remedy}")


def stream_layers(
    model: nn.Module, *, rank: int | None = None, exclude: Choice | Iterable[Choice] = ()
) -> Conversion:
    """Converts nn.Linear and Hugging Face's Conv1D in place, so that they keep only sketches.

    A converted layer never forms its weight's gradient or saves its input. Its outputs and its
    `state_dict()` are unchanged. An embedding is converted with the head that it is tied to. Call
    this before making the `StreamAdamW` that must train the model, and before wrapping or sharding.

    Args:
        rank: Directions that follow the inputs; as many inputs again take turns. If None, each
            layer gets up to 64, within half of AdamW's state.
        exclude: Modules to leave alone, or patterns for their names, such as "lm_head" or "h.0.*".

    >>> import torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.Linear(512, 2))
    >>> stream_layers(model)
    Conversion(converted={'0': 64}, skipped={'1': 'a sketch would not be smaller'})
    """
    if rank is not None and not (isinstance(rank, Integral) and rank >= 1):
        raise InputError(f"rank is {rank!r}, but must be None or a whole number of 1 or more.")
    _refuse_wrapped(model, "Convert it first.")
    left_out = excluded_modules(model, exclude)
    for module in model.modules():
        if isinstance(module, Streamed) and not module._fits():
            _turn_back(module)
    users = defaultdict(list)
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            users[id(parameter)].append(module)
    ranks: dict[nn.Module, int] = {}
    reasons: dict[nn.Module, str | None] = {}
    for name, module in model.named_modules():
        if not (classes := _classes(module)):
            continue
        streamed, plain = classes
        sharers = [other for other in users[id(module.weight)] if other is not module]
        excluded = left_out.intersection([module, *sharers])
        reasons[module] = "it is excluded" if excluded else _obstacle(module, plain, sharers)
        if reasons[module]:
            continue
        outputs, inputs = module.weight.shape[:: -1 if streamed._transposed else 1]
        if not (chosen := _core.sketch_rank(inputs, outputs, rank)):
            reasons[module] = "a sketch would not be smaller"
            continue
        module.__class__ = streamed
        module._begin(chosen, name or type(module).__name__)
        for embedding in sharers:
            _embedding.tie(embedding, module)
        ranks |= dict.fromkeys([module, *sharers], chosen)
    outcome = Conversion()
    for name, module in model.named_modules():
        if module in ranks:
            outcome.converted[name] = ranks[module]
        elif isinstance(module, _embedding.StreamedEmbedding):
            outcome.skipped[name] = "it is converted already"
        elif reason := reasons.get(module) or _other_kind(module):
            outcome.skipped[name] = reason
    return outcome


def unstream_layers(model: nn.Module) -> list[str]:
    """Turns converted layers back into what they were, in place, and returns their names.

    The weights stay the same objects. To train on, make a new optimizer.

    >>> import torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(256, 512))
    >>> _ = stream_layers(model)
    >>> unstream_layers(model), type(model[0]).__name__
    (['0'], 'Linear')
    """
    _refuse_wrapped(model, "Give its `module`, and wrap that again to train on.")
    if any(isinstance(module, Streamed) and module._shards for module in model.modules()):
        raise InputError("The model is sharded. Load its whole state_dict into a fresh model.")
    return [name for name, module in model.named_modules() if _turn_back(module)]
