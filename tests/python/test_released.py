"""What earlier releases saved. The scripts in tests/fixtures wrote the fixtures with them."""

import json
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rankstream

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::rankstream.DataWarning"
)
RECIPE = runpy.run_path(str(Path(__file__).parent.parent / "fixtures/make_format2.py"))
FORMAT2, rows, keywords = RECIPE["HERE"], RECIPE["rows"], RECIPE["keywords"]
ANSWERS = json.loads((FORMAT2 / "answers.json").read_text())
PICKLES = pickle.loads((FORMAT2 / "pickles.pkl").read_bytes())
PICKLED_TARGETS = PICKLES.pop("targets")


def assert_near(found, wanted, scale):
    """Training may take other steps than it did, so long as it gets to about the same place."""
    assert np.sqrt(np.mean(np.subtract(found, wanted) ** 2)) < 0.2 * scale


@pytest.fixture
def saved(root):
    return pickle.loads((root / "tests/fixtures/pickles-1.pkl").read_bytes())


def test_a_network_predicts_the_same(saved):
    network, answers = saved["network"]
    np.testing.assert_allclose(network.predict_proba(saved["x"]), answers, atol=1e-6)
    assert network.settings["hidden"] == [5]


@pytest.mark.parametrize("name", ["classifier", "regressor", "stopped early"])
def test_an_estimator_predicts_the_same_and_goes_on_training(saved, name):
    model, y, before, after = saved[name]
    answer = getattr(model, "predict_proba", model.predict)
    np.testing.assert_allclose(answer(saved["x"]), before, rtol=1e-5, atol=1e-6)
    (model.fit if model.warm_start else model.partial_fit)(saved["x"], y)
    assert_near(answer(saved["x"]), after, np.std(after - before))


def test_an_unfitted_estimator_keeps_its_parameters(saved):
    assert saved["unfitted"].alpha == 0.5
    assert saved["unfitted"].fit(saved["x"], saved["x"][:, 0]).n_iter_ == 2


@pytest.mark.parametrize("name", ["file", "frame"])
def test_untidy_columns_keep_their_old_meaning_in_old_models_and_runs(root, name):
    fixtures = root / "tests/fixtures"
    data = fixtures / "untidy.csv" if name == "file" else pd.read_csv(fixtures / "untidy.csv")
    old = rankstream.load(fixtures / f"untidy-{name}-1.safetensors")
    shutil.copy(fixtures / f"untidy-{name}-checkpoint-1.safetensors", "c")
    resumed = rankstream.train(data, hidden=3, epochs=20, checkpoint="c", resume=True)
    started = rankstream.train(data, init=old, epochs=1, learning_rate=1e-12, test=data)
    wanted = np.loadtxt(fixtures / f"untidy-{name}-1.txt")
    np.testing.assert_allclose([old(data), started(data)], [wanted, wanted], atol=1e-4)
    assert_near(resumed(data), wanted, wanted.std())


def assert_answers_as(model, name):
    for question, said in ANSWERS[name].items():
        new = rows(question)[0]
        np.testing.assert_allclose(model(new), said["outputs"], atol=1e-4, err_msg=question)
        if "labels" in said:
            assert model.predict(new).tolist() == said["labels"], question


@pytest.mark.parametrize("kind", ["network", "ensemble"])
@pytest.mark.parametrize("case", RECIPE["MODELS"])
def test_a_model_of_format_2_answers_as_it_did_and_so_does_its_copy(run, case, kind):
    path = FORMAT2 / f"{case}-{kind}.safetensors"
    model = rankstream.load(path)
    assert_answers_as(model, path.stem)
    model.save("copy")
    assert_answers_as(rankstream.load("copy"), path.stem)
    for question, said in ANSWERS[path.stem].items():
        if "printed" in said:
            assert run("predict", path, FORMAT2 / question).stdout == said["printed"]
        elif ":" not in question:
            found = run.json("predict", path, FORMAT2 / question)["predictions"]
            np.testing.assert_allclose(found, said["outputs"], atol=1e-4, err_msg=question)


