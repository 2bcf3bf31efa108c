"""Functions, point sets and circuits as networks."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from rankstream import _arrays, _core, _files, _frames, _tables
from rankstream._arrays import Doubles, PathLike
from rankstream._errors import InputError, warn
from rankstream._network import Network
from rankstream._result import OnProgress, Report, Result, run_options
from rankstream._tables import Column, Columns, Dialect

Ranges = Mapping[str, tuple[float, float]] | str
Norm = Literal["sup", "l1"]
Side = Literal["both", "above", "below"]
Precision = Literal["float64", "float32"]


def _ranges(domain: Ranges | None) -> list[tuple[str, float, float]]:
    if isinstance(domain, str):
        return _core.parse_domain(domain)
    try:
        if domain:
            return [(str(name), float(low), float(high)) for name, (low, high) in domain.items()]
    except (AttributeError, TypeError, ValueError):
        pass
    raise InputError(f'domain is {domain!r}. Give each variable\'s range, as in {{"x": (-5, 5)}}.')


def approximate(
    function: str | Callable[..., float] | None = None,
    domain: Ranges | None = None,
    *,
    table: Any = None,
    target: Column | None = None,
    ignore: Columns | None = None,
    dialect: Dialect | None = None,
    tolerance: float | None = None,
    pieces: int | None = None,
    method: Literal["optimal", "uniform", "boxes", "fitted"] | None = None,
    norm: Norm | None = None,
    relative: bool = False,
    side: Side = "both",
    precision: Precision = "float64",
    activation: Literal["tanh", "sigmoid", "exp", "relu"] | None = None,
    max_units: int = 256,
    lipschitz: float | None = None,
    loss_lipschitz: float | None = None,
    max_boxes: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Network:
    """Finds a small network within a tolerance of a function, and bounds its error.

    Args:
        function: A formula, which is `proved` in up to three variables. Or a function that takes a
            number for each variable: `conditional` on its `lipschitz` constant, else `measured`.
        domain: Each variable's range.
        table: In place of those two: `(x, y)`, or an array, data frame or path whose last column
            (or `target`) is the value. The bound covers its rows.
        pieces: In place of `tolerance`: find the least error with this many linear pieces.
        method: If None, "optimal" for one variable and "fitted" for more.
        relative: The error is a share of the function's size.
        side: Where the network must stay.
        precision: With "float32", the bound also covers the rounding of every operation.
        activation, max_units: For "fitted".
        loss_lipschitz: A loss's constant, from which `risk_bound` follows.
        max_boxes: The proof's budget.

    >>> net = approximate("tanh(x)", domain={"x": (-5, 5)}, tolerance=0.01)
    >>> net.pieces, net.evidence, bool(abs(net(1.0) - 0.7616) < 0.01)
    (9, 'proved', True)
    """
    options = run_options(locals())
    if table is not None and function is None and domain is None:
        x, y = table if _tables.is_pair(table) else (table, None)
        rows = _tables.training_data(x, y, dialect, target=target, ignore=ignore)
        made = _core.approximate_table(rows, options)
    elif table is not None or any(given is not None for given in (target, ignore, dialect)):
        raise InputError("Give a function with its `domain`, or else a `table` with its options.")
    elif isinstance(function, str):
        made = _core.approximate_formula(function, _ranges(domain), options)
    elif callable(function):
        made = _core.approximate_callable(lambda at: float(function(*at)), _ranges(domain), options)
    else:
        raise InputError("Give a formula or a function first, or else data as `table`.")
    network = Network._wrap(*made)
    network._announce(tolerance, "Raise it, `max_boxes` or `max_units`.")
    return network


class Verification(Result):
    """The outcome of `verify`. It is true if the claim was proved.

    A claim that is not met has a `counterexample` if it was refuted, and None if it was undecided.
    """

    norm: str
    lower_bound: float
    counterexample: dict[str, float] | None
    out_of_budget: bool

    def __init__(self, report: Report) -> None:
        self.report = report

    def __bool__(self) -> bool:
        if self.tolerance is None:
            raise InputError("Without a `tolerance` there is no claim to be true. Read `error`.")
        return self.tolerance_met is True and self.evidence == "proved"

    def __repr__(self) -> str:
        return self._summary(
            *([f"refuted at {self.counterexample}"] if self.counterexample else [])
        )


def verify(
    network: Network | PathLike,
    formula: str,
    domain: Ranges | None = None,
    *,
    tolerance: float | None = None,
    norm: Norm | None = None,
    relative: bool = False,
    side: Side = "both",
    precision: Precision = "float64",
    loss_lipschitz: float | None = None,
    max_boxes: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Verification:
    """Proves, or refutes with a point, that a network is near a formula, from its weights alone.

    The options are those of `approximate`. Without `domain`, the network's own is taken.

    >>> net = approximate("tanh(x)", domain={"x": (-5, 5)}, tolerance=0.01)
    >>> bool(verify(net, "tanh(x)", tolerance=0.01)), bool(verify(net, "sin(x)", tolerance=0.01))
    (True, False)
    """
    if not isinstance(formula, str):
        raise TypeError(f"A proof needs a formula as text, not a {type(formula).__name__}.")
    network = _files.as_network(network, checksum=False)  # A proof rests on the weights alone.
    options = run_options(locals())
    ranges = _ranges(domain or network.domain or None)
    return Verification(_core.verify(network._core, formula, ranges, options)[1])


def _points(points: Any, name: str) -> tuple[Doubles, list[str]]:
    if _arrays.is_path(points):
        rows, names, warnings = _core.read_points(points)
        warn(warnings)
        return rows, names
    names = list(points.columns) if _frames.is_frame(points) else []
    return _arrays.matrix(points, name), names if all(isinstance(n, str) for n in names) else []


def separate(
    a: Any,
    b: Any,
    *,
    margin: float = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Network:
    """A network that is proved above `margin` at each row of `a`, and below -`margin` at `b`'s.

    >>> net = separate([[0, 0], [1, 1]], [[0, 1], [1, 0]], margin=2)
    >>> (net([[1, 1], [1, 0]]) > 2).tolist()
    [True, False]
    """
    (first, names), (second, others) = _points(a, "a"), _points(b, "b")
    if names and others and names != others:
        raise InputError(f"b has the columns {others}, but a has {names}. Give both the same.")
    options = run_options(locals())
    core, seconds = _core.separate(first, second, options)
    return Network._wrap(core, {"seconds": seconds})


def circuit(
    source: Any,
    *,
    outputs: int = 1,
    signed: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Network:
    """Turns a truth table or an ISCAS .bench netlist into a network of threshold units.

    Args:
        source: A truth table as an array or data frame, the lines of a netlist, or either's path.
        outputs: How many of a truth table's last columns are outputs.
        signed: A netlist's false is -1, and not 0.

    >>> xor = circuit([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    >>> xor([[0, 1], [1, 1]]).tolist(), xor.evidence
    ([1.0, 0.0], 'proved')
    """
    options = run_options(locals())
    if isinstance(source, list | tuple) and source and all(isinstance(s, str) for s in source):
        source = "\n".join(source) + "\n"
    if isinstance(source, str) and "\n" in source:
        core, seconds = _core.circuit_of_netlist(source, options)
    elif _arrays.is_path(source):
        core, seconds = _core.circuit_of_file(source, options)
    else:
        core, seconds = _core.circuit_of_table(_frames.to_table(source, "The truth table"), options)
    return Network._wrap(core, {"seconds": seconds})
