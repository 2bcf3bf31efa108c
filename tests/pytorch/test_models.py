"""Shapes of parameters, and ways in which models use them."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import rankstream
from rankstream.torch import StreamAdamW, stream_layers


def descend(model, optimizer, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss(model).backward()
        optimizer.step()


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((30, 20), {"rank": 99}),
        ((1, 300), {}),
        ((300, 1), {"maximize": True}),
        ((300,), {"betas": (0.5, 0.9), "eps": 1e-3}),
        ((), {}),
        ((4, 3, 3, 3), {"weight_decay": 0.3}),
        ((64, 64), {"amsgrad": True}),
        ((64, 64), {"dense": True}),
    ],
)
def test_where_rank_does_not_pay_it_is_exactly_adamw(device, shape, settings):
    ours = nn.Parameter(torch.randn(shape, device=device))
    theirs = copy.deepcopy(ours)
    known = {key: value for key, value in settings.items() if key not in ("rank", "dense")}
    optimizers = StreamAdamW([ours], **settings), torch.optim.AdamW([theirs], **known)
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn_like(ours)
        for optimizer in optimizers:
            optimizer.step()
    assert torch.equal(ours, theirs)
    assert optimizers[0].report()[0]["rank"] is None


def test_gradients_inside_the_basis_get_adams_step_on_their_coordinates(device):
    """With one direction in all gradients, the oracle is AdamW on a vector."""
    direction = nn.functional.normalize(torch.randn(32, dtype=torch.float64, device=device), dim=0)
    matrix, vector = (nn.Parameter(direction.new_zeros(shape)) for shape in ((80, 32), (80,)))
    optimizers = StreamAdamW([matrix], rank=1), torch.optim.AdamW([vector])
    for _ in range(25):
        vector.grad = torch.randn_like(vector)
        matrix.grad = torch.outer(vector.grad, direction)
        for optimizer in optimizers:
            optimizer.step()
    assert_close(matrix, torch.outer(vector, direction), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Linear(32, 300), (5, 7, 32)),
        (lambda: nn.Linear(300, 32), (300,)),
        (lambda: nn.Linear(64, 64), (9, 64)),
        (lambda: nn.Linear(300, 1), (9, 300)),
        (lambda: nn.Conv2d(16, 48, 3), (2, 16, 5, 5)),
        (lambda: nn.Conv2d(16, 48, 3).to(memory_format=torch.channels_last), (2, 16, 5, 5)),
    ],
)
def test_each_shape_trains(rig, make, shape):
    model, optimizer = rig.adopt(make(), lr=5e-4)
    x = torch.randn(shape, device=rig.device)
    model.bias.requires_grad_(False)
    before = model(x).square().mean()
    descend(model, optimizer, lambda m: m(x).square().mean(), 400)
    assert model(x).square().mean() < 0.2 * before


class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(90, 48), nn.Linear(48, 90, bias=False)
        self.head.weight = self.embedding.weight
        self.twice, self.frozen, self.unused = (nn.Linear(48, 48) for _ in range(3))
        self.frozen.requires_grad_(False)

    def forward(self, tokens):
        hidden = self.frozen(self.twice(self.twice(self.embedding(tokens)).tanh()))
        return nn.functional.cross_entropy(self.head(hidden), tokens.roll(1))


def test_tied_repeated_frozen_and_unused_parameters(rig):
    model, optimizer = rig.adopt(Odd(), lr=3e-3)
    before, tokens = rig.weights(model), torch.arange(20, device=rig.device)
    with (
        pytest.warns(rankstream.DataWarning, match="unused")
        if rig.converts
        else torch.enable_grad()
    ):
        descend(model, optimizer, lambda m: m(tokens), 80)
    assert model(tokens) < 0.1
    assert model.head.weight is model.embedding.weight
    for name, value in rig.weights(model).items():
        assert torch.equal(value, before[name]) == name.startswith(("frozen", "unused"))


def test_the_sketch_is_the_true_gradient_times_the_basis(device, picker):
    model = Odd().to(device, torch.float64)
    twin, tokens = copy.deepcopy(model), torch.arange(20, device=device)
    done = stream_layers(model)
    assert set(done.converted) == {"embedding", "head", "twice", "unused"}
    assert done.skipped == {"frozen": "it is frozen"}
    assert torch.equal(model(tokens), twin(tokens))
    for each in model, twin:
        each(tokens).backward()
    assert_close(model.twice.sketch_weight.grad, twin.twice.weight.grad @ picker(model.twice))
    assert_close(model.twice.bias.grad, twin.twice.bias.grad)
    assert_close(model.head.sketch_weight.grad, twin.head.weight.grad @ picker(model.head))


def test_every_weight_of_an_encoder_layer_trains_once_after_unfreezing(rig):
    ends = []
    for unfreezes in False, True:
        torch.manual_seed(0)
        model, optimizer = rig.adopt(
            nn.TransformerEncoderLayer(48, 4, 96, dropout=0, batch_first=True)
        )
        if unfreezes:
            for flag in False, True:
                for parameter in model.parameters():
                    parameter.requires_grad = flag
            model.requires_grad_(True)
        before = rig.weights(model)
        x, y = torch.randn(2, 3, 9, 48, device=rig.device)
        descend(model, optimizer, lambda m, x=x, y=y: (m(x) * y).sum(), 3)
        ends.append(rig.weights(model))
        assert not any(torch.equal(before[name], ends[-1][name]) for name in before)
    assert_close(*ends, rtol=0, atol=0)


def test_a_converted_model_saves_as_a_plain_one(converting, plain):
    model, optimizer = converting.network()
    twin, _ = plain.network()
    converting.train(model, optimizer, range(3))
    assert list(model.state_dict()) == list(twin.state_dict())
    twin.load_state_dict(model.state_dict())
    x, _ = plain.batch(0)
    assert torch.equal(twin(x), model(x))
    for clone in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        moved = converting.train(clone, StreamAdamW(clone.parameters()), [0])
        assert not torch.equal(moved["0.weight"], model[0].weight)


@pytest.mark.parametrize("made", ["before", "after", "of trainable ones"])
def test_another_optimizer_cannot_silently_train_nothing(plain, made):
    model, _ = plain.network()
    optimizer = torch.optim.SGD(model.parameters())
    stream_layers(model)
    if made != "before":
        optimizer = torch.optim.AdamW(
            p for p in model.parameters() if p.requires_grad or made == "after"
        )
    with pytest.raises(RuntimeError, match="only rankstream"):
        plain.train(model, optimizer, [0])


def test_exclude_and_rank(plain):
    model, _ = plain.network()
    with pytest.raises(rankstream.InputError, match="no module"):
        stream_layers(model, exclude="head")
    assert not stream_layers(model, rank=99).converted
    done = stream_layers(model, rank=6, exclude="2")
    assert (done.converted, done.skipped) == ({"0": 6}, {"2": "it is excluded"})


@pytest.mark.parametrize("mark", ["device_mesh", "_is_flat_param", "ds_id"])
def test_marked_shards_are_refused_at_once(mark):
    parameter = nn.Parameter(torch.zeros(99))
    setattr(parameter, mark, True)
    with pytest.raises(rankstream.InputError, match="sharded or flattened"):
        StreamAdamW([parameter])


@pytest.mark.parametrize("setting", [{"lr": -1}, {"rank": 0}, {"tolerance": 1}, {"betas": (1, 0)}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} is"):
        StreamAdamW([{"params": [torch.zeros(3)], **setting}])
