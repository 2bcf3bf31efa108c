"""No converted layer stops training, or runs away, without a word."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

import rankstream
from rankstream.torch import StreamAdamW, stream_layers


def test_regression_on_wide_white_noise_is_stable():
    teacher = torch.randn(512, 16) / 512**0.5
    model = nn.Sequential(nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 16))
    stream_layers(model)
    optimizer, losses = StreamAdamW(model.parameters()), []
    for x in torch.randn(300, 64, 512):
        loss = nn.functional.mse_loss(model(x), (x @ teacher).tanh())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert max(losses) < 1.5 * losses[0]
    assert losses[-1] < losses[0] / 4


def test_groups_that_are_chosen_by_name_train_the_weights(converting):
    model, _ = converting.network()
    model = copy.deepcopy(model)  # No optimizer has this one's layers.
    before = converting.weights(model)
    named = [(name, p) for name, p in model.named_parameters() if p.requires_grad]
    weights, biases = ([p for name, p in named if word in name] for word in ("weight", "bias"))
    with pytest.warns(rankstream.DataWarning, match="no StreamAdamW has its"):
        converting.train(model, StreamAdamW(biases), [0])
    after = converting.train(model, StreamAdamW([{"params": weights}, {"params": biases}]), [1])
    assert not any(after[name].equal(before[name]) for name in before)


@pytest.mark.parametrize(
    "change",
    [
        parametrizations.spectral_norm,
        lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
        lambda layer: setattr(layer, "weight", nn.Parameter(layer.weight.clone())),
    ],
)
def test_a_weight_that_is_replaced_later_is_refused(converting, change):
    model, optimizer = converting.network()
    change(model[0])
    with pytest.raises(RuntimeError, match="Convert the model last"):
        converting.train(model, optimizer, [0])


def test_a_model_may_be_initialized_after_its_conversion():
    with torch.device("meta"):
        model = nn.Linear(64, 64)
    stream_layers(model)
    for parameter in model.to_empty(device="cpu").parameters():
        nn.init.normal_(parameter)
    before = model.weight.clone()
    for x in torch.randn(2, 8, 64):
        model(x).sum().backward()
    StreamAdamW(model.parameters()).step()
    assert not model.weight.equal(before)


def test_a_copied_optimizer_keeps_to_itself():
    optimizer = StreamAdamW(nn.Linear(4, 4).parameters(), replicas=False)
    assert copy.deepcopy(optimizer)._replicas is False
