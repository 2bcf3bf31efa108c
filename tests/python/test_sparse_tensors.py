"""Sparse tensors, from files and from other libraries."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import torch

import rankstream

SHAPE = 70_000, 80_000, 90_000
# Two entries share no index, so each is a term of its own.
INDICES, VALUES = np.array([[5, 69_999], [6, 79_999], [7, 89_999]]), np.array([3.0, -4.0])
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def as_file():
    np.savetxt("x.tns", np.c_[INDICES.T + 1, VALUES], "%d")
    return "x.tns"


@pytest.mark.parametrize(
    "make",
    [
        as_file,
        lambda: scipy.sparse.coo_array((VALUES, INDICES), SHAPE),
        lambda: torch.sparse_coo_tensor(INDICES, VALUES, SHAPE, check_invariants=True),
    ],
)
def test_each_form_gives_the_known_model(run, make):
    cp = rankstream.decompose(make(), 1)
    assert cp.shape == list(SHAPE)
    assert (cp.weights[0], cp.relative_error) == pytest.approx((4, 0.6))
    assert cp.factors[2][-1, 0] == pytest.approx(-1)


def test_a_million_entries_take_under_500_megabytes(run):
    random = np.random.default_rng(0)
    np.savetxt("x.tns", random.integers(1, 100_001, (10**6, 4)), "%d")
    command = run.command("decompose", "x.tns", "--rank", 16, "-o", "cp")
    assert int(subprocess.check_output([sys.executable, "-c", PEAK, *command])) * 1024 < 500e6
    assert rankstream.load("cp").rank == 16
