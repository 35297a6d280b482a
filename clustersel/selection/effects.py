"""What substitutions do to a site's summed weights.

An event is one substitution: 4·position + the XOR of the old and the new base. A window's code
then changes by an XOR too, and an event's effect is a sum of l differences of weights.
"""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.sequence.kmers import NO_KMER, window_codes


@kernel
def pad_windows(bases: Bytes, l: int) -> Ints:
    """Row p + o is the window with position p at o bases from its end: its code, and a mask.

    The mask is 0 for a window that holds an unknown base or overhangs the site, so that no event
    changes it.
    """
    windows = np.zeros((len(bases) + l - 1, 2), np.uint32)
    for i, code in enumerate(window_codes(bases, l)):
        if code != NO_KMER:
            windows[i + l - 1, 0], windows[i + l - 1, 1] = code, 4**l - 1
    return windows


@kernel
def single_effects(windows: Ints, weights: Floats, l: int) -> Floats:
    """The effect of each event on its own."""
    effects = np.zeros(4 * (len(windows) - l + 1))
    for position in range(len(effects) // 4):
        old = first = second = third = 0.0
        for o in range(l):
            code, mask = windows[position + o, 0], windows[position + o, 1]
            old += weights[code]
            first += weights[np.uint32(code ^ (1 << 2 * o) & mask)]
            second += weights[np.uint32(code ^ (2 << 2 * o) & mask)]
            third += weights[np.uint32(code ^ (3 << 2 * o) & mask)]
        at = 4 * position
        effects[at + 1], effects[at + 2], effects[at + 3] = first - old, second - old, third - old
    return effects


@kernel
def sum_effects(
    events: Ints, windows: Ints, weights: Floats, effects: Floats, l: int, totals: Floats
) -> None:
    """The deltaSVM of each column of `events`, which is sorted by position.

    Events fewer than l apart share windows. There, the later one's effect is corrected for the
    changes that the earlier ones have made.
    """
    n, width = events.shape
    close = np.empty(width + 1, np.uint32)
    for draw in range(width):
        totals[draw] = effects[events[0, draw]]
    for j in range(1, n):
        row, previous = events[j], events[j - 1]
        n_close = 0
        for draw in range(width):
            totals[draw] += effects[row[draw]]
            close[np.uint64(n_close)] = draw
            n_close += (row[draw] >> 2) - (previous[draw] >> 2) < l
        for draw in close[:n_close]:
            position, change = np.int64(row[draw] >> 2), np.int64(row[draw] & 3)
            earlier = 0
            for i in range(j - 1, -1, -1):
                gap = position - np.int64(events[i, draw] >> 2)
                if gap >= l:
                    break
                earlier |= np.int64(events[i, draw] & 3) << 2 * gap
            correction = 0.0
            for o in range(l - position + np.int64(previous[draw] >> 2)):
                at = np.uint64(position + o)
                code, mask = windows[at, 0], windows[at, 1]
                own, others = np.uint32(change << 2 * o & mask), np.uint32(earlier << 2 * o & mask)
                after = np.float64(weights[code ^ others ^ own]) - weights[code ^ others]
                correction += after - (np.float64(weights[code ^ own]) - weights[code])
            totals[draw] += correction
