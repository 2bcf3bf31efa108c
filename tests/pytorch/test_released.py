"""What the first release saved."""

import copy
import runpy
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

FIXTURES = Path(__file__).parent.parent / "fixtures"
RECIPE = runpy.run_path(str(FIXTURES / "make_optimizer.py"))


def whole_mean(state, shape):
    if "basis" not in state:
        return state["exp_avg"]
    mean = state["first"] @ state["basis"][:, : state["first"].shape[1]].T
    return mean if mean.shape == shape else mean.T


@pytest.mark.parametrize("case", RECIPE["CASES"])
def test_a_state_loads_and_resumes(case):
    weights, saved, then, later = torch.load(FIXTURES / "optimizer-1.pt", weights_only=True)[case]
    model, optimizer = RECIPE["make"](*case)
    model.load_state_dict(weights)
    optimizer.load_state_dict(saved)
    assert model().item() == pytest.approx(then)

    parameters = dict(model.named_parameters())
    for group in saved["param_groups"]:
        for number, name in zip(group["params"], group["param_names"], strict=True):
            if not (old := saved["state"].get(number)):
                continue
            tied = case[0] and name == "embedding.weight"
            new = optimizer.state[parameters["head.sketch_weight" if tied else name]]
            shape = parameters[name.replace("sketch_", "")].shape
            assert new["step"] == 12
            before, after = whole_mean(old, shape), whole_mean(new, shape)
            if tied and "basis" not in old:  # Only the part in the layer's basis can be kept.
                before = before @ new["basis"] @ new["basis"].T
            assert_close(after, before, rtol=0, atol=1e-7)
            if not tied and "second" in old:
                assert new["second"].equal(old["second"])

    # Steps are no longer that release's, and a tied matrix now takes sketched ones.
    assert then - RECIPE["train"](model, optimizer, 15) > 0.6 * (then - later) > 0.05
    twin, other = RECIPE["make"](*case)
    twin.load_state_dict(model.state_dict())
    other.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert RECIPE["train"](twin, other, 6) == RECIPE["train"](model, optimizer, 6)


def test_a_pickled_model_and_optimizer_train_on():
    model, optimizer, x, y = torch.load(FIXTURES / "pickled-optimizer-1.pt", weights_only=False)
    assert_close(model(x), y)
    assert [layer.weight.requires_grad for layer in model] == [True, True, False]
    for _ in range(20):
        model(x).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    assert optimizer.state[model[0].sketch_weight]["step"] == 27
    assert model(x).square().mean() < 0.5 * y.square().mean()
