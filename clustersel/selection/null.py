"""The randomisation test of one site after another."""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.selection.draws import alias_table, draw_events
from clustersel.selection.effects import prepare_effects, sum_effects
from clustersel.sequence.bases import UNKNOWN

FIELDS = ("delta_svm", "p_upper", "p_lower", "draws")

ENOUGH = 10  # the draws are doubled until this many are as extreme as the site, in each tail
_BATCH = 512


@kernel
def compare_with_null(
    ancestors: Bytes,
    derived: Bytes,
    offsets: Ints,
    tested: Ints,
    keys: Ints,
    weights: Floats,
    l: int,
    draws: int,
    max_draws: int,
) -> Floats:
    """FIELDS for each site; only deltaSVM where `tested` is false.

    P = (1 + draws at least as extreme) ÷ (1 + draws). A base must be unknown in both sequences
    or in neither.
    """
    # Sums that are equal on paper differ by the rounding of the weights to 32 bits.
    tie = 1e-6 * max(weights.max(), -weights.min())
    found = np.full((len(keys), len(FIELDS)), np.nan)
    totals = np.empty(_BATCH)
    for site in range(len(keys)):
        ancestor = ancestors[offsets[site] : offsets[site + 1]]
        changes = ancestor ^ derived[offsets[site] : offsets[site + 1]]
        positions = np.flatnonzero(changes)
        effects = prepare_effects(ancestor, weights, l)
        totals[0] = 0.0
        if len(positions):
            observed = (4 * positions + changes[positions]).astype(np.uint32).reshape(-1, 1)
            sum_effects(observed, effects, weights, totals)
        delta = found[site, 0] = totals[0]
        found[site, 3] = 0
        if not tested[site]:
            continue

        rates = np.zeros(len(effects.alone))
        for event in range(len(rates)):
            rates[event] = event & 3 > 0 and ancestor[event >> 2] < UNKNOWN
        table = alias_table(rates)
        events = np.empty((len(positions), _BATCH), np.uint32)
        state, goal = keys[site], draws
        done = above = below = 0
        while done < goal:
            state = draw_events(table, state, events)
            sum_effects(events, effects, weights, totals)
            used = min(_BATCH, goal - done)
            for draw in range(used):
                above += totals[draw] >= delta - tie
                below += totals[draw] <= delta + tie
            done += used
            if done == goal and min(above, below) < ENOUGH:
                goal = min(2 * goal, max_draws)
        found[site, 1], found[site, 2] = (1 + above) / (1 + done), (1 + below) / (1 + done)
        found[site, 3] = done
    return found
