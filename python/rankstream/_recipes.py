"""Terms and operators live in the core. A pickle holds the call that made them."""

import functools
import zlib
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made", bound="Remade")


def _checksum(value: object) -> int:
    if isinstance(value, Remade) or not hasattr(value, "__len__"):
        return 0
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    return 0 if array.dtype.hasobject else zlib.crc32(np.ascontiguousarray(array).data)


class Remade:
    """The call's arrays are not copied again, so a pickle checks that they are as they were."""

    _recipe: "functools.partial[Any] | None" = None

    def _remember(self, make: Callable[..., object], /, *given: Any, **named: Any) -> None:
        self._recipe = functools.partial(make, *given, **named)
        self._checksums = [_checksum(value) for value in (*given, *named.values())]

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._recipe is None:
            return super().__reduce_ex__(protocol)
        values = *self._recipe.args, *self._recipe.keywords.values()
        if [_checksum(value) for value in values] != self._checksums:
            raise TypeError(f"{self!r} cannot be pickled: its arrays have changed. Make it again.")
        return self._recipe, ()


def remembered(make: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    @functools.wraps(make)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Made:
        made = make(*given, **named)
        made._remember(call, *given, **named)
        return made

    return call
