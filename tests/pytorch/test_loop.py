"""What an ordinary training loop does to an optimizer."""

import copy
import io

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import rankstream
from rankstream.torch import StreamAdamW


def assert_finite(model, optimizer):
    states = [value for state in optimizer.state.values() for value in state.values()]
    assert all(torch.as_tensor(value).isfinite().all() for value in [*model.parameters(), *states])


def test_it_learns_as_well_as_adamw(rig, plain):
    model, optimizer = rig.network(lr=3e-3)
    twin, _ = plain.network()
    start = rig.loss(model, -1, 512).item()
    rig.train(model, optimizer, range(300), 64)
    rig.train(twin, torch.optim.AdamW(twin.parameters(), lr=3e-3), range(300), 64)
    assert all(layer["rank"] for layer in optimizer.report() if len(layer["shape"]) == 2)
    ours, theirs = (start - rig.loss(m, -1, 512).item() for m in (model, twin))
    assert ours > 0.95 * theirs > 0.1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("pause", [0, 4, 7, 8, 9, 10])
def test_a_resumed_run_equals_an_unbroken_one(rig, dtype, pause):
    whole = rig.train(*rig.network(dtype), range(18))
    model, optimizer = rig.network(dtype)
    rig.train(model, optimizer, range(pause))
    file = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    file.seek(0)
    model, optimizer = rig.network(dtype)
    rig.train(model, optimizer, [77, 78])
    for part, state in zip((model, optimizer), torch.load(file, weights_only=True), strict=True):
        part.load_state_dict(state)
    assert_close(rig.train(model, optimizer, range(pause, 18)), whole, rtol=0, atol=0)


def test_hooks_see_the_state_and_may_change_it(rig):
    model, optimizer = rig.network()
    rig.train(model, optimizer, range(3))
    saved, (_, other), seen = optimizer.state_dict(), rig.network(), []

    def older(_, given):
        states = {k: s | {"step": s["step"] + 4} for k, s in given["state"].items() if "step" in s}
        return given | {"state": states}

    other.register_load_state_dict_pre_hook(older)
    other.register_load_state_dict_post_hook(lambda loaded: seen.extend(loaded.state.values()))
    other.load_state_dict(saved)
    assert [int(state["step"]) for state in seen] == [7] * 4


def test_a_state_for_another_model_is_refused(rig):
    model, optimizer = rig.network()
    rig.train(model, optimizer, [0])
    _, other = rig.adopt(nn.Sequential(nn.Linear(48, 90), nn.Linear(90, 40)))
    with pytest.raises(rankstream.InputError, match="does not fit"):
        other.load_state_dict(optimizer.state_dict())


@pytest.mark.parametrize("kind", ["zero", "rank 1", "identity"])
def test_degenerate_gradients(rig, kind):
    model, optimizer = rig.adopt(nn.Linear(64, 64, bias=False), weight_decay=0)
    eye = torch.eye(64, device=rig.device)
    gradient = {"zero": 0 * eye, "rank 1": torch.ones_like(eye), "identity": eye}[kind]
    x, delta = (gradient[:1], gradient[:1]) if kind == "rank 1" else (eye, gradient)
    before = model.weight.detach().clone()
    for _ in range(20):
        optimizer.zero_grad()
        model(x).backward(delta)
        optimizer.step()
    assert_finite(model, optimizer)
    moved = model.weight - before
    assert not moved.any() if kind == "zero" else (moved * gradient).sum() < 0
    assert moved.abs().max() < 20 * 1e-3 * 10


