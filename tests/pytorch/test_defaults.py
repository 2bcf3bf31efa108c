"""PyTorch's default type and device must not reach the optimizer's own tensors."""

import contextlib
import copy

import pytest
import torch
from torch.testing import assert_close

from rankstream.torch import StreamAdamW, ulra


@contextlib.contextmanager
def defaults(dtype, device="cpu"):
    torch.set_default_dtype(dtype)
    try:
        with torch.device(device):
            yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("weights", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    "default", [(torch.bfloat16, "cpu"), (torch.float16, "meta"), (torch.float64, "meta")]
)
def test_the_defaults_change_no_step_and_no_state(rig, weights, default):
    def result(surroundings):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(48, 96), torch.nn.Linear(96, 40))
        batches = [rig.batch(number)[0].to(weights) for number in range(30)]
        with surroundings:
            model, optimizer = rig.adopt(model, weights)
            for x in batches:
                optimizer.zero_grad()
                model(x).float().square().mean().backward()
                optimizer.step()
                optimizer.load_state_dict(optimizer.state_dict())
            return model.state_dict(), optimizer.state_dict()["state"]

    assert_close(result(defaults(*default)), result(defaults(torch.float32)), rtol=0, atol=0)


@pytest.mark.parametrize("way", ["fresh", "state_dict", "pickle"])
def test_steps_are_counted_beyond_what_bfloat16_holds(way):
    bias = torch.nn.Parameter(torch.zeros(3))
    bias.grad = torch.ones(3)
    with defaults(torch.bfloat16):
        optimizer = StreamAdamW([bias])
        optimizer.step()
        if way != "fresh":
            optimizer.state[bias]["step"] = torch.ones(())
        if way == "state_dict":
            optimizer.load_state_dict(optimizer.state_dict())
        elif way == "pickle":
            bias, optimizer = copy.deepcopy((bias, optimizer))
            bias.grad = torch.ones_like(bias)
        for _ in range(299):
            optimizer.step()
    assert optimizer.state[bias]["step"].item() == 300


def test_ulra_gathers_its_gradients_on_the_cpu():
    model, batches = torch.nn.Linear(64, 64), [tuple(torch.randn(2, 2, 64)) for _ in range(4)]
    expected = ulra(model, torch.nn.MSELoss(), batches, tolerance=0.01)["weight"].rank
    with defaults(torch.float16, "meta"):
        assert ulra(model, torch.nn.MSELoss(), batches, tolerance=0.01)["weight"].rank == expected