@pytest.mark.parametrize("case", RECIPE["MODELS"])
def test_a_network_of_format_2_starts_a_run_with_its_own_reading_of_the_columns(case):
    source, options, _ = RECIPE["MODELS"][case]
    data, old = rows(source), rankstream.load(FORMAT2 / f"{case}-network.safetensors")
    rankstream.train(*data, **keywords(options), init=old, epochs=1, learning_rate=1e-12).save("m")
    assert_answers_as(rankstream.load("m"), f"{case}-network")
    trained = rankstream.train(*data, **keywords(options), init=old, epochs=20)
    loss = "rmse" if old.task == "regress" else "log_loss"
    assert trained.evaluate(*data)[loss] < 1.01 * old.evaluate(*data)[loss]
    assert not np.allclose(trained(data[0]), old(data[0]), atol=1e-4)


@pytest.mark.parametrize("case", RECIPE["RUNS"])
def test_an_unfinished_run_of_format_2_resumes(run, case):
    source, options = RECIPE["RUNS"][case]
    (data,), options = rows(source), RECIPE["TRAINING"] | options
    path, steps = FORMAT2 / f"{case}-checkpoint.safetensors", []
    resume = {"checkpoint": shutil.copy(path, "c"), "resume": True, "progress": steps.append}
    models = [rankstream.train(data, **keywords(options), **resume)]
    assert min(now.done for now in steps if now.total == models[0].steps) >= 16
    if isinstance(data, Path):
        shutil.copy(path, "c")
        run("train", data, *RECIPE["flags"](options), "--checkpoint", "c", "--resume", "-o", "m")
        models.append(rankstream.load("m"))
    said = ANSWERS[path.stem]
    for model in models:
        assert model.task == said["task"]
        assert_near(model(data)[:40], said["outputs"], np.std(said["outputs"]))


@pytest.mark.parametrize("kind", ["network", "ensemble"])
@pytest.mark.parametrize("case", ["cost", "grade", "section", "labels", "codes"])
def test_a_model_of_format_2_exports_what_it_predicts(case, kind):
    model = rankstream.load(FORMAT2 / f"{case}-{kind}.safetensors")
    model.export("m.onnx", inputs="columns")
    session, feed = onnxruntime.InferenceSession("m.onnx"), {}
    (frame,) = rows("frame:codes.csv" if case == "codes" else "frame:untidy.csv")
    # Only rows that the release's own export could take: its inputs were float32, and it knew no
    # numbers as missing.
    frame = frame[frame["article"] % 4 == 0]
    if case != "codes":
        frame = frame[(frame["age"] > 0) & (frame["date"] % 2 == 0)]
    for port in session.get_inputs():
        cells = frame[port.name]
        if cells.dtype.kind == "M":
            cells = (cells - pd.Timestamp(0, tz=cells.dt.tz and "UTC")) / pd.Timedelta(days=1)
        if port.name == "rebate":
            cells = cells.str[:-1].astype(float) / 100
        dtype = {"tensor(string)": object, "tensor(double)": float}.get(port.type, np.float32)
        cells = cells.astype(object).fillna("") if dtype is object else cells
        feed[port.name] = cells.to_numpy(dtype)[:, None]
    np.testing.assert_allclose(session.run(None, feed)[0].squeeze(), model(frame), atol=2e-3)


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickle_or_a_numerical_result_of_format_2_answers_as_it_did(name):
    pickled, method, given, wanted = PICKLES[name]
    found = [pickle.loads(pickled)]
    found += [pickle.loads(pickle.dumps(found[0]))]
    found += map(rankstream.load, FORMAT2.glob(f"{name}.safetensors"))
    for made in found:
        answer = getattr(made, method)(*RECIPE["arguments"](given))
        np.testing.assert_allclose(answer, wanted, atol=1e-5)


@pytest.mark.parametrize("name", PICKLED_TARGETS)
def test_a_pickled_estimator_of_format_2_goes_on_training(name):
    pickled, _, (x,), _ = PICKLES[name]
    model = pickle.loads(pickled).partial_fit(x, PICKLED_TARGETS[name])
    assert len(model.loss_curve_) == 4
    assert model.loss_curve_[3] < model.loss_curve_[2]
