"""Applying the kernel to a table of all 4^l l-mers.

Two l-mers with m mismatches contribute t(m) to the kernel. That depends only on the XOR of their
codes, so the Walsh-Hadamard transform turns the sum over all pairs into one product for each entry.
"""

import numpy as np

from clustersel.jit import Floats, kernel
from clustersel.jit.bits import popcount
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.sequence.kmers import reverse_complement

_BLOCK_BASES = 5  # the last bases of the index are transformed within the first-level cache


class Smoother:
    """Replaces each entry by the sum, over all l-mers, of t(mismatches) times their entry."""

    def __init__(self, gkm: Kernel, dtype: type = np.float64):
        self._gkm = gkm
        inner = min(gkm.l, _BLOCK_BASES)
        codes = np.arange(4**inner)
        nonzero = np.bitwise_count((codes | codes >> 1) & 0x55555555)
        # A block's factors depend only on how many of its leading bases are not zero.
        spectrum = (gkm.spectrum() / 4**gkm.l).astype(dtype)
        self._factors = spectrum[np.arange(gkm.l - inner + 1)[:, None] + nonzero]

    def __call__(self, table: Floats) -> Floats:
        """Smooth a table of shape (4^l,) in place, and return it.

        With both strands, each l-mer counts for its reverse complement too.
        """
        if self._gkm.both_strands:
            _add_other_strand(table, self._gkm.l)
        _smooth(table, self._factors)
        return table


@kernel
def _add_other_strand(table: Floats, l: int) -> None:
    """Compute `table += table[reverse_complements(l)]`, in place.

    It works on tiles of l-mers that share their middle bases, so that each cache line is fetched
    once.
    """
    edge = min(l // 2, 2)
    side, middle = 4**edge, l - 2 * edge
    tiles = table.reshape(side, 4**middle, side)
    others = np.array([reverse_complement(code, edge) for code in range(side)], np.uint64)
    tile, sums = np.empty((side, side), table.dtype), np.empty((side, side), table.dtype)
    for here in range(4**middle):
        there = reverse_complement(here, middle)
        if there >= here:
            for i in range(side):
                for j in range(side):
                    tile[i, j] = tiles[i, there, j]
            for i in range(side):
                for j in range(side):
                    sums[i, j] = tiles[i, here, j] + tile[others[j], others[i]]
            for i in range(side):
                for j in range(side):
                    tiles[i, here, j], tiles[i, there, j] = sums[i, j], sums[others[j], others[i]]


@kernel
def _smooth(table: Floats, factors: Floats) -> None:
    """Apply the Walsh-Hadamard transform, multiply by the kernel's spectrum, and apply it again.

    This is done in place. The last bases of the index are transformed, scaled and transformed
    back one block at a time, while that block is in the cache.
    """
    size = factors.shape[1]
    _transform_leading(table, size)
    spare = np.empty(size, table.dtype)
    for number in range(len(table) // size):
        block, other = table[number * size : (number + 1) * size], spare
        scale = factors[popcount((number | number >> 1) & 0x55555555)]
        for direction in range(2):
            turned = 1
            while turned < size:
                _transform_and_rotate(block, other)
                block, other, turned = other, block, 4 * turned
            for i in range(size if direction == 0 else 0):
                block[i] *= scale[i]
    _transform_leading(table, size)


@kernel
def _transform_leading(table: Floats, stride: int) -> None:
    """Apply the four-point transform over each base whose place value is `stride` or more."""
    while stride < len(table):
        for start in range(0, len(table), 4 * stride):
            a, b = table[start : start + stride], table[start + stride :]
            c, d = table[start + 2 * stride :], table[start + 3 * stride :]
            for i in range(stride):
                a[i], b[i], c[i], d[i] = _butterfly(a[i], b[i], c[i], d[i])
        stride *= 4


@kernel
def _transform_and_rotate(block: Floats, out: Floats) -> None:
    """Transform over the first base and make it the last, so that every pass is the same SIMD."""
    quarters = block.reshape(4, -1)
    for i in range(quarters.shape[1]):
        out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = _butterfly(
            quarters[0, i], quarters[1, i], quarters[2, i], quarters[3, i]
        )


@kernel
def _butterfly(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    return (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)
