"""A base's context: the base with its two neighbours, coded as 20·left + 5·base + right.

A neighbour may be UNKNOWN.
"""

import numpy as np

from clustersel.jit import Bytes, Ints, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences

NO_CONTEXT = 100  # the base itself is unknown, or carries a flag
TRIPLETS = [left + base + right for left in "ACGTN" for base in "ACGT" for right in "ACGTN"]
OTHER_STRAND = np.array(
    [TRIPLETS.index(x[::-1].translate(str.maketrans("ACGT", "TGCA"))) for x in TRIPLETS]
)


def contexts_of(sequences: Sequences) -> Bytes:
    """The context of every base. A sequence's two ends have an unknown neighbour."""
    return contexts_within(sequences.bases, sequences.offsets)


@kernel
def contexts_within(bases: Bytes, offsets: Ints) -> Bytes:
    """The context of every base, like `contexts_of`, but from plain arrays for use in kernels."""
    contexts = np.empty_like(bases)
    for s in range(len(offsets) - 1):
        fill_contexts(bases[offsets[s] : offsets[s + 1]], contexts[offsets[s] : offsets[s + 1]])
    return contexts


@lean_kernel
def fill_contexts(bases: Bytes, out: Bytes) -> None:
    """Write the context of each base of one sequence to `out`.

    The states must be A, C, G, T or UNKNOWN.
    """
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
