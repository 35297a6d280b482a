"""The chance that a sequence would be called a peak, which weights each draw of the null.

It is a logistic function of the sequence's summed weights, of its best sum of RUN windows in a
row, and of its number of windows.
"""

from typing import Any, NamedTuple

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, inline_kernel, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, highest_bit, where_unlike
from clustersel.selection.effects import (
    MARGIN,
    Effects,
    gaps_between,
    look_up_windows,
    pad_windows,
)
from clustersel.sequence.algebra import combine_rows, dot_rows, solve_positive

RUN = MARGIN + 1
DEFAULT_SHARE = 0.01  # of the genome that is in peaks, where there is no genome to tell

# The fit compares different sequences, and overstates what a few changes do to one of them.
# Without this factor, simulated neutral peaks lean toward the lower tail.
TEMPER = 0.75


@kernel
def peak_features(bases: Bytes, offsets: Ints, weights: Floats, l: int) -> Floats:
    """For each sequence: the summed weights, the best run, and the number of windows."""
    features = np.empty((len(offsets) - 1, 3))
    for s in range(len(features)):
        _, masks, windows = pad_windows(bases[offsets[s] : offsets[s + 1]], weights, l)
        runs = _runs(windows)
        features[s, 0], features[s, 1] = runs.sum() / RUN, runs.max()
        features[s, 2] = np.count_nonzero(masks)
    return features


def fit_peak_model(features: Floats, is_peak: Flags, share: float) -> Floats:
    """The intercept and slopes of the log-odds, shifted from the examples' odds to the genome's."""
    means, spreads = features.mean(axis=0), features.std(axis=0)
    spreads[spreads == 0] = 1
    rows = np.vstack([np.ones(len(features)), ((features - means) / spreads).T]).copy()
    beta = np.zeros(len(rows))
    for _ in range(200):  # Newton's method; a unit ridge keeps separable classes finite
        chance = 0.5 + 0.5 * np.tanh(combine_rows(beta, rows) / 2)
        hessian = np.array([dot_rows(rows, row * chance * (1 - chance)) for row in rows])
        step = solve_positive(hessian + np.eye(len(rows)), dot_rows(rows, is_peak - chance) - beta)
        beta += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    shift = np.log(share / (1 - share)) - np.log(is_peak.sum() / np.sum(~is_peak))
    slopes = beta[1:] / spreads
    return np.asarray(TEMPER * np.append(beta[0] + shift - np.sum(slopes * means), slopes))


class Profile(NamedTuple):
    """One ancestor, prepared for finding the best run after any draw. Run r ends with window r,
    and a changed run belongs to the last event that it holds."""

    spans: Floats  # by i and r: the best of the 2^i runs from r on
    top: int  # the best run
    alone: Floats  # by o and event: the best of the event's first o runs, on its own
    odds: Floats  # the log-odds but for deltaSVM and the best run, then the slopes of those two


@kernel
def prepare_profile(effects: Effects, model: Floats, chosen: int) -> Profile:
    """A site that was `chosen` (-1) for not being a peak has the opposite odds."""
    runs, l, n_events = _runs(effects.old), effects.l, effects.partial.shape[1]
    spans = np.zeros((int(np.log2(len(runs))) + 1, len(runs)), np.float32)
    for r in range(len(runs)):
        spans[0, r] = runs[r]
    for i in range(1, len(spans)):
        for r in range(len(runs) + 1 - (1 << i)):
            spans[i, r] = max(spans[i - 1, r], spans[i - 1, r + (1 << i - 1)])
    alone, by_event = np.full((l + RUN, n_events), -np.inf, np.float32), np.repeat(runs, 4)
    for o in range(l + RUN - 1):
        upto, before = effects.partial[min(o + 1, l)], effects.partial[max(o + 1 - RUN, 0)]
        old, best, better = by_event[4 * o :], alone[o], alone[o + 1]
        for e in range(n_events):
            better[e] = max(best[e], np.float32(old[e] + upto[e] - before[e]))
    windows = np.count_nonzero(effects.whole & 1 << MARGIN)
    fixed = model[0] + model[1] * effects.baseline[-1] + model[3] * windows
    odds = np.array([chosen * fixed, chosen * model[1], chosen * model[2]])
    return Profile(spans, int(np.argmax(runs)), alone, odds)


