"""Rows that are nearly all zeros."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import scipy.sparse

import rankstream
from rankstream.sklearn import StreamedMLPClassifier, StreamedMLPRegressor


def documents(rows, seed, spread=1):
    """Each of three classes has words of its own among 900, which lie `spread` columns apart."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    words = 3 * random.integers(300, size=(rows, 8))
    words += np.where(np.arange(8) < 5, y[:, None], random.integers(3, size=(rows, 8)))
    places = np.repeat(np.arange(rows), 8), (words.ravel() + 1) * spread - 1
    return scipy.sparse.csr_array((np.full(8 * rows, 0.25), places), (rows, 900 * spread)), y


def write_libsvm(path, x, y):
    with Path(path).open("w") as file:
        for label, first, end in zip(y, x.indptr, x.indptr[1:], strict=False):
            entries = zip(x.indices[first:end], x.data[first:end], strict=True)
            print(label, *(f"{j + 1}:{value}" for j, value in entries), file=file)
    return path


def test_unused_columns_change_nothing_and_take_no_room(run):
    answers = []
    for spread in 1, 40_000:
        train = write_libsvm("train.svm", *documents(3000, 1, spread))
        test = write_libsvm("test.svm", *documents(500, 2, spread))
        report = run.json("train", train, "--test", test, "--memory-limit", "100M", "-o", "m")
        assert (report["scale"], report["sparse_steps"]) == ("sparse", report["steps"])
        assert report["test"]["accuracy"] > 0.95
        assert Path("m").stat().st_size < 500_000
        answers.append(run.json("predict", "m", test, "--probabilities")["probabilities"])
    np.testing.assert_allclose(*answers, atol=1e-3)
    assert "sparse steps" in run("inspect", "m").stdout
    assert "only the 901" in run("export", "m", "-o", "m.onnx").stderr


@pytest.mark.parametrize("spread", [1, 30])
def test_every_form_of_the_rows_gets_the_same_answers(run, spread):
    x, y = documents(2000, 3, spread)
    network = rankstream.train(x, y, hidden=8)
    new = documents(50, 4, spread)[0].tolil()
    new[0, 1] = 0.5  # With a spread, training never saw this column.
    new = new.tocsr()
    expected = network.predict_proba(new)
    np.testing.assert_allclose(network.predict_proba(new.toarray()), expected, atol=1e-6)
    np.testing.assert_allclose(network.predict_proba(new.toarray()[0]), expected[0], atol=1e-6)
    network.save("m")
    file = write_libsvm("new.svm", new, np.zeros(50, int))
    answer = run.json("predict", "m", file, "--probabilities", "--index-base", 1)
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-6)
    assert len(network.export("m.onnx")["inputs"]) == x.shape[1]
    session = onnxruntime.InferenceSession("m.onnx")
    (exported,) = session.run(None, {"input": new.toarray().astype(np.float32)})
    np.testing.assert_allclose(exported, expected, atol=1e-5)
    with pytest.raises(rankstream.InputError, match=f"takes {x.shape[1]}"):
        network.predict(np.zeros((2, x.shape[1] + 5)))


def test_dense_bytes_that_are_nearly_all_zeros_get_the_same_steps():
    x, y = documents(2000, 5)
    bits = x > 0
    sparse, dense = (rankstream.train(rows, y) for rows in (bits, bits.toarray().view(np.uint8)))
    assert dense.sparse_steps == sparse.sparse_steps == dense.steps
    np.testing.assert_allclose(dense.layers[0].weight, sparse.layers[0].weight, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("as_array", [False, True])
def test_an_estimator_takes_sparse_steps_and_keeps_every_column(as_array):
    (x, y), (new, new_y) = documents(1000, 6, 20), documents(300, 7, 20)
    model = StreamedMLPClassifier((8,), learning_rate_init=0.02, max_iter=20, random_state=0)
    model.fit(x.toarray() if as_array else x, y)
    assert model.report_["sparse_steps"] == model.report_["steps"]
    assert model.scale_ == ("sparse" if as_array else "none")
    hidden = np.maximum(new @ model.coefs_[0] + model.intercepts_[0], 0)
    by_hand = (hidden @ model.coefs_[1] + model.intercepts_[1]).argmax(axis=1)
    assert (by_hand == model.predict(new)).all()
    assert model.partial_fit(x, y).score(new, new_y) > 0.85


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_estimator_brings_large_entries_within_one_and_pickles_that():
    x, y = documents(1000, 8)
    x = x.toarray() * np.geomspace(1, 1e5, 900)
    model = StreamedMLPRegressor(learning_rate_init=0.02, max_iter=30, random_state=0)
    assert model.fit(x[200:], y[200:]).score(x[:200], y[:200]) > 0.5
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(*(m.partial_fit(x, y).predict(x) for m in (model, twin)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_estimator_takes_as_many_columns_as_a_hashing_vectorizer_makes():
    x, y = documents(500, 9, 1200)
    model = StreamedMLPClassifier((3,), learning_rate_init=0.05, max_iter=20, random_state=0)
    assert model.fit(x, y).score(x, y) > 0.9
    assert model.coefs_[0].shape == (1_080_000, 3)


def test_a_column_without_entries_can_be_ignored_but_is_no_target(run):
    file = write_libsvm("train.svm", *documents(200, 10, 100))
    assert run.model_bytes(file, "--ignore", 7) == run.model_bytes(file)
    assert "no row has an entry" in run("train", file, "--target", 7, "-o", "m", status=2).stderr


def test_init_warns_of_columns_that_its_model_does_not_hold():
    x, y = documents(300, 11, 100)
    shifted = scipy.sparse.csr_array((x.data, x.indices - 1, x.indptr), x.shape)
    with pytest.warns(rankstream.DataWarning, match="has no input for"):
        rankstream.train(shifted, y, init=rankstream.train(x, y))


def test_an_index_past_the_limit_is_refused(run):
    Path("far.svm").write_text("0 1:1\n1 5000000000:1\n")
    assert "line 2" in run("train", "far.svm", "-o", "m", status=2).stderr


def test_a_checkpoint_of_the_first_release_goes_on_with_its_defaults(run, root):
    shutil.copy(root / "tests/fixtures/checkpoint-sparse-1.safetensors", "c")
    flags = "--hidden", 2, "--checkpoint", "c", "--resume", "-o", "m"
    report = run.json("train", root / "tests/fixtures/words.svm", *flags)
    assert (report["settings"]["epochs"], report["sparse_steps"]) == (1000, 0)
    assert report["objective"] < 0.28  # The release that saved it got to 0.269.
