"""What substitutions do to a site's summed weights.

An event is one substitution: 4·position + the XOR of the old and the new base. A window's code
then changes by an XOR too, and an event's effect is a sum of l differences of weights.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.sequence.kmers import NO_KMER, window_codes


class Effects(NamedTuple):
    """One ancestor, prepared for scoring many sets of events.

    Window p + o is the one that has position p at o bases from its end.
    """

    codes: Ints  # of each window
    masks: Ints  # 0 for a window that overhangs or holds an unknown base, so no event changes it
    baseline: Floats  # the sum of the weights of the windows before each
    alone: Floats  # the effect of each event on its own
    partial: Floats  # the part of that which comes from the event's first o windows, for each o


@kernel
def pad_windows(bases: Bytes, l: int) -> tuple[Ints, Ints]:
    """The codes and masks of `Effects`, with room for loops to run past the last window."""
    codes, masks = np.zeros(len(bases) + 2 * l, np.uint32), np.zeros(len(bases) + 2 * l, np.uint32)
    for i, code in enumerate(window_codes(bases, l)):
        if code != NO_KMER:
            codes[i + l - 1], masks[i + l - 1] = code, 4**l - 1
    return codes, masks


@kernel
def prepare_effects(bases: Bytes, weights: Floats, l: int) -> Effects:
    n_windows = len(bases) + l - 1
    codes, masks = pad_windows(bases, l)
    baseline = np.zeros(n_windows + 1)
    for at in range(n_windows):
        baseline[at + 1] = baseline[at] + weights[codes[at]]
    alone, partial = np.zeros(4 * len(bases)), np.empty((len(bases), l, 4))
    for position in range(len(bases)):
        first = second = third = 0.0
        for o in range(l):
            partial[position, o, 1], partial[position, o, 2] = first, second
            partial[position, o, 3] = third
            code, mask = codes[np.uint64(position + o)], masks[np.uint64(position + o)]
            old = np.float64(weights[code])
            first += weights[np.uint32(code ^ (1 << 2 * o) & mask)] - old
            second += weights[np.uint32(code ^ (2 << 2 * o) & mask)] - old
            third += weights[np.uint32(code ^ (3 << 2 * o) & mask)] - old
        at = 4 * position
        alone[at + 1], alone[at + 2], alone[at + 3] = first, second, third
    return Effects(codes, masks, baseline, alone, partial)


@kernel
def sum_effects(events: Ints, effects: Effects, weights: Floats, totals: Floats) -> None:
    """The deltaSVM of each column of `events`, which is sorted by position.

    Events fewer than l apart share windows. Their own effects in those windows are taken out, and
    each such window is looked up once, with all its changes, by the last event that it holds.
    """
    codes, masks, baseline, alone, partial = effects
    (n, width), l = events.shape, partial.shape[1]
    close = np.empty(width + 1, np.uint32)
    shared, ends = np.empty(width * l, np.uint32), np.zeros(width + 1, np.uint32)
    running = np.empty(width * l + 1)
    for draw in range(width):
        totals[draw] = alone[events[0, draw]]
    for j in range(1, n):
        n_close = np.uint64(0)
        for draw in range(width):
            totals[draw] += alone[events[j, draw]]
            close[n_close] = draw
            n_close += np.uint64((events[j, draw] >> 2) - (events[j - 1, draw] >> 2) < l)
        for c in range(np.int64(n_close)):
            lane = close[c]
            event, previous = np.int64(events[j, lane]), np.int64(events[j - 1, lane])
            position, changes = event >> 2, np.int64(event & 3)
            for i in range(max(j - l + 1, 0), j):
                changes |= (events[i, lane] & 3) << 2 * min(position - (events[i, lane] >> 2), l)
            gap = position - (previous >> 2)
            before = (previous >> 2) - (events[j - 2, lane] >> 2) if j > 1 else l
            owned = min(l - gap, (events[j + 1, lane] >> 2) - position if j + 1 < n else l)
            total = totals[lane] - partial[np.uint64(position), np.uint64(l - gap), event & 3]
            total -= (
                alone[previous]
                - partial[np.uint64(previous >> 2), np.uint64(max(gap, l - before)), previous & 3]
            )
            totals[lane] = total - (
                baseline[np.uint64(position + owned)] - baseline[np.uint64(position)]
            )
            for o in range(l - 1):  # a fixed count, so that the branch is foreseen
                at = np.uint64(position + o)
                shared[np.uint64(ends[c] + o)] = codes[at] ^ changes << 2 * o & masks[at]
            ends[c + 1] = ends[c] + owned
        running[0] = total = 0.0
        for i in range(ends[n_close]):
            total += weights[shared[i]]
            running[i + 1] = total
        for c in range(np.int64(n_close)):
            totals[close[c]] += running[ends[c + 1]] - running[ends[c]]
