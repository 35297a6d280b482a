"""The randomisation test of one site after another."""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.selection.ascertainment import prepare_profile, weigh_draws
from clustersel.selection.draws import alias_table, draw_events
from clustersel.selection.effects import Effects, prepare_effects, sum_effects
from clustersel.selection.regimes import likelihood_ratios, prepare_regimes

FIELDS = (
    *("delta_svm", "draws", "p_upper", "p_lower", "raw_upper", "raw_lower"),
    *("p_stabilising", "p_directional", "hits"),
)

ENOUGH = 10  # the draws are doubled until this many are as extreme as the site, in each tail
_BATCH = 512


class Null(NamedTuple):
    weights: Floats
    l: int
    tie: float  # sums that are equal on paper differ this much, by the weights' rounding
    rates: Floats  # by context and change
    spacing: int  # the least distance between substitutions
    peak_model: Floats
    draws: int
    max_draws: int
    regimes: bool


class Site(NamedTuple):
    contexts: Bytes
    observed: Ints  # its events, as a column
    key: np.uint64
    chosen: int  # 1 for being a peak, -1 for not being one, 0 for neither


@kernel
def compare_with_null(
    null: Null,
    sites: Ints,
    offsets: Ints,
    bases: tuple[Bytes, Bytes, Bytes],
    tested: Flags,
    keys: Ints,
    chosen: Ints,
) -> tuple[Floats, Floats]:
    """FIELDS for each of `sites`, and the effect of each of their substitutions on its own.

    `bases` are the ancestors, their contexts and the changes. An untested site gets deltaSVM only.
    """
    ancestors, contexts, changes = bases
    found = np.full((len(sites), len(FIELDS)), np.nan)
    alone = [0.0 for _ in range(0)]
    for row, s in enumerate(sites):
        span = slice(offsets[s], offsets[s + 1])
        positions = np.flatnonzero(changes[span])
        found[row, 0] = found[row, 1] = 0.0
        if len(positions):
            observed = np.empty((len(positions), 1), np.uint32)
            effects = prepare_effects(ancestors[span], null.weights, null.l)
            for j, position in enumerate(positions):
                observed[j, 0] = 4 * position + changes[span.start + position]
                alone.append(effects.alone[observed[j, 0]])
            sum_effects(observed, effects, null.weights, found[row])
            if tested[s]:
                site = Site(contexts[span], observed, keys[s], chosen[s])
                _test_site(null, site, effects, found[row])
    return found, np.array(alone)


@kernel
def event_rates(contexts: Bytes, table: Floats) -> Floats:
    rates = np.empty(4 * len(contexts))
    for event in range(len(rates)):
        rates[event] = table[contexts[event >> 2], event & 3]
    return rates


@kernel
def _test_site(null: Null, site: Site, effects: Effects, found: Floats) -> None:
    """P = (w + Σ w of the draws at least as extreme) ÷ (w + Σ w of all), where w is the chance
    that a sequence would have been chosen. The first w is the site's own."""
    rates, weights, delta = event_rates(site.contexts, null.rates), null.weights, found[0]
    table = alias_table(rates)
    events = np.empty((len(site.observed), _BATCH), np.uint32)
    totals, chances = np.empty(_BATCH), np.ones(_BATCH)
    if site.chosen:
        profile = prepare_profile(effects, weights, null.peak_model, site.chosen)
        weigh_draws(site.observed, found, effects, profile, weights, chances)
    own, ratios = np.empty((2, 1), np.int32), np.empty((2, _BATCH), np.int32)
    if null.regimes:
        bins, normalisers = prepare_regimes(effects.alone, rates)
        likelihood_ratios(site.observed, bins, normalisers, own)

    mass = mass_above = mass_below = stabilising = directional = chances[0]
    state, goal = site.key, null.draws
    done = above = below = 0
    while done < goal:
        state = draw_events(table, null.spacing, state, events)
        sum_effects(events, effects, weights, totals)
        used = min(_BATCH, goal - done)
        for draw in range(used):
            above += totals[draw] >= delta - null.tie
            below += totals[draw] <= delta + null.tie
        if site.chosen:
            weigh_draws(events, totals, effects, profile, weights, chances)
            for draw in range(used):
                mass += chances[draw]
                mass_above += chances[draw] * (totals[draw] >= delta - null.tie)
                mass_below += chances[draw] * (totals[draw] <= delta + null.tie)
        else:
            mass, mass_above, mass_below = 1.0 + done + used, 1.0 + above, 1.0 + below
        if null.regimes and done < null.draws:
            likelihood_ratios(events, bins, normalisers, ratios)
            for draw in range(used):
                stabilising += chances[draw] * (ratios[0, draw] >= own[0, 0])
                directional += chances[draw] * (ratios[1, draw] >= own[1, 0])
            found[6], found[7] = stabilising / mass, directional / mass
        done += used
        if done == goal and min(above, below) < ENOUGH:
            goal = min(2 * goal, null.max_draws)
    found[1], found[2], found[3] = done, mass_above / mass, mass_below / mass
    found[8] = min(above, below)
    found[4], found[5] = (1 + above) / (1 + done), (1 + below) / (1 + done)
