"""Memory and speed on a GPU, for a model of SmolLM2-135M's shape with random weights.

It downloads nothing. Given `cpu`, it takes a tiny model there, which only shows that it runs.
"""

import functools
import gc
import statistics
import sys
from collections.abc import Iterator

import torch
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM

from benchmarks.pytorch.cases import ALL
from benchmarks.pytorch.sides import Side

SMOL = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
}
TINY = dict(zip(SMOL, (96, 32, 48, 1, 2, 1), strict=True))
# Sequences, their length, and the weights' type. bfloat16 has activation checkpointing.
WORKS = (1, 256, torch.float32), (8, 1024, torch.float32), (8, 1024, torch.bfloat16)
WARM_STEPS, TIMED_STEPS = 10, 10


def measure(name: str, config: LlamaConfig, tokens: Tensor, dtype: torch.dtype) -> str:
    gc.collect()
    with tokens.device:
        model = LlamaForCausalLM(config).to(dtype).train()
    if dtype == torch.bfloat16:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    side = Side.of(name, model, 1e-4)
    if tokens.is_cuda:
        torch.cuda.reset_peak_memory_stats()
    steps = list(side.descend(WARM_STEPS + TIMED_STEPS, lambda _: side.loss(tokens), rise=0.1))
    peak = f"{torch.cuda.max_memory_allocated() / 1e6:,.0f}" if tokens.is_cuda else ""
    milliseconds = 1e3 * statistics.mean(steps[WARM_STEPS:])
    return f"{peak} | {milliseconds:.1f} | {side.operations(side.loss(tokens)):,}"


def table(device: str) -> Iterator[str]:
    sizes = SMOL if device == "cuda" else TINY
    config = functools.partial(LlamaConfig.from_dict, sizes | {"tie_word_embeddings": True})
    card = torch.cuda.get_device_name() if device == "cuda" else "The CPU"
    yield f"{card}, torch {torch.__version__}, with TF32\n"
    yield "| Work | Side | Peak MB | Milliseconds a step | Operations |\n|---|---|---|---|---|"
    for count, length, dtype in WORKS:
        shape = count, length if device == "cuda" else 4
        tokens = torch.randint(sizes["vocab_size"], shape, device=device)
        for name in ALL:
            work = f"{tokens.numel():,} tokens, {str(dtype).removeprefix('torch.')}"
            yield f"| {work} | {name} | {measure(name, config(), tokens, dtype)} |"


if __name__ == "__main__":
    where = "cpu" if sys.argv[1:] == ["cpu"] else "cuda"
    if where == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device.")
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    for line in table(where):
        print(line, flush=True)
