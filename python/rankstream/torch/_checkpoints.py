"""An optimizer's `state_dict()`, and which of its entries belongs to which parameter."""

from typing import Any

from torch import Tensor
from torch.optim.optimizer import StateDict

from rankstream._errors import InputError
from rankstream.torch import _saved, _sketched
from rankstream.torch._algebra import State
from rankstream.torch._full_rank import is_full_rank
from rankstream.torch._parameters import Placeholder
from rankstream.torch._steps import Member

Group = dict[str, Any]

# Format 1 had [V Q] as a converted layer's basis, no "rank" or "live", and no tied layers.
FORMAT = 2
MISFIT = (
    "The optimizer's state does not fit these parameters. Give it the same ones as before, with "
    "the same call to stream_layers."
)


def saved(plain: StateDict, members: list[Member]) -> StateDict:
    numbers = [number for group in plain["param_groups"] for number in group["params"]]
    states = {}
    for member in members:
        if state := plain["state"].get(numbers[member.index]):
            states[numbers[member.index]] = _saved.exported(state, member.parameter, member.group)
            if member.weight_index is not None:  # A distributed checkpoint wants one for each.
                states[numbers[member.weight_index]] = {"sketched": True}
    return plain | {"state": states, "format": FORMAT}


def _numbers(given: list[Group], groups: list[Group], members: list[Member]) -> dict[int, Any]:
    """The saved number of each parameter that was saved, under its number now.

    The first release had no sketch for a tied layer. Its converted weights read as frozen, so
    programs such as Trainer kept them from the optimizer.
    """
    tied = {
        m.index for m in members if (m.layer._tied if m.layer else type(m.parameter) is Placeholder)
    }
    hidden = {m.weight_index for m in members if m.layer and not m.layer._tied}
    owners = [place for place, group in enumerate(groups) for _ in group["params"]]
    saved_owners = [place for place, group in enumerate(given) for _ in group["params"]]
    for absent in set[int](), tied, tied | hidden:
        kept = [index for index in range(len(owners)) if index not in absent]
        if len(given) == len(groups) and [owners[index] for index in kept] == saved_owners:
            return dict(zip(kept, (n for group in given for n in group["params"]), strict=True))
    raise InputError(MISFIT)


def matched(
    given: StateDict, groups: list[Group], members: list[Member]
) -> tuple[list[Group], dict[int, State]]:
    """Groups for the base class to load, and the members' states by their numbers now."""
    if given.get("format", FORMAT) > FORMAT:
        raise InputError(
            f"The optimizer's state is in format {given['format']}. Upgrade rankstream."
        )
    numbers, states = _numbers(given["param_groups"], groups, members), {}
    for member in members:
        layer, is_new = member.layer, member.index not in numbers
        place = member.weight_index if is_new else member.index
        if place is None or not (state := given["state"].get(numbers[place])):
            continue
        state = _saved.unpacked(state)
        if layer and is_new and not is_full_rank(state) and _saved.fits(state, layer.weight):
            state = _saved.for_tied_layer(state, layer)
        if not (_saved.fits_layer(state, layer) if layer else _saved.fits(state, member.parameter)):
            raise InputError(MISFIT)
        states[member.index] = _saved.upgraded(state, layer) if layer else state
    settings = []
    for group, loaded in zip(groups, given["param_groups"], strict=True):
        settings.append(loaded | {"params": list(range(len(group["params"])))})
        if len(loaded["params"]) != len(group["params"]):
            settings[-1].pop("param_names", None)
    return settings, states


def restored(found: dict[int, State], members: list[Member]) -> dict[Tensor, State]:
    """The states, on their devices. Converted layers take their bases from them."""
    states = {}
    for member in members:
        if member.index in found:
            state = _saved.imported(found[member.index], member.parameter, member.group)
            states[member.parameter] = state
            if member.layer:
                _sketched.install(member.layer, state)
        elif member.layer:
            member.layer._restart()
    return states
