"""Most tests run at both levels, the optimizer alone and with converted layers, on each device."""

from dataclasses import dataclass

import pytest
import torch
from torch import nn

from rankstream.torch import StreamAdamW, stream_layers

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device.")


@dataclass
class Rig:
    converts: bool
    device: str

    def adopt(self, model, dtype=None, **settings):
        model.to(self.device, dtype)
        if self.converts:
            stream_layers(model)
        return model, StreamAdamW(model.named_parameters(), **settings)

    def network(self, dtype=None, **settings):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(48, 96), nn.Tanh(), nn.Linear(96, 40))
        return self.adopt(model, dtype, **settings)

    def batch(self, number, rows=8):
        random = torch.Generator().manual_seed(number)
        x = torch.randn(rows, 48, generator=random) * torch.linspace(2, 0.1, 48)
        return x.to(self.device), x[:, :40].flip(1).sin().to(self.device)

    def loss(self, model, number, rows=8):
        x, y = self.batch(number, rows)
        return nn.functional.mse_loss(model(x.to(model[0].weight.dtype)).float(), y)

    def train(self, model, optimizer, numbers, rows=8):
        for number in numbers:
            optimizer.zero_grad()
            self.loss(model, number, rows).backward()
            optimizer.step()
        return self.weights(model)

    @staticmethod
    def weights(model):
        return {name: value.clone() for name, value in model.state_dict().items()}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NO_GPU)])
def device(request):
    return request.param


@pytest.fixture(params=["optimizer", "layers"])
def rig(request, device):
    return Rig(request.param == "layers", device)


@pytest.fixture
def plain(device):
    return Rig(False, device)


@pytest.fixture
def converting(device):
    return Rig(True, device)


@pytest.fixture
def picker():
    """Gives a converted layer's [V E] as a matrix."""

    def matrix(layer):
        eye = torch.eye(len(layer._leading)).to(layer._leading)
        return torch.cat([layer._leading, eye[:, layer._columns]], dim=1)

    return matrix
