"""How kernels are compiled, and the array types that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes = NDArray[np.integer[Any]]  # uint8, which NumPy's annotations lose in arithmetic
Flags = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **extra: Any) -> Function:
    """Compile with the GIL released, and cache the machine code wherever numba can write.

    There is no fastmath, so sums keep their order and results do not depend on the processor.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **extra}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # both the install and the home folder are read-only
        return cast(Function, numba.njit(**options)(function))


def inline_kernel(function: Function) -> Function:
    """A kernel that hot loops call with arrays, where a real call would count their references."""
    return kernel(function, inline="always")


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


popcount: Callable[[Any], Any] = intrinsic(_popcount)
"""The number of set bits of an integer, as one instruction. Only kernels can call it."""
