"""Weights that have no gradient do not move."""

import pytest
import torch
from torch import nn

import rankstream
from rankstream.torch import StreamAdamW, stream_layers


@pytest.mark.parametrize("shape", [(300, 48), (48, 300)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_padding_row_stays_zero(rig, shape, dtype):
    model, optimizer = rig.adopt(nn.Embedding(*shape, padding_idx=2), dtype)
    before = model.weight.detach().clone()
    for step in range(20):
        tokens = torch.randint(8 if step < 10 else shape[0], (500,), device=rig.device)
        optimizer.zero_grad()
        (model(tokens) - 1).square().mean().backward()
        optimizer.step()
    assert optimizer.report()[0]["rank"]
    assert (model.weight != before).any(dim=1).tolist() == [k != 2 for k in range(shape[0])]
    assert not model.weight[2].any()


@pytest.mark.parametrize("shape", [(64, 96), (96, 64)])
def test_the_weights_of_idle_inputs_and_outputs_stay(rig, shape):
    model, optimizer = rig.adopt(nn.Linear(*shape), weight_decay=0)
    before = model.weight.detach().clone()
    for x in torch.randn(20, 16, shape[0], device=rig.device):
        x[:, [1, 40]] = 0
        optimizer.zero_grad()
        model(x)[:, 3:].square().mean().backward()
        optimizer.step()
    idle = torch.zeros_like(before, dtype=torch.bool)
    idle[:3], idle[:, [1, 40]] = True, True
    assert torch.equal(model.weight == before, idle)


def test_masked_entries_stay_with_that_setting(plain):
    model, optimizer = plain.network(masked=True)
    mask = torch.rand_like(model[0].weight) < 0.5
    model[0].weight.data *= mask
    model[0].weight.register_hook(lambda gradient: gradient * mask)
    before = plain.weights(model)["0.weight"]
    after = plain.train(model, optimizer, range(12))["0.weight"]
    assert optimizer.report()[0]["rank"]
    assert torch.equal(after != before, mask)


def test_a_mask_that_a_converted_layer_cannot_apply_is_named(plain):
    model, _ = plain.network()
    model[0].weight.register_hook(torch.zeros_like)
    stream_layers(model)
    with pytest.warns(rankstream.DataWarning, match="weights of 0 have gradient hooks"):
        plain.train(model, StreamAdamW(model.parameters()), [0])
