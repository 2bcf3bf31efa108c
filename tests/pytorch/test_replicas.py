"""DistributedDataParallel and FSDP2, with two processes on the loopback interface."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("replicas"), Path(__file__).with_name("replica.py")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    runs = [subprocess.Popen([sys.executable, script, n, folder], env=environment) for n in "01"]
    try:
        assert [run.wait(timeout=300) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()
    return [torch.load(folder / f"{n}.pt") for n in "01"]


@pytest.mark.parametrize("converts", [False, True])
@pytest.mark.parametrize(
    "way", ["replicated", "sharded", "sharded late", "filled", "filled from meta", "resumed whole"]
)
def test_two_processes_agree_and_equal_one(replicas, converts, way):
    first, second = (replica[converts] for replica in replicas)
    assert_close(first[way], second[way], rtol=0, atol=0)
    assert_close(first[way], first["alone"], rtol=0, atol=1e-7)


@pytest.mark.parametrize("converts", [False, True])
def test_a_distributed_checkpoint_resumes_exactly(replicas, converts):
    assert_close(replicas[0][converts]["resumed"], replicas[0][converts]["sharded"], rtol=0, atol=0)
    matrices = [row for row in replicas[0][converts]["shard's report"] if min(row["shape"]) > 1]
    assert all(row["rank"] for row in matrices if len(row["shape"]) > 1)
    assert converts or {row["rank"] for row in matrices if 97 in row["shape"]} >= {41}


def test_converted_layers_send_only_their_sketches(replicas):
    others = 97 + 41 + 42 + 3 * 41 * 41
    assert replicas[0][False]["sent"] == (75 + 2 * 97) * 41 + others
    assert replicas[0][True]["sent"] == (75 + 97 + 41) * 8 + others


def test_zero_redundancy_works_or_names_the_cause(replicas):
    plain = replicas[0][False]
    assert_close(plain["partitioned"], plain["two steps alone"], rtol=0, atol=1e-7)
    assert replicas[0][True]["partitioned"].startswith("ZeroRedundancyOptimizer gives each")
