import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest


def outputs(run, rows):
    np.save("rows.npy", np.asarray(rows, float))
    return np.array(run.json("predict", "m", "rows.npy")["predictions"])


@pytest.mark.parametrize(
    ("columns", "rule", "most_units"),
    [
        (3, lambda x: x[:, 0] + x[:, 1] > 0, 0),
        (2, lambda x: np.hypot(*x.T) > 1, 16),
        (1, lambda x: np.arange(len(x)) % 2 == 0, 200),
        (2, lambda x: np.arange(len(x)) % 3 == 0, 200),
    ],
)
def test_separate_clears_the_margin_at_every_point(run, columns, rule, most_units):
    x = np.random.default_rng(0).normal(size=(200, columns))
    np.save("a.npy", x[rule(x)])
    np.save("b.npy", x[~rule(x)])
    report = run.json("separate", "a.npy", "b.npy", "--margin", 3, "-o", "m")
    assert (outputs(run, x) * np.where(rule(x), 1, -1)).min() >= report["margin"] > 3
    assert report["units"] <= most_units


def test_separate_names_a_shared_point(run):
    Path("a.csv").write_text("x,y\n1,2\n3,4.5\n")
    Path("b.csv").write_text("x,y\n3,4.5\n0,0\n")
    assert "(3, 4.5)" in run("separate", "a.csv", "b.csv", "-o", "m", status=2).stderr


@pytest.mark.parametrize("false", [0, -1])
def test_a_truth_table_becomes_two_layers(run, false):
    bits = np.array(list(itertools.product([0, 1], repeat=7)))
    random = np.random.default_rng(1).integers(0, 2, 128)
    table = np.where(np.column_stack([bits, random, bits[:, 0] & bits[:, 3], 0 * random]), 1, false)
    np.savetxt("t.csv", table, "%d", ",")
    report = run.json("circuit", "t.csv", "--outputs", 3, "-o", "m")
    assert (report["depth"], report["checked_points"], report["evidence"]) == (2, 128, "proved")
    assert report["units"] < 48
    np.testing.assert_array_equal(outputs(run, table[:, :7]), table[:, 7:])


def test_a_truth_table_may_not_contradict_itself(run):
    Path("t.csv").write_text("a,b,y\n0,1,1\n1,1,0\n0,1,0\n")
    assert "line 4: has the inputs of line 2" in run("circuit", "t.csv", "-o", "m", status=2).stderr


@pytest.mark.parametrize(("width", "evidence"), [(4, "proved"), (11, "measured")])
def test_a_netlist_of_an_adder_adds(run, width, evidence):
    lines = [f"INPUT({side}{i})" for side in "ab" for i in range(width)]
    lines += [*(f"OUTPUT(s{i})" for i in range(width)), f"OUTPUT(c{width - 1})"]
    lines += ["s0 = XOR(a0, b0)", "c0 = AND(a0, b0)"]
    for i in range(1, width):
        lines += [f"c{i} = NAND(g{i}, t{i})", f"g{i} = NAND(a{i}, b{i})", f"p{i} = XOR(a{i}, b{i})"]
        lines += [f"t{i} = NAND(p{i}, c{i - 1})", f"s{i} = XOR(p{i}, c{i - 1})"]
    Path("adder.bench").write_text("\r\n".join(lines))
    report = run.json("circuit", "adder.bench", "-o", "m")
    assert (report["error"], report["evidence"]) == (0, evidence)
    assert report["units"] - report["pass_through"] < 1.5 * report["gates"]
    bits = np.random.default_rng(2).integers(0, 2, (300, 2 * width))
    powers = 2 ** np.arange(width + 1)
    np.testing.assert_array_equal(outputs(run, bits) @ powers, bits @ np.tile(powers[:-1], 2))


def example(root, name):
    text = subprocess.check_output([root / "build/examples/chapter/chapter", name], text=True)
    return np.genfromtxt(text.splitlines(), delimiter=",", names=True)


def test_sigmoids_replace_exponentials_within_the_tolerance(root):
    table = example(root, "sigmoids")
    assert list(table["proved_error"] <= [0.01, 0.02]) == [True, True]


def test_a_tree_needs_the_square_of_a_networks_growth(root):
    table = example(root, "tree")
    np.testing.assert_array_equal(table["leaves"], np.ceil(np.tanh(3) / table["tolerance"]))
    assert 2 < table["units"][2] / table["units"][1] < 4


def test_a_slope_budget_leaves_its_known_error(root):
    table = example(root, "budget")
    assert all(table["least_error"] <= 1 / (4 * table["budget"]))
    assert all(1 / (4 * table["budget"]) <= table["most_error"])
    assert all(table["most_error"] < 1.05 * table["least_error"])


def test_an_unrolled_machine_counts_and_grows_with_the_square_of_its_time(root):
    table = example(root, "turing")
    assert not table["wrong_sums"].any()
    assert 3.3 < table["units"][-1] / table["units"][-2] < 4.5
