"""Numbers that look random, and the rounding that uses them.

They come from integer arithmetic, which every device does alike. A seeded generator would not do:
two models of GPU can draw different numbers from one seed, and replicas would drift apart.
"""

import torch
from torch import Tensor

WORD = (1 << 32) - 1
# What float32 has and bfloat16 lacks.
LOW_BITS = (1 << 16) - 1
# The golden ratio's share of 2^16. Its multiples spread evenly over any run of steps.
GOLDEN_STRIDE = 40503
# Hashes are made at least this many at a time.
SUPPLY = 1 << 14


def hashes(count: int, device: torch.device, *key: int) -> Tensor:
    """Whole numbers below 2^16 that depend on the key alone. No product here overflows."""
    seed = 0
    for part in key:
        seed = (seed * 1_000_003 + part + 1) * 0x9E3779B1 & WORD
    mixed = torch.arange(seed, seed + count, device=device)
    for multiplier in 0x21F0AAAD, 0x735A2D97, 0x21F0AAAD:
        mixed.bitwise_and_(WORD).bitwise_xor_(mixed >> 15).mul_(multiplier)
    return (mixed >> 16).bitwise_and_(LOW_BITS).int()


def uniform(shape: tuple[int, ...], device: torch.device, dtype: torch.dtype, *key: int) -> Tensor:
    """Entries between -1 and 1."""
    drawn = hashes(torch.Size(shape).numel(), device, *key).view(shape).to(dtype)
    return drawn.add_(0.5).div_(1 << 15).sub_(1)


def threshold(step: int) -> int:
    return step * GOLDEN_STRIDE & LOW_BITS


def round_(exact: Tensor, dtype: torch.dtype, noise: Tensor | int) -> Tensor:
    """Rounds float32 values in place to ones that `dtype` has, up or down as `noise` decides.

    With noise spread evenly below 2^16 the mean is unchanged, so small updates are not lost.
    """
    if dtype == torch.bfloat16:
        # A GPU's NaN has all bits set but the sign, and would overflow.
        exact.view(torch.int32).clamp_max_(WORD // 2 - LOW_BITS).add_(noise).bitwise_and_(~LOW_BITS)
        return exact
    kind = torch.finfo(dtype)
    gap = exact.abs().clamp_min_(kind.tiny).log2_().floor_().exp2_().mul_(kind.eps)
    return exact.div_(gap).add_(noise, alpha=1 / (1 << 16)).floor_().mul_(gap)


class Rounding:
    """Rounds the weights of one step. Each entry has noise of its own, made from few hashes."""

    def __init__(self, device: torch.device, *key: int) -> None:
        self._device, self._key = device, key
        self._supply: Tensor | None = None
        self._refills = 0

    def _take(self, count: int) -> Tensor:
        if self._supply is None or len(self._supply) < count:
            self._refills += 1
            self._supply = hashes(max(count, SUPPLY), self._device, *self._key, self._refills)
        taken, self._supply = self._supply[:count], self._supply[count:]
        return taken

    def __call__(self, exact: Tensor, dtype: torch.dtype) -> Tensor:
        """`exact` is contiguous. A row's number xor a column's is uniform for every entry."""
        if exact.ndim < 2:
            return round_(exact, dtype, self._take(exact.numel()).view(exact.shape))
        by_row = self._take(exact.shape[:-1].numel()).view(*exact.shape[:-1], 1)
        return round_(exact, dtype, by_row ^ self._take(exact.shape[-1]))
