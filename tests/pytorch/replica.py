"""One of two gloo processes. Arguments: its number, and a folder for meeting and for results."""

import sys
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed import checkpoint
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_state_dict,
    set_model_state_dict,
    set_state_dict,
)
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer

from rankstream.torch import StreamAdamW, stream_layers

NUMBER, FOLDER = int(sys.argv[1]), Path(sys.argv[2])
MINE, ALL = slice(NUMBER, None, 2), slice(None)
STEPS, PAUSE = 19, 11


class Model(nn.Module):
    """Tall, wide, tied, stacked and one-row parameters, of sizes that two do not share evenly."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(75, 41), nn.Linear(41, 75, bias=False)
        self.head.weight = self.embedding.weight
        self.up, self.down, self.gate = nn.Linear(41, 97), nn.Linear(97, 41), nn.Linear(41, 1)
        self.experts = nn.Parameter(torch.randn(3, 41, 41) / 10)

    def forward(self, tokens):
        hidden = self.down(self.up(self.embedding(tokens)).tanh())
        hidden = hidden + self.gate(hidden) * (hidden[:, None] @ self.experts).sin().sum(dim=1)
        penalty = (self.embedding(tokens) @ self.up.weight.T).square().mean()
        scores = self.head(hidden).flatten(0, 1)
        return nn.functional.cross_entropy(scores, tokens.roll(1, 1).flatten()) + penalty


def make(converts, seed=0):
    torch.manual_seed(seed)
    model = Model().double()
    if converts:
        stream_layers(model, rank=4)
    return model


def train(model, optimizer, rows, steps=range(STEPS)):
    for step in steps:
        tokens = torch.randint(75, (4, 24), generator=torch.Generator().manual_seed(step))
        optimizer.zero_grad()
        model(tokens[rows]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1e3)
        optimizer.step()
    weights = getattr(model, "module", model).state_dict()
    return {name: getattr(w, "full_tensor", w.clone)() for name, w in weights.items()}


def replicated(converts):
    """The second process starts from other weights and another seed."""
    model, sent = make(converts, seed=NUMBER), []
    optimizer, wrapped = StreamAdamW(model.parameters()), nn.parallel.DistributedDataParallel(model)

    def count(group, bucket):
        sent.append(bucket.buffer().numel())
        return allreduce_hook(group, bucket)

    wrapped.register_comm_hook(None, count)
    return {"replicated": train(wrapped, optimizer, MINE), "sent": sum(sent) // STEPS}


def shard(converts, late=False):
    """accelerate shards late: it then puts the new parameters in the optimizer's groups."""
    model, mesh = make(converts), init_device_mesh("cpu", (2,))
    optimizer = StreamAdamW(model.named_parameters())
    fully_shard(model.down, mesh=mesh)
    fully_shard(model, mesh=mesh)
    if not late:
        return model, StreamAdamW(model.parameters())
    (group,) = optimizer.param_groups
    group["params"] = [model.get_parameter(name) for name in group["param_names"]]
    return model, optimizer


def filled(converts, device):
    """Sharded first, and then given whole weights."""
    with torch.device(device):
        model = make(converts, seed=5)
    fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
    options = StateDictOptions(full_state_dict=True, broadcast_from_rank0=device == "meta")
    set_model_state_dict(model, make(converts).state_dict(), options=options)
    model.head.weight = model.embedding.weight
    return model, StreamAdamW(model.parameters())


def resume(model, optimizer, folder, rows):
    states = dict(zip("mo", get_state_dict(model, optimizer), strict=True))
    checkpoint.load(states, checkpoint_id=folder)
    set_state_dict(model, optimizer, model_state_dict=states["m"], optim_state_dict=states["o"])
    return train(model, optimizer, rows, range(PAUSE, STEPS))


def sharded(converts):
    folder, (model, optimizer) = FOLDER / f"checkpoint-{converts}", shard(converts)
    train(model, optimizer, MINE, range(PAUSE))
    checkpoint.save(
        dict(zip("mo", get_state_dict(model, optimizer), strict=True)), checkpoint_id=folder
    )
    whole = make(converts)
    return {
        "sharded": train(model, optimizer, MINE, range(PAUSE, STEPS)),
        "sharded late": train(*shard(converts, late=True), MINE),
        "filled": train(*filled(converts, "cpu"), MINE),
        "filled from meta": train(*filled(converts, "meta"), MINE),
        "resumed": resume(*shard(converts), folder, MINE),
        "resumed whole": resume(
            whole, StreamAdamW(whole.parameters(), replicas=False), folder, ALL
        ),
        "shard's report": list(optimizer.report()),
    }


def partitioned(converts):
    model = nn.parallel.DistributedDataParallel(make(converts))
    try:
        return train(model, ZeroRedundancyOptimizer(model.parameters(), StreamAdamW), MINE, [0, 1])
    except RuntimeError as failure:
        return str(failure)


def alone(converts, steps=range(STEPS)):
    model = make(converts)
    return train(model, StreamAdamW(model.parameters(), replicas=False), ALL, steps)


if __name__ == "__main__":
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{FOLDER}/meeting", rank=NUMBER, world_size=2)
    found = {
        converts: replicated(converts)
        | sharded(converts)
        | {"partitioned": partitioned(converts), "alone": alone(converts)}
        | {"two steps alone": alone(converts, [0, 1])}
        for converts in (False, True)
    }
    torch.save(found, FOLDER / f"{NUMBER}.pt")
    distributed.destroy_process_group()
