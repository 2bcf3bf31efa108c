"""One run of a language model: `scratch SIDE RATE SEED STATE_SHARE` or `tune SIDE RATE STEPS`.

`tune` waits for a line of input before each step, so that several runs can take turns. `search` is
`tune` on one thread, without the waits.
"""

import json
import math
import random
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch
from apollo_torch import APOLLOAdamW
from galore_torch import GaLoreAdamW
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from transformers import AutoTokenizer, GPT2LMHeadModel

from benchmarks.harness import THREADS
from benchmarks.optimizers import WAITING, Outcome
from rankstream.torch import StreamAdamW, stream_layers

FORTUNES = Path("/usr/share/games/fortunes")
WIDTH, CONTEXT, SEQUENCES, STEPS = 128, 64, 16, 700
TUNING_TOKENS = 256


def texts() -> tuple[str, str]:
    """Debian's fortunes, shuffled, with a twentieth held out."""
    files = sorted(
        file for file in FORTUNES.iterdir() if not file.suffix and "art" not in file.name
    )
    pieces = sorted({piece for file in files for piece in file.read_text().split("\n%\n")})
    random.Random(0).shuffle(pieces)
    cut = len(pieces) // 20
    return "\n\n".join(pieces[cut:]), "\n\n".join(pieces[:cut])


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
            nn.init.normal_(embedding.weight, std=0.02)

    def forward(self, window: Tensor) -> Tensor:
        scores = self.head(self.norm(self.h(self.letters(window[:, :-1]) + self.places.weight)))
        return nn.functional.cross_entropy(scores.flatten(0, 1), window[:, 1:].flatten())


def hidden_matrices(model: nn.Module) -> list[Tensor]:
    """With the sketches that stand for them."""
    return [p for name, p in model.named_parameters() if "h." in name and p.ndim == 2]


def make_optimizer(side: str, model: nn.Module, rate: float, peer_rank: int) -> Optimizer:
    """The peers project the hidden matrices, as their manuals show, at the scales given there."""
    if side == "stream_layers":
        stream_layers(model)
    if side in ("AdamW", "StreamAdamW", "stream_layers"):
        return (AdamW if side == "AdamW" else StreamAdamW)(model.parameters(), lr=rate)
    hidden = hidden_matrices(model)
    rest = [p for p in model.parameters() if all(p is not matrix for matrix in hidden)]
    projected = {"params": hidden, "rank": peer_rank, "update_proj_gap": 200, "proj_type": "std"}
    projected |= (
        {"scale": 0.25}
        if side == "GaLore"
        else {"scale": 1, "proj": "random", "scale_type": "channel"}
    )
    peer = GaLoreAdamW if side == "GaLore" else APOLLOAdamW
    optimizer: Optimizer = peer(
        [{"params": rest}, projected], lr=rate, weight_decay=0.01, no_deprecation_warning=True
    )
    return optimizer


def state_share(model: nn.Module, optimizer: Optimizer) -> float:
    states = [optimizer.state.get(matrix, {}) for matrix in hidden_matrices(model)]
    held = [getattr(value, "ortho_matrix", value) for state in states for value in state.values()]
    weights = [
        p
        for name, p in model.named_parameters()
        if "h." in name and p.ndim == 2 and "weight" in name
    ]
    return sum(v.nbytes for v in held if isinstance(v, Tensor) and v.ndim) / (
        2 * sum(w.nbytes for w in weights)
    )


def await_turn() -> None:
    print(WAITING, flush=True)
    sys.stdin.readline()


def descend(
    model: nn.Module,
    optimizer: Optimizer,
    steps: int,
    loss_at: Callable[[int], Tensor],
    pause: Callable[[], None] = lambda: None,
) -> list[float]:
    """The rate rises for a tenth of the run, then follows a cosine. Returns each step's time."""

    def factor(step: int) -> float:
        return min((step + 1) * 10 / steps, 0.55 + 0.45 * math.cos(math.pi * step / steps))

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    seconds = []
    pause()
    for step in range(steps):
        began = time.perf_counter()
        loss_at(step).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        seconds.append(time.perf_counter() - began)
        pause()
    return seconds


def from_scratch(side: str, rate: float, seed: int, peer_share: float) -> Outcome:
    """The peers get the lowest rank at which GaLore holds `peer_share` of AdamW's state."""
    torch.manual_seed(seed)
    train, held = (torch.tensor(list(text.encode()), dtype=torch.uint8) for text in texts())
    windows = train.unfold(0, CONTEXT + 1, 1)
    picks = torch.randint(len(windows), (STEPS, SEQUENCES))
    model = ByteModel()
    shapes = [matrix.shape for matrix in hidden_matrices(model)]
    for_each_rank = sum(min(shape) + 2 * max(shape) for shape in shapes)
    rank = math.ceil(peer_share * 2 * sum(map(math.prod, shapes)) / for_each_rank)
    optimizer = make_optimizer(side, model, rate, rank)
    seconds = descend(model, optimizer, STEPS, lambda step: model(windows[picks[step]].long()))
    with torch.no_grad():
        batches = held.unfold(0, CONTEXT + 1, CONTEXT)[:1024].long().split(128)
        loss = sum(model(batch).item() for batch in batches) / len(batches)
    return Outcome(loss, state_share(model, optimizer), seconds)


def megabytes(field: str) -> float:
    (line,) = (
        line
        for line in Path("/proc/self/status").read_text().splitlines()
        if line.startswith(field)
    )
    return int(line.split()[1]) * 1024 / 1e6


def fine_tune(side: str, rate: float, steps: int, pause: Callable[[], None]) -> Outcome:
    """The peak is that of the whole process, less what it held before the model was loaded."""
    name = "openai-community/gpt2"
    tokenizer = AutoTokenizer.from_pretrained(name, model_max_length=10**9)
    train, held = (
        torch.tensor(
            tokenizer(text[: 8 * count * TUNING_TOKENS]).input_ids[: count * TUNING_TOKENS]
        ).view(count, 1, -1)
        for text, count in zip(texts(), (steps, 16), strict=True)
    )
    before = megabytes("VmRSS")
    torch.manual_seed(0)
    model = GPT2LMHeadModel.from_pretrained(name).train()
    optimizer = make_optimizer(side, model, rate, peer_rank=128)

    def loss_on(tokens: Tensor) -> Tensor:
        loss: Tensor = model(tokens, labels=tokens, use_cache=False).loss
        return loss

    seconds = descend(model, optimizer, steps, lambda step: loss_on(train[step]), pause)
    peak = megabytes("VmHWM") - before
    model.eval()
    with torch.no_grad():
        loss = sum(loss_on(tokens).item() for tokens in held) / len(held)
    return Outcome(loss, state_share(model, optimizer), seconds, peak)


if __name__ == "__main__":
    kind, side, rate, count, *share = sys.argv[1:]
    torch.set_num_threads(THREADS if kind == "tune" else 1)
    if kind != "scratch":
        outcome = fine_tune(
            side, float(rate), int(count), await_turn if kind == "tune" else lambda: None
        )
    else:
        outcome = from_scratch(side, float(rate), int(count), float(share[0]))
    print(json.dumps(asdict(outcome)))
