"""Tensor operations that both kinds of step use. None of them reads from the device.

They take stacks of matrices, so that their number does not grow with the number of layers.
"""

import contextlib
import functools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rankstream.torch import _noise

State = dict[str, Any]

# Reported errors are running means over about twenty steps.
ERROR_DECAY = 0.95
# The weight of a new step in the covariance that a basis follows.
NEWS = 0.3
# A product of row and column moments can be far too low for one entry, so its step is limited.
LONGEST_STEP = 8.0
# Below this share of the gradient, a remainder may be rounding error, and must not be scaled up.
# Products in TF32 leave about 5e-4, much of it along the basis, where noise does the most harm.
ROUNDING = 1e-2
# Keller Jordan's odd polynomial for Muon. Three rounds take singular values from 0.02 to 1 near 1.
QUINTIC, ROUNDS = (3.4445, -4.7750, 2.0315), 3


@dataclass(frozen=True)
class Rule:
    """A group's settings at one step."""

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

    def root(self, second: Tensor, out: Tensor | None = None) -> Tensor:
        """Adam's divisor, for a second moment."""
        return torch.div(second, self.seen(1), out=out).sqrt_().add_(max(self.eps, tiny(second)))


def tiny(like: Tensor) -> float:
    return torch.finfo(like.dtype).tiny


def working_type(parameter: Tensor) -> torch.dtype:
    return _at_least_float32(parameter.dtype)


@functools.cache
def _at_least_float32(dtype: torch.dtype) -> torch.dtype:
    """PyTorch dispatches this as it does a tensor operation."""
    return torch.promote_types(dtype, torch.float32)


def moment_type(parameter: Tensor) -> torch.dtype:
    """Whoever trains in float64 wants its digits."""
    return torch.float64 if parameter.dtype == torch.float64 else torch.bfloat16


def without_autocast(device_type: str) -> contextlib.AbstractContextManager[object]:
    if not torch.amp.autocast_mode.is_autocast_available(device_type):
        return contextlib.nullcontext()
    return torch.autocast(device_type, enabled=False)


def squares(stack: Tensor, axis: int) -> Tensor:
    """Their sum along an axis, with no copy of the stack."""
    norms: Tensor = torch.linalg.vector_norm(stack, dim=axis, keepdim=True)
    return norms.square_()


def orthonormal(columns: Tensor) -> Tensor:
    """Householder's QR cannot fail, and completes dependent columns with other directions."""
    columns = columns.nan_to_num(0, 0, 0)
    peaks = columns.abs().amax(dim=-2, keepdim=True).clamp_min_(tiny(columns))
    basis: Tensor = torch.linalg.qr(columns.div_(peaks)).Q
    return basis.contiguous()


@functools.lru_cache(maxsize=8)
def first_basis(size: int, rank: int, dtype: torch.dtype) -> Tensor:
    """On the CPU, and shared: copy it."""
    with without_autocast("cpu"):
        return orthonormal(_noise.uniform((size, rank), torch.device("cpu"), dtype))


def picked_columns(basis: Tensor, step: int) -> Tensor:
    """As many as the basis has, evenly spaced, and one further on at each step."""
    size, count = basis.shape[-2:]
    scaled = torch.arange(step * count, (step + size) * count, size, device=basis.device)
    return scaled.floor_divide_(count).remainder_(size)


def follow(basis: Tensor, image: Tensor) -> Tensor:
    """A step of subspace iteration, where `image` is a covariance times `basis`.

    The strongest direction goes first, so the signs and the order of the old basis do not matter.
    """
    strength = (basis * image).sum(dim=-2, keepdim=True)
    # A direction that the covariance does not touch stays, and is not replaced by rounding errors.
    faint = strength.amax(dim=-1, keepdim=True).mul_(1e-6).clamp_min_(tiny(basis))
    order = strength.argsort(dim=-1, descending=True, stable=True)
    return orthonormal(image.addcmul(basis, faint).gather(-1, order.expand_as(image)))


def turn_moments(state: State, turn: Tensor) -> None:
    """Means turn with the basis, and variances with its squares. `turn` is old' @ new."""
    state["first"] = state["first"] @ turn
    state["second"] = state["second"] @ turn.square()


def adam_direction_(state: State, gradient: Tensor, rule: Rule) -> Tensor:
    """Updates the moments, and puts Adam's step for a rate of `rule.seen(0)` in `gradient`."""
    first, second = state["first"], state["second"]
    first.lerp_(gradient, 1 - rule.betas[0])
    second.mul_(rule.betas[1]).addcmul_(gradient, gradient, value=1 - rule.betas[1])
    return torch.div(first, rule.root(second, out=gradient), out=gradient)


def inverse_root(gram: Tensor) -> Tensor:
    """For gram = S'S, a matrix P for which the singular values of S P are near 1, as in Muon."""
    a, b, c = QUINTIC
    size = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True).clamp_min_(tiny(gram) ** 0.5)
    current = gram / size
    eye = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device)
    whole = factor = torch.baddbmm(current, current, current, beta=b, alpha=c).add_(eye, alpha=a)
    for _ in range(ROUNDS - 1):
        current = torch.bmm(factor, torch.bmm(current, factor))
        factor = torch.baddbmm(current, current, current, beta=b, alpha=c).add_(eye, alpha=a)
        whole = torch.bmm(whole, factor)
    return whole.mul_(size.rsqrt_())


def levelling(gram: Tensor, root: Tensor) -> Tensor:
    """`root`, scaled so that S P has the inner product with S that S has itself.

    A step of rank 1, or one whose singular values are equal already, is thus unchanged.
    """
    after = (gram * root).sum(dim=(1, 2), keepdim=True).clamp_min_(tiny(gram))
    return root * gram.diagonal(dim1=1, dim2=2).sum(dim=1).view(-1, 1, 1).div_(after)


def inverse(gram: Tensor, root: Tensor) -> Tensor:
    """The C for which S C S' nearly projects on the columns of S, and lengthens nothing."""
    root = torch.baddbmm(root, root, torch.bmm(root, torch.bmm(gram, root)), beta=1.5, alpha=-0.5)
    return torch.bmm(root, root)


def record_error(shares: Tensor, inside: Tensor, outside: Tensor) -> None:
    """Keeps shares of the gradient's squared norm, so that no one large step drowns the rest."""
    parts = torch.cat([inside, outside], dim=1)
    shares.lerp_(parts / (inside + outside).clamp_min_(tiny(inside)), 1 - ERROR_DECAY)
