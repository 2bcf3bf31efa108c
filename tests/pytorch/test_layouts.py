"""A converted layer takes the sparse and nested inputs that the plain one takes."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from rankstream.torch import StreamAdamW, stream_layers

pytestmark = pytest.mark.filterwarnings("ignore:.*(beta state|prototype stage|invariant checks)")


def jagged(rows):
    return torch.nested.as_nested_tensor(list(rows.split([1, len(rows) - 1])), layout=torch.jagged)


LAYOUTS = {
    "coo": torch.Tensor.to_sparse,
    "csr": torch.Tensor.to_sparse_csr,
    "csc": torch.Tensor.to_sparse_csc,
    "jagged": jagged,
    "jagged heads": lambda rows: jagged(rows.view(6, 2, -1)),
    "nested": lambda rows: torch.nested.as_nested_tensor(list(rows.split([5, 7]))),
}


def loss_of(output):
    return sum(part.sin().sum() for part in output.unbind())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients_are_those_of_the_plain_layer(layout, device, picker):
    plain = nn.Linear(64, 96).to(device)
    layer = copy.deepcopy(plain)
    stream_layers(layer)
    dense, optimizer = copy.deepcopy(layer), StreamAdamW(layer.parameters())
    rows = (torch.randn(12, 64, device=device) - 0.5).relu()
    inputs = [rows.clone().requires_grad_() for _ in range(3)]
    losses = [
        loss_of(plain(LAYOUTS[layout](inputs[0]))),
        loss_of(layer(LAYOUTS[layout](inputs[1]))),
        loss_of(dense(inputs[2])),
    ]
    sum(losses).backward()
    assert_close(losses[1], losses[0])
    assert_close(inputs[1].grad, inputs[0].grad)
    assert_close(layer.bias.grad, plain.bias.grad)
    assert_close(layer.sketch_weight.grad, plain.weight.grad @ picker(layer))
    assert_close(layer._witness.grad, dense._witness.grad)
    optimizer.step()
    assert loss_of(layer(rows)) < losses[1]


def test_jagged_tokens_pass_a_tied_embedding_and_a_residual_connection(device, picker):
    plain = nn.Sequential(nn.Embedding(96, 64), nn.Linear(64, 64), nn.Linear(64, 96)).to(device)
    plain[2].weight = plain[0].weight
    model = copy.deepcopy(plain)
    stream_layers(model)
    tokens = jagged(torch.randint(96, (9,), device=device))
    for embedding, inner, head in plain, model:
        hidden = embedding(tokens)
        head(hidden + inner(hidden)).values().logsumexp(dim=1).mean().backward()
    for k in 1, 2:
        assert_close(model[k].sketch_weight.grad, plain[k].weight.grad @ picker(model[k]))
