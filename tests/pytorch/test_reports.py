"""Ranks and errors, against gradients whose spectra are known."""

import doctest

import pytest
import torch
from torch import nn

import rankstream.torch
from rankstream.torch import StreamAdamW, ulra


def orthogonal(rows, columns):
    return torch.linalg.qr(torch.randn(rows, columns)).Q


def follow(spectrum, steps, **settings):
    weight = nn.Parameter(torch.zeros(512, 256))
    optimizer, right = StreamAdamW([weight], **settings), orthogonal(256, 256)
    for step in range(steps):
        weight.grad = orthogonal(512, 256) * spectrum(step) @ right.T
        optimizer.step()
    return optimizer.report()[0], optimizer.state[weight]


@pytest.mark.parametrize(("tolerance", "least"), [(0.3, 8), (0.04, 16), (1e-8, 64)])
def test_the_rank_follows_the_tolerance_up_to_its_cap(tolerance, least):
    """Ranks come in fours, and the first is judged from a rough basis."""
    layer, state = follow(lambda _: 0.8 ** torch.arange(256), 40, tolerance=tolerance)
    rank = layer["rank"]
    assert least <= rank <= min(least + 4, 64)
    assert layer["tolerance_met"] == (tolerance > 1e-8)
    assert layer["error"] == pytest.approx(0.8**rank, rel=0.15, abs=2e-4)
    held = sum(value.nbytes for value in state.values() if isinstance(value, torch.Tensor))
    assert layer["bytes"] == held <= layer["adamw_bytes"] / 4 == 512 * 256 * 2


def test_the_rank_grows_when_the_gradient_widens():
    layer, _ = follow(lambda step: 1.0 * (torch.arange(256) < (14 if step else 2)), 200)
    assert 14 <= layer["rank"] <= 32
    assert layer["error"] < 0.1


def test_a_converted_layer_estimates_what_lies_outside_its_basis(converting):
    model, optimizer = converting.adopt(nn.Linear(128, 256, bias=False))
    true = []
    for _ in range(60):
        x = (torch.randn(64, 128) * 0.95 ** torch.arange(128)).to(converting.device)
        delta = torch.randn(64, 256, device=converting.device)
        optimizer.zero_grad()
        model(x).backward(delta)
        gradient, basis = delta.T @ x, model._leading
        true.append(((gradient - gradient @ basis @ basis.T).norm() / gradient.norm()).item())
        optimizer.step()
    (layer,) = optimizer.report()
    assert true[-1] < 1.3 * 0.95**model.rank
    squares = torch.tensor(true).square() @ (weights := 0.95 ** torch.arange(60).flip(0))
    assert layer["error"] == pytest.approx((squares / weights.sum()).sqrt().item(), rel=0.1)
    assert layer["bytes"] <= layer["adamw_bytes"] / 2
    assert "weight" in str(optimizer.report())


def test_ulra_tells_narrow_gradients_from_wide_ones(rig):
    model, _ = rig.adopt(nn.ModuleList([nn.Linear(96, 96), nn.Linear(96, 96), nn.BatchNorm1d(96)]))
    mixing = torch.randn(3, 96, device=rig.device)

    def loss(model, batch):
        narrow, wide = model[0](batch[0][:, :3] @ mixing), model[1](model[2](batch[0]))
        return ((narrow + wide) * batch[1]).sum()

    before = rig.weights(model)
    found = ulra(model, loss, torch.randn(4, 2, 400, 96, device=rig.device), tolerance=0.01)
    assert (found["0.weight"].verdict, found["0.weight"].rank) == ("streamable", 3)
    assert found["1.weight"].verdict == "non-streamable"
    torch.testing.assert_close(rig.weights(model), before, rtol=0, atol=0)
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("name", rankstream.torch.__all__)
def test_docstring_examples(name):
    text = getattr(rankstream.torch, name).__doc__
    example = doctest.DocTestParser().get_doctest(text, dict(vars(rankstream.torch)), name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
