"""Counting motifs in segments of the alignment, as the published estimator does.

A segment is a run of SEGMENT reference bases. For one motif it falls in a cell, which is the
pair of its numbers of occurrences in the reference (n0) and in another species (n1).
"""

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel, lean_kernel
from clustersel.sequence.bases import INSERTION, STATE, UNKNOWN
from clustersel.sequence.intervals import spread

SEGMENT = 30  # reference bases
MOST = 3  # occurrences of one motif that are counted in a segment
MAX_MISSING = SEGMENT // 10

# A cell is 4·n0 + n1. Nearly every count falls in these three, so only they are held densely.
CHANGES = {"lost": 4, "gained": 1, "kept": 5}

_LANES = 128  # segments that are counted side by side, with vector (SIMD) instructions
_TALLY = 63  # 8·n0 + n1, before either is capped
_CELL = 4 * np.minimum(np.arange(64) // 8, MOST) + np.minimum(np.arange(64) % 8, MOST)
_SLOT = np.select([cell == _CELL for cell in (0, *CHANGES.values())], [0, 0, 1, 2], -1)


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
    """Count, for every k-mer, the segments in which it was lost, gained or kept.

    This equals counting each k-mer's occurrences in each segment of `reference` and of `other`,
    and adding 1 to its cell. The cells in CHANGES are added to `counts`, of shape (motif,
    change), and cell (0, 0) is not counted. Each case of another cell is returned, as 16·motif +
    cell.

    In place of a dictionary of k-mers for each segment, its windows are compared pair by pair
    and equal ones are merged. That can be done for _LANES segments at once.
    """
    # One row for each window of the reference and then of the species, one lane for each segment.
    # An entry is a motif's code above its tally, and 0 where there is no occurrence.
    windows = SEGMENT - k + 1
    entries = np.empty((2 * windows, _LANES), np.uint32)
    rare = np.empty(entries.size, np.uint32)
    multiple = [0 for _ in range(0)]
    for first in range(0, len(starts), _LANES):
        batch = starts[first : first + _LANES]
        _read_occurrences(reference, batch, k, 8, entries[:windows])
        _read_occurrences(other, batch, k, 1, entries[windows:])
        for later in range(1, 2 * windows):
            for earlier in range(later - (k - 1 if k <= later < windows else 0)):
                for lane in range(_LANES):
                    a, b = entries[earlier, lane], entries[later, lane]
                    same = (np.uint32(a ^ b) <= _TALLY) & (a > 0)
                    entries[earlier, lane] = a + (b & _TALLY) if same else a
                    entries[later, lane] = 0 if same else b
        for entry in rare[: _add_cells(entries.ravel(), counts.ravel(), rare)]:
            multiple.append(16 * (entry >> 8) + _CELL[entry & _TALLY])
    return np.array(multiple)


@lean_kernel
def _add_cells(entries: Ints, counts: Ints, rare: Ints) -> int:
    """Add the entries whose cell is in CHANGES to `counts`, and move the others to `rare`.

    Returns the number that were moved. The entries to count are first packed at the front of
    `entries`, so that the cache misses of the last loop overlap.
    """
    n = n_rare = 0
    for i in range(len(entries)):
        entry = entries[i]
        slot = _SLOT[entry & _TALLY]
        if slot < 0:
            rare[n_rare] = entry
            n_rare += 1
        else:
            entries[np.uint64(n)] = 3 * (entry >> 8) + slot
            n += entry > 0
    for i in range(n):
        counts[entries[i]] += 1
    return n_rare


@kernel
def _read_occurrences(bases: Bytes, starts: Ints, k: int, tally: int, entries: Ints) -> None:
    """Fill `entries`, of shape (window, segment), with each window's k-mer code above `tally`.

    An entry is 0 if its window has a gap, an insertion or an unknown base. Occurrences are taken
    from the left, so it is also 0 if it overlaps one of the same k-mer that was taken.
    """
    columns = np.full((SEGMENT, _LANES), UNKNOWN, np.uint8)
    for lane in range(len(starts)):
        for i in range(SEGMENT):
            columns[i, lane] = bases[np.uint64(starts[lane] + i)]
    codes, unbroken = np.zeros(_LANES, np.uint32), np.zeros(_LANES, np.uint32)
    mask, length = np.uint32(4**k - 1), np.uint32(k)
    for i in range(SEGMENT):
        window = max(i - k + 1, 0)
        for lane in range(_LANES):
            base = columns[i, lane]
            run = np.uint32(1 if base & INSERTION else unbroken[lane] + 1)
            unbroken[lane] = run = np.uint32(run if (base & STATE) < UNKNOWN else 0)
            codes[lane] = code = np.uint32(codes[lane] << 2 | base & 3) & mask
            entries[window, lane] = code << 8 | tally if run >= length else 0
        for earlier in range(max(window - k + 1, 0), window):
            for lane in range(_LANES):
                entry = entries[window, lane]
                entries[window, lane] = 0 if entry == entries[earlier, lane] else entry
