"""`decompose`, `solve`, `convert` and `ulra`."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import rankstream

RANDOM = np.random.default_rng(4)
CUBE = np.einsum("ir,jr,kr->ijk", *(RANDOM.normal(size=(n, 3)) for n in (7, 6, 5)))
DIRECTIONS = np.stack([np.outer(u, v) for u, v in RANDOM.normal(size=(2, 2, 5)) / 2])
BOX = rankstream.Box(np.zeros((5, 5)), DIRECTIONS, radius=0.5)


def shrink(theta):
    return 0.7 * theta + 0.1 * DIRECTIONS[0]


def test_a_decomposition_has_the_error_that_it_reports(run):
    noisy = CUBE + 0.005 * np.random.default_rng(0).normal(size=CUBE.shape)
    cp = rankstream.decompose(np.asfortranarray(noisy), slice_tolerance=0.1)
    weights, factors = cp
    model = np.einsum("r,ir,jr,kr->ijk", weights, *factors)
    errors = np.linalg.norm(model - noisy, axis=(0, 1))
    assert (cp.rank, cp.tolerance_met) == (3, True)
    assert cp.error == pytest.approx(errors.max())
    assert np.allclose(cp.full(), model)
    assert np.allclose(cp.plot().lines[0].get_ydata(), errors)

    np.save("cube.npy", noisy)
    run("decompose", "cube.npy", "--slice-tolerance", 0.1, "-o", "theirs")
    theirs = pickle.loads(pickle.dumps(rankstream.load("theirs")))
    assert np.array_equal(theirs.factors[1], factors[1])
    cp.save("ours")
    assert run.json("inspect", "ours")["report"] == theirs.report


def test_masked_entries_are_missing():
    masked = np.ma.masked_where(np.arange(CUBE.size).reshape(CUBE.shape) % 11 == 0, CUBE)
    with pytest.raises(rankstream.InputError, match="`missing=True`"):
        rankstream.decompose(masked, 3)
    assert np.abs(rankstream.decompose(masked, 3, missing=True).full() - CUBE).max() < 1e-3


def test_a_lasso_of_built_in_terms_or_of_functions_agrees_with_scikit_learn():
    random = np.random.default_rng(5)
    a, b = random.normal(size=(30, 8)), random.normal(size=30)
    truth = Lasso(0.1, fit_intercept=False, tol=1e-14).fit(a, b).coef_
    loss = rankstream.least_squares(a, b)
    own_loss = rankstream.Term(
        gradient=lambda x: a.T @ (a @ x - b) / 30, smoothness=loss.smoothness
    )
    own_penalty = rankstream.Term(proximal=lambda x, s: np.sign(x) * np.maximum(abs(x) - s / 10, 0))
    for terms in (loss, rankstream.l1_norm(0.1)), (own_loss, own_penalty):
        found = rankstream.solve(rankstream.forward_backward(*terms), np.zeros(8))
        assert found.solution.shape == (8,)
        assert np.abs(found.solution - truth).max() < 1e-8
    assert found.plot().lines[0].get_ydata()[-1] <= 1e-10
    assert "converged" in repr(found)


def test_a_problem_file_is_solved_as_the_command_solves_it(run, root):
    path = root / "examples/problems/lasso.json"
    assert rankstream.solve(path).solution.tolist() == run.json("solve", path)["solution"]


@pytest.mark.parametrize("form", ["shepard", "projected", "quadratic"])
def test_a_function_is_converted_within_its_bound(form):
    op = rankstream.convert(shrink, BOX, tolerance=0.2, form=form)
    points = np.tensordot(np.random.default_rng(6).uniform(-0.5, 0.5, (50, 2)), DIRECTIONS, 1)
    worst = max(np.linalg.norm(op(x) - shrink(x)) for x in points)
    assert worst <= op.error + 1e-12
    assert op.tolerance_met
    assert op.rank == 2
    measured = rankstream.residual_distance(op, shrink, rankstream.Samples(points))
    assert measured.distance == pytest.approx(worst, abs=1e-12)
    assert (
        np.linalg.norm(rankstream.solve(op).solution - DIRECTIONS[0] / 3) <= op.error / 0.3 + 1e-8
    )

    op.save("op")
    assert np.array_equal(rankstream.load("op", original=shrink)(points[0]), op(points[0]))
    with pytest.raises(rankstream.InputError, match="another problem"):
        rankstream.load("op", original=lambda x: x / 2 + 1)


def test_operator_files_pass_both_ways(run, root):
    path = root / "examples/problems/sensing.json"
    rankstream.convert(path, tolerance=0.05, form="quadratic").save("ours")
    theirs = run.json("solve", path, "--operator", "ours")["solution"]
    run("convert", path, "--tolerance", 0.05, "--form", "quadratic", "-o", "op")
    op = pickle.loads(pickle.dumps(rankstream.load("op")))
    assert rankstream.solve(op, rankstream.Problem.load(path).start).solution.tolist() == theirs


class PlantedError(Exception):
    pass


def fail(*_):
    raise PlantedError


@pytest.mark.parametrize(
    "call",
    [
        lambda: rankstream.solve(fail, [1.0]),
        lambda: rankstream.convert(fail, BOX, tolerance=0.5),
        lambda: rankstream.ulra(fail, BOX),
        lambda: rankstream.averagedness(fail, [1.0]),
        lambda: rankstream.approximate(fail, {"x": (0, 1)}, tolerance=0.1),
        lambda: rankstream.decompose(CUBE, 2, progress=fail),
    ],
)
def test_an_error_in_a_callback_arrives_as_it_was_raised(call):
    with pytest.raises(PlantedError):
        call()


def test_a_careless_callback_harms_nothing():
    def in_place(x):
        x /= 2
        return x

    start = np.ones(3)
    assert np.abs(rankstream.solve(in_place, start).solution).max() < 1e-9
    assert start.tolist() == [1, 1, 1]
    with pytest.raises(rankstream.InputError, match=r"turned the shape \(3,\) into \(2,\)"):
        rankstream.solve(lambda x: x[1:], start)
    with pytest.raises(rankstream.InputError, match="holds None"):
        rankstream.solve(lambda x: None, start)
    with pytest.raises(rankstream.CancelledError):
        rankstream.convert(shrink, BOX, tolerance=0.1, progress=lambda now: False)


def test_ulra_gives_the_errors_of_truncated_svds(blobs):
    stack = np.random.default_rng(7).normal(size=(4, 30, 20)) * 0.5 ** np.arange(20)
    squares = np.linalg.svd(stack, compute_uv=False) ** 2
    tails = np.sqrt(1 - squares.cumsum(axis=1)[:, :5] / squares.sum(axis=1, keepdims=True))
    found = rankstream.ulra(residuals=stack, samples_first=True)
    assert found.errors[:5] == pytest.approx(tails.max(axis=0))
    assert list(found.plot().lines[0].get_ydata()) == found.errors
    assert rankstream.ulra(shrink, BOX, tolerance=1e-6).rank == 2
    assert rankstream.ulra(*blobs, hidden=40, epochs=5).samples == 12


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
def test_the_projected_form_calls_its_original_in_one_shape(shape):
    def step(x):
        return np.diag([0.5, 0.4, 0.2]) @ x + np.ones(shape)

    box = rankstream.Box(np.zeros(shape), np.eye(3).reshape(3, *shape), 3)
    op = rankstream.convert(step, box, rank=3, samples=30, form="projected")
    op.save("op")
    for each in op, rankstream.load("op", original=step):
        for point in np.zeros(3), np.zeros((3, 1)):
            np.testing.assert_allclose(each(point), point + 1, atol=1e-6)
        solution = rankstream.solve(each).solution
        np.testing.assert_allclose(solution, np.reshape([2, 5 / 3, 1.25], shape), atol=1e-6)


def test_terms_and_operators_survive_pickling():
    features, targets = np.eye(2), np.array([4.0, -6])
    own = rankstream.Term(value=np.sum, gradient=np.ones_like, smoothness=1)
    lasso = rankstream.forward_backward(
        rankstream.least_squares(features, targets), rankstream.l1_norm(1), step=1
    )
    op = rankstream.compose(lasso, rankstream.gradient_step(own))
    op = rankstream.compose(op, rankstream.Operator(np.negative))
    assert pickle.loads(pickle.dumps(op))([0, 0]).tolist() == [0, 3]
    targets[0] = 5
    with pytest.raises(TypeError, match="have changed"):
        pickle.dumps(op)


def test_douglas_rachford_never_passes_its_fixed_point_off_as_the_solution():
    fit = rankstream.least_squares(np.eye(2), [4, -3])
    step = rankstream.douglas_rachford(fit, rankstream.l1_norm(1))
    box = rankstream.Box(np.zeros(2), np.eye(2), radius=5)
    converted = rankstream.convert(step, box, rank=2, samples=50, form="quadratic")
    assert rankstream.solve(converted, np.zeros(2)).solution == pytest.approx([2, -1], abs=0.01)
    with pytest.raises(rankstream.InputError, match="with its original"):
        rankstream.solve(pickle.loads(pickle.dumps(converted)), np.zeros(2))
    with pytest.raises(rankstream.InputError, match="cannot be composed"):
        rankstream.compose(step, step)
