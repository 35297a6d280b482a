"""Sequences as the kernel sees them: weighted windows, scaled so that K(x, x) = 1."""

from dataclasses import dataclass

import numpy as np

from clustersel.gkm.kernel import Kernel
from clustersel.gkm.transform import add_other_strand, smooth
from clustersel.jit import Bytes, Floats, Ints, kernel, popcount
from clustersel.sequence.kmers import NO_KMER, reverse_complement, window_codes
from clustersel.sequence.sequences import Sequences


@dataclass(frozen=True)
class Features:
    """Sequence i has the windows `offsets[i]:offsets[i + 1]`, none with an unknown base."""

    codes: Ints
    weights: Floats
    offsets: Ints
    scales: Floats  # 1 ÷ √(K(x, x) before scaling); NaN for a sequence with no window

    def scatter(self, coefficients: Floats, table: Floats) -> None:
        """Add the sequences' windows, times their coefficients, to a table of all l-mers."""
        _scatter(self.codes, self.weights, self.offsets, coefficients * self.scales, table)

    def gather(self, table: Floats) -> Floats:
        """Each sequence's sum of the table over its windows."""
        return _gather(self.codes, self.weights, self.offsets, table) * self.scales


def extract_features(sequences: Sequences, gkm: Kernel) -> Features:
    by_distance = gkm.window_weights(int(sequences.lengths.max(initial=0)))
    codes, weights, offsets = _windows(sequences.bases, sequences.offsets, gkm.l, by_distance)
    squares = _self_kernels(
        codes, weights, offsets, gkm.l, gkm.d, gkm.both_strands, gkm.profile(), gkm.spectrum()
    )
    return Features(codes, weights, offsets, 1 / np.sqrt(np.where(squares > 0, squares, np.nan)))


@kernel
def _windows(bases: Bytes, edges: Ints, l: int, by_distance: Floats) -> tuple[Ints, Floats, Ints]:
    codes, weights = np.empty(len(bases), np.uint32), np.empty(len(bases), np.float32)
    offsets = np.zeros(len(edges), np.int64)
    n = 0
    for s in range(len(edges) - 1):
        windows = window_codes(bases[edges[s] : edges[s + 1]], l)
        for i in range(len(windows)):
            if windows[i] != NO_KMER:
                codes[n], weights[n] = windows[i], by_distance[abs(len(windows) // 2 - i)]
                n += 1
        offsets[s + 1] = n
    return codes[:n], weights[:n], offsets


@kernel
def _scatter(codes: Ints, weights: Floats, offsets: Ints, amounts: Floats, table: Floats) -> None:
    for s in range(len(amounts)):
        if amounts[s] != 0:
            for i in range(np.uint64(offsets[s]), np.uint64(offsets[s + 1])):
                table[codes[i]] += amounts[s] * weights[i]


@kernel
def _gather(codes: Ints, weights: Floats, offsets: Ints, table: Floats) -> Floats:
    sums = np.zeros(len(offsets) - 1)
    for s in range(len(sums)):
        total = 0.0
        for i in range(np.uint64(offsets[s]), np.uint64(offsets[s + 1])):
            total += weights[i] * table[codes[i]]
        sums[s] = total
    return sums


@kernel
def _self_kernels(
    codes: Ints,
    weights: Floats,
    offsets: Ints,
    l: int,
    d: int,
    both_strands: bool,
    profile: Floats,
    spectrum: Floats,
) -> Floats:
    """Pair by pair for a short sequence; through the table, in linear time, for a long one."""
    squares = np.zeros(len(offsets) - 1)
    for s in range(len(squares)):
        own, amounts = codes[offsets[s] : offsets[s + 1]], weights[offsets[s] : offsets[s + 1]]
        if len(own) ** 2 < 16 * l * 4**l:
            squares[s] = _sum_pairs(own, own, amounts, d, profile)
            if both_strands:
                others = np.empty_like(own)
                for i in range(len(own)):
                    others[i] = reverse_complement(own[i], l)
                squares[s] += _sum_pairs(own, others, amounts, d, profile)
        else:
            table, edges = np.zeros(4**l), offsets[s : s + 2]
            _scatter(codes, weights, edges, np.ones(1), table)
            if both_strands:
                add_other_strand(table, l)
            smooth(table, spectrum)
            squares[s] = _gather(codes, weights, edges, table)[0]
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
