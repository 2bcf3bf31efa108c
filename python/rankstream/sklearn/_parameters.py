"""The parameters, and what each may be. scikit-learn's own machinery for that is private."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from rankstream import _core
from rankstream._errors import InputError
from rankstream._result import thread_count

Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*words: str) -> Rule:
    return f"one of {', '.join(map(repr, words))}", lambda x: isinstance(x, str) and x in words


def _number(wanted: str, test: Callable[[Any], bool]) -> Rule:
    return wanted, lambda x: isinstance(x, Real) and math.isfinite(x) and test(x)


def _is_count(x: Any) -> bool:
    return isinstance(x, Integral) and int(x) >= 1


def layer_sizes(given: Any) -> list[Any]:
    return list(given) if np.iterable(given) else [given]


_SWITCH: Rule = "True or False", lambda x: isinstance(x, bool | np.bool_)
_NOT_NEGATIVE = _number("0 or more", lambda x: x >= 0)
_SHARE = _number("at least 0 and below 1", lambda x: 0 <= x < 1)
_MOST = 10**9
_ALIKE = "beta_1", "beta_2", "epsilon", "early_stopping", "tolerance", "rank", "dense"
# The core checks the ranges of these, under its own names.
_CORE_NAMES = {
    "l2": "alpha",
    "learning_rate": "learning_rate_init",
    "validation": "validation_fraction",
    "tolerance": "tolerance",
    "hidden": "hidden_layer_sizes",
}
_RULES: dict[str, Rule] = {
    **dict.fromkeys(_CORE_NAMES.values(), ("a number", lambda x: x is not None)),
    "batch_size": ("'auto', or 1 or more", lambda x: _is_count(x) or _one_of("auto")[1](x)),
    "max_iter": ("1 or more", _is_count),
    "rank": ("None, or 1 or more", lambda x: x is None or _is_count(x)),
    "scale": _one_of("auto", "standard", "shared", "sparse", "none"),
    "precision": _one_of("auto", "float32", "bfloat16", "int16"),
    "loss": _one_of("squared_error", "poisson"),
    "activation": _one_of("identity", "logistic", "tanh", "relu", "gelu"),
    "solver": ("'adam' or 'sgd': L-BFGS is not supported", _one_of("adam", "sgd")[1]),
    "max_fun": ("left alone: it belongs to L-BFGS, which is not supported", lambda x: x == 15000),
    "learning_rate": _one_of("constant", "invscaling", "adaptive"),
    "power_t": _NOT_NEGATIVE,
    "shuffle": _SWITCH,
    "tol": _NOT_NEGATIVE,
    "warm_start": _SWITCH,
    "momentum": _number("from 0 to 1", lambda x: 0 <= x <= 1),
    "nesterovs_momentum": _SWITCH,
    "early_stopping": _SWITCH,
    "beta_1": _SHARE,
    "beta_2": _SHARE,
    "epsilon": _number("at least 1e-37, which float32 can hold", lambda x: x >= 1e-37),
    "n_iter_no_change": ("1 or more, or infinity", lambda x: _is_count(x) or x == math.inf),
    "dense": _SWITCH,
}


@dataclass(repr=False, eq=False)
class Parameters(BaseEstimator):  # type: ignore[misc]
    hidden_layer_sizes: ArrayLike = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 0.0001
    verbose: bool = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    tolerance: float = 0.02
    rank: int | None = None
    dense: bool = False
    scale: str = "auto"
    threads: int | None = None
    precision: str = "auto"

    def _threads(self) -> int:
        return thread_count(self.threads)

    def _checked_options(self) -> dict[str, object]:
        """The parameters as the core takes them. It checks those that it shares with `train`."""
        given = vars(self)
        for name, (wanted, test) in _RULES.items():
            if name in given and not test(given[name]):
                error = InputError(
                    f"The {name!r} parameter of {type(self).__name__} must be {wanted}. "
                    f"Got {given[name]!r}."
                )
                error.option = name
                raise error
        if given["dense"] and given["rank"] is not None:
            raise InputError(
                "dense=True takes exact steps, which have no rank. Set one of the two."
            )
        options: dict[str, object] = {
            "hidden": layer_sizes(self.hidden_layer_sizes),
            "optimizer": self.solver,
            "epochs": self.max_iter,
            "batch_size": 200 if self.batch_size == "auto" else self.batch_size,
            "learning_rate": self.learning_rate_init,
            "l2": self.alpha,
            "validation": self.validation_fraction,
            "scale": None if self.scale == "auto" else self.scale,
            "precision": None if self.precision == "auto" else self.precision,
            "threads": self._threads(),
            "velocity_decay": self.momentum,
            "nesterov": self.nesterovs_momentum,
            "least_gain": self.tol,
            "idle_limit": int(min(self.n_iter_no_change, _MOST)) + 1,
            **{name: given[name] for name in _ALIKE},
        }
        for name in "epochs", "batch_size", "rank":  # Larger counts mean the same.
            if _is_count(count := options[name]):
                options[name] = min(cast(int, count), _MOST)
        try:
            _core.check_estimator_options(options)
        except TypeError as failure:
            raise InputError(*failure.args) from None
        except InputError as failure:
            failure.option = _CORE_NAMES.get(failure.option or "", failure.option)
            raise
        return options
