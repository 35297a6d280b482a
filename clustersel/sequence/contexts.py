"""A base with its neighbours, as 20·left + 5·base + right. A neighbour may be UNKNOWN."""

import numpy as np

from clustersel.jit import Bytes, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN

NO_CONTEXT = 100  # the base itself is unknown, or carries a flag
TRIPLETS = [left + base + right for left in "ACGTN" for base in "ACGT" for right in "ACGTN"]


@lean_kernel
def fill_contexts(bases: Bytes, out: Bytes) -> None:
    """The states must be A, C, G, T or UNKNOWN."""
    n = len(bases)
    for i in range(n - 2):
        out[i + 1] = _context(bases[i], bases[i + 1], bases[i + 2])
    if n:
        out[0] = _context(np.uint8(UNKNOWN), bases[0], bases[1] if n > 1 else np.uint8(UNKNOWN))
    if n > 1:
        out[n - 1] = _context(bases[n - 2], bases[n - 1], np.uint8(UNKNOWN))


@kernel
def _context(left: np.uint8, base: np.uint8, right: np.uint8) -> np.uint8:
    context = np.uint8(20 * (left & STATE) + 5 * base + (right & STATE))
    return np.uint8(context * (base < UNKNOWN) + NO_CONTEXT * (base >= UNKNOWN))
