"""Sparse tensors, from files and from other libraries."""

import subprocess
import sys
import warnings
from pathlib import Path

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


def test_a_tolerance_needs_room_only_for_the_ranks_that_it_tries(run):
    Path("x.tns").write_text("1 1 1 1\n4000000 2000 1000 2\n")
    assert rankstream.decompose("x.tns", tolerance=0.1).rank == 2


@pytest.mark.parametrize(
    ("text", "goal", "words"),
    [
        ("1 1 1 1\n2000 2000 1000 2\n", {"tolerance": 1e-9}, "known only to 1e-7"),
        ("1 1 1 1e308\n1 1 1 1e308\n900 900 900 1\n", {"rank": 1}, "too large for doubles"),
        ("1 1 1 1,5\n2 2 2 2,5\n", {"rank": 1}, "line 1: has a comma"),
    ],
)
def test_what_cannot_be_decomposed_is_refused(run, text, goal, words):
    Path("x.tns").write_text(text)
    with pytest.raises(rankstream.InputError, match=words):
        rankstream.decompose("x.tns", **goal)


@pytest.mark.parametrize("seed", range(6))
def test_few_known_entries_give_the_truth_or_a_warning(seed):
    random = np.random.default_rng(seed)
    truth = np.einsum("ir,jr,kr->ijk", *(random.normal(size=(n, 4)) for n in (30, 20, 10)))
    given = np.where(random.random(truth.shape) < 0.08, truth, np.nan)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        filled = rankstream.decompose(given, 4, missing=True).full()
    is_right = np.linalg.norm(filled - truth) < 0.05 * np.linalg.norm(truth)
    assert is_right != any("not trust the model" in str(each.message) for each in said)
