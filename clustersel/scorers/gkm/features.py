"""Sequences as the kernel sees them: weighted windows, scaled so that K(x, x) = 1."""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel, lean_kernel
from clustersel.jit.bits import lowest_bit, popcount
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.transform import Smoother
from clustersel.sequence.kmers import NO_KMER, reverse_complement, window_codes
from clustersel.sequence.sequences import Sequences

_WEIGHT_BITS = 8
_ROWS = 16  # windows that are compared with all the others at once


@dataclass(frozen=True)
class Features:
    """The weighted l-mers of some sequences, with the scale of each sequence.

    Sequence i has the windows `starts[i]:stops[i]`, none with an unknown base.
    """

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
    """List each sequence's weighted windows, and find the scale that makes K(x, x) = 1.

    K(x, x) is summed over all pairs of windows. For a long sequence it goes through the table of
    all l-mers instead, which takes linear time.
    """
    by_distance = gkm.window_weights(int(sequences.lengths.max(initial=0)))
    windows, offsets = _windows(sequences.bases, sequences.offsets, gkm.l, by_distance)
    is_long = np.diff(offsets) ** 2 > 16 * gkm.l * 4**gkm.l
    squares = _self_kernels(windows, offsets, is_long, gkm.l, gkm.both_strands, gkm.profile())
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
    """Pack each known window's code and weight, and return them with the sequences' offsets."""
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
    windows: Ints, offsets: Ints, skip: Flags, l: int, both_strands: bool, profile: Floats
) -> Floats:
    """Compute K(x, x) before scaling for each sequence, or 0 where `skip` is set."""
    squares = np.zeros(len(skip))
    farthest = np.uint16(np.flatnonzero(profile)[-1])
    for s in range(len(squares)):
        if skip[s]:
            continue
        own = windows[offsets[s] : offsets[s + 1]]
        padded = -(-len(own) // _ROWS) * _ROWS  # with windows that weigh nothing
        planes, weights = np.zeros((2, 2, padded), np.uint16), np.zeros(padded)
        marks = np.empty(padded, np.uint16)
        for i in range(len(own)):
            code, weights[i] = own[i] >> _WEIGHT_BITS, np.uint8(own[i])
            planes[0, 0, i], planes[0, 1, i] = _planes(code)
            planes[1, 0, i], planes[1, 1, i] = _planes(reverse_complement(code, l))
        for strand in range(1 + both_strands):
            squares[s] += _sum_pairs(planes[0], planes[strand], weights, farthest, profile, marks)
    return squares


@kernel
def mismatches(a: int, b: int) -> int:
    """The number of bases at which two l-mers differ, given their codes."""
    high, low = _planes(a ^ b)
    return int(popcount(high | low))


@kernel
def _planes(code: int) -> tuple[np.uint16, np.uint16]:
    """The high bit of each base, and the low bit, each gathered in 16 bits."""
    high, low = code >> 1 & 0x55555555, code & 0x55555555
    return np.uint16(high | high >> 15), np.uint16(low | low >> 15)


@lean_kernel
def _sum_pairs(
    own: Ints, others: Ints, weights: Floats, farthest: np.uint16, profile: Floats, marks: Ints
) -> float:
    """Sum w_i · w_j · t(mismatches of own_i and others_j) over all pairs of windows i and j.

    `own` and `others` have shape (2, window), as `_planes` splits the codes, and t is `profile`.
    The terms are symmetric in i and j, so about half are visited. Few pairs are within
    `farthest` mismatches, so a vectorised pass marks those for _ROWS windows at a time, and only
    they are summed.
    """
    total = 0.0
    for first in range(0, len(weights), _ROWS):
        highs, lows = own[0, first:], own[1, first:]
        other_highs, other_lows = others[0, first:], others[1, first:]
        for j in range(len(highs)):
            mark = np.uint16(0)
            for i in range(_ROWS):
                differences = np.uint16(highs[i] ^ other_highs[j] | lows[i] ^ other_lows[j])
                mark = np.uint16(mark | (popcount(differences) <= farthest) << i)
            marks[j] = mark
        for j in range(len(highs)):
            rows = np.int64(marks[j])
            while rows:
                i, rows = lowest_bit(int(rows)), rows & rows - 1
                distance = popcount(highs[i] ^ other_highs[j] | lows[i] ^ other_lows[j])
                pair = profile[distance] * weights[first + i] * weights[first + j]
                total += pair if j < _ROWS else 2 * pair
    return total
