"""The paper's two set-ups, with their network and its gradient in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks import datasets

Array = NDArray[np.float64]
RATE, L2, STEPS, EVERY = 0.01, 0.001, 3000, 100


@dataclass(frozen=True)
class SetUp:
    """A network is one matrix: a row [W1 | b1 | W2'] for each unit, and b2 in one more."""

    name: str
    x: Array
    y: Array
    hidden: int
    classes: int
    ranks: tuple[int, ...]

    def start(self) -> Array:
        inputs, outputs = self.x.shape[1], max(self.classes, 1)
        theta = np.random.default_rng(0).uniform(-1, 1, (self.hidden + 1, inputs + 1 + outputs))
        theta[:, :inputs] *= np.sqrt(6 / (inputs + self.hidden))
        theta[:, inputs + 1 :] *= np.sqrt(6 / (self.hidden + outputs))
        theta[:, inputs] = theta[-1] = 0
        return theta

    def tensors(self, theta: Array) -> dict[str, Array]:
        d = self.x.shape[1]
        parts = (theta[:-1, :d], theta[:-1, d], theta[:-1, d + 1 :].T, theta[-1, d + 1 :])
        names = ("0.weight", "0.bias", "1.weight", "1.bias")
        return {f"layers.{n}": np.ascontiguousarray(p) for n, p in zip(names, parts, strict=True)}

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The mean loss and its gradient, without the L2 term."""
        w1, b1, w2, b2 = self.tensors(theta).values()
        units = np.maximum(self.x @ w1.T + b1, 0)
        out = units @ w2.T + b2
        if self.classes:
            out -= np.logaddexp.reduce(out, axis=1, keepdims=True)
            truth = np.eye(self.classes)[self.y.astype(int)]
            loss, slopes = -(truth * out).sum(), np.exp(out) - truth
        else:
            slopes = out - self.y[:, None]
            loss = (slopes**2).sum() / 2
        below = slopes @ w2 * (units > 0)
        gradient = np.zeros_like(theta)
        gradient[:-1] = np.column_stack([below.T @ self.x, below.sum(axis=0), units.T @ slopes])
        gradient[-1, -len(b2) :] = slopes.sum(axis=0)
        return float(loss / len(out)), gradient / len(out)

    def trajectory(self) -> Array:
        points = [self.start()]
        for _ in range(STEPS // EVERY):
            theta = points[-1].copy()
            for _ in range(EVERY):
                theta -= RATE * (self.evaluate(theta)[1] + L2 * theta)
            points.append(theta)
        return np.array(points)


def synthetic() -> SetUp:
    """The paper gives only the sizes. Here the targets are those of a small network, with noise."""
    random = np.random.default_rng(1)
    x = random.normal(size=(1000, 100))
    y = np.maximum(x @ random.normal(size=(100, 5)), 0) @ random.normal(size=5)
    return SetUp("Synthetic", x, y / y.std() + 0.1 * random.normal(size=1000), 50, 0, (20, 10, 5))


def mnist() -> SetUp:
    digits = datasets.mnist_5k()
    return SetUp("MNIST", digits.x.astype(float), digits.y.astype(float), 100, 10, (50, 20, 10))
