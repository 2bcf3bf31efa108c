"""One run on SmolLM2-135M, which prints JSON.

`learn SIDE RATE STEPS` gives the loss on held-out Czech. `measure SIDE TOKENS TYPE STEPS` gives the
cost, and waits for a line of input before each step so that several runs can take turns.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoTokenizer, LlamaForCausalLM

from benchmarks.harness import has_bfloat16
from benchmarks.pytorch.cases import WAITING
from benchmarks.pytorch.sides import Side
from benchmarks.pytorch.texts import texts

MODEL = "HuggingFaceTB/SmolLM2-135M"
TOKENS, HELD_OUT = 256, 16


def batches(text: str, count: int, length: int) -> Tensor:
    tokenizer = AutoTokenizer.from_pretrained(MODEL, model_max_length=10**9)
    tokens = tokenizer(text[: 6 * count * length]).input_ids
    return torch.tensor(tokens[: count * length]).view(count, 1, length)


def learn(name: str, rate: float, steps: int) -> dict[str, Any]:
    """Under autocast where the processor has bfloat16, which halves the wait."""
    text, held = texts("cs")
    train = batches(text, steps, TOKENS)
    side = Side.of(name, LlamaForCausalLM.from_pretrained(MODEL, dtype=torch.float32).train(), rate)

    def loss_on(tokens: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=has_bfloat16()):
            return side.loss(tokens)

    list(side.descend(steps, lambda step: loss_on(train[step]), rise=0.1))
    with torch.no_grad():
        losses = [loss_on(some[:, 0]) for some in batches(held, HELD_OUT, TOKENS).split(4)]
    return {"loss": torch.stack(losses).mean().item()}


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def await_turn() -> None:
    print(WAITING, flush=True)
    sys.stdin.readline()


def measure(name: str, length: int, kind: str, steps: int) -> dict[str, Any]:
    """The peak is the process's, less what it held before the model. bfloat16 has checkpointing."""
    train = batches(texts("cs")[0], steps + 1, length)
    before = megabytes("VmRSS")
    model = LlamaForCausalLM.from_pretrained(MODEL, dtype=getattr(torch, kind)).train()
    if kind == "bfloat16":
        model.gradient_checkpointing_enable({"use_reentrant": False})
    side, seconds = Side.of(name, model, 1e-4), []
    await_turn()
    for spent in side.descend(steps, lambda step: side.loss(train[step]), rise=0.1):
        seconds.append(spent)
        await_turn()
    found = {"megabytes": megabytes("VmHWM") - before, "seconds": seconds}
    return found | ({"operations": side.operations(side.loss(train[-1]))} if steps > 5 else {})


if __name__ == "__main__":
    torch.manual_seed(0)
    work, name, *rest = sys.argv[1:]
    if work == "learn":
        print(json.dumps(learn(name, float(rest[0]), int(rest[1]))))
    else:
        print(json.dumps(measure(name, int(rest[0]), rest[1], int(rest[2]))))
