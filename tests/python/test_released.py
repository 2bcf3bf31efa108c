"""What the first release pickled. tests/fixtures/make_pickles.py wrote the fixtures with it."""

import pickle

import numpy as np
import pytest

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
