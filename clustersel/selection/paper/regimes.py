"""The published test's regimes, by likelihood ratios in the model of `selection.fitness`.

The likelihood is maximised over a grid of a and b. With a handful of substitutions the ratios are
far from χ², so they are compared with the null's draws.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel
from clustersel.selection.fitness import BINS, MIDDLES, SHAPES, fixation, rank_effects

_UNIT = 4096  # log-likelihoods are integers, so that maxima are SIMD and ties are exact

# The grid starts with a = b, and that starts with the neutral a = b = 1.
_GRID = np.array(sorted(((a, b) for a in SHAPES for b in SHAPES), key=lambda ab: ab[0] != ab[1]))
_FIXATION = fixation(MIDDLES[:, None], *_GRID.T)
_LOG_FIXATION = np.round(_UNIT * np.log(_FIXATION)).astype(np.int32)


@kernel
def prepare_regimes(effects: Floats, rates: Floats) -> tuple[Ints, Ints]:
    """Prepare one site for `likelihood_ratios`, from its events' effects and rates.

    Returns each event's bin of x, and for each model of the grid the log of its total rate of
    fixation over the neutral one's, times _UNIT.
    """
    bins, mass = rank_effects(effects, rates), np.zeros(BINS)
    for event in np.flatnonzero(rates):
        mass[bins[event]] += rates[event]
    totals = np.zeros(len(_GRID))
    for bin_ in range(BINS):
        for model in range(len(totals)):
            totals[model] += mass[bin_] * _FIXATION[bin_, model]
    return bins, np.rint(_UNIT * np.log(totals / totals[0])).astype(np.int32)


@kernel
def likelihood_ratios(events: Ints, bins: Ints, totals: Ints, out: Ints) -> None:
    """Fill `out`, of shape (2, draw), with two log-likelihood ratios per column of `events`.

    Row 0 sets the best stabilising model against neutrality, and row 1 the best of all models
    against that stabilising one. Both are multiplied by _UNIT.
    """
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
