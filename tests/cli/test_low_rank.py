import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import Lasso, LogisticRegression


@pytest.fixture
def examples(root):
    return root / "examples/problems"


@pytest.fixture
def cube():
    random = np.random.default_rng(0)
    return np.einsum("ik,jk,lk", *(random.integers(-4, 5, (n, 3)) for n in (7, 8, 9)))


def problem(**contents):
    Path("p.json").write_text(json.dumps({"format": 1, **contents}))
    return "p.json"


def test_a_saved_cp_model_has_the_error_that_was_reported(run, cube):
    np.save("x.npy", cube)
    report = run.json("decompose", "x.npy", "--rank", 2, "-o", "cp")
    saved = load_file("cp")
    gap = (
        np.einsum("k,ik,jk,lk", saved["weights"], *(saved[f"factors.{i}"] for i in range(3))) - cube
    )
    assert report["fit"] == pytest.approx(1 - np.linalg.norm(gap) / np.linalg.norm(cube))
    assert report["worst_slice_error"] == pytest.approx(np.linalg.norm(gap, axis=(0, 1)).max())
    assert (report["tolerance"], report["tolerance_met"], report["evidence"]) == (
        None,
        None,
        "measured",
    )
    with safe_open("cp", "np") as file:
        assert json.loads(file.metadata()["rankstream"])["kind"] == "cp"
    assert "7 x 8 x 9" in run("inspect", "cp").stdout
    assert not run.json(
        "decompose", "x.npy", "--tolerance", 0.01, "--max-rank", 2, "-o", "cp", status=3
    )["tolerance_met"]


def test_every_way_of_storing_a_tensor_gives_the_same_bytes(run, cube):
    np.save("a.npy", cube.astype(float))
    np.save("b.npy", np.asfortranarray(cube.astype(">i2")))
    save_file({"x": np.ascontiguousarray(cube, np.float16), "other": np.ones(2)}, "c")
    np.savetxt("d.tns", [(*np.add(i, 1), v) for i, v in np.ndenumerate(cube)], "%d")
    assert "--name" in run("decompose", "c", "--rank", 3, "-o", "cp", status=2).stderr
    models = set()
    for words in (["a.npy"], ["b.npy"], ["c", "--name", "x"], ["d.tns"]):
        run("decompose", *words, "--rank", 3, "-o", "cp")
        models.add(Path("cp").read_bytes())
    assert len(models) == 1


def test_a_nan_is_named_unless_gaps_were_asked_for(run, cube):
    x = cube.astype(float)
    x[1, 2, 3] = np.nan
    np.save("x.npy", x)
    assert "[1, 2, 3]" in run("decompose", "x.npy", "--rank", 3, "-o", "cp", status=2).stderr
    assert run.json("decompose", "x.npy", "--rank", 3, "--missing", "-o", "cp")["error"] < 1e-9


def test_the_lasso_example_agrees_with_scikit_learn(run, examples):
    x, y = (
        np.loadtxt(examples / f"lasso-{part}.csv", delimiter=",")
        for part in ("features", "targets")
    )
    run("solve", examples / "lasso.json", "-o", "w.npy")
    expected = Lasso(0.1, fit_intercept=False, tol=1e-14).fit(x, y).coef_
    np.testing.assert_allclose(np.load("w.npy").ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["forward_backward", "douglas_rachford"])
def test_a_wide_lasso_agrees_with_scikit_learn(run, method):
    random = np.random.default_rng(1)
    x = random.normal(size=(50, 150)) + random.normal(size=(50, 1))
    y = x[:, :5].sum(axis=1) + random.normal(size=50)
    np.save("x.npy", x)
    loss = {"type": "least_squares", "features": "x.npy", "targets": y.tolist()}
    found = run.json(
        "solve", problem(loss=loss, penalty={"type": "l1", "weight": 0.1}, method=method)
    )
    expected = Lasso(0.1, fit_intercept=False, tol=1e-14, max_iter=10**6).fit(x, y).coef_
    np.testing.assert_allclose(np.ravel(found["solution"]), expected, atol=1e-5)
    assert np.count_nonzero(found["solution"]) == np.count_nonzero(expected)


def test_logistic_regression_agrees_with_scikit_learn(run):
    random = np.random.default_rng(2)
    x = random.normal(size=(80, 4))
    y = (x[:, 0] + random.normal(size=80) > 0) * 1
    loss = {"type": "logistic", "features": x.tolist(), "targets": y.tolist(), "l2": 1 / 80}
    expected = LogisticRegression(fit_intercept=False, tol=1e-12).fit(x, y).coef_
    np.testing.assert_allclose(
        np.transpose(run.json("solve", problem(loss=loss))["solution"]), expected, atol=1e-6
    )


def test_the_completion_example_meets_its_optimality_condition(run, examples):
    observed = np.genfromtxt(examples / "completion-observed.csv", delimiter=",")
    run("solve", examples / "completion.json", "-o", "x.csv")
    x = np.loadtxt("x.csv", delimiter=",")
    u, s, vt = np.linalg.svd(np.where(np.isnan(observed), x, observed), full_matrices=False)
    np.testing.assert_allclose(u * np.maximum(s - 0.05, 0) @ vt, x, atol=1e-7)


