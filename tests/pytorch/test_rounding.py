"""Products as a GPU takes them in TF32, whose factors keep ten bits of their fractions."""

import contextlib

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode


class TF32(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.__name__.split(".")[0].rstrip("_") in ("mm", "bmm", "addmm", "baddbmm"):
            factors = ((x.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF for x in args[-2:])
            args = (*args[:-2], *(bits.view(torch.float32) for bits in factors))
        return operation(*args, **(kwargs or {}))


def test_rounded_products_do_not_ruin_steps_on_inputs_of_low_rank(rig):
    excess = []
    for arithmetic in contextlib.nullcontext(), TF32():
        torch.manual_seed(1)
        mixing, truth = (torch.randn(n, 192, device=rig.device) / n**0.5 for n in (8, 192))
        model, optimizer = rig.adopt(nn.Linear(192, 192, bias=False))
        with arithmetic:
            for _ in range(400):
                x = torch.randn(64, 8, device=rig.device) @ mixing
                (model(x) - x @ truth + 0.3 * torch.randn_like(x)).square().mean().backward()
                optimizer.step()
                optimizer.zero_grad()
        excess.append((model(mixing) - mixing @ truth).square().sum(dim=0).mean().item())
    assert excess[1] < 1.3 * excess[0] < 0.003
