import csv
import ctypes
import json
from datetime import date
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from exports import c_library
from safetensors.numpy import save_file


def through_onnx(run, rows, *flags):
    run("export", "m", "-o", "m.onnx", *flags)
    model = onnx.load("m.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 13)]
    session = onnxruntime.InferenceSession("m.onnx")
    real = np.float32 if session.get_inputs()[0].type == "tensor(float)" else np.float64
    return session.run(None, {"input": np.asarray(rows, real)})[0]


def compile_c(run):
    run("export", "m", "-o", "my net.c")
    return c_library("my net.c")


def through_c(run, rows, outputs):
    predict = compile_c(run).my_net_predict
    results = np.zeros((len(rows), outputs))
    for row, result in zip(np.asarray(rows, np.float64), results, strict=True):
        predict(row.ctypes, result.ctypes)
    return results


def check_both(run, data, rows, classes, tolerance=2e-5, flags=()):
    answer = run.json("predict", "m", data, *(["--probabilities"] if classes else []))
    expected = np.reshape(answer["probabilities" if classes else "predictions"], (len(rows), -1))
    for results in (through_onnx(run, rows, *flags), through_c(run, rows, expected.shape[1])):
        np.testing.assert_allclose(results, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "activation", ["identity", "relu", "tanh", "sigmoid", "gelu", "softmax", "exp", "threshold"]
)
def test_exports_agree_with_predict_for_every_activation(run, activation):
    random = np.random.default_rng(6)
    shapes = {"0.weight": (9, 4), "0.bias": (9,), "1.weight": (3, 9), "1.bias": (3,)}
    tensors = {f"layers.{name}": random.normal(size=shape) / 2 for name, shape in shapes.items()}
    metadata = {"format": 1, "kind": "network", "activations": [activation, "identity"]}
    save_file(tensors, "m", {"rankstream": json.dumps(metadata)})
    rows = random.normal(size=(40, 4)).astype(np.float32)
    np.save("x.npy", rows)
    check_both(run, "x.npy", rows, classes=False)


def test_exports_carry_scaling_gaps_dates_and_indicators(run, survey, table):
    run("train", table, "--activation", "gelu", "-o", "m")
    table.write_text(table.read_text().replace(f"\n{survey[1][0]},", "\n,", 1))
    survey[1][0] = "nan"
    sites = [
        name.removeprefix("site=") for name in run.json("export", "m", "-o", "m.c")["inputs"][3:]
    ]
    rows = [
        [float(depth), float(load), (date.fromisoformat(day) - date(1970, 1, 1)).days]
        + [site == level for level in sites]
        for depth, load, day, site, _ in survey[1:]
    ]
    check_both(run, table, rows, classes=True, flags=["--inputs", "matrix"])


def test_exports_unscale_targets_and_keep_large_offsets_exact(run):
    x = (1e6 + np.random.default_rng(7).normal(size=(80, 2))).astype(np.float32)
    np.save("t.npy", np.column_stack([x, 500 + 30 * (x[:, 0] - x[:, 1])]))
    run("train", "t.npy", "-o", "m")
    check_both(run, "t.npy", x, classes=False, tolerance=1e-6)


def test_names_cannot_break_out_of_the_c_file(run):
    names = ['a*/ #error "out" /*', "b\\", "c??/", "line\nbreak {p} %s"]
    labels = ['"); exit(1); //', "é\\0" + "1"]
    with Path("t.csv").open("w", encoding="utf-8") as file:
        rows = ([i % 2, i % 3, i % 5, i % 7, labels[i % 2]] for i in range(20))
        csv.writer(file).writerows([[*names, "*/"], *rows])
    run("train", "t.csv", "--epochs", 1, "-o", "m")
    library = compile_c(run)
    for symbol, expected in (("my_net_input_names", names), ("my_net_output_names", labels)):
        texts = (ctypes.c_char_p * len(expected)).in_dll(library, symbol)
        assert [text.decode() for text in texts] == expected


def test_an_unknown_extension_is_refused(run, table):
    run("train", table, "--epochs", 1, "-o", "m")
    assert ".onnx, .c" in run("export", "m", "-o", "m.txt", status=2).stderr


def test_exports_carry_fences_and_the_indicators_of_gaps(run):
    rows = np.random.default_rng(7).normal(size=(300, 3)).astype(np.float32)
    rows[::9, 1], rows[::7, 2], rows[5, 0] = -9999, np.nan, 1e12
    np.save("x.npy", rows)
    np.save("y.npy", np.isnan(rows[:, 2]) + (rows[:, 1] > 0) / 2)
    assert run.json("train", "x.npy", "--labels", "y.npy", "-o", "m")["features"] == 6
    check_both(run, "x.npy", rows, classes=False)
