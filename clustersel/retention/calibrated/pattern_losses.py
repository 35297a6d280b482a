"""Counting the losses of composite motifs, which stand for many words, on the tree's branches.

The totals are those that `losses` defines for k-mers. A branch loses the motif if it has a
substitution that, on its own, takes the parent's word out of the motif. So a change that turns one
of the motif's words into another is no loss.
"""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, inline_kernel, kernel
from clustersel.retention.calibrated.local_rates import Stretch, local_rate
from clustersel.retention.calibrated.losses import (
    EXPECTED,
    GAINS,
    HAZARD,
    LOSSES,
    MAX_HAZARD,
    OCCURRENCES,
    SCATTER,
    loss_chance,
)
from clustersel.sequence.bases import INSERTION, STATE, UNKNOWN
from clustersel.sequence.contexts import NO_CONTEXT
from clustersel.sequence.patterns import MAX_WIDTH
from clustersel.sequence.search import Index, cost_at, find_changed_hits, runs_without

_START, _PATTERN, _NODE = range(3)  # the columns of a table of words
_EXITS = 8  # the sets of a base's three changes; change c is bit c − 1


def exit_hazards(chances: Floats) -> Floats:
    """Tabulate each branch's hazard of a change that leaves a motif, with shape (row, branch).

    `chances` comes from `change_chances`. There is a row for whether the base to the left has to
    stay, for each context, and for each set of changes that leave. `find_exits` gives the rows.
    """
    leaves = np.arange(_EXITS)[:, None] >> np.arange(3) & 1
    hazards = -np.log1p(-np.sum(chances[..., None, 1:] * leaves, axis=-1))
    return np.ascontiguousarray(hazards.reshape(len(chances), -1).T, np.float32)


@kernel
def count_pattern_losses(
    stretch: Stretch, parents: Ints, hazards: Floats, reference: int, index: Index, totals: Floats
) -> None:
    """Add one stretch (a run of alignment columns) to `totals`, of shape (motif, total).

    This equals finding the occurrences in every node, and comparing each with the same window in
    the node's children. But only the root is searched whole, and any other node only where it
    differs from its parent. Each word that is found is then followed down the tree until it
    changes. `hazards` comes from `exit_hazards`. The scatter is measured between whole stretches,
    and not between occurrences as it is for k-mers.
    """
    bases, contexts, first, stop = stretch.bases, stretch.contexts, stretch.first, stretch.stop
    costs, widths, budgets, motifs = index.costs, index.widths, index.budgets, index.motifs
    observed, expected, calm = stretch.observed, stretch.expected, calm_runs(bases, parents)
    lowest = np.arange(len(parents))  # the first node of each node's clade
    for node in range(len(parents) - 1):
        lowest[parents[node]] = min(lowest[parents[node]], lowest[node])
    # Words come by motif and then from the left, so `reached` tells where each overlaps another.
    reached, on_trial = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.bool_)
    rows, residuals = np.empty(MAX_WIDTH, np.uint32), np.zeros(len(totals))
    words = _new_words(bases, index, calm)
    for word in range(len(words)):
        start, pattern, top = words[word, _START], words[word, _PATTERN], words[word, _NODE]
        motif, width, budget = motifs[pattern], widths[pattern], budgets[pattern]
        place, counts = (motif << 32) + start, first <= start < stop
        if counts and place >= reached[top] and parents[top] >= 0:
            cost, whole = cost_at(bases[parents[top]], start, costs, pattern, width)
            totals[motif, GAINS] += whole and cost > budget
        rate = np.float32(0)
        if lowest[top] < top:
            find_exits(bases[top], contexts[top], start, costs, pattern, width, budget, rows)
            rate = np.float32(local_rate(observed, expected, start, start + width))
        node, losses, chances, total = top, 0, np.float32(0), np.float32(0)
        while node >= lowest[top]:
            own = np.uint64(node)
            changed = node < top and calm[own, np.uint64(start)] < width + 2
            if node < top and counts and on_trial[np.uint64(parents[own])]:
                lost, whole = False, True
                if changed:
                    lost, whole = is_lost(bases[top], bases[own], start, width, rows)
                if whole:
                    hazard = branch_hazard(hazards, own, rows, width, rate)
                    losses, chances, total = (
                        losses + lost,
                        chances + loss_chance(hazard),
                        total + hazard,
                    )
            if changed:
                node = lowest[own] - 1
                continue
            if node == reference and counts:
                totals[motif, OCCURRENCES] += place + width > reached[own]
            on_trial[own], reached[own] = place >= reached[own], place + width
            node -= 1
        totals[motif, LOSSES] += losses
        totals[motif, EXPECTED] += chances
        totals[motif, HAZARD] += total
        residuals[motif] += losses - chances
    for motif in range(len(totals)):
        totals[motif, SCATTER] += residuals[motif] ** 2


