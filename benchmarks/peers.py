"""The same networks in PyTorch and scikit-learn. Data is loaded and scaled before timing starts."""

import time
import warnings
from itertools import pairwise

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Labelled
from benchmarks.harness import THREADS, Recipe, Run

BATCH = 200


def network(data: Labelled, hidden: tuple[int, ...], seed: int) -> torch.nn.Module:
    torch.set_num_threads(THREADS)
    torch.manual_seed(seed)
    layers: list[torch.nn.Module] = []
    for inputs, outputs in pairwise((data.x.shape[1], *hidden, int(data.y.max()) + 1)):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def torch_adam(
    train: Labelled, test: Labelled, recipe: Recipe, seed: int, *, autocast: bool = False
) -> Run:
    """Fused Adam, with our linear schedule."""
    epochs, rate = recipe.epochs, recipe.rate
    model = network(train, recipe.hidden, seed)
    x, y = torch.from_numpy(train.x), torch.from_numpy(train.y)
    optimizer = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
    steps = epochs * -(-len(x) // BATCH)
    step = 0
    began = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(BATCH):
            optimizer.param_groups[0]["lr"] = rate * (1 - step / steps)
            optimizer.zero_grad()
            # index_select is quicker than x[rows].
            with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
                scores = model(x.index_select(0, rows))
                loss = torch.nn.functional.cross_entropy(scores, y.index_select(0, rows))
            loss.backward()
            optimizer.step()
            step += 1
    seconds = time.perf_counter() - began
    with torch.no_grad():
        guesses = model(torch.from_numpy(test.x)).argmax(dim=1).numpy()
    return Run(seconds, float((guesses == test.y).mean()))


def torch_gd(data: Labelled, steps: int, rate: float, l2: float, seed: int) -> Run:
    model = network(data, (100,), seed)
    x, y = torch.from_numpy(data.x), torch.from_numpy(data.y)
    optimizer = torch.optim.SGD(model.parameters(), lr=rate, weight_decay=l2, fused=True)
    began = time.perf_counter()
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return Run(time.perf_counter() - began)


def sklearn_adam(train: Labelled, test: Labelled, epochs: int, rate: float, seed: int) -> Run:
    """Its Adam has no schedule."""
    model = MLPClassifier(
        (100,),
        batch_size=BATCH,
        learning_rate_init=rate,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=seed,
    )
    with threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        began = time.perf_counter()
        model.fit(train.x, train.y)
        seconds = time.perf_counter() - began
    return Run(seconds, float(model.score(test.x, test.y)))
