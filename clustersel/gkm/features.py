"""Sequences as the kernel sees them: weighted windows, scaled so that K(x, x) = 1."""

from dataclasses import dataclass

import numpy as np

from clustersel.gkm.kernel import Kernel
from clustersel.gkm.transform import Smoother
from clustersel.jit import Bytes, Flags, Floats, Ints, kernel, popcount
from clustersel.sequence.kmers import NO_KMER, reverse_complement, window_codes
from clustersel.sequence.sequences import Sequences

_WEIGHT_BITS = 8


@dataclass(frozen=True)
class Features:
    """Sequence i has the windows `starts[i]:stops[i]`, none with an unknown base."""

    windows: Ints  # an l-mer's code above its weight
    starts: Ints
    stops: Ints
    scales: Floats  # 1 ÷ √(K(x, x) before scaling); NaN for a sequence with no window

    def __getitem__(self, rows: Ints) -> "Features":
        return Features(self.windows, self.starts[rows], self.stops[rows], self.scales[rows])

    def scatter(self, coefficients: Floats, table: Floats) -> Floats:
        """Fill a table of all l-mers with the sequences' windows, times their coefficients."""
        table.fill(0)
        _scatter(self.windows, self.starts, self.stops, coefficients * self.scales, table)
        return table

    def gather(self, table: Floats) -> Floats:
        """Each sequence's sum of the table over its windows."""
        return _gather(self.windows, self.starts, self.stops, table) * self.scales


def extract_features(sequences: Sequences, gkm: Kernel) -> Features:
    """K(x, x) is summed pair by pair, or for a long sequence through the table, in linear time."""
    by_distance = gkm.window_weights(int(sequences.lengths.max(initial=0)))
    windows, offsets = _windows(sequences.bases, sequences.offsets, gkm.l, by_distance)
    is_long = np.diff(offsets) ** 2 > 16 * gkm.l * 4**gkm.l
    squares = _self_kernels(
        windows, offsets, is_long, gkm.l, gkm.d, gkm.both_strands, gkm.profile()
    )
    if is_long.any():
        smooth, table = Smoother(gkm), np.empty(4**gkm.l)
        for s in np.flatnonzero(is_long):
            one = Features(windows, offsets[s : s + 1], offsets[s + 1 : s + 2], np.ones(1))
            squares[s] = one.gather(smooth(one.scatter(np.ones(1), table)))[0]
    return Features(
        windows, offsets[:-1], offsets[1:], 1 / np.sqrt(np.where(squares > 0, squares, np.nan))
    )


@kernel
def _windows(bases: Bytes, edges: Ints, l: int, by_distance: Ints) -> tuple[Ints, Ints]:
    windows, offsets = np.empty(len(bases), np.uint32), np.zeros(len(edges), np.int64)
    n = 0
    for s in range(len(edges) - 1):
        codes = window_codes(bases[edges[s] : edges[s + 1]], l)
        for i in range(len(codes)):
            if codes[i] != NO_KMER:
                windows[n] = codes[i] << _WEIGHT_BITS | by_distance[abs(len(codes) // 2 - i)]
                n += 1
        offsets[s + 1] = n
    return windows[:n], offsets


@kernel
def _scatter(windows: Ints, starts: Ints, stops: Ints, amounts: Floats, table: Floats) -> None:
    for s in range(len(amounts)):
        amount = amounts[s]
        if abs(amount) > 0:
            for i in range(np.uint64(starts[s]), np.uint64(stops[s])):
                table[np.uint32(windows[i] >> _WEIGHT_BITS)] += amount * np.uint8(windows[i])


@kernel
def _gather(windows: Ints, starts: Ints, stops: Ints, table: Floats) -> Floats:
    sums = np.zeros(len(starts))
    for s in range(len(sums)):
        total = 0.0
        for i in range(np.uint64(starts[s]), np.uint64(stops[s])):
            total += np.float32(np.uint8(windows[i])) * table[np.uint32(windows[i] >> _WEIGHT_BITS)]
        sums[s] = total
    return sums


@kernel
def _self_kernels(
    windows: Ints, offsets: Ints, skip: Flags, l: int, d: int, both_strands: bool, profile: Floats
) -> Floats:
    squares = np.zeros(len(offsets) - 1)
    for s in range(len(squares)):
        if skip[s]:
            continue
        own = windows[offsets[s] : offsets[s + 1]]
        codes, others, weights = np.empty_like(own), np.empty_like(own), np.empty(len(own))
        for i in range(len(own)):
            codes[i], weights[i] = own[i] >> _WEIGHT_BITS, np.uint8(own[i])
            others[i] = reverse_complement(codes[i], l)
        squares[s] = _sum_pairs(codes, codes, weights, d, profile)
        if both_strands:
            squares[s] += _sum_pairs(codes, others, weights, d, profile)
    return squares


@kernel
def mismatches(a: int, b: int) -> int:
    differences = np.uint32(a ^ b)
    return popcount(np.uint32((differences | differences >> 1) & 0x55555555))  # type: ignore[no-any-return]


@kernel
def _sum_pairs(codes: Ints, others: Ints, weights: Floats, d: int, profile: Floats) -> float:
    """Σ w_i · w_j · t(codes_i, others_j), which is symmetric in i and j.

    Few pairs are within d, so a SIMD pass marks those of 32 rows, and only they are summed.
    """
    n = len(codes)
    marks = np.empty(n, np.uint32)
    total = 0.0
    for first in range(0, n, 32):
        later = others[first:]
        marks[:] = 0
        for i in range(first, min(first + 32, n)):
            code, bit = codes[i], np.uint32(1 << (i - first))
            for j in range(len(later)):
                marks[j] |= bit if mismatches(code, later[j]) <= np.uint32(d) else np.uint32(0)
        for j in range(len(later)):
            mark = np.int64(marks[j])
            while mark:
                i = first + popcount((mark & -mark) - 1)
                mark &= mark - 1
                pair = profile[mismatches(codes[i], later[j])] * weights[i] * weights[first + j]
                total += pair if j < 32 else 2 * pair
    return total