@pytest.mark.parametrize("bad_step", [0, 3, 8])
def test_a_grad_scaler_skips_an_infinite_gradient(rig, bad_step):
    model, optimizer = rig.network()
    scaler = torch.amp.GradScaler(rig.device, init_scale=1024)
    for number in range(12):
        optimizer.zero_grad()
        before = rig.weights(model)
        x, y = rig.batch(number)
        x[0, 0] = torch.inf if number == bad_step else x[0, 0]
        scaler.scale(nn.functional.mse_loss(model(x), y)).backward()
        scaler.step(optimizer)
        scaler.update()
        assert torch.equal(model[0].weight, before["0.weight"]) == (number == bad_step)
    assert_finite(model, optimizer)
    assert scaler.get_scale() == 512


def test_four_batches_of_two_are_one_of_eight(rig):
    whole = rig.train(*rig.network(torch.float64, rank=4), range(12))
    model, optimizer = rig.network(torch.float64, rank=4)
    for number in range(12):
        optimizer.zero_grad()
        for x, y in zip(*(part.split(2) for part in rig.batch(number)), strict=True):
            (nn.functional.mse_loss(model(x.double()).float(), y) / 4).backward()
        optimizer.step()
    assert_close(rig.weights(model), whole, rtol=0, atol=1e-6)


def test_the_logged_rate_is_the_applied_one(rig):
    moves = []
    for factor in 1, 3:
        model, optimizer = rig.network(torch.float64)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n, f=factor: f * n)
        start = rig.weights(model)
        assert_close(rig.train(model, optimizer, [0]), start, rtol=0, atol=0)
        schedule.step()
        assert schedule.get_last_lr() == [factor * 1e-3]
        moves.append(rig.train(model, optimizer, [1])["0.weight"] - start["0.weight"])
    assert moves[0].any()
    assert_close(moves[1], 3 * moves[0])


