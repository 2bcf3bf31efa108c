"""CP decomposition."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankstream import _arrays, _core, _plots
from rankstream._arrays import Doubles, PathLike
from rankstream._errors import InputError
from rankstream._result import OnProgress, Report, Result, run_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Decomposition(Result):
    """A CP model in TensorLy's layout, which unpacks as `weights, factors`.

    Each factor is its axis's length x the rank, with unit columns. The arrays are read-only, since
    the report describes them.
    """

    weights: Doubles
    factors: list[Doubles]
    shape: list[int]
    rank: int
    rank_lower_bound: int
    fit: float
    relative_error: float
    worst_slice_error: float
    slice_errors: list[float]
    iterations: int
    stop: str

    def __init__(self) -> None:
        raise TypeError("A Decomposition comes from `decompose` or `load`.")

    def _adopt(self, file: _core.File, source: str, report: Report) -> None:
        self._file = file
        self._core = _core.CpModel.from_file(file, source)
        self.weights = _arrays.frozen(self._core.weights())
        self.factors = [_arrays.frozen(factor) for factor in self._core.factors()]
        shape = {"shape": [len(factor) for factor in self.factors], "rank": len(self.weights)}
        self.report = file.metadata(source).get("report", {}) | report | shape

    @classmethod
    def _open(cls, file: _core.File, source: str, report: Report) -> Self:
        model = cls.__new__(cls)
        model._adopt(file, source, report)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self._file.bytes(), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(_core.File.parse(state["file"]), "the model", state["report"])

    def __iter__(self) -> Iterator[Any]:
        return iter((self.weights, list(self.factors)))

    def __repr__(self) -> str:
        return self._summary(" x ".join(map(str, self.shape)), f"rank {self.rank}")

    def full(self) -> Doubles:
        """The tensor that the model stands for."""
        return self._core.full()

    def save(self, path: PathLike) -> None:
        """Writes a safetensors file, which `load` and the command read."""
        self._file.write(path)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the error of each slice."""
        if "slice_errors" not in self.report:
            raise InputError("Saved files do not keep the error of each slice. Decompose again.")
        ax = _plots.axes(ax, "slice along the last axis", "Frobenius error")
        ax.plot(np.arange(self.shape[-1]), self.slice_errors, ".-", label=f"rank {self.rank}")
        _plots.finish(ax, self.tolerance if self.error == self.worst_slice_error else None)
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
        return ax


def read_tensor(path: PathLike, *, name: str = "", missing: bool = False) -> Doubles:
    """Reads npy, safetensors, FROSTT coordinates or Tensor Toolbox text.

    `name` picks a tensor of a safetensors file. With `missing`, entries that a list of coordinates
    lacks are NaN and not 0.

    >>> from pathlib import Path
    >>> _ = Path("list.tns").write_text("1 1 1 5\\n1 1 2 7\\n")
    >>> read_tensor("list.tns").tolist()
    [[[5.0, 7.0]]]
    """
    return _core.read_tensor(path, name, bool(missing))


def _entries(tensor: Any) -> tuple[list[int], NDArray[np.uint32], Doubles] | None:
    """The shape, indices and values of a sparse tensor of SciPy, PyData, pyttb or PyTorch."""
    if getattr(tensor, "is_sparse", False) is True:
        tensor = tensor.detach().cpu().coalesce()
        indices, values = tensor.indices().T, tensor.values()
    elif hasattr(tensor, "subs"):
        indices, values = tensor.subs, tensor.vals.ravel()
    elif hasattr(tensor, "nnz") and hasattr(tensor, "asformat"):
        tensor = tensor.asformat("coo")
        indices, values = np.transpose(tensor.coords), tensor.data
    else:
        return None
    if getattr(tensor, "fill_value", 0) != 0 or max(tensor.shape) >= 2**32:
        raise InputError("A sparse tensor must be filled with 0, and have axes shorter than 2^32.")
    places = np.asarray(indices).astype(np.uint32).ravel()
    return list(map(int, tensor.shape)), places, _arrays.doubles(values, "The tensor")


def decompose(
    tensor: ArrayLike | PathLike,
    rank: int | None = None,
    *,
    tolerance: float | None = None,
    slice_tolerance: float | None = None,
    objective: Literal["total", "worst-slice"] = "total",
    missing: bool = False,
    max_rank: int = 512,
    restarts: int | None = None,
    convergence: float | None = None,
    max_iterations: int = 5000,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
) -> Decomposition:
    """Fits a CP model to a tensor with three or more axes. Give one of the first three options.

    Args:
        tensor: An array, a file, or a sparse tensor of SciPy, PyData, pyttb or PyTorch.
        rank: The number of terms. `objective` says which error they minimise.
        tolerance: On the norm of the error, over that of the tensor.
        slice_tolerance: On the norm of the error of every slice along the last axis.
        missing: NaN entries are unknown, and so are those that a sparse tensor does not list.
        restarts: Random starts besides the first; up to 7 if they are cheap.
        convergence: A fit ends when a sweep lowers its squared error by less than this share.

    >>> import numpy as np
    >>> cp = decompose(np.einsum("i,j,k", [1, 2], [3, 4, 5], [6, 7]), slice_tolerance=0.1)
    >>> cp.rank, cp.tolerance_met, [factor.shape for factor in cp.factors]
    (1, True, [(2, 1), (3, 1), (2, 1)])
    """
    options = run_options(locals())
    if _arrays.is_path(tensor):
        file, report = _core.decompose_file(tensor, options)
    elif (entries := _entries(tensor)) is not None:
        file, report = _core.decompose_entries(*entries, options)
    else:
        file, report = _core.decompose(_arrays.doubles(tensor, "The tensor"), options)
    model = Decomposition._open(file, "the model", report)
    model._announce(model.tolerance, "Raise it, or `max_rank`.")
    return model
