"""How kernels are compiled, and the array types that they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from clustersel.jit.internals import cached_njit

Bytes = NDArray[np.integer[Any]]  # uint8, which NumPy's annotations lose in arithmetic
Flags = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Records = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def record_type(fields: str) -> np.dtype[np.void]:
    """Of whole numbers with these names. Kernels read them as attributes."""
    return np.dtype([(field, np.int64) for field in fields.split()])


def kernel(function: Function, counted: bool = True, **extra: Any) -> Function:
    """Compile with the GIL released, and cache the machine code wherever numba can write.

    There is no fastmath, so sums keep their order and results do not depend on the processor.
    """
    return cast(Function, cached_njit(function, counted, nogil=True, error_model="numpy", **extra))


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array. It counts no references, so slices and calls cost nothing."""
    return kernel(function, counted=False)


def inline_kernel(function: Function) -> Function:
    """A kernel that hot loops call with arrays, where a real call would count their references."""
    return kernel(function, inline="always")
