"""The track: the alignment boiled down to two numbers for each base of the reference.

They are the substitutions that neutral evolution would put in the base's column, and those of them
that were `saved`, which is the expected less the observed. Both add up over the bases of a motif's
copies. So any motif can be weighed from the reference alone, without another look at the tree.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.retention.calibrated.local_rates import Stretch, local_rate
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames

SAVED, EXPECTED = range(2)  # the columns of the evidence
BYTES_FOR_A_POSITION = 3.2  # on disk, as measured

_OWN = 8  # columns on each side of one, which its local rate leaves out
_TRIPLETS = 125  # of the reference's bases, any of which may be unknown


class Track(NamedTuple):
    """Some regions end to end, with an unknown base after each."""

    bases: Bytes  # A, C, G, T, or UNKNOWN where there is no base or no evidence
    evidence: Floats  # by position, and SAVED or EXPECTED


class TrackWriter:
    """Gathers the track of one part of the alignment, as its stretches pass by."""

    def __init__(self, reference: int):
        self._reference = reference  # its node
        self._columns: list[tuple[Bytes, Bytes, Floats]] = [
            (np.empty(0, np.uint8), np.empty(0, np.uint8), np.empty(0, np.float32))
        ]

    def add(self, stretch: Stretch) -> Stretch:
        """Take note of a stretch, and hand it on."""
        self._columns.append(_boil_down(stretch, self._reference))
        return stretch

    def write(self, path: Path) -> Written:
        bases, changes, expected = map(np.concatenate, zip(*self._columns, strict=True))
        arrays = {"bases": bases, "changes": changes, "expected": expected.astype(np.float16)}
        return write_frames(path, arrays)


def track_size(path: Path) -> int:
    """The positions of a stored track."""
    return int(Frames(path).index["bases"][-1][0])


def read_track(path: Path, most: int | None = None) -> Track:
    """The track that a `TrackWriter` wrote, or its first `most` positions."""
    stored = Frames(path)
    bases, changes, expected = (stored[name][:most] for name in ("bases", "changes", "expected"))
    return Track(bases.copy(), _weigh(bases, changes, expected.astype(np.float32)))


@kernel
def _boil_down(stretch: Stretch, reference: int) -> tuple[Bytes, Bytes, Floats]:
    """The reference's bases in a stretch, with each column's observed and expected changes."""
    row, first, n = stretch.bases[reference], stretch.first, stretch.stop - stretch.first
    size = n + (stretch.stop == len(row))  # the end of a region
    bases, changes = np.full(size, UNKNOWN, np.uint8), np.zeros(size, np.uint8)
    expected = np.zeros(size, np.float32)
    for i in range(n):
        at = first + i
        if stretch.neutral[at] > 0 and row[at] & STATE < UNKNOWN:
            low, high = max(at - _OWN, 0), min(at + _OWN + 1, len(row))
            bases[i], changes[i] = row[at] & STATE, min(stretch.changes[at], 255)
            expected[i] = stretch.neutral[at] * local_rate(
                stretch.observed, stretch.expected, low, high
            )
    return bases, changes, expected


@kernel
def _weigh(bases: Bytes, changes: Ints, expected: Floats) -> Floats:
    """Make the evidence, with the expected changes scaled so that each triplet saves none in all.

    A column is chosen by the reference's base, and that choice alone says something of its past.
    """
    triplets, sums = np.zeros(len(bases), np.uint8), np.ones((_TRIPLETS, 2))
    for at in range(1, len(bases) - 1):
        triplets[at] = 25 * bases[at - 1] + 5 * bases[at] + bases[at + 1]
    for at in range(len(bases)):
        sums[triplets[at], 0] += changes[at]
        sums[triplets[at], 1] += expected[at]
    scales, evidence = np.empty(_TRIPLETS, np.float32), np.empty((len(bases), 2), np.float32)
    for triplet in range(_TRIPLETS):
        scales[triplet] = sums[triplet, 0] / sums[triplet, 1]
    for at in range(len(bases)):
        evidence[at, EXPECTED] = expected[at] * scales[triplets[at]]
        evidence[at, SAVED] = evidence[at, EXPECTED] - changes[at]
    return evidence
