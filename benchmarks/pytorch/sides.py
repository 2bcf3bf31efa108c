"""How each side prepares a model, and takes a step on it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import peft
import torch
from torch import Tensor, nn
from torch.optim import Adafactor, AdamW, Muon, Optimizer
from torch.utils._python_dispatch import TorchDispatchMode

from rankstream.torch import StreamAdamW, causal_lm_loss, stream_layers

# Muon leaves embeddings, the head and vectors to AdamW, which does best with this momentum there.
BESIDE_MUON = 0.8


class Operations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.count = 0

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.count += 1
        return operation(*args, **(kwargs or {}))


def _with_muon(model: nn.Module, rate: float, betas: tuple[float, float]) -> list[Optimizer]:
    layers = (m for name, m in model.named_modules() if not name.endswith("head"))
    hidden = {layer.weight: None for layer in layers if isinstance(layer, nn.Linear)}
    rest = [parameter for parameter in model.parameters() if parameter not in hidden]
    return [
        Muon(hidden, rate, weight_decay=0.01, momentum=betas[0], adjust_lr_fn="match_rms_adamw"),
        AdamW(rest, rate, (BESIDE_MUON, betas[1]), fused=True),
    ]


@dataclass
class Side:
    name: str
    model: Any
    optimizers: list[Optimizer]

    @classmethod
    def of(
        cls, name: str, model: Any, rate: float, betas: tuple[float, float] = (0.9, 0.999)
    ) -> "Side":
        if name == "Muon":
            return cls(name, model, _with_muon(model, rate, betas))
        if name == "Adafactor":
            return cls(name, model, [Adafactor(model.parameters(), rate)])
        if name.startswith("LoRA"):
            config = peft.LoraConfig(
                task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"
            )
            model = peft.get_peft_model(model, config)
        elif name == "stream_layers":
            stream_layers(model)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        if name in ("StreamAdamW", "stream_layers"):
            return cls(name, model, [StreamAdamW(trained, rate, betas)])
        return cls(name, model, [AdamW(trained, rate, betas, fused=True)])

    def loss(self, tokens: Tensor) -> Tensor:
        """Of a Hugging Face model."""
        if self.name in ("stream_layers", "LoRA with our loss"):
            return causal_lm_loss(self.model, tokens, labels=tokens)
        loss: Tensor = self.model(input_ids=tokens, labels=tokens, use_cache=False).loss
        return loss

    def state_bytes(self) -> int:
        states = (state for optimizer in self.optimizers for state in optimizer.state.values())
        return sum(v.nbytes for state in states for v in state.values() if isinstance(v, Tensor))

    def descend(self, steps: int, loss_at: Callable[[int], Tensor], rise: float) -> Iterator[float]:
        """The rate rises for that share of the run, then falls to 0. Yields each step's time."""

        def factor(step: int) -> float:
            return min((step + 1) / (rise * steps), (steps - step) / ((1 - rise) * steps), 1)

        schedules = [torch.optim.lr_scheduler.LambdaLR(each, factor) for each in self.optimizers]
        for step in range(steps):
            began = time.perf_counter()
            loss = loss_at(step)
            loss.backward()
            nn.utils.clip_grad_norm_(self.model.parameters(), 1)
            for optimizer, schedule in zip(self.optimizers, schedules, strict=True):
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
            if loss.is_cuda:
                torch.cuda.synchronize()
            yield time.perf_counter() - began

    def operations(self, loss: Tensor) -> int:
        """In one more step of the optimizers."""
        loss.backward()
        operations = Operations()
        with operations:
            for optimizer in self.optimizers:
                optimizer.step()
        self.model.zero_grad()
        return operations.count
