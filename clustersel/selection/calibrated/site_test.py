"""Finding the substitutions along one branch, and testing each site's against its null.

The near end of a branch is the one toward the anchor, the species in which the sites were
chosen, and the far end is the other. A change is the XOR of the two ends' bases. An event is one
possible substitution, numbered 4·position + change.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel, lean_kernel
from clustersel.selection.calibrated.convolution import put_on_grid, tail_chances
from clustersel.selection.sets.evidence import COLUMNS, weigh_site
from clustersel.selection.sites.pairs import MAX_SUBSTITUTIONS, UNCALLED
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import NO_CONTEXT, contexts_within

CONTEXTS = NO_CONTEXT + 1
KINDS = 4 * CONTEXTS
"""A position's kind is its context at the near end, plus CONTEXTS times the XOR of the near end's
base and the anchor's. The second part keeps the null true where an ancestor was drawn wrongly."""

EFFECT, P_UPPER, P_LOWER, EVIDENCE = range(4)
"""The columns of a test's result. The evidence for sets fills those from EVIDENCE on."""


class Differences(NamedTuple):
    """How the far end of a branch differs from the near end, at each base of some sites."""

    kinds: Ints  # NO_CONTEXT where no substitution can be called
    changes: Bytes  # the XOR of the two bases; 0 where none is called
    offsets: Ints  # where each site starts


class Null(NamedTuple):
    """How substitutions fall along one branch when nothing selects them."""

    rates: Floats  # by kind and change
    pairing: float  # the excess of adjacent substitutions, as `tail_chances` takes it


@kernel
def compare_ends(near: Bytes, far: Bytes, anchor: Bytes, offsets: Ints) -> Differences:
    """Find the kind and the change of each position, from the bases at a branch's two ends.

    A position is left out if it is unknown, or flagged UNCALLED, at either end.
    """
    contexts = contexts_within(near & np.uint8(STATE), offsets)
    kinds, changes = np.empty(len(near), np.uint16), np.empty_like(near)
    for i in range(len(near)):
        called = (near[i] | far[i]) & (UNCALLED | UNKNOWN) == 0
        kinds[i] = contexts[i] + CONTEXTS * ((near[i] ^ anchor[i]) & 3) if called else NO_CONTEXT
        changes[i] = (near[i] ^ far[i]) & 3 if called else 0
    return Differences(kinds, changes, offsets)


@kernel
def tally(found: Differences) -> tuple[Ints, Floats]:
    """Count what is needed to fit a branch's null.

    Returns the number of positions by kind and change, with shape (KINDS, 4). Then come two
    numbers in one array: the pairs of adjacent substitutions that were seen, and those expected
    if each site's substitutions fell evenly on its callable positions.
    """
    counts, adjacent = np.zeros((KINDS, 4), np.int64), np.zeros(2)
    for s in range(len(found.offsets) - 1):
        kinds = found.kinds[found.offsets[s] : found.offsets[s + 1]]
        changes = found.changes[found.offsets[s] : found.offsets[s + 1]]
        n = room = neighbours = pairs = 0
        for i in range(len(kinds)):
            counts[kinds[i], changes[i]] += 1
        for i in range(len(kinds)):
            n, room = n + (changes[i] > 0), room + (kinds[i] != NO_CONTEXT)
        for i in range(len(kinds) - 1):
            pairs += (changes[i] > 0) & (changes[i + 1] > 0)
            neighbours += (kinds[i] != NO_CONTEXT) & (kinds[i + 1] != NO_CONTEXT)
        if n > 1:
            adjacent[0] += pairs
            adjacent[1] += neighbours * n * (n - 1) / (room * (room - 1))
    return counts, adjacent


@kernel
def site_events(found: Differences, null: Null, site: int) -> tuple[Floats, Ints]:
    """The neutral rate of each event of one site, and the numbers of the events that happened.

    The rates have shape (4·position,).
    """
    kinds = found.kinds[found.offsets[site] : found.offsets[site + 1]]
    changes = found.changes[found.offsets[site] : found.offsets[site + 1]]
    rates, observed = np.empty(4 * len(kinds)), np.empty(len(kinds) + 1, np.int64)
    n = _fill_events(kinds, changes, null.rates, rates, observed)
    return rates, observed[:n]


@lean_kernel
def _fill_events(kinds: Ints, changes: Bytes, table: Floats, rates: Floats, observed: Ints) -> int:
    """Fill `rates` and `observed` for `site_events`, and return the number of events observed."""
    n = 0
    for i in range(len(kinds)):
        for change in range(4):
            rates[4 * i + change] = table[kinds[i], change]
        observed[n] = 4 * i + changes[i]
        n += changes[i] > 0
    return n


@kernel
def compare_with_null(found: Differences, effects: Floats, null: Null, usable: Flags) -> Floats:
    """Test each site's summed effects against the null.

    The result has a row for each site, with the columns EFFECT, P_UPPER and P_LOWER, and then
    those that `weigh_site` fills.

    `effects` holds, for each event of all the sites, what it adds to the affinity in time's
    direction. A site that is not `usable` has NaN throughout, and one with no substitution, or
    with too many, has only its EFFECT.
    """
    results = np.full((len(usable), EVIDENCE + COLUMNS), np.nan)
    for site in np.flatnonzero(usable):
        rates, observed = site_events(found, null, int(site))
        own, row = effects[4 * found.offsets[site] : 4 * found.offsets[site + 1]], results[site]
        row[EFFECT] = 0.0
        for event in observed:
            row[EFFECT] += own[event]
        if 0 < len(observed) <= MAX_SUBSTITUTIONS:
            grid = put_on_grid(own, rates, len(observed))
            row[P_UPPER], row[P_LOWER] = tail_chances(grid, rates, observed, null.pairing)
            doublets = null.pairing * len(observed) * (len(observed) - 1) / (len(rates) // 4)
            cells = grid.cells[observed]
            weigh_site(grid.chances, grid.lowest, grid.step, cells, doublets, row[EVIDENCE:])
    return results
