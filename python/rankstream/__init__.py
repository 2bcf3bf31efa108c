"""Finds a good model of your data in seconds, and makes it small enough to ship.

Start with `fit` and `compress`. Elsewhere too, you set a tolerance, and get the cheap version with
the error that it really has:

>>> import rankstream
>>> net = rankstream.approximate("tanh(x)", domain={"x": (-5, 5)}, tolerance=0.01)
>>> net.pieces, net.error <= 0.01, net.evidence
(9, True, 'proved')

The estimators are in `rankstream.sklearn`, which needs scikit-learn.
"""

from rankstream import _loader as _loader  # isort: skip

from rankstream import _core
from rankstream._approximate import Verification, approximate, circuit, separate, verify
from rankstream._compress import compress
from rankstream._compressed import Compressed
from rankstream._convert import LowRankOperator, convert
from rankstream._decompose import Decomposition, decompose, read_tensor
from rankstream._domains import Box, Samples, Trajectory
from rankstream._ensemble import Ensemble
from rankstream._errors import (
    CancelledError,
    DataWarning,
    DivergedError,
    InputError,
    MissingFileError,
    RunError,
    ToleranceWarning,
)
from rankstream._explanation import Explanation
from rankstream._files import export, load, save
from rankstream._fit import fit
from rankstream._network import Layer, Network
from rankstream._operators import (
    Operator,
    compose,
    douglas_rachford,
    forward_backward,
    gradient_step,
    proximal_step,
)
from rankstream._problem import Problem
from rankstream._result import Progress
from rankstream._solve import (
    Averagedness,
    ResidualDistance,  # noqa: F401  Stored pickles look for it here.
    Solution,
    averagedness,
    residual_distance,
    solve,
)
from rankstream._tables import Dialect
from rankstream._terms import (
    Term,
    ball_constraint,
    bilinear,
    box_constraint,
    l1_norm,
    least_squares,
    logistic,
    masked_entries,
    nuclear_norm,
    relu_network,
    relu_network_start,
)
from rankstream._train import train
from rankstream._ulra import Streamability, ulra

__version__ = _core.version
__all__ = [
    "Averagedness", "Box", "CancelledError", "Compressed", "DataWarning", "Decomposition",
    "Dialect", "DivergedError", "Ensemble", "Explanation", "InputError", "Layer", "LowRankOperator",
    "MissingFileError", "Network", "Operator", "Problem",
    "Progress", "RunError", "Samples", "Solution", "Streamability", "Term",
    "ToleranceWarning", "Trajectory", "Verification", "approximate", "averagedness",
    "ball_constraint", "bilinear", "box_constraint", "circuit", "compose", "compress", "convert",
    "decompose", "douglas_rachford", "export", "fit", "forward_backward", "gradient_step",
    "l1_norm", "least_squares",
    "load", "logistic", "masked_entries", "nuclear_norm", "proximal_step", "read_tensor",
    "relu_network", "relu_network_start", "residual_distance", "save", "separate", "solve", "train",
    "ulra", "verify",
]  # fmt: skip

# Pickles and tracebacks then use the public names, and the private modules stay free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
