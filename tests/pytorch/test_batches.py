"""Steps on stacks: the same results as one matrix at a time, in few operations, on any device."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import LlamaConfig, LlamaForCausalLM

from rankstream.torch import StreamAdamW, _noise, stream_layers

SMOL = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


class Operations(TorchDispatchMode):
    """Notes their names, and the devices of their results that are more than one number."""

    def __init__(self):
        super().__init__()
        self.names, self.devices = [], set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        self.names.append(operation.__name__)
        tensors = (x for x in tree_leaves(result) if isinstance(x, torch.Tensor))
        self.devices |= {x.device.type for x in tensors if x.ndim}
        return result


def test_a_stack_steps_as_its_matrices_do_alone(rig):
    """All bases move at the first step, and a layer's then waits for the turn of its batch."""
    layers = nn.ModuleList(nn.Linear(40, 72) for _ in range(3))
    layers, together = rig.adopt(layers, torch.float64, rank=6)
    twins = copy.deepcopy(layers)
    alone = [StreamAdamW(twin.parameters(), rank=6) for twin in twins]
    for batch in torch.randn(12, 3, 16, 40, dtype=torch.float64, device=rig.device):
        for k, x in enumerate(batch):
            for each in layers, twins:
                (10**k * each[k](x).sin().mean()).backward()
        for optimizer in together, *alone:
            optimizer.step()
            optimizer.zero_grad()
    assert_close(layers.state_dict(), twins.state_dict(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 72), (72, 40)])
def test_blocks_of_rows_step_as_a_whole_matrix_does(rig, shape, monkeypatch):
    ends = []
    for entries in 10**6, 500:
        monkeypatch.setattr("rankstream.torch._steps.BLOCK_ENTRIES", entries)
        monkeypatch.setattr("rankstream.torch._sketched.BATCH_ENTRIES", entries)
        torch.manual_seed(0)
        model, optimizer = rig.adopt(nn.Linear(*shape), torch.float64)
        for x in torch.randn(20, 64, shape[0], dtype=torch.float64, device=rig.device):
            optimizer.zero_grad()
            model(x).sin().mean().backward()
            optimizer.step()
        ends.append(model.weight)
    assert_close(*ends, rtol=0, atol=1e-9)


def test_stacked_experts_step_as_separate_matrices_do(device):
    experts = nn.Parameter(torch.randn(3, 40, 72, dtype=torch.float64, device=device))
    apart = [nn.Parameter(expert.detach().clone()) for expert in experts]
    optimizers = StreamAdamW([experts], rank=6), StreamAdamW(apart, rank=6)
    for _ in range(12):
        experts.grad = torch.randn_like(experts)
        for expert, gradient in zip(apart, experts.grad, strict=True):
            expert.grad = gradient
        for optimizer in optimizers:
            optimizer.step()
    assert_close(experts, torch.stack(apart), rtol=0, atol=1e-9)
    assert optimizers[0].report()[0]["bytes"] == sum(r["bytes"] for r in optimizers[1].report())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_step_reads_nothing_from_the_device_and_draws_nothing(rig, dtype):
    """A tensor on the meta device has no values, so reading one raises an error."""
    rig.device = "meta"
    model, optimizer = rig.network(dtype, rank=4, fused=dtype == torch.bfloat16)
    for number in range(7):
        rig.loss(model, number).backward()
        with Operations() as seen:
            optimizer.step()
        assert seen.devices == {"meta"}
        assert not [name for name in seen.names if name.startswith(("rand", "normal", "uniform"))]
    assert {int(state["step"]) for state in optimizer.state.values()} == {7}


def test_a_model_of_135m_weights_steps_in_few_operations():
    with torch.device("meta"):
        model = LlamaForCausalLM(LlamaConfig(**SMOL))
    assert not stream_layers(model).skipped
    optimizer = StreamAdamW(model.parameters())
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1 or "sketch" in name:
            parameter.grad = torch.empty(parameter.shape, device="meta")
    optimizer.step()
    with Operations() as seen:
        optimizer.step()
    assert 211 < len(seen.names) <= 1500


def test_second_moments_in_bfloat16_follow_changes_below_its_resolution(plain):
    """Rounded to the nearest, a mean with a weight of 0.001 would stop at about a quarter."""
    weight = nn.Parameter(torch.zeros(80, 32, device=plain.device))
    optimizer, sizes = StreamAdamW([weight], rank=1), torch.rand(80, device=plain.device) + 1
    weight.grad = sizes[:, None].repeat(1, 32)
    for _ in range(700):
        optimizer.step()
    second = optimizer.state[weight]["second"]
    assert second.dtype == torch.bfloat16
    assert_close(second[:, 0].float(), 32 * sizes**2 * (1 - 0.999**700), rtol=0.05, atol=0)


def test_rounding_keeps_a_gpus_nan():
    nan = torch.tensor([0x7FFFFFFF], dtype=torch.int32).view(torch.float32)
    assert _noise.round_(nan, torch.bfloat16, 77).isnan().all()


def test_a_second_optimizer_gives_each_layer_the_columns_that_it_picked(converting):
    layers, optimizer = converting.adopt(nn.ModuleList(nn.Linear(64, 64) for _ in "12"))
    x = torch.randn(32, 64, device=converting.device)
    for count in 2, 1, 1:
        sum(layer(x).sin().sum() for layer in layers[:count]).backward()
        optimizer.step()
        optimizer.zero_grad()
    twins = copy.deepcopy(layers)
    for group in layers, twins[:1], twins[1:]:
        sum(layer(x).sin().sum() for layer in group).backward()
        StreamAdamW(group.parameters()).step()
    assert_close(layers.state_dict(), twins.state_dict())
