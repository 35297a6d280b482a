"""The chance that a sequence would be called a peak, which weights each draw of the null.

It is a logistic function of the sequence's summed weights, of its best sum of RUN windows in a
row, and of its number of windows.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, inline_kernel, kernel
from clustersel.selection.effects import Effects, pad_windows
from clustersel.sequence.algebra import combine_rows, dot_rows, solve_positive

RUN = 5
DEFAULT_SHARE = 0.01  # of the genome that is in peaks, where there is no genome to tell

# The fit compares different sequences, and overstates what a few changes do to one of them.
# Without this factor, simulated neutral peaks lean toward the lower tail.
TEMPER = 0.75


@kernel
def peak_features(bases: Bytes, offsets: Ints, weights: Floats, l: int) -> Floats:
    """For each sequence: the summed weights, the best run, and the number of windows."""
    features = np.empty((len(offsets) - 1, 3))
    for s in range(len(features)):
        codes, masks = pad_windows(bases[offsets[s] : offsets[s + 1]], l)
        runs = _runs(codes, masks, weights)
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
    """One ancestor, prepared for finding the best run after any set of events."""

    runs: Floats  # the sum of the RUN windows that end with each
    order: Ints  # of the runs, best first
    alone: Floats  # the best of the runs that each event changes, on its own
    odds: Floats  # the log-odds but for deltaSVM and the best run, then the slopes of those two


@kernel
def prepare_profile(effects: Effects, weights: Floats, model: Floats, chosen: int) -> Profile:
    """A site that was `chosen` (-1) for not being a peak has the opposite odds."""
    runs = _runs(effects.codes, effects.masks, weights)
    every_event = np.arange(len(effects.alone), dtype=np.uint32).reshape(1, -1)
    alone, l = np.empty(len(effects.alone)), effects.partial.shape[1]
    for event in range(len(alone)):
        if event & 3:
            alone[event] = _best_changed(
                every_event, event, 0, 1, effects.codes, effects.masks, runs, weights, l
            )
    fixed = model[0] + model[1] * runs.sum() / RUN + model[3] * np.count_nonzero(effects.masks)
    odds = np.array([chosen * fixed, chosen * model[1], chosen * model[2]])
    return Profile(runs, np.argsort(-runs), alone, odds)


@kernel
def weigh_draws(
    events: Ints, totals: Floats, effects: Effects, profile: Profile, weights: Floats, out: Floats
) -> None:
    """The chance of being chosen, for each column of `events`, whose deltaSVM is in `totals`."""
    codes, masks, l = effects.codes, effects.masks, effects.partial.shape[1]
    runs, order, alone, odds = profile
    (n, width), reach = events.shape, np.uint32(l + RUN - 1)  # an event changes this many runs
    # Most draws leave the best run alone and have their events far apart. That case is SIMD.
    tangled, top = np.zeros(width, np.bool_), np.uint32(order[0])
    out[:width] = runs[top]
    for j in range(n):
        row, previous = events[j], events[max(j - 1, 0)]
        for draw in range(width):
            out[draw] = max(out[draw], alone[row[draw]])
        for draw in range(width):
            near = (j > 0) & (np.uint32((row[draw] >> 2) - (previous[draw] >> 2)) < reach)
            tangled[draw] |= near | (np.uint32(top - (row[draw] >> 2)) < reach)
    for lane in np.flatnonzero(tangled):
        best = -np.inf
        for run in order:  # the best run that no event changes
            touching = np.int64(0)
            for j in range(n):
                touching += np.uint32(run - (events[j, lane] >> 2)) < reach
            if not touching:
                best = runs[run]
                break
        first = 0
        for j in range(1, n + 1):
            if j == n or (events[j, lane] >> 2) - (events[j - 1, lane] >> 2) >= reach:
                if j - first == 1:
                    best = max(best, alone[events[first, lane]])
                else:
                    best = max(
                        best, _best_changed(events, lane, first, j, codes, masks, runs, weights, l)
                    )
                first = j
        out[lane] = best
    fixed, by_sum, by_best = odds[0], odds[1], odds[2]
    for draw in range(width):
        out[draw] = _logistic(fixed + by_sum * totals[draw] + by_best * out[draw])


@kernel
def _logistic(z: float) -> float:
    """To six digits for |z| < 50. Unlike libm's exp, it is SIMD and the same everywhere."""
    x = min(max(-z, -100.0), 100.0) / 256
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        power *= power
    return 1 / (1 + power)


@kernel
def _runs(codes: Ints, masks: Ints, weights: Floats) -> Floats:
    runs = np.zeros(len(codes))
    for at in range(len(codes)):
        if masks[at]:
            for later in range(at, at + RUN):
                runs[later] += weights[codes[at]]
    return runs


@inline_kernel
def _best_changed(
    events: Ints,
    draw: int | np.intp,
    first: int,
    stop: int,
    codes: Ints,
    masks: Ints,
    runs: Floats,
    weights: Floats,
    l: int,
) -> float:
    """The best of the runs that a cluster of events changes."""
    best = -np.inf
    changes = 0
    a = b = c = d = 0.0  # what the four windows before this one gained
    for j in range(first, stop):
        start = np.int64(events[j, draw] >> 2)
        changes |= events[j, draw] & 3
        for at in range(start, events[j + 1, draw] >> 2 if j + 1 < stop else start + l + RUN - 1):
            code, mask = codes[np.uint64(at)], masks[np.uint64(at)]
            gain = np.float64(weights[np.uint32(code ^ changes & mask)]) - weights[code]
            best = max(best, runs[np.uint64(at)] + (a + b + c + d + gain))
            a, b, c, d = b, c, d, gain
            changes = changes << 2 & 0xFFFFFFFF
    return best
