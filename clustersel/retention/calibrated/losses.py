"""Counting every k-mer's losses on the tree's branches, beside the losses that neutrality expects.

A trial is a branch on which the parent holds the motif and the child's window is whole. Its
hazard H is the local rate times −log of the chance that no base of the window changes. An
occurrence that overlaps an earlier one of the same motif is no trial. A life is one occurrence,
from the node where it appears through all the descendants that keep it.

A window is whole if it has no gap, insertion or unknown base. A stretch is the run of alignment
columns that is counted in one call, with the bases of every node of the tree.
"""

import numpy as np

from clustersel.ancestry.posterior import node_depths
from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, list_unlike, prefetch
from clustersel.limits import MAX_K
from clustersel.retention.calibrated.local_rates import Stretch, local_rate
from clustersel.sequence.bases import INSERTION, UNKNOWN

# The totals of a motif: losses, Σ P(loss), Σ H, and Σ (losses − Σ P(loss))² over its lives.
LOSSES, EXPECTED, HAZARD, SCATTER, GAINS, OCCURRENCES = range(6)
N_TOTALS = 6

MAX_HAZARD = 5.0

_BROKEN, _OVERLAPS = 1 << 30, 1 << 29  # flags above a code
_CODE = _OVERLAPS - 1
_AHEAD = 24  # a k-mer's totals are fetched from memory this many lives before they are needed


@kernel
def loss_chance(hazard: np.float32) -> np.float32:
    """Compute 1 − e^−H to 0.1%, by a ratio of polynomials, which vectorises as `exp` does not."""
    one = np.float32(1)
    series = one + hazard * np.float32(1 / 4) * (one + hazard * np.float32(1 / 5))
    series = one + hazard * np.float32(1 / 2) * (one + hazard * np.float32(1 / 3) * series)
    return hazard * series / (one + hazard * series)


@kernel
def count_losses(
    stretch: Stretch,
    parents: Ints,
    hazards: Floats,
    reference: int,
    k: int,
    sums: Floats,
    counts: Ints,
) -> None:
    """Add the trials, gains and occurrences of one stretch to every k-mer's totals.

    This equals visiting each window on each branch, and adding its trial to the totals of the
    parent's k-mer. `sums` has shape (k-mer, 4), for LOSSES, EXPECTED, HAZARD and SCATTER.
    `counts` has shape (2, k-mer), for the gains and for the occurrences in the node `reference`.
    `hazards` has shape (branch, 2, context), where the middle axis is 0 for a window's first
    base and 1 for a later one.

    The tree is walked from the leaves up, a whole row of windows at a time. Trials are summed
    within each life, so the large table `sums` is touched only once for each life. Nodes of one
    depth take turns in one slot, which so stays in the cache.
    """
    bases, contexts, observed, expected, _, _, first, stop, _ = stretch
    n = min(stop, bases.shape[1] - k + 1) - first
    if n <= 0:
        return
    rates = np.empty(n, np.float32)
    for i in range(n):
        rates[i] = local_rate(observed, expected, first + i, first + i + k)
    lead = min(first, k - 1)
    slots, opened = node_depths(parents), np.zeros(len(parents), np.bool_)
    codes = np.empty((slots.max() + 1, lead + n), np.int32)
    lives = np.empty((len(codes), 3, n), np.float32)
    hazard, ended = np.empty(n + k, np.float32), np.zeros(n + -n % WINDOW, np.uint8)
    spare, places = np.zeros(n + MAX_K, np.float32), np.empty(n + 1, np.uint32)
    work = np.empty((3, lead + n + MAX_K), np.int32)
    for node in range(len(parents)):
        parent, slot = parents[node], slots[node]
        is_inner = opened[node]
        if not is_inner:
            _code_windows(bases[node, first - lead :], k, work, codes[slot])
        own = codes[slot, lead:]
        if node == reference:
            for code in own:
                if code < _BROKEN:
                    counts[1, code & _CODE] += 1
        if parent < 0:
            for i in range(n):
                ended[i] = 1
        else:
            life = lives[slots[parent]]
            if not opened[parent]:
                opened[parent] = True
                _code_windows(bases[parent, first - lead :], k, work, codes[slots[parent]])
                life.fill(0)
            above = codes[slots[parent], lead:]
            _sum_hazards(contexts[parent, first:], hazards[node], k, spare, hazard[:n])
            _add_trials(above, own, hazard, rates, life)
            _mark_gains(above, own, ended[:n])
            _add_gains(own, ended, places, counts[0])
            if is_inner:
                _hand_up(above, own, lives[slot], life, ended)
        if is_inner:
            _close_lives(own, lives[slot], ended, places, sums)


