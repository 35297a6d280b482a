"""Computing the deltaSVM of many sets of substitutions in one ancestor.

An event is one substitution: 4·position + the XOR of the old and the new base. A window's code
then changes by an XOR too. A draw is a column of events, in order of position.

Windows are numbered by their last base, so position p lies in the windows p + o, for o from 0 to
l − 1. Each changed window belongs to the last event that it holds. If it holds no other, its
gain is in a small table. Only the few windows that events share are looked up among the weights,
which are too large for the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, where_unlike
from clustersel.scorers.kmer_weights import add_window, pad_windows


class Effects(NamedTuple):
    """One ancestor, prepared for scoring many draws."""

    l: int
    old: Floats  # the weight of each window; 0 if it overhangs or holds an unknown base
    baseline: Floats  # for each window, the summed weights of the windows before it
    partial: Floats  # by o and event: what the event gains, on its own, in its first o windows
    neighbours: Ints  # for each position, the bases of all its windows, at two bits each
    whole: Ints  # for each position, a bit for each of its windows that has a weight


@kernel
def prepare_effects(bases: Bytes, weights: Floats, l: int) -> Effects:
    """Build one ancestor's tables for `sum_effects`, from the weights of all l-mers."""
    codes, masks, old = pad_windows(bases, weights, l, 0)
    baseline, partial = np.zeros(len(old) + 1), np.zeros((l + 1, 4 * len(bases)))
    for at in range(len(old)):
        baseline[at + 1] = baseline[at] + old[at]
    for o in range(l):
        add_window(codes[o:], masks[o:], 1 << 2 * o, weights, partial[o], partial[o + 1])
    neighbours, whole = np.empty(len(bases), np.int64), np.empty(len(bases), np.uint32)
    word = bits = 0
    reach = l - 1
    for at in range(len(bases) + reach):
        word = word << 2 | (bases[at] & 3 if at < len(bases) else 0)
        bits = bits >> 1 | (masks[at] & 1) << reach
        neighbours[max(at - reach, 0)], whole[max(at - reach, 0)] = word, bits
    return Effects(l, old, baseline, partial, neighbours, whole)


@kernel
def sum_effects(events: Ints, effects: Effects, weights: Floats, totals: Floats) -> None:
    """Write to `totals` the deltaSVM of each column of `events`, of shape (substitution, draw).

    This equals making the draw's substitutions, summing the weights of all windows, and
    subtracting the ancestor's sum. Each event's gain is read from `effects.partial`, and then
    corrected in the windows that it shares with an earlier event.
    """
    l, baseline, partial = effects.l, effects.baseline, effects.partial
    (n, width), gains = events.shape, partial.ravel()
    gaps, cells = _gaps_between(events, l), np.empty(width, np.uint32)
    totals[:width] = 0
    for j in range(n):
        row, before, after = events[j], gaps[j], gaps[j + 1]
        for draw in range(width):
            cells[draw] = after[draw] * np.uint32(partial.shape[1]) + row[draw]
        _add_cells(gains, cells, totals)
        if j == 0:
            continue
        near = where_unlike(before, l)
        shared, sums = np.empty(len(near), np.uint32), np.empty(len(near))
        for i in range(len(near)):
            draw = near[i]
            count, event = np.uint32(min(l - before[draw], after[draw])), row[draw]
            shared[i], at = (1 << count) - 1, np.uint32(event >> 2)
            sums[i] = baseline[at] - baseline[np.uint32(at + count)] - partial[count, event]
        windows = _look_up_windows(events, j, near, shared, effects, weights)
        for o in range(l - 1):
            for i in range(len(near)):
                sums[i] += windows[o, i]
        for i in range(len(near)):
            totals[near[i]] += sums[i]


@lean_kernel
def _add_cells(table: Floats, cells: Ints, totals: Floats) -> None:
    for draw in range(len(cells)):
        totals[draw] += table[cells[draw]]


@kernel
def _gaps_between(events: Ints, most: int) -> Bytes:
    """The distances between a draw's successive events, up to `most`, with a column per draw.

    Row j is the distance from event j − 1 to event j. The first and the last row hold `most`, as
    does the padding at the end of each row, which `where_unlike` needs.
    """
    n, width = events.shape
    gaps = np.full((n + 1, width + -width % WINDOW), most, np.uint8)
    for j in range(1, n):
        previous, row, own = events[j - 1], events[j], gaps[j]
        for draw in range(width):
            gap = np.uint32((row[draw] >> 2) - (previous[draw] >> 2))
            own[draw] = min(gap, np.uint32(most))
    return gaps


@kernel
def _look_up_windows(
    events: Ints,
    j: int,
    draws: Ints,
    wanted: Ints,
    effects: Effects,
    weights: Floats,
) -> Floats:
    """Look up the weights of event j's first l − 1 windows, with the events up to j made.

    The result has shape (window, draw), for the columns `draws` of `events`. `wanted` has a bit
    for each window, and a window without its bit weighs 0.
    """
    reach, row = effects.l - 1, events[j]
    words, bits = np.empty(len(draws), np.int64), np.empty(len(draws), np.uint32)
    for i in range(len(draws)):
        event = row[draws[i]]
        words[i] = effects.neighbours[np.uint32(event >> 2)] ^ (event & 3) << 2 * reach
        bits[i] = effects.whole[np.uint32(event >> 2)] & wanted[i]
    for earlier in range(max(j - reach, 0), j):
        for i in range(len(draws)):
            other = np.int64(events[earlier, draws[i]])
            distance: Any = min(np.int64(row[draws[i]] >> 2) - (other >> 2), reach + 1)
            words[i] ^= (other & 3) << 2 * (reach + distance)
    found = np.empty((reach, len(draws)), np.float32)
    codes = np.empty(found.shape, np.uint32)
    for o in range(reach):
        own, bit, mask = codes[o], np.uint32(1 << o), np.uint32(len(weights) - 1)
        for i in range(len(draws)):
            code = np.uint32(np.uint64(words[i]) >> np.uint64(2 * (reach - o))) & mask
            own[i] = code if bits[i] & bit else np.uint32(0)
    _take(weights, codes.ravel(), found.ravel())
    for o in range(reach):
        window, bit = found[o], np.uint32(1 << o)
        for i in range(len(draws)):
            window[i] *= np.float32(bits[i] & bit != 0)
    return found


@lean_kernel
def _take(table: Floats, cells: Ints, out: Floats) -> None:
    """Compute `out = table[cells]`, in a loop of its own so that the cache misses overlap."""
    for i in range(len(cells)):
        out[i] = table[cells[i]]
