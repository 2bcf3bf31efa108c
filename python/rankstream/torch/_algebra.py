"""Tensor operations that both kinds of step use. None of them reads from the device."""

import contextlib
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

State = dict[str, Any]

# A step works on about this many entries at a time, so that an embedding needs no copy of itself.
BLOCK_ENTRIES = 1 << 22
# Reported errors are running means over about twenty steps.
ERROR_DECAY = 0.95


@dataclass(frozen=True)
class Rule:
    """A group's settings at one step of one parameter."""

    step: int
    rate: float  # Negative to maximise.
    shrink: float  # What weight decay leaves of the weights.
    betas: tuple[float, float]
    eps: float

    @classmethod
    def of(cls, group: dict[str, Any], step: int) -> "Rule":
        rate, (first, second) = float(group["lr"]), group["betas"]
        signed = -rate if group["maximize"] else rate
        return cls(
            step,
            signed,
            1 - rate * group["weight_decay"],
            (float(first), float(second)),
            group["eps"],
        )

    def seen(self, which: int) -> float:
        """The total weight of a running mean, by which Adam corrects it."""
        return float(1 - self.betas[which] ** self.step)


def working_type(parameter: Tensor) -> torch.dtype:
    return torch.promote_types(parameter.dtype, torch.float32)


def without_autocast(device_type: str) -> contextlib.AbstractContextManager[object]:
    if not torch.amp.autocast_mode.is_autocast_available(device_type):
        return contextlib.nullcontext()
    return torch.autocast(device_type, enabled=False)


def generator(device: torch.device, *key: int) -> torch.Generator:
    """Numbers that depend on the key alone, so that replicas and resumed runs agree."""
    seed = 0
    for part in key:
        seed = (seed * 1_000_003 + part + 1) % (2**61 - 1)
    return torch.Generator(device).manual_seed(seed)


def gaussian(rows: int, columns: int, like: Tensor, *key: int) -> Tensor:
    random = generator(like.device, *key)
    return torch.randn(
        rows, columns, generator=random, device=like.device, dtype=working_type(like)
    )


def orthonormal(columns: Tensor) -> Tensor:
    """Householder's QR cannot fail, and completes dependent columns with other directions."""
    columns = columns.nan_to_num(0, 0, 0)
    peaks = columns.abs().amax(dim=0).clamp_min(torch.finfo(columns.dtype).tiny)
    basis: Tensor = torch.linalg.qr(columns / peaks).Q
    return basis.contiguous()


def follow(basis: Tensor, image: Tensor) -> Tensor:
    """A step of subspace iteration, where `image` is a covariance times `basis`.

    The strongest direction goes first, so the signs and the order of the old basis do not matter.
    """
    strength = (basis * image).sum(dim=0)
    # A direction that the covariance does not touch stays, and is not replaced by rounding errors.
    image = image + basis * (1e-6 * strength.max()).clamp_min(torch.finfo(basis.dtype).tiny)
    return orthonormal(image[:, strength.argsort(descending=True, stable=True)])


def rotate_moments(state: State, turn: Tensor) -> None:
    """Means turn with the basis, and variances with its squares. `turn` is old' @ new."""
    for name, by in ("first", turn), ("second", turn.square()):
        for block in state[name].split(max(BLOCK_ENTRIES // len(turn) // 16, 1)):
            block.copy_(block @ by)


def adam_direction(first: Tensor, second: Tensor, gradient: Tensor, rule: Rule) -> Tensor:
    """Updates the two moments in place, and returns Adam's step for a rate of 1."""
    first.lerp_(gradient, 1 - rule.betas[0])
    second.mul_(rule.betas[1]).addcmul_(gradient, gradient, value=1 - rule.betas[1])
    root = second.div(rule.seen(1)).sqrt_().add_(rule.eps).mul_(rule.seen(0))
    return torch.div(first, root.clamp_min_(torch.finfo(root.dtype).tiny), out=root)


def record_error(state: State, inside: Tensor, outside: Tensor) -> None:
    """Keeps shares of the gradient's squared norm, so that no one large step drowns the rest."""
    total = (inside + outside).clamp_min(torch.finfo(inside.dtype).tiny)
    state["shares"].lerp_(torch.stack([inside, outside]) / total, 1 - ERROR_DECAY)


def store(weights: Tensor, exact: Tensor, random: torch.Generator) -> None:
    """Rounds float32 values up or down at random, so that small updates survive on average."""
    if weights.dtype == torch.bfloat16:
        noise = torch.randint(
            1 << 16, exact.shape, generator=random, device=exact.device, dtype=torch.int32
        )
        weights.copy_(
            noise.add_(exact.view(torch.int32)).bitwise_and_(-1 << 16).view(torch.float32)
        )
        return
    kind = torch.finfo(weights.dtype)
    gap = exact.abs().clamp_min_(kind.tiny).log2_().floor_().exp2_().mul_(kind.eps)
    noise = torch.rand(exact.shape, generator=random, device=exact.device)
    weights.copy_(exact.div(gap).add_(noise).floor_().mul_(gap))
