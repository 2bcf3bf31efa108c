"""What each parameter may be. scikit-learn's own machinery for this is private."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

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


def check_parameters(estimator: str, given: Mapping[str, Any]) -> None:
    for name, (wanted, test) in _RULES.items():
        if name in given and not test(given[name]):
            raise InputError(f"The {name!r} parameter of {estimator} must be {wanted}. Got {given[name]!r}.")
    if given["dense"] and given["rank"] is not None:
        raise InputError("dense=True takes exact steps, which have no rank. Set one of the two.")
