"""ONNX models that take a table's own columns, run in onnxruntime beside `predict`."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from exports import onnx_answers


def exported(run, *flags):
    run("export", "m", "-o", "m.onnx", *flags)
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnxruntime.InferenceSession("m.onnx")


@pytest.mark.parametrize("command", ["fit", "train"])
@pytest.mark.parametrize("classes", [False, True])
def test_rare_unseen_and_missing_cells_agree_with_predict(run, orders, command, classes):
    frame = orders.rename(columns={"noise": "probabilities", "size": "Gemm_1", "route": "center"})
    if classes:
        frame["total"] = pd.qcut(frame["total"], 3, labels=["low", "middle", "high"])
    frame.loc[:20, "tier"] = "  GOLD"
    frame.loc[100:110, "rebate"] = -9999
    frame.to_csv("t.csv", index=False)
    run(command, "t.csv", "-o", "m")
    new = frame[:400].drop(columns="total").astype({"center": float})
    new.loc[30:39, "shop"] = ["elsewhere", None, "SHOP 1", "NA", "shop 89"] * 2
    new.loc[40:44, "tier"] = ["tin", "iron", None, "GOLD", "n/a"]
    new.loc[50:54, "Gemm_1"] = [np.nan, -5, 40, 0, 1]
    new.loc[60:62, "center"] = [np.nan, 1139.5, 990]
    days = ["2000-02-29 23:00", "2024-12-31 23:00", "1969-03-01 00:00", None, "2100-03-01 12:00"]
    new.loc[70:74, "placed"] = pd.to_datetime(days)
    new.to_csv("new.csv", index=False)
    run("export", "m", "-o", "m.onnx")
    (found,) = onnx_answers("m.onnx", new)
    said = run.json("predict", "m", "new.csv", *["--probabilities"] * classes)
    wanted = np.reshape(said["probabilities" if classes else "predictions"], found.shape)
    np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize("kind", ["wide", "sparse", "labels"])
def test_numeric_ensembles_also_take_one_matrix(run, wide, kind):
    rows = np.load(wide)[:500]
    x, y = rows[:, :-1], rows[:, -1:]
    if kind == "sparse":
        x = np.where(x > 6, x, 0)
    if kind == "labels":
        x, y = x[:, :5], (x[:, :2] > 0).astype(np.float32)
    np.save("x.npy", x)
    np.save("y.npy", y)
    run("fit", "x.npy", "--labels", "y.npy", "--effort", "quick", "-o", "m")
    wanted = run.json("predict", "m", "x.npy", "--probabilities")["probabilities"]
    (found,) = exported(run, "--inputs", "matrix").run(None, {"input": x})
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_other_forms_are_refused_with_a_remedy(run, table):
    run("fit", table, "-o", "m")
    assert ".c or .onnx" in run("export", "m", "-o", "m.lp", status=2).stderr
    assert "compress" in run("export", "m", "-o", "m.onnx", "--inputs", "plain", status=2).stderr
    assert "any coverage" in run("export", "m", "-o", "m.c", "--interval", 0.9, status=2).stderr
    said = run("export", "m", "-o", "m.onnx", "--inputs", "matrix", status=2).stderr
    assert "--inputs columns" in said
