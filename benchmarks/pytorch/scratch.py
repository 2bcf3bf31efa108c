"""One run of a small transformer on bytes: `SIDE RATE MOMENTUM SEED`. It prints JSON."""

import json
import sys
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.pytorch.sides import Side
from benchmarks.pytorch.texts import texts

WIDTH, CONTEXT, SEQUENCES, STEPS = 128, 64, 16, 700


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_mixing = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.queries, self.attended = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            self.queries(self.before_attention(x)).unflatten(2, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        )
        heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x.add(self.attended(heads.transpose(1, 2).flatten(2)))
        return x.add(self.down(nn.functional.gelu(self.up(self.before_mixing(x)))))


class ByteModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.letters, self.places = nn.Embedding(256, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.h = nn.Sequential(Block(), Block())
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256)
        for embedding in self.letters, self.places:
            nn.init.normal_(embedding.weight, std=0.5)

    def forward(self, window: Tensor) -> Tensor:
        scores = self.head(self.norm(self.h(self.letters(window[:, :-1]) + self.places.weight)))
        return nn.functional.cross_entropy(scores.flatten(0, 1), window[:, 1:].flatten())


def from_scratch(name: str, rate: float, momentum: float, seed: int) -> dict[str, Any]:
    torch.manual_seed(seed)
    train, held = (torch.tensor(list(text.encode()), dtype=torch.uint8) for text in texts())
    windows = train.unfold(0, CONTEXT + 1, 1)
    picks = torch.randint(len(windows), (STEPS, SEQUENCES))
    model = ByteModel()
    side = Side.of(name, model, rate, (momentum, 0.99))
    list(side.descend(STEPS, lambda step: model(windows[picks[step]].long()), rise=0.3))
    with torch.no_grad():
        batches = held.unfold(0, CONTEXT + 1, CONTEXT)[:1024].long().split(128)
        loss = sum(model(batch).item() for batch in batches) / len(batches)
    return {"loss": loss, "state": side.state_bytes()}


if __name__ == "__main__":
    name, rate, momentum, seed = sys.argv[1:]
    print(json.dumps(from_scratch(name, float(rate), float(momentum), int(seed))))
