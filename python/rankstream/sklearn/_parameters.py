"""The parameters, and what each may be. scikit-learn's own machinery for that is private."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from rankstream._errors import InputError

Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*words: str) -> Rule:
    return f"one of {', '.join(map(repr, words))}", lambda x: isinstance(x, str) and x in words


def _number(wanted: str, test: Callable[[Any], bool]) -> Rule:
    return wanted, lambda x: isinstance(x, Real) and math.isfinite(x) and test(x)


def _is_count(x: Any) -> bool:
    return isinstance(x, Integral) and int(x) >= 1


def layer_sizes(given: Any) -> list[Any]:
    return list(given) if np.iterable(given) else [given]


_COUNT: Rule = "a whole number of 1 or more", _is_count
_SWITCH: Rule = "True or False", lambda x: isinstance(x, bool | np.bool_)
_POSITIVE = _number("above 0", lambda x: x > 0)
_NOT_NEGATIVE = _number("0 or more", lambda x: x >= 0)
_SHARE = _number("at least 0 and below 1", lambda x: 0 <= x < 1)
_RULES: dict[str, Rule] = {
    "loss": _one_of("squared_error", "poisson"),
    "hidden_layer_sizes": ("whole numbers above 0", lambda x: all(map(_is_count, layer_sizes(x)))),
    "activation": _one_of("identity", "logistic", "tanh", "relu", "gelu"),
    "solver": ("'adam' or 'sgd': L-BFGS is not supported", _one_of("adam", "sgd")[1]),
    "max_fun": ("left alone: it belongs to L-BFGS, which is not supported", lambda x: x == 15000),
    "alpha": _NOT_NEGATIVE,
    "batch_size": ("'auto', or 1 or more", lambda x: _is_count(x) or _one_of("auto")[1](x)),
    "learning_rate": _one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": _POSITIVE,
    "power_t": _NOT_NEGATIVE,
    "max_iter": _COUNT,
    "shuffle": _SWITCH,
    "tol": _NOT_NEGATIVE,
    "warm_start": _SWITCH,
    "momentum": _number("from 0 to 1", lambda x: 0 <= x <= 1),
    "nesterovs_momentum": _SWITCH,
    "early_stopping": _SWITCH,
    "validation_fraction": _SHARE,
    "beta_1": _SHARE,
    "beta_2": _SHARE,
    "epsilon": _number("at least 1e-37, which float32 can hold", lambda x: x >= 1e-37),
    "n_iter_no_change": ("1 or more, or infinity", lambda x: _is_count(x) or x == math.inf),
    "tolerance": _number("at least 1e-06; dense=True trains exactly", lambda x: x >= 1e-6),
    "rank": ("None, or 1 or more", lambda x: x is None or _is_count(x)),
    "dense": _SWITCH,
    "scale": _one_of("auto", "standard", "shared", "none"),
    "threads": ("None, or from 1 to 1024", lambda x: x is None or (_is_count(x) and x <= 1024)),
}


class Parameters(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: ArrayLike = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 0.0001,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        tolerance: float = 0.02,
        rank: int | None = None,
        dense: bool = False,
        scale: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.tolerance = tolerance
        self.rank = rank
        self.dense = dense
        self.scale = scale
        self.threads = threads

    def _check_parameters(self) -> None:
        given = vars(self)
        for name, (wanted, test) in _RULES.items():
            if name in given and not test(given[name]):
                raise InputError(
                    f"The {name!r} parameter of {type(self).__name__} must be {wanted}. "
                    f"Got {given[name]!r}."
                )
        if given["dense"] and given["rank"] is not None:
            raise InputError(
                "dense=True takes exact steps, which have no rank. Set one of the two."
            )
