"""DistributedDataParallel, with two processes on the loopback interface."""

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
def test_replicas_stay_identical_and_equal_one_process(replicas, converts):
    (first, alone), (second, _) = (replica[converts] for replica in replicas)
    assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert_close(first["weights"], alone["weights"], rtol=0, atol=1e-7)


def test_converted_layers_send_only_their_sketches(replicas):
    biases = 128 + 48
    assert replicas[0][False][0]["sent"] == 64 * 128 + 128 * 48 + biases
    assert replicas[0][True][0]["sent"] == (128 + 48) * 8 + biases


def test_a_sharded_model_is_refused(replicas):
    assert "sharded or flattened" in replicas[0]["refusal"]