@kernel
def weigh_draws(
    events: Ints, totals: Floats, effects: Effects, profile: Profile, weights: Floats, out: Floats
) -> None:
    """The chance of being chosen, for each draw, whose deltaSVM is in `totals`."""
    (n, width), reach = events.shape, effects.l + RUN - 1  # an event changes this many runs
    best, gaps = _best_unchanged(events, profile, reach), gaps_between(events, reach)
    alone, cells = profile.alone.ravel(), np.empty(width, np.uint32)
    for j in range(n):
        row, before, after = events[j], gaps[j], gaps[j + 1]
        for draw in range(width):
            owned = np.uint32(after[draw] * (before[draw] == np.uint8(reach)))
            cells[draw] = owned * np.uint32(profile.alone.shape[1]) + row[draw]
        _raise_to_cells(alone, cells, best)
        if j:
            _raise_to_shared(events, j, where_unlike(before, reach), after, effects, weights, best)
    fixed, by_sum, by_best = profile.odds[0], profile.odds[1], profile.odds[2]
    for draw in range(width):
        out[draw] = _logistic(fixed + by_sum * totals[draw] + by_best * best[draw])


@lean_kernel
def _raise_to_cells(table: Floats, cells: Ints, best: Floats) -> None:
    for draw in range(len(cells)):
        best[draw] = max(best[draw], table[cells[draw]])


@kernel
def _best_unchanged(events: Ints, profile: Profile, reach: int) -> Floats:
    """Most draws leave the top run alone. In the others, the runs between events are searched."""
    (n, width), spans, top = events.shape, profile.spans, profile.top
    best, spared = np.full(width, spans[0, top]), np.ones(width + -width % WINDOW, np.uint8)
    for j in range(n):
        row = events[j]
        for draw in range(width):
            spared[draw] &= np.uint32(top - (row[draw] >> 2)) >= np.uint32(reach)
    for draw in where_unlike(spared, 1):
        found, first = np.float32(0), 0  # the last runs lie past every window, and are 0
        for j in range(n + 1):
            stop: Any = np.int64(events[j, draw] >> 2) if j < n else spans.shape[1]
            found = max(found, _best_between(spans, first, stop))
            first = stop + reach
        best[draw] = found
    return best


@inline_kernel
def _best_between(spans: Floats, first: int, stop: int) -> Any:
    if stop <= first:
        return np.float32(0)
    i = np.uint64(highest_bit(stop - first))
    return max(spans[i, np.uint64(first)], spans[i, np.uint64(stop - (1 << np.int64(i)))])


@kernel
def _raise_to_shared(
    events: Ints, j: int, near: Ints, after: Bytes, effects: Effects, weights: Floats, best: Floats
) -> None:
    """For the draws in which event j shares runs with the one before it."""
    reach = effects.l + RUN - 1
    owned, found = np.empty(len(near), np.uint32), np.empty(len(near), np.float32)
    for i in range(len(near)):
        owned[i], found[i] = (1 << after[near[i]] + MARGIN) - 1, best[near[i]]
    windows = look_up_windows(events, j, near, owned, effects, weights, 1 - RUN, reach)
    for o in range(reach):
        _raise_to_run(windows[o:], owned, np.uint32(1 << o + MARGIN), found)
    for i in range(len(near)):
        best[near[i]] = found[i]


@lean_kernel
def _raise_to_run(windows: Floats, owned: Ints, bit: np.uint32, best: Floats) -> None:
    a, b, c, d, e = windows[0], windows[1], windows[2], windows[3], windows[4]
    for i in range(len(best)):
        run = a[i] + b[i] + c[i] + d[i] + e[i]
        best[i] = max(best[i], run * np.float32(owned[i] & bit != 0))


@kernel
def _logistic(z: float) -> float:
    """To six digits for |z| < 50. Unlike libm's exp, it is SIMD and the same everywhere."""
    x = min(max(-z, -100.0), 100.0) / 256
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        power *= power
    return 1 / (1 + power)


@kernel
def _runs(windows: Floats) -> Floats:
    runs = np.zeros(len(windows))
    for lag in range(RUN):
        for at in range(len(windows) - lag):
            runs[at + lag] += windows[at]
    return runs
