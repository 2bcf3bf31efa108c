"""`train` and `Network`, on each kind of data, beside the command."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

import rankstream


def saved(network):
    network.save("python.safetensors")
    return Path("python.safetensors").read_bytes()


def weights(network):
    return np.concatenate([layer.weight.ravel() for layer in network.layers])


def test_a_file_gives_the_bytes_that_the_command_writes(run, table):
    ours = rankstream.train(table, hidden=[8, 4], epochs=20, seed=3, threads=2)
    flags = ("--hidden", "8,4", "--epochs", 20, "--seed", 3, "--threads", 2)
    assert saved(ours) == run.model_bytes(table, *flags)
    printed = run("predict", "python.safetensors", table).stdout.splitlines()[1:]
    assert rankstream.load("bytes.safetensors").predict(table).tolist() == printed


def test_a_data_frame_is_read_like_its_file(run, table):
    frame = pd.read_csv(table, parse_dates=["day"])
    ours = rankstream.train(frame, epochs=20)
    assert np.array_equal(weights(ours), weights(rankstream.train(table, epochs=20)))
    assert "site=hill" in ours.feature_names
    shuffled = frame[["site", "day", "load", "depth"]]
    assert np.array_equal(ours(shuffled), ours(table))
    assert ours.score(shuffled, frame.state) == ours.score(frame) == ours.score(table)
    rows = shuffled[frame.columns[:-1]].astype(object).to_numpy()
    assert np.array_equal(ours(rows), ours(table))


def test_gaps_and_unseen_categories_are_warned_of():
    frame = pd.DataFrame(
        {
            "size": pd.array([1, 2, None, 4] * 5, dtype="Int64"),
            "code": pd.Categorical([101, 102, 101, None] * 5),
            "kind": list("abab") * 5,
        }
    )
    with pytest.warns(rankstream.DataWarning) as caught:
        network = rankstream.train(frame, epochs=5)
    assert "row 3, column 'size': the cell is missing" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert network.feature_names == [
        "size",
        "code=101",
        "code=102",
        "code=(missing)",
        "size=(missing)",
    ]
    with pytest.warns(rankstream.DataWarning, match="'103' was not seen"):
        network.predict(pd.DataFrame({"code": [101, 103], "size": [1, 2]}))


LAYOUTS = {
    "bytes": lambda x: x.astype(np.uint8),
    "integers": lambda x: x.astype(np.int64),
    "halves": lambda x: x.astype(np.float16),
    "big-endian": lambda x: x.astype(">f4"),
    "fortran": np.asfortranarray,
    "spaced rows": lambda x: np.repeat(x, 2, axis=0)[::2],
    "spaced columns": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "lists": lambda x: x.tolist(),
    "objects": lambda x: x.astype(object),
    "csc": scipy.sparse.csc_array,
    "coo": scipy.sparse.coo_matrix,
    "frame": pd.DataFrame,
    "tensor": lambda x: torch.tensor(x, requires_grad=True),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_model_and_is_left_unchanged(layout, blobs):
    x = np.round(np.abs(blobs[0]) * 3)
    given = LAYOUTS[layout](x)
    before = pickle.dumps(given) if layout != "tensor" else None
    network = rankstream.train(given, blobs[1], epochs=3)
    assert np.array_equal(weights(network), weights(rankstream.train(x, blobs[1], epochs=3)))
    assert np.array_equal(network(given), network(x))
    assert before is None or pickle.dumps(given) == before


def test_arrays_of_the_right_type_are_not_copied(python):
    growth = python(
        """
        import resource, numpy as np, rankstream
        from rankstream.sklearn import StreamedMLPRegressor
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        table = np.random.default_rng(0).random((100_000, 501), dtype=np.float32)
        table.flags.writeable = False
        before = peak()
        rankstream.train(table[:, :-1], table[:, -1], hidden=4, epochs=1)(table[:, :-1])
        StreamedMLPRegressor(hidden_layer_sizes=4).partial_fit(table, table[:, 0]).predict(table)
        print((peak() - before) / table.nbytes)
        """
    )
    assert float(growth) < 0.25


def test_the_outputs_are_those_of_the_layers(blobs):
    x, y = blobs
    network = rankstream.train(x, y * 10 - 10, scale="none", activation="tanh", hidden=5)
    hidden, last = network.layers
    scores = np.tanh(x @ hidden.weight.T + hidden.bias) @ last.weight.T + last.bias
    shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    assert np.abs(network.predict_proba(x) - shares).max() < 1e-5
    assert network.classes.tolist() == [-10, 0, 10]
    assert network.predict(x[7]) == network.classes[scores[7].argmax()]
    assert network(x[:0]).shape == (0, 3)
    assert network.score(x, y * 10 - 10) == np.mean(scores.argmax(axis=1) == y)


def test_streamed_training_reports_as_the_command_does(run, wide):
    table = np.load(wide)
    network = rankstream.train(
        table[:, :-1], table[:, -1], rank=16, test=(table[:9, :-1], table[:9, -1])
    )
    theirs = run.json("train", wide, "--rank", 16, "-o", "m")
    for key in ("rank", "error", "tolerance", "tolerance_met", "evidence", "loss", "checks"):
        assert getattr(network, key) == theirs[key]
    assert network.test["rows"] == 9
    assert "600-100-3, 3 classes" in repr(network)
    assert "rank 16" in repr(network)
    with pytest.warns(rankstream.ToleranceWarning, match="Raise `rank`"):
        assert rankstream.train(table, rank=2, tolerance=1e-3, epochs=3).tolerance_met is False


def test_a_cancelled_run_resumes_to_the_same_bytes(blobs):
    options = {"epochs": 10, "checkpoint": "run.safetensors"}
    stopped = rankstream.train(*blobs, **options, progress=lambda now: now.done < 31)
    assert (stopped.stop, stopped.steps) == ("cancelled", 31)
    resumed = rankstream.train(*blobs, **options, resume=True)
    assert saved(resumed) == saved(rankstream.train(*blobs, epochs=10))


def test_weights_and_columns_by_position(blobs):
    x, y = blobs
    table = np.column_stack([y, x, np.arange(240) % 2])
    options = {"optimizer": "gd", "epochs": 20, "l2": 0}
    by_column = rankstream.train(table, target=0, weights=-1, **options)
    assert np.array_equal(
        weights(by_column), weights(rankstream.train(x[1::2], y[1::2], **options))
    )
    assert np.array_equal(
        weights(by_column), weights(rankstream.train(x, y, weights=table[:, -1], **options))
    )


def test_a_network_survives_pickling_and_plots_its_loss(blobs):
    network = pickle.loads(pickle.dumps(rankstream.train(*blobs)))
    assert network.score(*blobs) == network.training["accuracy"]
    steps, losses = network.plot().lines[0].get_data()
    assert steps[-1] <= network.steps
    assert losses[-1] < losses[0] / 3


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"learning_rate": -1}, ValueError, "`learning_rate` is -1"),
        ({"epochs": -2}, ValueError, "epochs is -2, but must be a whole number"),
        ({"epochs": "many"}, TypeError, "epochs is 'many'"),
        ({"optimizer": "lbfgs"}, ValueError, "one of adam, sgd, gd"),
        ({"target": 9}, ValueError, "no column 9"),
        ({"weights": [1, 2]}, ValueError, "has 2 values for 240 rows"),
        ({"init": "absent.safetensors"}, FileNotFoundError, "absent.safetensors"),
        ({"progress": lambda now: 1 / 0}, ZeroDivisionError, "division"),
        (
            {"task": "regress", "optimizer": "sgd", "learning_rate": 1e3, "scale": "none"},
            rankstream.DivergedError,
            'scale="standard"',
        ),
    ],
)
def test_mistakes_are_ordinary_exceptions(blobs, options, error, words):
    with pytest.raises(error, match=words):
        rankstream.train(*blobs, **options)


def test_unusable_arrays_are_refused(blobs):
    x, y = blobs
    with pytest.raises(rankstream.InputError, match="complex"):
        rankstream.train(x + 1j, y)
    with pytest.raises(rankstream.InputError, match="y: has 239 rows, but X has 240"):
        rankstream.train(x, y[1:])
    with pytest.raises(rankstream.InputError, match="has 7 columns, but the network takes 6"):
        rankstream.train(x, y, epochs=1).predict(np.column_stack([y, x]))


@pytest.mark.parametrize("options", [{}, {"scale": "none"}, {"rank": 8, "optimizer": "gd"}])
def test_wide_sparse_rows_train_like_their_dense_twin(options):
    random = np.random.default_rng(10)
    x = random.exponential(size=(300, 1200)) * (random.random((300, 1200)) < 0.02)
    x[:, 5] = random.normal(3, 1, 300)
    x[7, 9] = np.nan
    options = {"optimizer": "sgd", "epochs": 5, "weights": random.random(300), **options}
    with pytest.warns(rankstream.DataWarning, match="row 8, column 10") as caught:
        sparse = rankstream.train(scipy.sparse.csr_array(x), x[:, 5] > 3, **options)
    assert len(caught) == 1
    with pytest.warns(rankstream.DataWarning):
        dense = rankstream.train(x, x[:, 5] > 3, **options)
    np.testing.assert_allclose(weights(sparse), weights(dense), atol=1e-4)
    assert sparse.error == pytest.approx(dense.error, abs=1e-4)
    np.testing.assert_allclose(dense(scipy.sparse.csr_array(x[8:])), dense(x[8:]), atol=1e-5)


def test_a_position_is_never_taken_for_a_header(blobs):
    x, y = blobs
    frame = pd.DataFrame({"3": x[:, 0], "1": x[:, 1], "2": y})
    frame.to_csv("years.csv", index=False)
    for data, options in (frame, {}), ("years.csv", {"dialect": rankstream.Dialect(header=True)}):
        network = rankstream.train(data, target=2, ignore=0, epochs=1, **options)
        assert (network.feature_names, network.classes.tolist()) == (["1"], [0, 1, 2])
    assert rankstream.train(frame, epochs=1).feature_names == ["3", "1"]
    with pytest.raises(rankstream.InputError, match="has only 3 columns"):
        rankstream.train("years.csv", target=3)


def test_named_rows_and_columns_match_by_name(blobs):
    x, y = blobs
    frame = pd.DataFrame(x[:, :3], columns=list("abc")).assign(kind=np.array(["u", "v"])[y % 2])
    network = rankstream.train(frame.to_dict("list"), y, epochs=3)
    assert saved(network) == saved(rankstream.train(frame, y, epochs=3))
    expected, turned = network(frame), frame.iloc[:, ::-1]
    for data in turned.to_dict("list"), turned.to_records(index=False):
        np.testing.assert_array_equal(network(data), expected)
    for row in turned.iloc[5], turned.iloc[5].to_dict():
        np.testing.assert_allclose(network(row), expected[5], rtol=1e-5)
        assert network.predict(row) == expected[5].argmax()


def test_truth_values_in_a_frame_are_those_in_its_file(blobs):
    x, y = blobs
    frame = pd.DataFrame({"size": x[:, 0], "flag": x[:, 1] > 0, "first": y == 0})
    frame.to_csv("rows.csv", index=False)
    for network in rankstream.train(frame, epochs=3), rankstream.train("rows.csv", epochs=3):
        np.testing.assert_array_equal(network("rows.csv"), network(frame))
        assert network.evaluate("rows.csv") == network.evaluate(frame)


def test_long_identifiers_stay_apart_as_labels(blobs):
    x, y = blobs
    network = rankstream.train(x, y + 2**60, epochs=1)
    assert [int(label) for label in network.classes] == [2**60, 2**60 + 1, 2**60 + 2]


def test_one_image_and_one_tensor_are_one_point(blobs):
    x, y = blobs
    images = x.reshape(-1, 2, 3)
    network = rankstream.train(images, y, epochs=1, test=[images, y])
    for point in images[0], torch.tensor(x[0], requires_grad=True):
        np.testing.assert_allclose(network(point), network(images)[0], rtol=1e-5)


def test_only_false_cancels_and_an_absent_folder_is_named(blobs):
    network = rankstream.train(*blobs, epochs=2, progress=lambda _: 0)
    assert network.stop == "finished"
    with pytest.raises(FileNotFoundError, match="nowhere"):
        network.save("nowhere/model")


def test_categorical_columns_are_never_ignored():
    table = {"depth": np.linspace(0, 1, 30), "Site": np.arange(30) % 3}
    y = np.arange(30) % 2
    net = rankstream.train(table, y, categorical=-1, epochs=1, test=(table, y))
    assert net.layers[0].weight.shape[1] == 4
    assert (
        rankstream.train(table, y, categorical="site", epochs=1).feature_names == net.feature_names
    )


def test_errors_name_keywords_and_leave_the_users_text_alone(blobs):
    with pytest.raises(rankstream.InputError, match="`batch_size` is 0") as failure:
        rankstream.train(*blobs, batch_size=0)
    assert failure.value.option == "batch_size"
    with pytest.raises(rankstream.MissingFileError, match="a --rank `rank`"):
        rankstream.train("a --rank `rank`")
    Path("No such file or directory").write_text("")
    with pytest.raises(rankstream.InputError, match="is empty") as failure:
        rankstream.train("No such file or directory")
    assert not isinstance(failure.value, FileNotFoundError)
