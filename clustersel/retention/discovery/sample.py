"""The part of the track in which motifs are refined, held so that it can be searched quickly.

A motif is given as masks: for each position, one bit for each of A, C, G and T that it allows.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.jit.bits import lowest_bit, popcount
from clustersel.retention.discovery.track import EXPECTED, SAVED, Track, read_track, track_size
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.patterns import ANY_BASE, MAX_WIDTH

MOST_POSITIONS = 1 << 26
BYTES_FOR_A_POSITION = 11

WEIGHTS = np.array([[0, 1, 0.5, 0.2, 0][mask.bit_count()] for mask in range(16)])
"""For each mask, about the share of a column's changes that would leave the motif."""

_WORDS = 512  # of 64 positions each, which are searched together so that they stay in the cache


def other_strand(masks: Bytes) -> Bytes:
    """The reverse complement of a motif."""
    return (masks >> 3 | masks >> 1 & 2 | masks << 1 & 4 | masks << 3 & 8)[::-1].copy()


class Sample:
    """The tracks of some parts, or the same share of each if they exceed MOST_POSITIONS."""

    def __init__(self, paths: Sequence[Path], both_strands: bool):
        sizes = list(map(track_size, paths))
        most = -(-MOST_POSITIONS // len(paths)) if sum(sizes) > MOST_POSITIONS else max(sizes)
        size = (int(np.minimum(sizes, most).sum()) // 64 + 4) * 64  # with unknown bases around
        bases, filled = np.full(size, UNKNOWN, np.uint8), MAX_WIDTH
        evidence = np.zeros((size, 2), np.float32)
        for path in paths:
            track = read_track(path, most)
            own = slice(filled, filled := filled + len(track.bases))
            bases[own], evidence[own] = track
        self.track, self.both_strands = Track(bases, evidence), both_strands
        self.expected_in_a_column = evidence[:, EXPECTED].sum() / max(np.sum(bases < UNKNOWN), 1)
        planes = [np.packbits(bases == base, bitorder="little") for base in range(4)]
        self._planes = np.array(planes).view(np.int64)  # a bit for each position that has a base

    def tally(self, masks: Bytes, with_neighbours: bool = True) -> Floats:
        """Sum the evidence of a motif's copies by position and by the base that they have there.

        Neighbours are the windows that miss the motif at one position, and count only there. The
        result has shape (position, base, 2, 2): the evidence of the copy's other positions and
        that of the position itself, each as SAVED and EXPECTED. Copies that overlap share a vote.
        """
        strands = [masks, other_strand(masks)][: 1 + self.both_strands]
        found = [self._search(strand, with_neighbours) for strand in strands]
        every = np.sort(np.concatenate([copies for copies, _ in found]))
        reach, sums = np.ptp(np.flatnonzero(masks != ANY_BASE)), []
        for strand, (copies, neighbours) in zip(strands, found, strict=True):
            crowds = every.searchsorted(copies + reach, "right") - every.searchsorted(
                copies - reach
            )
            sums.append(np.zeros((len(masks), 4, 2, 2)))
            for starts, votes in ((copies, 1 / crowds), (neighbours, np.ones(len(neighbours)))):
                _add_windows(self.track, strand, WEIGHTS[strand], starts, votes, sums[-1])
        return np.asarray(sums[0] + sums[1][::-1, ::-1] if self.both_strands else sums[0])

    def erase(self, motifs: Sequence[Bytes]) -> None:
        """Make the copies of some motifs unknown on both strands, so that they explain no other."""
        strands = [strand for masks in motifs for strand in (masks, other_strand(masks))]
        covered = [
            self._search(x, False)[0][:, None] + np.flatnonzero(x != ANY_BASE) for x in strands
        ]
        for places in map(np.ravel, covered):
            self.track.bases[places] = UNKNOWN
            for plane in self._planes:
                np.bitwise_and.at(plane, places >> 6, ~(1 << (places & 63)))

    def _search(self, masks: Bytes, with_neighbours: bool) -> tuple[Ints, Ints]:
        copies, neighbours = _match(self._planes, masks)
        return _set_bits(copies), _set_bits(neighbours[: len(neighbours) * with_neighbours])


@kernel
def _match(planes: Ints, masks: Bytes) -> tuple[Ints, Ints]:
    """Set a bit for each start of a copy, and for each start of a window with one mismatch.

    This equals comparing every window with the motif, but it takes 64 windows in each step. The
    motif may have 64 positions at most.
    """
    n, asked = planes.shape[1] - 1, np.flatnonzero(masks != ANY_BASE)
    copies, near, fits = np.full(n, -1), np.full(n, -1), np.empty(_WORDS + 1, np.uint64)
    for first in range(0, n, _WORDS):
        whole, almost = copies[first : first + _WORDS], near[first : first + _WORDS]
        a, c, g, t = planes[0, first:], planes[1, first:], planes[2, first:], planes[3, first:]
        for offset in asked:
            mask = np.int64(masks[offset])
            of_a, of_c, of_g, of_t = -(mask & 1), -(mask >> 1 & 1), -(mask >> 2 & 1), -(mask >> 3)
            for i in range(len(whole) + 1):
                fits[i] = a[i] & of_a | c[i] & of_c | g[i] & of_g | t[i] & of_t
            for i in range(len(whole)):
                ahead = fits[i + 1] << np.uint64(1) << np.uint64(63 - offset)
                fit = np.int64(fits[i] >> np.uint64(offset) | ahead)
                almost[i] = almost[i] & fit | whole[i]
                whole[i] &= fit
        for i in range(len(whole)):
            almost[i] &= ~whole[i]
    return copies, near


@kernel
def _set_bits(words: Ints) -> Ints:
    """The places of the bits that are set, in order."""
    n = 0
    for i in range(len(words)):
        n += popcount(words[i])
    places, n = np.empty(n, np.int64), 0
    for i in range(len(words)):
        word = words[i]
        while word:
            places[n], n, word = 64 * i + lowest_bit(word), n + 1, word & word - 1
    return places


@kernel
def _add_windows(
    track: Track, masks: Bytes, weights: Floats, starts: Ints, votes: Floats, sums: Floats
) -> None:
    """Add the windows at `starts` to the `sums` that `Sample.tally` describes."""
    bases, evidence = track
    asked: Any = np.flatnonzero(masks != ANY_BASE)
    for window in range(len(starts)):
        start, saved, expected, missed = starts[window], 0.0, 0.0, -1
        for i in asked:
            at = np.uint64(start + i)
            saved += weights[i] * evidence[at, SAVED]
            expected += weights[i] * evidence[at, EXPECTED]
            missed = missed if masks[i] >> bases[at] & 1 else i
        for i in range(max(missed, 0), missed + 1 if missed >= 0 else len(masks)):
            at, vote = np.uint64(start + i), votes[window]
            base = bases[at]
            if base < UNKNOWN:
                sums[i, base, 0, SAVED] += vote * (saved - weights[i] * evidence[at, SAVED])
                sums[i, base, 0, EXPECTED] += vote * (
                    expected - weights[i] * evidence[at, EXPECTED]
                )
                sums[i, base, 1, SAVED] += vote * evidence[at, SAVED]
                sums[i, base, 1, EXPECTED] += vote * evidence[at, EXPECTED]
