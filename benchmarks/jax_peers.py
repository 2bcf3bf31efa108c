"""A whole run as one jitted JAX loop, with and without PCA before it. Compiling is not timed."""

import time
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

from benchmarks.datasets import Labelled
from benchmarks.harness import Recipe, Run
from benchmarks.peers import BATCH

PCA_ROWS = 6000
Layers = list[tuple[Any, Any]]


def scores(layers: Layers, x: Any) -> Any:
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def mean_loss(layers: Layers, x: Any, y: Any) -> Any:
    logs = jax.nn.log_softmax(scores(layers, x))
    return -(logs * jax.nn.one_hot(y, logs.shape[1])).sum() / len(y)


def descend(layers: Layers, x: Any, y: Any, batches: Any, rate: Any) -> Any:
    """Adam, with a rate that falls linearly."""

    def step(state: Any, job: Any) -> Any:
        weights, first, second = state
        rows, done = job
        slopes = jax.grad(mean_loss)(weights, x[rows], y[rows])
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, slopes)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, slopes)
        length = rate * (1 - done / len(batches)) / (1 - 0.9 ** (done + 1))
        root = (1 - 0.999 ** (done + 1)) ** -0.5
        weights = jax.tree.map(
            lambda w, m, v: w - length * m / (root * jnp.sqrt(v) + 1e-8), weights, first, second
        )
        return (weights, first, second), None

    zeros = jax.tree.map(jnp.zeros_like, layers)
    counts = jnp.arange(len(batches), dtype=jnp.float32)
    return jax.lax.scan(step, (layers, zeros, zeros), (batches, counts))[0][0]


@cache
def compiled(widths: tuple[int, ...], rows: int, steps: int) -> Any:
    shape = jax.ShapeDtypeStruct
    layers = [(shape((a, b), "float32"), shape((b,), "float32")) for a, b in pairwise(widths)]
    data = shape((rows, widths[0]), "float32"), shape((rows,), "int32")
    schedule = shape((steps, BATCH), "int32"), shape((), "float32")
    return jax.jit(descend).lower(layers, *data, *schedule).compile()


def principal_directions(x: Any, rank: int) -> Any:
    """From the first rows, which are centred already. Only the wanted eigenvectors are found."""
    sample = x[:PCA_ROWS]
    wanted = (x.shape[1] - rank, x.shape[1] - 1)
    return scipy.linalg.eigh(sample.T @ sample, subset_by_index=wanted)[1]


def adam(train: Labelled, test: Labelled, recipe: Recipe, seed: int) -> Run:
    """With a `recipe.rank`, the rows are projected first, and that is timed."""
    random = np.random.default_rng(seed)
    widths = (recipe.rank or train.x.shape[1], *recipe.hidden, int(train.y.max()) + 1)
    used = len(train.x) // BATCH * BATCH
    run = compiled(widths, len(train.x), recipe.epochs * used // BATCH)
    x, y = jax.block_until_ready((jnp.asarray(train.x), jnp.asarray(train.y, "int32")))
    if recipe.rank:
        jnp.dot(x, jnp.zeros((x.shape[1], recipe.rank))).block_until_ready()  # Compiles it.

    began = time.perf_counter()
    basis = principal_directions(train.x, recipe.rank) if recipe.rank else None
    if basis is not None:
        x = jnp.dot(x, basis)
    layers = [
        ((random.uniform(-1, 1, (a, b)) * (6 / (a + b)) ** 0.5).astype("f4"), np.zeros(b, "f4"))
        for a, b in pairwise(widths)
    ]
    orders = [random.permutation(len(x))[:used] for _ in range(recipe.epochs)]
    batches = np.concatenate(orders).reshape(-1, BATCH).astype(np.int32)
    layers = jax.block_until_ready(run(layers, x, y, batches, np.float32(recipe.rate)))
    seconds = time.perf_counter() - began

    guesses = scores(layers, test.x if basis is None else test.x @ basis).argmax(axis=1)
    return Run(seconds, float((guesses == test.y).mean()))
