"""The paper's counts: segments by their occurrences in the reference and in another species."""

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel
from clustersel.sequence.bases import INSERTION, STATE, UNKNOWN
from clustersel.sequence.intervals import spread

SEGMENT = 30  # reference bases
MOST = 3  # occurrences of one motif that are counted in a segment
MAX_MISSING = SEGMENT // 10

# A cell is 4·n0 + n1. Nearly every count falls in these three, so only they are held densely.
CHANGES = {"lost": 4, "gained": 1, "kept": 5}
_SLOT = np.full(16, -1)
_SLOT[list(CHANGES.values())] = range(len(CHANGES))


def cut_segments(offsets: Ints, lengths: Ints) -> Ints:
    """Where each segment of these regions starts. A region's remainder is dropped."""
    counts = lengths // SEGMENT
    return np.repeat(offsets, counts) + SEGMENT * spread(0 * counts, counts)


@kernel
def well_aligned(bases: Bytes, starts: Ints) -> Flags:
    """Whether at most a tenth of each segment is gaps or unknown bases."""
    passes = np.empty(len(starts), np.bool_)
    for s in range(len(starts)):
        segment = bases[starts[s] : starts[s] + SEGMENT]
        missing = 0
        for i in range(SEGMENT):
            missing += (segment[i] & STATE) >= UNKNOWN
        passes[s] = missing <= MAX_MISSING
    return passes


@kernel
def count_segments(reference: Bytes, other: Bytes, starts: Ints, k: int, counts: Ints) -> Ints:
    """Add every motif's cell in each segment to `counts`, of shape (motif, change).

    Returns 16·motif + cell for each case of a cell outside CHANGES.
    """
    # For the motifs of the segment in hand: the cell so far, and where the last occurrence ended.
    tally = np.zeros(4**k, np.uint16)
    present = np.empty(2 * SEGMENT, np.uint32)
    multiple = np.empty(1024, np.int64)
    n_multiple = 0
    for start in starts:
        n = _tally(reference[start : start + SEGMENT], k, 2, tally, present, 0)
        for i in range(n):
            tally[present[i]] &= 15
        n = _tally(other[start : start + SEGMENT], k, 0, tally, present, n)
        if n_multiple + n > len(multiple):
            multiple = np.concatenate((multiple, multiple))
        for i in range(n):
            motif = present[i]
            cell = tally[motif] & 15
            tally[motif] = 0
            if _SLOT[cell] >= 0:
                counts[motif, np.uint64(_SLOT[cell])] += 1
            else:
                multiple[n_multiple] = 16 * motif + cell
                n_multiple += 1
    return multiple[:n_multiple]


@kernel
def _tally(segment: Bytes, k: int, shift: int, tally: Ints, present: Ints, n: int) -> int:
    """Count occurrences from the left without overlap, into the two bits of a cell at `shift`."""
    mask = (1 << 2 * k) - 1
    code = unbroken = 0
    for end in range(1, SEGMENT + 1):
        base = segment[end - 1]
        code = (code << 2 | base & 3) & mask
        unbroken = (1 if base & INSERTION else unbroken + 1) * ((base & STATE) < UNKNOWN)
        if unbroken >= k:
            motif = np.uint32(code)
            held = tally[motif]
            present[np.uint64(n)] = motif
            n += held == 0
            if held >> 4 <= end - k and (held >> shift) & 3 < MOST:
                tally[motif] = end << 4 | (held & 15) + (1 << shift)
    return n
