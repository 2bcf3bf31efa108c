"""OMLT reads plain ONNX exports with their bounds, and HiGHS optimises over them."""

import numpy as np
import onnxruntime
import pandas as pd
import pyomo.environ as pyomo
import pytest
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network_with_bounds
from omlt.neuralnet import ReluBigMFormulation

import rankstream


def optimum(path, sense):
    model = pyomo.ConcreteModel()
    model.network = OmltBlock()
    model.network.build_formulation(ReluBigMFormulation(load_onnx_neural_network_with_bounds(path)))
    model.objective = pyomo.Objective(expr=model.network.outputs[0], sense=sense)
    pyomo.assert_optimal_termination(pyomo.SolverFactory("appsi_highs").solve(model))
    return [pyomo.value(x) for x in model.network.inputs.values()], pyomo.value(model.objective)


def test_the_optimum_of_an_approximation_is_within_its_bound_of_the_functions(run):
    flags = "--domain", "x=0.5:4", "--tolerance", 0.01, "-o", "m"
    error = run.json("approximate", "sin(x)", *flags)["error"]
    assert run.json("export", "m", "-o", "f.onnx")["bounds"] == "f.onnx.bounds.json"
    (x,), least = optimum("f.onnx", pyomo.minimize)
    assert (x, least) == (pytest.approx(4), pytest.approx(np.sin(4), abs=error + 1e-7))
    assert optimum("f.onnx", pyomo.maximize)[1] == pytest.approx(1, abs=error + 1e-7)


def test_each_variable_gets_its_own_bounds(run):
    flags = "--domain", "x=1:2,y=-3:-1", "--tolerance", 0.05, "--activation", "relu", "-o", "m"
    run("approximate", "x*y", *flags)
    run("export", "m", "-o", "f.onnx")
    assert optimum("f.onnx", pyomo.minimize) == (
        pytest.approx([2, -3]),
        pytest.approx(-6, abs=0.05),
    )


def test_a_trained_network_is_bounded_by_its_data(run):
    x = np.random.default_rng(0).uniform([100, -1], [104, 1], (400, 2))
    np.save("t.npy", np.c_[x, 50 + x[:, 0] - 3 * abs(x[:, 1])])
    run("train", "t.npy", "--hidden", 8, "-o", "m")
    run("export", "m", "-o", "f.onnx", "--inputs", "plain")
    place, most = optimum("f.onnx", pyomo.maximize)
    np.save("p.npy", np.r_[[place], x])
    answers = np.ravel(run.json("predict", "m", "p.npy")["predictions"])
    assert most == pytest.approx(answers[0], rel=1e-5)
    assert most >= answers[1:].max()
    assert place[0] == pytest.approx(x[:, 0].max())


def test_a_plain_classifier_gives_logits_and_a_matrix_export_fills_gaps(run):
    x = np.random.default_rng(0).normal(size=(90, 3))
    np.save("t.npy", np.c_[x, x.argmax(axis=1)])
    run("train", "t.npy", "-o", "m")
    run("export", "m", "-o", "f.onnx", "--inputs", "plain")
    (logits,) = onnxruntime.InferenceSession("f.onnx").run(["logits"], {"input": x})
    assert logits.argmax(axis=1).tolist() == list(
        map(int, run.json("predict", "m", "t.npy")["predictions"])
    )
    run("approximate", "x^2", "--domain", "x=1:3", "--tolerance", 0.01, "-o", "m")
    run("export", "m", "-o", "g.onnx", "--inputs", "matrix")
    (filled,) = onnxruntime.InferenceSession("g.onnx").run(None, {"input": [[np.nan]]})
    assert filled.item() == pytest.approx(4, abs=0.01)


def test_the_optimum_of_a_compressed_function_is_found(run):
    x = np.random.default_rng(0).uniform([100, -1], [104, 1], (600, 2))
    small = rankstream.compress(
        lambda rows: (rows[:, 0] - 101) ** 2 + abs(rows[:, 1]) - 2, x, tolerance=0.3, effort="quick"
    )
    small.export("f.onnx", inputs="plain")
    place, least = optimum("f.onnx", pyomo.minimize)
    assert least == pytest.approx(small.predict(place), abs=1e-4)
    assert least <= small.predict(x).min() + 1e-6
    assert place == pytest.approx([101, 0], abs=0.5)


@pytest.mark.parametrize("kind", ["amount", "count", "classes"])
def test_a_compressed_model_with_levels_codes_and_dates_has_a_plain_form(run, orders, kind):
    frame = orders.dropna().assign(placed=orders["placed"].dt.floor("D"))
    total = frame.pop("total").clip(lower=2) - 2
    y = {"amount": total, "count": total.round(), "classes": total > 1}[kind]
    loss = "poisson" if kind == "count" else None
    model = rankstream.fit(frame, y, loss=loss, effort="quick")
    small = rankstream.compress(model, frame, max_bytes=30_000, effort="quick")
    names = small.export("f.onnx", inputs="plain")["inputs"]
    load_onnx_neural_network_with_bounds("f.onnx")
    days = (frame["placed"] - pd.Timestamp("1970-01-01")).dt.days
    parts = {"placed": days, "placed (day)": days, "placed (season)": 400 * days % 146097 / 146097}
    parts["placed (month)"] = frame["placed"].dt.month
    parts["placed (day_of_month)"] = frame["placed"].dt.day
    parts["placed (weekday)"] = (frame["placed"].dt.day_of_week + 1) % 7
    levels = pd.get_dummies(frame[["shop", "tier"]], prefix_sep="=")
    rows = frame.assign(**parts).join(levels)[names].to_numpy(float)
    (found,) = onnxruntime.InferenceSession("f.onnx").run(None, {"input": rows})
    if kind == "classes":
        found = 1 / (1 + np.exp(found[:, :1] - found[:, 1:]))
    wanted = small.predict_proba(frame)[:, 1] if kind == "classes" else small.predict(frame)
    np.testing.assert_allclose(np.exp(found[:, 0]) if loss else found[:, 0], wanted, atol=1e-4)
