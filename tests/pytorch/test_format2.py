"""Optimizers' states in format 2, and the pickles of the same release."""

import runpy
from pathlib import Path

import pytest
import torch

RECIPE = runpy.run_path(str(Path(__file__).parent.parent / "fixtures/make_format2.py"))


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("name", ["optimizer", "layers"])
def test_a_saved_run_has_its_loss_and_trains_on(name, pickled):
    folder, take_steps = RECIPE["HERE"], RECIPE["take_steps"]
    weights, state, then, later = torch.load(folder / f"{name}-state.pt", weights_only=True)
    if pickled:
        model, optimizer = torch.load(folder / f"{name}-pickled.pt", weights_only=False)
    else:
        model, optimizer = RECIPE["language_model"](converts=name == "layers")
        model.load_state_dict(weights)
        optimizer.load_state_dict(state)
    assert take_steps(model, optimizer, 0) == pytest.approx(then)
    assert then - take_steps(model, optimizer, 10) > 0.8 * (then - later) > 0.1
    assert {int(kept["step"]) for kept in optimizer.state.values() if kept} == {20}
