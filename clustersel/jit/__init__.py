"""How kernels are compiled, and the array types that they take."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from clustersel.jit.cache import KernelCache

Bytes = NDArray[np.integer[Any]]  # uint8, which NumPy's annotations lose in arithmetic
Flags = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Records = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def record_type(fields: str) -> np.dtype[np.void]:
    """Of whole numbers with these names. Kernels read them as attributes."""
    return np.dtype([(field, np.int64) for field in fields.split()])


def kernel(function: Function, **extra: Any) -> Function:
    """Compile with the GIL released, and cache the machine code wherever numba can write.

    There is no fastmath, so sums keep their order and results do not depend on the processor.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": True}
    compiled: Any = numba.njit(**options | extra)(function)
    with suppress(RuntimeError):  # both the install and the home folder are read-only
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array. It counts no references, so slices and calls cost nothing."""
    return kernel(function, _nrt=False)


def inline_kernel(function: Function) -> Function:
    """A kernel that hot loops call with arrays, where a real call would count their references."""
    return kernel(function, inline="always")