@lean_kernel
def _code_windows(bases: Bytes, k: int, work: Ints, codes: Ints) -> None:
    """Fill `codes` with the k-mer code of each window, and the flags _BROKEN and _OVERLAPS.

    _BROKEN marks a window that is not whole, and _OVERLAPS one that overlaps an earlier window
    of the same k-mer. Each code is joined from three runs of four bases, so that every loop
    vectorises. `work` is scratch space.
    """
    n = len(codes)
    words, fours, plain = work[0], work[1], work[2]
    for i in range(MAX_K):
        plain[i], words[n + i] = -1, 0
    for i in range(n + k - 1):  # the base; and 8 bits up, whether a window cannot go on to it
        base = bases[i]
        words[i] = np.uint8(base & 3) | np.uint16((base & (UNKNOWN | INSERTION) > 0) << 8)
    for i in range(n + MAX_K - 3):
        fours[i] = words[i] << 6 | words[i + 1] << 4 | words[i + 2] << 2 | words[i + 3]
    _join_fours(fours, bases, np.int32(2 * (MAX_K - k)), np.int32(4 ** (k - 1) - 1), plain[MAX_K:])
    for i in range(n):
        code, unlike = plain[MAX_K + i], np.uint32(1)
        for j in range(1, MAX_K):  # a loop of fixed length, which looks at most k − 1 back
            earlier = plain[np.uint64(i) + np.uint64(MAX_K - min(j, k - 1))]
            unlike = min(unlike, np.uint32(earlier ^ code))
        codes[i] = code | (0 if unlike else _OVERLAPS)


@lean_kernel
def _join_fours(fours: Ints, bases: Bytes, drop: np.int32, later: np.int32, codes: Ints) -> None:
    """Join the runs of four bases into each window's code, with _BROKEN if it is not whole.

    `drop` is the bits of the bases past a window's end, and `later` masks all but its first.
    """
    for i in range(len(codes)):
        a, b, c = fours[i], fours[i + 4], fours[i + 8]
        code = np.int32((a & 255) << 16 | (b & 255) << 8 | c & 255)
        breaks = np.int32((a & 0xFF00) << 8 | b & 0xFF00 | c >> 8)
        broken = (np.right_shift(breaks, drop) & later != 0) | (bases[i] & UNKNOWN != 0)
        codes[i] = np.right_shift(code, drop) | np.int32(broken) << 30


@lean_kernel
def _sum_hazards(contexts: Bytes, hazards: Floats, k: int, chained: Floats, out: Floats) -> None:
    """Fill `out` with each window's hazard, the sum of its k bases'. `chained` is scratch space."""
    for i in range(len(out) + k - 1):
        chained[i] = hazards[1, contexts[i]]
    for i in range(len(out)):
        out[i] = hazards[0, contexts[i]]
    for i in range(len(out)):
        total = out[i]
        for j in range(1, MAX_K):
            total += chained[i + j] * np.float32(j < k)
        out[i] = total


@lean_kernel
def _add_trials(above: Ints, own: Ints, hazards: Floats, rates: Floats, life: Floats) -> None:
    """Add one branch's trials to the parent's `life`, of shape (3, window).

    `above` has the parent's codes and `own` the child's. `hazards` is overwritten.
    """
    losses, expected, total = life[LOSSES], life[EXPECTED], life[HAZARD]
    for i in range(len(own)):
        trial = np.float32((above[i] < _OVERLAPS) & (own[i] < _BROKEN))
        hazard = min(hazards[i] * rates[i], np.float32(MAX_HAZARD)) * trial
        losses[i] += trial * np.float32(own[i] & _CODE != above[i])
        hazards[i] = hazard
    for i in range(len(own)):
        expected[i] += loss_chance(hazards[i])
        total[i] += hazards[i]


@lean_kernel
def _mark_gains(above: Ints, own: Ints, gained: Bytes) -> None:
    """Flag the windows in which the child (`own`) has a k-mer that the parent (`above`) lacks."""
    for i in range(len(gained)):
        gained[i] = (above[i] < _BROKEN) & (own[i] < _OVERLAPS) & (above[i] & _CODE != own[i])


@lean_kernel
def _add_gains(codes: Ints, gained: Bytes, places: Ints, gains: Ints) -> None:
    """Count the k-mer of each window that is flagged in `gained`. `places` is scratch space."""
    n = list_unlike(gained, 0, places)
    for j in range(n):
        places[j] = codes[places[j]]
    for j in range(n):
        prefetch(gains, places[np.uint64(min(j + _AHEAD, n - 1))])
        gains[places[j]] += 1


@lean_kernel
def _hand_up(above: Ints, own: Ints, life: Floats, parents_life: Floats, ended: Bytes) -> None:
    """Add the child's lives to the parent's where both hold the same k-mer.

    The child's other lives began at the child and are complete, so they are flagged in `ended`.
    """
    for i in range(len(own)):
        ended[i] = (above[i] ^ own[i]) & ~_OVERLAPS != 0
    for field in range(3):
        source, target = life[field], parents_life[field]
        for i in range(len(own)):
            target[i] += source[i] * np.float32(ended[i] == 0)


@lean_kernel
def _close_lives(codes: Ints, life: Floats, ended: Bytes, places: Ints, sums: Floats) -> None:
    """Add each life that is flagged in `ended` to its k-mer's `sums`. `places` is scratch space."""
    for i in range(len(codes)):
        ended[i] &= life[HAZARD, i] > 0
    n = list_unlike(ended, 0, places)
    for j in range(n):
        prefetch(sums, 4 * (codes[places[min(j + _AHEAD, n - 1)]] & _CODE))
        i = places[j]
        code, losses, expected = np.uint32(codes[i] & _CODE), life[LOSSES, i], life[EXPECTED, i]
        sums[code, LOSSES] += losses
        sums[code, EXPECTED] += expected
        sums[code, HAZARD] += life[HAZARD, i]
        sums[code, SCATTER] += (losses - expected) * (losses - expected)
