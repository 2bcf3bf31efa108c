"""The test for streamability, on each layer's gradients."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

import rankstream
from rankstream._errors import InputError
from rankstream.torch._conversion import Choice, excluded_modules
from rankstream.torch._layers import Streamed
from rankstream.torch._layout import sides
from rankstream.torch._parameters import set_flag

# Gradients of about this many entries in all are held at a time, as doubles.
HELD_ENTRIES = 1 << 26


def _loss_of(model: nn.Module, loss_fn: Callable[..., Tensor]) -> Callable[[Any], Tensor]:
    def as_criterion(batch: Any) -> Tensor:
        if not isinstance(batch, tuple | list) or len(batch) != 2:
            raise InputError(
                "loss_fn(output, target) needs batches of (input, target). For other batches, give "
                "a function of (model, batch), with those names."
            )
        return loss_fn(model(batch[0]), batch[1])

    try:
        needed = [
            p.name for p in inspect.signature(loss_fn).parameters.values() if p.default is p.empty
        ]
    except ValueError:
        return as_criterion
    if isinstance(loss_fn, nn.Module):
        return as_criterion
    if len(needed) == 1:
        return loss_fn
    if needed[0] in ("model", "module", "net", "m") or needed[-1] in ("batch", "b"):
        return lambda batch: loss_fn(model, batch)
    return lambda batch: (
        as_criterion(batch) if isinstance(batch, tuple | list) else loss_fn(model, batch)
    )


@contextlib.contextmanager
def _undisturbed(model: nn.Module) -> Iterator[None]:
    """Converted layers are plain for the while. Buffers and random numbers are put back after."""
    buffers = [(buffer, buffer.clone()) for buffer in model.buffers()]
    sketches = [m.sketch_weight for m in model.modules() if isinstance(m, Streamed)]
    sketches = [sketch for sketch in sketches if sketch.requires_grad]
    devices = {p.device.index for p in model.parameters() if p.is_cuda}
    try:
        for sketch in sketches:
            set_flag(sketch, False)
        with torch.random.fork_rng(devices), torch.enable_grad():
            yield
    finally:
        for sketch in sketches:
            set_flag(sketch, True)
        with torch.no_grad():
            for buffer, saved in buffers:
                buffer.copy_(saved)


def _in_turns(matrices: dict[str, Tensor], samples: int) -> Iterator[dict[str, Tensor]]:
    turn: dict[str, Tensor] = {}
    for name, matrix in matrices.items():
        if turn and samples * sum(m.numel() for m in (matrix, *turn.values())) > HELD_ENTRIES:
            yield turn
            turn = {}
        turn[name] = matrix
    if turn:
        yield turn


def ulra(
    model: nn.Module,
    loss_fn: Callable[..., Tensor],
    batches: Iterable[Any],
    *,
    samples: int = 8,
    tolerance: float | None = None,
    exclude: Choice | Iterable[Choice] = (),
    threads: int | None = None,
) -> dict[str, rankstream.Streamability]:
    """Tests whether each weight matrix's gradients have a low rank. The model is left as it was.

    Args:
        loss_fn: A function of `(output, target)`, for batches of `(input, target)`. Or one of
            `(model, batch)`, with those names, or of the batch alone.
        samples: How many batches to take. Each gives one gradient.
        tolerance: The relative error at which to give the rank.
        exclude: As for `stream_layers`.

    Returns:
        A result for each parameter's name. Those that are frozen or get no gradient are left out.

    >>> import torch
    >>> batches = [(torch.randn(2, 64), torch.randn(2, 64)) for _ in range(4)]
    >>> found = ulra(torch.nn.Linear(64, 64), torch.nn.MSELoss(), batches, tolerance=0.01)
    >>> found["weight"].verdict, found["weight"].rank
    ('streamable', 2)
    """
    chosen = list(itertools.islice(batches, max(samples, 0)))
    if not chosen:
        raise InputError("There are no batches to take gradients on. Give at least one.")
    loss_of = _loss_of(model, loss_fn)
    found = {}
    with _undisturbed(model):
        left_out = {
            id(p) for module in excluded_modules(model, exclude) for p in module.parameters()
        }
        matrices: dict[str, Tensor] = {
            name: p
            for name, p in model.named_parameters()
            if p.ndim > 1 and p.requires_grad and id(p) not in left_out
        }
        for turn in _in_turns(matrices, len(chosen)):
            stacks = {
                name: torch.zeros(*sides(m), len(chosen), dtype=torch.float64, device="cpu")
                for name, m in turn.items()
            }
            for k, batch in enumerate(chosen):
                gradients = torch.autograd.grad(
                    loss_of(batch), list(turn.values()), allow_unused=True
                )
                for stack, gradient in zip(stacks.values(), gradients, strict=True):
                    if gradient is not None:
                        stack[:, :, k] = gradient.to_dense().reshape(stack.shape[:2])
            for name, stack in stacks.items():
                if not stack.isfinite().all():
                    raise InputError(
                        f"The gradient of {name} is not finite. Check the loss and the batches."
                    )
                if stack.any():
                    found[name] = rankstream.ulra(
                        residuals=stack.numpy(), tolerance=tolerance, threads=threads
                    )
    return found