@kernel
def calm_runs(bases: Bytes, parents: Ints) -> Bytes:
    """Count the columns that equal the parent's, from the one before each start on.

    The result has shape (node, start), and is 0 for the root. So a window is unchanged on a
    branch, with both its neighbours, if its count is at least its width plus 2.
    """
    n = bases.shape[1]
    calm, differs = np.zeros(bases.shape, np.uint8), np.zeros(n + 1, np.uint8)
    for node in range(len(parents) - 1):
        old, new, own = bases[parents[node]], bases[node], calm[node]
        for at in range(n):
            differs[at + 1] = (old[at] ^ new[at]) & (STATE | INSERTION)
        runs = runs_without(differs)
        for at in range(n):
            own[at] = runs[at]
    return calm


@kernel
def _new_words(bases: Bytes, index: Index, calm: Bytes) -> Ints:
    """List the occurrences that a node does not simply inherit, by motif and then by start."""
    found = [find_changed_hits(bases[node], index, calm[node]) for node in range(len(bases))]
    n = 0
    for hits in found:
        n += len(hits)
    words, n = np.empty((n, 3), np.int32), 0
    for node in range(len(bases) - 1, -1, -1):
        hits = found[node]
        for hit in range(len(hits)):
            words[n, _START], words[n, _PATTERN], words[n, _NODE] = hits[hit, 0], hits[hit, 1], node
            n += 1
    by_start = _sorted(words, _START, np.arange(bases.shape[1]))
    return _sorted(by_start, _PATTERN, index.motifs)


@kernel
def _sorted(words: Ints, column: int, keys: Ints) -> Ints:
    """Sort the words stably by the `keys` of their values in one column. The keys must rise."""
    places, out = np.zeros(keys[-1] + 2, np.uint64), np.empty_like(words)
    for word in range(len(words)):
        places[np.uint64(keys[np.uint32(words[word, column])] + 1)] += np.uint64(1)
    for key in range(1, len(places)):
        places[key] += places[key - 1]
    for word in range(len(words)):
        own = np.uint64(keys[np.uint32(words[word, column])])
        for field in range(3):
            out[places[own], field] = words[word, field]
        places[own] += np.uint64(1)
    return out


@inline_kernel
def find_exits(
    bases: Bytes,
    contexts: Bytes,
    start: int,
    costs: Bytes,
    pattern: int,
    width: int,
    budget: int,
    rows: Ints,
) -> None:
    """Fill `rows` with the row of `exit_hazards` for each base of the motif's word at `start`."""
    own, slack, chained = np.uint64(pattern), np.int64(budget), 0
    for i in range(width):
        slack -= costs[own, i, bases[np.uint64(start + i)] & 3]
    for i in range(width):
        base = bases[np.uint64(start + i)] & 3
        room = slack + costs[own, i, base]
        a, b, c = costs[own, i, base ^ 1], costs[own, i, base ^ 2], costs[own, i, base ^ 3]
        exits = (a > room) + 2 * (b > room) + 4 * (c > room)
        rows[i] = (chained * (NO_CONTEXT + 1) + contexts[np.uint64(start + i)]) * _EXITS + exits
        chained = int(exits == _EXITS - 1)


@inline_kernel
def is_lost(old: Bytes, new: Bytes, start: int, width: int, rows: Ints) -> tuple[bool, bool]:
    """Whether the window in `new` has a change that leaves the motif, and whether it is whole.

    `rows` comes from `find_exits` for the word in `old`.
    """
    lost, seen = 0, new[np.uint64(start)] & UNKNOWN
    for i in range(width):
        base = new[np.uint64(start + i)]
        lost |= 2 * rows[i] >> ((old[np.uint64(start + i)] ^ base) & 3) & 1
        seen |= base if i else 0
    return lost > 0, seen & (UNKNOWN | INSERTION) == 0


@inline_kernel
def branch_hazard(
    hazards: Floats, branch: int | np.uint64, rows: Ints, width: int, rate: np.float32
) -> np.float32:
    """The neutral hazard that one branch loses a word, at this local rate."""
    total = np.float32(0)
    for i in range(width):
        total += hazards[rows[i], branch]
    return min(total * rate, np.float32(MAX_HAZARD))
