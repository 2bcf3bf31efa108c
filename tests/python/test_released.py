"""What the first release saved. The scripts in tests/fixtures wrote the fixtures with it."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import rankstream

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def saved(root):
    return pickle.loads((root / "tests/fixtures/pickles-1.pkl").read_bytes())


def test_a_network_predicts_the_same(saved):
    network, answers = saved["network"]
    np.testing.assert_allclose(network.predict_proba(saved["x"]), answers, atol=1e-6)
    assert network.settings["hidden"] == [5]


@pytest.mark.parametrize("name", ["classifier", "regressor", "stopped early"])
def test_an_estimator_predicts_and_goes_on_training_the_same(saved, name):
    model, y, before, after = saved[name]
    answer = getattr(model, "predict_proba", model.predict)
    np.testing.assert_allclose(answer(saved["x"]), before, rtol=1e-5, atol=1e-6)
    (model.fit if model.warm_start else model.partial_fit)(saved["x"], y)
    assert abs(after - before).max() > 1e-2
    np.testing.assert_allclose(answer(saved["x"]), after, rtol=1e-4, atol=1e-5)


def test_an_unfitted_estimator_keeps_its_parameters(saved):
    assert saved["unfitted"].alpha == 0.5
    assert saved["unfitted"].fit(saved["x"], saved["x"][:, 0]).n_iter_ == 2


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
@pytest.mark.parametrize("name", ["file", "frame"])
def test_untidy_columns_keep_their_old_meaning_in_old_models_and_runs(root, name):
    fixtures = root / "tests/fixtures"
    data = fixtures / "untidy.csv" if name == "file" else pd.read_csv(fixtures / "untidy.csv")
    old = rankstream.load(fixtures / f"untidy-{name}-1.safetensors")
    shutil.copy(fixtures / f"untidy-{name}-checkpoint-1.safetensors", "c")
    resumed = rankstream.train(data, hidden=3, epochs=20, checkpoint="c", resume=True)
    started = rankstream.train(data, init=old, epochs=1, learning_rate=1e-12, test=data)
    for model in (old, resumed, started):
        np.testing.assert_allclose(
            model(data), np.loadtxt(fixtures / f"untidy-{name}-1.txt"), atol=1e-4
        )