def test_clipping_scales_all_that_the_step_sees(rig):
    clipped, optimizer = rig.network(torch.float64, rank=4)
    scaled, other = rig.network(torch.float64, rank=4)
    for number in range(8):
        optimizer.zero_grad()
        other.zero_grad()
        ((1 + 9 * (number % 2)) * rig.loss(clipped, number)).backward()
        norm = nn.utils.clip_grad_norm_(clipped.parameters(), 0.01)
        (0.01 / (norm + 1e-6) * (1 + 9 * (number % 2)) * rig.loss(scaled, number)).backward()
        optimizer.step()
        other.step()
    assert_close(rig.weights(clipped), rig.weights(scaled), rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_small_updates_are_not_rounded_away(rig, dtype):
    moves = []
    for kind in dtype, torch.float32:
        model = nn.Linear(64, 128)
        for parameter in model.parameters():
            nn.init.constant_(parameter, 0.75)
        model, optimizer = rig.adopt(model, kind, lr=1e-5, weight_decay=0)
        for _ in range(200):
            optimizer.zero_grad()
            model(torch.ones(2, 64, dtype=kind, device=rig.device)).mean().backward()
            optimizer.step()
        moves.append([(0.75 - p.float()).mean().item() for p in (model.weight, model.bias)])
    assert min(moves[1]) > 1e-4
    assert moves[0] == pytest.approx(moves[1], rel=0.3)


def test_autocast(rig):
    model, optimizer = rig.network(lr=3e-3, max_rank=16)
    exact, other = rig.network(lr=3e-3, max_rank=16)
    with torch.autocast(rig.device, torch.bfloat16, cache_enabled=False):
        rig.train(model, optimizer, range(60), 64)
    rig.train(exact, other, range(60), 64)
    assert rig.loss(model, -1, 512).item() == pytest.approx(rig.loss(exact, -1, 512).item(), 0.03)
    bases = [state["basis"] for state in optimizer.state.values() if "basis" in state]
    assert {basis.dtype for basis in bases} == {torch.float32}


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing_changes_nothing(rig, reentrant):
    whole = rig.train(*rig.network(), range(12))
    model, optimizer = rig.network()
    for number in range(12):
        optimizer.zero_grad()
        x, y = rig.batch(number)
        output = checkpoint(model, x.requires_grad_(), use_reentrant=reentrant)
        nn.functional.mse_loss(output, y).backward()
        model(x + 1)  # An evaluation whose graph is dropped.
        optimizer.step()
    assert_close(rig.weights(model), whole, rtol=0, atol=0)


def test_the_signs_and_order_of_the_basis_do_not_matter(rig):
    model, optimizer = rig.network(torch.float64, rank=4)
    rig.train(model, optimizer, range(6), 32)
    twin, other = rig.network(torch.float64, rank=4)
    twin.load_state_dict(model.state_dict())
    saved = copy.deepcopy(optimizer.state_dict())
    for state in saved["state"].values():
        if "basis" in state:
            rank = state["first"].shape[1]
            order = torch.randperm(rank)
            signs = torch.tensor([-1.0, 1], device=rig.device).repeat(rank // 2)
            state["basis"][:, :rank] = state["basis"][:, order] * signs
            state["first"] = state["first"][:, order] * signs
            state["second"] = state["second"][:, order]
            if "strength" in state:
                state["strength"] = state["strength"][order]
    other.load_state_dict(saved)
    ours = rig.train(twin, other, range(6, 20), 32)
    assert_close(ours, rig.train(model, optimizer, range(6, 20), 32), rtol=0, atol=1e-7)


class Watch(TorchDispatchMode):
    """Notes each operation's name, and the size of each new tensor."""

    def __init__(self):
        super().__init__()
        self.names, self.sizes = set(), [0]

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        old = {x.untyped_storage().data_ptr() for x in given}
        self.names.add(operation.__name__.split(".")[0])
        self.sizes += [
            x.numel()
            for x in tree_leaves(result)
            if isinstance(x, torch.Tensor) and x.untyped_storage().data_ptr() not in old
        ]
        return result


def test_no_step_decomposes_or_copies_a_large_matrix(rig):
    model, optimizer = rig.adopt(nn.Linear(1024, 12288, bias=False))
    for _ in range(9):
        optimizer.zero_grad()
        model(torch.randn(16, 1024, device=rig.device)).square().mean().backward()
        with Watch() as watch:
            optimizer.step()
        assert max(watch.sizes) <= model.weight.numel() / 3
        assert not any("svd" in name or "eig" in name for name in watch.names)


def test_a_converted_layer_never_forms_its_gradient_or_saves_its_input(converting):
    model, optimizer = converting.adopt(nn.Linear(256, 512))
    x = torch.randn(16, 256, device=converting.device)
    for _ in range(12):
        saved = []
        optimizer.zero_grad()
        hooks = torch.autograd.graph.saved_tensors_hooks(
            lambda t, s=saved: s.append(t) or t, lambda t: t
        )
        with Watch() as watch:
            with hooks:
                output = model(x)
            output.sum().backward()
            optimizer.step()
        assert max(watch.sizes) <= model.weight.numel() / 2
        assert saved
        assert all(tensor.shape != x.shape for tensor in saved)
        assert model.weight.grad is None


def test_cuda_steps_between_reviews_do_not_synchronize(rig):
    if rig.device != "cuda":
        pytest.skip("Only a GPU can be waited for.")
    model, optimizer = rig.network()
    rig.train(model, optimizer, range(8))
    for number in range(8, 15):
        rig.loss(model, number).backward()
        torch.cuda.set_sync_debug_mode("error")
        try:
            optimizer.step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert_finite(model, optimizer)


def test_groups_have_their_own_settings(rig):
    model, _ = rig.network()
    groups = [{"params": model[0].parameters(), "lr": 0}, {"params": model[2].parameters()}]
    optimizer = StreamAdamW(groups, lr=0.1, weight_decay=0.5)
    before = rig.weights(model)
    assert optimizer.step(lambda: (0 * rig.loss(model, 0)).backward() or 7) == 7
    assert_close(model[0].weight, before["0.weight"], rtol=0, atol=0)
    assert_close(model[2].weight, 0.95 * before["2.weight"])
