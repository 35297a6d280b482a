"""Neutral, stabilising and directional regimes by likelihood, after RegEvol (Laverré et al.).

A site's single effects are ranked onto x in (0, 1), losses below ½ and gains above. Fitness is a
Beta(a, b) density w. With S = log(w(x) ÷ w(½)), a substitution's chance is proportional to its
mutation rate times S ÷ (1 − e^(−S)). The likelihood is maximised over a grid of a and b. With a
handful of substitutions the ratios are far from χ², so they are compared with the null's draws.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel

SHAPES = np.array([1, 1.5, 2.5, 4, 8, 16, 40, 100])
LEVEL = 0.01  # the P-value at which a site is assigned a regime

_BINS = 129  # of x; odd, so that ½ is the middle of one
_UNIT = 4096  # log-likelihoods are integers, so that maxima are SIMD and ties are exact


def fixation(x: Floats, a: Floats, b: Floats) -> Floats:
    s = (a - 1) * np.log(2 * x) + (b - 1) * np.log(2 * (1 - x))
    return np.divide(s, -np.expm1(-s), out=np.ones_like(s), where=np.abs(s) > 1e-9)


# The grid starts with a = b, and that starts with the neutral a = b = 1.
_GRID = np.array(sorted(((a, b) for a in SHAPES for b in SHAPES), key=lambda ab: ab[0] != ab[1]))
_FIXATION = fixation((np.arange(_BINS)[:, None] + 0.5) / _BINS, *_GRID.T)
_LOG_FIXATION = np.round(_UNIT * np.log(_FIXATION)).astype(np.int32)


@kernel
def prepare_regimes(effects: Floats, rates: Floats) -> tuple[Ints, Ints]:
    """Each event's bin of x, and the log of each model's total rate."""
    possible = np.flatnonzero(rates)
    ranked = np.sort(effects[possible])
    n_losses = np.searchsorted(ranked, 0.0)
    n_gains = len(ranked) - np.searchsorted(ranked, 0.0, "right")
    bins, mass = np.zeros(len(effects), np.uint8), np.zeros(_BINS)
    for event in possible:
        effect = effects[event]
        rank = (np.searchsorted(ranked, effect) + np.searchsorted(ranked, effect, "right")) / 2
        x = 0.5
        if effect != 0:
            x = rank / n_losses / 2 if effect < 0 else 1 - (len(ranked) - rank) / n_gains / 2
        bins[event] = int(x * _BINS)
        mass[bins[event]] += rates[event]
    totals = np.zeros(len(_GRID))
    for bin_ in range(_BINS):
        for model in range(len(totals)):
            totals[model] += mass[bin_] * _FIXATION[bin_, model]
    return bins, np.rint(_UNIT * np.log(totals / totals[0])).astype(np.int32)


@kernel
def likelihood_ratios(events: Ints, bins: Ints, totals: Ints, out: Ints) -> None:
    """For each column of `events`: stabilising against neutral, and directional against that."""
    likelihood = np.empty(len(totals), np.int32)
    for draw in range(events.shape[1]):
        likelihood[:] = 0
        for j in range(len(events)):
            bin_ = bins[events[j, draw]]
            for model in range(len(totals)):
                likelihood[model] += _LOG_FIXATION[bin_, model] - totals[model]
        symmetric = best = np.int32(0)
        for model in range(len(SHAPES)):
            symmetric = max(symmetric, likelihood[model])
        for model in range(len(totals)):
            best = max(best, likelihood[model])
        out[0, draw], out[1, draw] = symmetric, best - symmetric


def name_regimes(p_stabilising: Floats, p_directional: Floats) -> list[str]:
    verdicts = {"directional": p_directional < LEVEL, "stabilising": p_stabilising < LEVEL}
    verdicts["neutral"] = ~np.isnan(p_directional)
    return list(np.select(list(verdicts.values()), list(verdicts), ""))
