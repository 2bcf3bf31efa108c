"""`approximate`, `verify`, `separate`, `circuit` and `export`."""

import math

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rankstream


def test_a_formula_is_met_at_every_shape_of_input(run):
    net = rankstream.approximate("tanh(x)", domain={"x": (-5, 5)}, tolerance=0.01)
    x = np.linspace(-5, 5, 10_001)
    assert np.abs(net(x) - np.tanh(x)).max() <= net.error <= 0.01
    assert (net(0.5).shape, net(x).shape, net(x[:, None]).shape) == ((), x.shape, x.shape)
    assert repr(net).endswith("(proved), tolerance 0.01 met>")
    drawn, exact = (line.get_xydata() for line in net.plot().lines)
    assert np.allclose(exact[:, 1], np.tanh(exact[:, 0]))
    assert np.array_equal(drawn[:, 1], net(drawn[:, 0]))

    rankstream.save(net, "net")
    assert run.json("verify", "net", "tanh(x)", "--tolerance", 0.01)["tolerance_met"]
    refuted = rankstream.verify("net", "tanh(x)", "x=-5:5", tolerance=0.001)
    at = refuted.counterexample["x"]
    assert not refuted
    assert abs(net(at) - math.tanh(at)) > 0.001


def test_a_callable_claims_only_what_it_has():
    assert rankstream.approximate(math.sin, {"x": (0, 3)}, tolerance=0.01).evidence == "measured"
    net = rankstream.approximate(math.sin, {"x": (0, 3)}, tolerance=0.01, lipschitz=1)
    assert (net.evidence, net.tolerance_met) == ("conditional", True)
    plane = rankstream.approximate(lambda a, b: a * b, {"a": (0, 1), "b": (0, 2)}, tolerance=0.05)
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 2, 7)), axis=-1)
    assert np.abs(plane(grid) - grid.prod(axis=-1)).max() < 0.05


def test_a_table_is_met_at_its_rows():
    x = np.linspace(0, 4, 500)
    for table in (x, np.sqrt(x)), pd.DataFrame({"t": x, "root": np.sqrt(x)}):
        net = rankstream.approximate(table=table, tolerance=0.01)
        assert np.abs(net(x) - np.sqrt(x)).max() <= net.error <= 0.01
    assert net.domain == {"t": (0, 4)}
    with pytest.warns(rankstream.DataWarning, match="outside the domain"):
        net(5)


def test_bad_formulas_and_domains_are_refused():
    with pytest.raises(rankstream.InputError, match="sinh"):
        rankstream.approximate("sinhh(x)", {"x": (0, 1)}, tolerance=0.1)
    with pytest.raises(rankstream.InputError, match="each variable's range"):
        rankstream.approximate("x", (0, 1), tolerance=0.1)


def test_point_sets_are_separated():
    a, b = np.random.default_rng(8).normal(size=(2, 25, 3))
    net = rankstream.separate(a, b, margin=2)
    assert net(a).min() >= net.margin > 2
    assert net(b).max() <= -net.margin


def test_a_netlist_is_taken_as_text_or_as_a_file(root):
    path = root / "tests/fuzz/seeds/adder.bench"
    from_text, from_file = rankstream.circuit(path.read_text()), rankstream.circuit(path)
    assert from_text.report["gates"] == from_file.report["gates"] > 0
    gate = rankstream.circuit("INPUT(a)\nINPUT(b)\nOUTPUT(c)\nc = NAND(a, b)\n", signed=True)
    assert gate([[-1, -1], [-1, 1], [1, 1]]).tolist() == [1, 1, -1]


def test_an_export_computes_what_the_network_does(blobs):
    x = blobs[0].astype(np.float32)
    network = rankstream.train(x, blobs[1], epochs=5)
    assert rankstream.export(network, "net.onnx")["outputs"] == ["0", "1", "2"]
    session = onnxruntime.InferenceSession("net.onnx")
    outputs = session.run(None, {session.get_inputs()[0].name: x})
    assert np.abs(outputs[0] - network(x)).max() < 1e-5


def test_an_approximation_is_called_like_its_function():
    line = rankstream.approximate("abs(x)", {"x": (-1, 1)}, tolerance=1e-6)
    x, y = np.meshgrid([-1, 0, 0.5], [0.25, 1])
    np.testing.assert_allclose(line(x), np.abs(x), atol=1e-6)
    np.testing.assert_allclose(line(pd.Series([-1, np.nan], name="t")), [1, np.nan], atol=1e-6)
    plane = rankstream.approximate("x - 2*y", {"x": (-1, 1), "y": (0, 1)}, tolerance=0.01)
    np.testing.assert_allclose(plane(x, y), x - 2 * y, atol=0.01)
    with pytest.raises(rankstream.InputError, match="no claim"):
        bool(rankstream.verify(line, "abs(x)"))
