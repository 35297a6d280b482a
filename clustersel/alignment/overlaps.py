"""Placing windows that have no coordinates, by where their reference sequences overlap.

Isoforms of a gene repeat a promoter, or shift it by a few bases. In the upstream layout that
names rows after genes, only the sequence shows this.
"""

import hashlib

import numpy as np

from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.sequences import Sequences

MIN_OVERLAP = 100  # identical bases; shorter matches are common between copies of a repeat

_SEED = 32  # bases, so that a seed is one 64-bit word
_FILTER_BITS = 22
_MIX = 0x1E3779B97F4A7C15


def place_windows(windows: Sequences) -> tuple[Ints, Ints]:
    """Chain overlapping windows into contigs, and return each window's contig and start in it.

    The windows' bases must be states, without flags.
    """
    seen: dict[bytes, int] = {}
    digests = (hashlib.sha256(windows[i].tobytes()).digest() for i in range(len(windows)))
    original = np.array([seen.setdefault(digest, i) for i, digest in enumerate(digests)])
    distinct = np.unique(original)
    starts, ends = windows.offsets[distinct], windows.offsets[distinct + 1]
    successors, overlaps = _find_successors(windows.bases, starts, ends)

    # Link the longest overlaps first, each window once on each side, and never in a ring.
    following = np.full(len(distinct), -1)
    other_end = np.arange(len(distinct))  # for a window at an end of its chain
    is_head = np.ones(len(distinct), bool)
    for a in np.argsort(-overlaps, kind="stable")[: np.count_nonzero(overlaps)]:
        b = successors[a]
        if is_head[b] and other_end[a] != b:
            following[a], is_head[b] = b, False
            head, tail = other_end[a], other_end[b]
            other_end[head], other_end[tail] = tail, head

    contigs, positions = np.zeros((2, len(windows)), np.int64)
    for contig, window in enumerate(np.flatnonzero(is_head)):
        position = 0
        while window >= 0:
            contigs[distinct[window]], positions[distinct[window]] = contig, position
            position += ends[window] - starts[window] - overlaps[window]
            window = following[window]
    return contigs[original], positions[original]


@kernel
def _find_successors(bases: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """For each window, find the other window whose start overlaps its end by the most bases.

    Returns that window, or -1, and the overlap, which is exact and at least MIN_OVERLAP. In
    place of comparing all pairs, each word of a window is looked up among the windows' first
    _SEED bases.
    """
    seeds = np.zeros(len(starts), np.int64)
    usable = np.zeros(len(starts), np.bool_)
    might_be_seed = np.zeros(1 << _FILTER_BITS, np.bool_)
    for b in range(len(starts)):
        head = bases[starts[b] : ends[b]][:MIN_OVERLAP]
        usable[b] = len(head) == MIN_OVERLAP and np.sum(head < UNKNOWN) > MIN_OVERLAP // 2
        for base in head[:_SEED]:
            seeds[b] = seeds[b] << 2 | base & 3
        might_be_seed[seeds[b] * _MIX >> 64 - _FILTER_BITS] |= usable[b]
    order = np.argsort(seeds, kind="mergesort")
    seeds = seeds[order]

    successors, overlaps = np.full(len(starts), -1), np.zeros(len(starts), np.int64)
    for a in range(len(starts)):
        seed = 0
        for at in range(starts[a], ends[a] - MIN_OVERLAP + _SEED):
            seed = seed << 2 | bases[at] & 3
            begin = at + 1 - _SEED
            if begin < starts[a] or not might_be_seed[seed * _MIX >> 64 - _FILTER_BITS]:
                continue
            i = np.searchsorted(seeds, seed)
            while i < len(seeds) and seeds[i] == seed and not overlaps[a]:
                b, length = order[i], ends[a] - begin
                fits = usable[b] and b != a and length <= ends[b] - starts[b]
                if fits and np.array_equal(bases[begin : ends[a]], bases[starts[b] :][:length]):
                    successors[a], overlaps[a] = b, length
                i += 1
            if overlaps[a]:
                break
    return successors, overlaps
