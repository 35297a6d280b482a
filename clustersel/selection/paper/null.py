"""The published test: each site's deltaSVM against that of random sets of substitutions.

An event is one substitution, numbered 4·position + the XOR of the old and the new base.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.selection.paper.draws import alias_table, draw_events
from clustersel.selection.paper.effects import Effects, prepare_effects, sum_effects
from clustersel.selection.paper.regimes import likelihood_ratios, prepare_regimes

FIELDS = ("delta_svm", "draws", "p_upper", "p_lower", "p_stabilising", "p_directional", "hits")
_DELTA, _DRAWS, _UPPER, _LOWER, _STABILISING, _DIRECTIONAL, _HITS = range(len(FIELDS))

ENOUGH = 10  # the draws are doubled until this many are as extreme as the site, in each tail
_BATCH = 2500


class Null(NamedTuple):
    """The model and the settings that the random draws of all sites share."""

    weights: Floats
    l: int
    tie: float  # sums that are equal on paper differ this much, by the weights' rounding
    rates: Floats  # by context and change
    spacing: int  # the least distance between substitutions
    draws: int
    max_draws: int
    regimes: bool


class Site(NamedTuple):
    contexts: Bytes
    observed: Ints  # its events, as a column
    key: np.uint64


@kernel
def compare_with_null(
    null: Null,
    sites: Ints,
    offsets: Ints,
    bases: tuple[Bytes, Bytes, Bytes],
    tested: Flags,
    keys: Ints,
) -> tuple[Floats, Floats]:
    """Test each of `sites` against random draws of as many substitutions as it has.

    Returns an array of shape (site, FIELDS), and the effect of each observed substitution on its
    own, site after site. `bases` are the ancestors, their contexts and the changes. A site that
    is not `tested` gets only its deltaSVM.
    """
    ancestors, contexts, changes = bases
    found = np.full((len(sites), len(FIELDS)), np.nan)
    alone = [0.0 for _ in range(0)]
    for row, s in enumerate(sites):
        span = slice(offsets[s], offsets[s + 1])
        positions = np.flatnonzero(changes[span])
        found[row, _DELTA] = found[row, _DRAWS] = 0.0
        if len(positions):
            observed = np.empty((len(positions), 1), np.uint32)
            effects = prepare_effects(ancestors[span], null.weights, null.l)
            for j, position in enumerate(positions):
                observed[j, 0] = 4 * position + changes[span.start + position]
                alone.append(effects.partial[null.l, observed[j, 0]])
            sum_effects(observed, effects, null.weights, found[row])
            if tested[s]:
                site = Site(contexts[span], observed, keys[s])
                _test_site(null, site, effects, found[row])
    return found, np.array(alone)


@kernel
def event_rates(contexts: Bytes, table: Floats) -> Floats:
    """The rate of each event of a sequence, from a `table` of shape (context, change)."""
    rates = np.empty(4 * len(contexts))
    for event in range(len(rates)):
        rates[event] = table[contexts[event >> 2], event & 3]
    return rates


@kernel
def _test_site(null: Null, site: Site, effects: Effects, found: Floats) -> None:
    """Draw one site's null, and write its P-values and counts of draws to the row `found`.

    P = (1 + the draws at least as extreme) ÷ (1 + all draws).
    """
    rates, weights, delta = event_rates(site.contexts, null.rates), null.weights, found[_DELTA]
    table = alias_table(rates)
    width = min(max(null.draws, _BATCH // 5), _BATCH)
    events, totals = np.empty((len(site.observed), width), np.uint32), np.empty(width)
    own, ratios = np.empty((2, 1), np.int32), np.empty((2, width), np.int32)
    if null.regimes:
        bins, normalisers = prepare_regimes(effects.partial[null.l], rates)
        likelihood_ratios(site.observed, bins, normalisers, own)

    least, most = delta - null.tie, delta + null.tie
    state, goal = site.key, null.draws
    done = above = below = stabilising = directional = 0
    while done < goal:
        state = draw_events(table, null.spacing, state, events)
        sum_effects(events, effects, weights, totals)
        used = min(width, goal - done)
        for draw in range(used):
            above += totals[draw] >= least
            below += totals[draw] <= most
        if null.regimes and done < null.draws:
            likelihood_ratios(events, bins, normalisers, ratios)
            for draw in range(used):
                stabilising += ratios[0, draw] >= own[0, 0]
                directional += ratios[1, draw] >= own[1, 0]
            found[_STABILISING] = (1 + stabilising) / (1 + done + used)
            found[_DIRECTIONAL] = (1 + directional) / (1 + done + used)
        done += used
        if done == goal and min(above, below) < ENOUGH:
            goal = min(2 * goal, null.max_draws)
    found[_DRAWS], found[_HITS] = done, min(above, below)
    found[_UPPER], found[_LOWER] = (1 + above) / (1 + done), (1 + below) / (1 + done)