def test_the_network_example_descends_and_is_not_averaged(run, examples):
    def after(steps, *flags):
        return run.json("solve", examples / "network.json", "--max-iterations", steps, *flags)

    late = after(3000, "--check")
    assert late["objective"] < after(1)["objective"] / 10
    assert late["alpha"] is None
    assert np.shape(late["averagedness"]["pair"]) == (2, 9, 8)
    assert run.json("ulra", "--problem", examples / "network.json")["tier"] == "non-learnable"


@pytest.mark.parametrize("form", ["shepard", "projected", "quadratic"])
def test_a_converted_example_ends_near_the_true_solution(run, examples, form):
    sensing = examples / "sensing.json"
    made = run.json("convert", sensing, "--tolerance", 0.05, "--form", form, "-o", "op")
    assert (made["rank"], made["evidence"], made["tolerance_met"]) == (2, "conditional", True)
    assert form in run("inspect", "op").stdout
    solved = run.json("solve", sensing, "--operator", "op")
    gap = np.linalg.norm(np.subtract(solved["solution"], run.json("solve", sensing)["solution"]))
    assert gap <= solved["distance_bound"] + 1e-12 <= made["fixed_point_bound"]
    assert solved["warnings"] == []
    assert (
        "another problem"
        in run("solve", examples / "lasso.json", "--operator", "op", status=2).stderr
    )


def test_a_composition_is_applied_in_order(run):
    parts = [{"penalty": {"type": "box", "lower": 3}}, {"penalty": {"type": "ball", "radius": 2}}]
    report = run.json("solve", problem(compose=parts, start=[7]))
    assert report["solution"] == [[2]]
    assert report["alpha"] == pytest.approx(2 / 3)


LOSS = {"type": "least_squares", "features": [[1, 0], [0, 2]], "targets": [1, 2]}


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ({"loss": LOSS | {"l1": 1}}, "loss: has the unknown key 'l1'"),
        ({"loss": LOSS | {"targets": [1, 2, 3]}}, "targets: has 3 rows, but features has 2"),
        ({"loss": LOSS | {"targets": "gone.npy"}}, "loss.targets: gone.npy: cannot be read"),
        ({"loss": LOSS | {"features": [[1, None], [0, 2]]}}, "index [0, 1]"),
        ({"loss": LOSS, "step": 5}, "averaged only below 1"),
        ({"loss": LOSS, "start": [1, 2, 3]}, "2 x 1 is needed"),
        ({"loss": LOSS, "format": 2}, "format 2"),
        ({"penalty": {"type": "l1", "weight": 1}}, '"start"'),
        ({"loss": LOSS, "domain": {"type": "box", "directions": [[1, 2, 3]]}}, "direction 1"),
    ],
)
def test_a_bad_problem_names_the_key(run, contents, words):
    assert words in run("solve", problem(**contents), status=2).stderr


def test_ulra_reads_a_stack_along_either_axis(run):
    random = np.random.default_rng(3)
    stack = random.normal(size=(6, 50, 4)) @ random.normal(size=(6, 4, 70))
    np.save("first.npy", stack)
    np.save("last.npy", stack.transpose(1, 2, 0))
    report = run.json("ulra", "--residuals", "last.npy")
    assert (report["verdict"], report["rank"], len(report["errors"])) == ("streamable", 4, 50)
    assert (
        run.json("ulra", "--residuals", "first.npy", "--samples-first")["errors"]
        == report["errors"]
    )


def test_ulra_judges_a_data_set(run, wide, table):
    assert run.json("ulra", wide, "--epochs", 5)["verdict"] == "streamable"
    assert "Verdict" in run("ulra", table, "--hidden", 3).stdout


def test_an_operator_and_a_cp_model_of_format_1_still_open(run, root, examples):
    fixtures = root / "tests/fixtures"
    assert run.json("inspect", fixtures / "cp-1.safetensors")["report"]["rank"] == 2
    old = run.json(
        "solve", examples / "sensing.json", "--operator", fixtures / "operator-1.safetensors"
    )
    exact = run.json("solve", examples / "sensing.json")
    np.testing.assert_allclose(old["solution"], exact["solution"], atol=0.01)


def test_ulra_takes_no_batch_size_for_the_rank_and_ignores_no_flag(run):
    values = np.arange(1, 201.0) ** -2 * (np.arange(200) < 100)
    np.save("stack.npy", np.dstack([np.diag(values)] * 2))
    assert run.json("ulra", "--residuals", "stack.npy")["rank"] == 2
    refusal = run("ulra", "--residuals", "stack.npy", "--hidden", 5, status=2).stderr
    assert "--hidden applies only to DATA" in refusal


def test_a_slice_without_a_known_entry_is_named(run):
    cube = np.ones((4, 5, 6))
    cube[:, 3] = np.nan
    np.save("cube.npy", cube)
    (warning,) = run.json("decompose", "cube.npy", "--missing", "--rank", 1, "-o", "m")["warnings"]
    assert "index 3 of axis 1" in warning
