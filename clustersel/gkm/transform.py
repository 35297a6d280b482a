"""Applying the kernel to a table of all 4^l l-mers.

t depends only on the XOR of two codes, so the Walsh-Hadamard transform makes it diagonal.
"""

from clustersel.jit import Floats, kernel, popcount
from clustersel.sequence.kmers import reverse_complement

_BLOCK = 4**6  # entries that are transformed together while they are in the first-level cache


@kernel
def smooth(table: Floats, spectrum: Floats) -> None:
    """Replace each entry by the sum, over all l-mers, of t(mismatches) times their entry."""
    _transform(table)
    scaled = (spectrum / len(table)).astype(table.dtype)
    for code in range(len(table)):
        table[code] *= scaled[popcount((code | code >> 1) & 0x55555555)]
    _transform(table)


@kernel
def add_other_strand(table: Floats, l: int) -> None:
    for code in range(len(table)):
        other = reverse_complement(code, l)
        if other >= code:
            table[code] = table[other] = table[code] + table[other]


@kernel
def _transform(table: Floats) -> None:
    size = min(_BLOCK, len(table))
    for start in range(0, len(table), size):
        block = table[start : start + size]
        stride = 1
        while stride < size:
            _butterflies(block, stride)
            stride *= 4
    stride = size
    while stride < len(table):
        _butterflies(table, stride)
        stride *= 4


@kernel
def _butterflies(table: Floats, stride: int) -> None:
    """The four-point transform over one base of the index."""
    for start in range(0, len(table), 4 * stride):
        a, b = table[start : start + stride], table[start + stride : start + 2 * stride]
        c, d = table[start + 2 * stride :], table[start + 3 * stride :]
        for i in range(stride):
            ab, a_b, cd, c_d = a[i] + b[i], a[i] - b[i], c[i] + d[i], c[i] - d[i]
            a[i], b[i], c[i], d[i] = ab + cd, a_b + c_d, ab - cd, a_b - c_d
