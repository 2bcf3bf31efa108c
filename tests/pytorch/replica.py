"""One of two gloo processes. Arguments: its number, and a folder for meeting and for results."""

import sys
from pathlib import Path

import torch
from torch import distributed, nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

import rankstream
from rankstream.torch import StreamAdamW, stream_layers


def train(converts, rows):
    """On the given rows of each batch of eight; under DDP unless they are all."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 48)).double()
    if converts:
        stream_layers(model, rank=4)
    optimizer = StreamAdamW(model.parameters(), rank=4, replicas=rows != slice(None))
    wrapped, sent = model, []
    if rows != slice(None):
        wrapped = nn.parallel.DistributedDataParallel(model)

        def count(group, bucket):
            sent.append(bucket.buffer().numel())
            return allreduce_hook(group, bucket)

        wrapped.register_comm_hook(None, count)
    for batch in torch.randn(12, 8, 64, dtype=torch.float64):
        optimizer.zero_grad()
        (wrapped(batch[rows]) - batch[rows, :48]).square().mean().backward()
        optimizer.step()
    return {"weights": model.state_dict(), "sent": sum(sent) // 12}


def refusal():
    sharded = fully_shard(nn.Linear(64, 64), mesh=init_device_mesh("cpu", (2,)))
    try:
        StreamAdamW(sharded.parameters())
    except rankstream.InputError as failure:
        return str(failure)
    return ""


if __name__ == "__main__":
    number, folder = int(sys.argv[1]), Path(sys.argv[2])
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=number, world_size=2)
    found = {
        converts: [train(converts, rows) for rows in (slice(number, None, 2), slice(None))]
        for converts in (False, True)
    }
    torch.save(found | {"refusal": refusal()}, folder / f"{number}.pt")
    distributed.destroy_process_group()
