"""Narrow matrices whose gradients fit no basis go to one whole momentum."""

import io

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)
from torch.testing import assert_close

from rankstream.torch import StreamAdamW


def on_noise(weight, optimizer, steps, mask=1):
    for step in steps:
        noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(step))
        weight.grad = noise.to(weight) * mask
        optimizer.step()
    return optimizer.report()[0]


def fresh(shape, device, dtype=torch.float32, **settings):
    weight = nn.Parameter(torch.zeros(shape, dtype=dtype, device=device))
    return weight, StreamAdamW([weight], **settings)


def test_only_an_unmet_tolerance_leads_there_and_the_state_stays_small(device):
    found = on_noise(*fresh((256, 128), device), range(20))
    assert (found["rank"], found["error"], found["tolerance_met"]) == (128, 0, True)
    assert found["bytes"] < 0.26 * found["adamw_bytes"]
    assert on_noise(*fresh((256, 128), device, max_rank=64), range(20))["rank"] <= 64
    assert on_noise(*fresh((256, 128), device, rank=8), range(20))["rank"] == 8
    assert on_noise(*fresh((512, 512), device), range(20))["rank"] == 64
    two_columns = (torch.arange(128) < 2).to(device)
    assert on_noise(*fresh((256, 128), device), range(20), two_columns)["rank"] < 16


def test_a_step_is_what_an_svd_gives(device):
    weight, optimizer = fresh((90, 40), device, torch.float64, lr=1, weight_decay=0, eps=0)
    on_noise(weight, optimizer, range(20))
    state = optimizer.state[weight]
    first, rows, columns = (state[key].cpu().numpy().copy() for key in ("first", "rows", "columns"))
    before = weight.detach().clone()
    on_noise(weight, optimizer, [20], 3)

    gradient = weight.grad.cpu().numpy()
    rows = 0.999 * rows + 0.001 * np.mean(gradient**2, axis=1)
    columns = 0.999 * columns + 0.001 * np.mean(gradient**2, axis=0)
    nesterov = (0.9 * (0.9 * first + 0.1 * gradient) + 0.1 * gradient) / (1 - 0.9**22)
    divisor = np.sqrt(np.outer(rows / (1 - 0.999**21), columns / columns.mean()))
    adam = nesterov / divisor / max(1, np.sqrt(np.mean((gradient / divisor) ** 2)))
    left, values, right = np.linalg.svd(adam, full_matrices=False)
    for _ in range(2):
        values /= np.sum(values**4) ** 0.25
        for _ in range(3):
            values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    step = left * values @ right
    step *= np.linalg.norm(adam) / np.linalg.norm(step)
    assert_close((before - weight).cpu(), torch.from_numpy(step), rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [(90, 40), (40, 90)])
@pytest.mark.parametrize("pause", [3, 20])
@pytest.mark.parametrize("way", ["file", "full", "flat", "as ZeRO loads"])
def test_a_run_resumes_exactly_before_and_after_the_change(device, shape, pause, way):
    weight, optimizer = fresh(shape, device)
    assert (on_noise(weight, optimizer, range(pause))["rank"] == 40) == (pause == 20)
    twin, resumed = fresh(shape, device)
    if way in ("full", "flat"):
        full, weight.grad = way == "full", None
        options = StateDictOptions(full, cpu_offload=full, flatten_optimizer_state_dict=not full)
        saved = get_optimizer_state_dict(nn.ParameterList([weight]), optimizer, options=options)
        set_optimizer_state_dict(nn.ParameterList([twin]), resumed, saved, options=options)
    else:
        torch.save(optimizer.state_dict(), file := io.BytesIO())
        saved = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
        if way == "file":
            resumed.load_state_dict(saved)
        else:
            resumed.state[twin] = saved["state"][0]
    twin.data.copy_(weight)
    for run in (weight, optimizer), (twin, resumed):
        assert on_noise(*run, range(pause, 25))["rank"] == 40
    assert torch.equal(twin, weight)


@pytest.mark.parametrize("shape", [(90, 40), (40, 90)])
@pytest.mark.parametrize("masked", [False, True])
def test_entries_without_a_gradient_stay(device, shape, masked):
    mask = torch.rand(shape, device=device) < (0.7 if masked else 1)
    mask[3], mask[:, 5] = False, False
    weight, optimizer = fresh(shape, device, masked=masked)
    assert on_noise(weight, optimizer, range(25), mask)["rank"] == 40
    assert torch.equal(weight != 0, mask)


@pytest.mark.parametrize("size", [0, 1e-15, 1e15])
def test_extreme_gradients_leave_finite_weights(device, size):
    weight, optimizer = fresh((90, 40), device, betas=(0.0, 0.9))
    on_noise(weight, optimizer, range(20))
    on_noise(weight, optimizer, range(20, 25), size)
    assert weight.abs().max() < 1


def test_an_outlier_does_not_lengthen_later_steps(device):
    weight, optimizer = fresh((90, 40), device, lr=1, weight_decay=0)
    on_noise(weight, optimizer, range(20))
    on_noise(weight, optimizer, [20], 1 + 1e5 * torch.eye(90, 1).mul(torch.eye(1, 40)).to(device))
    on_noise(weight, optimizer, range(21, 60))
    before = weight.detach().clone()
    on_noise(weight, optimizer, [60])
    assert (weight - before).square().mean().sqrt() < 0.4


def test_a_row_comes_to_rest_once_its_gradients_end(device):
    weight, optimizer = fresh((900, 40), device, lr=1, weight_decay=0)
    on_noise(weight, optimizer, range(20))
    others = (torch.arange(900, device=device) > 0)[:, None]
    on_noise(weight, optimizer, range(20, 60), others)
    before = weight.detach().clone()
    on_noise(weight, optimizer, [60], others)
    moves = (weight - before).norm(dim=1)
    assert moves[0] < 0.05 * moves[1:].mean()


def test_the_report_shows_a_ruined_state(device):
    weight, optimizer = fresh((90, 40), device)
    on_noise(weight, optimizer, range(20))
    assert on_noise(weight, optimizer, [20], torch.nan)["tolerance_met"] is False
