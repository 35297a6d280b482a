"""Counting the losses of composite motifs, which stand for many words, on the tree's branches.

The totals are those that `losses` defines for k-mers. A change that turns one of the motif's
words into another is no loss.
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
from clustersel.sequence.patterns import BUDGET, Index, cost_at, find_hits

_PAD = BUDGET + 1


@kernel
def count_pattern_losses(
    stretch: Stretch,
    parents: Ints,
    chances: Floats,
    reference: int,
    index: Index,
    totals: Floats,
) -> None:
    """Add one stretch (a run of alignment columns) to `totals`, of shape (motif, total).

    Each occurrence in each node is compared with the same window in the node's children.
    `chances` has shape (branch, 2, context, change), as `_chance_kept` reads it. The scatter is
    measured between whole stretches, and not between occurrences as it is for k-mers.
    """
    bases, contexts, observed, expected, first, stop = stretch
    costs, widths, budgets, motifs = index.costs, index.widths, index.budgets, index.motifs
    residuals, ways = np.zeros(len(totals)), np.zeros((2, 2 * _PAD), np.float32)
    for node in range(len(parents)):
        hits = find_hits(bases[node], index)
        if not len(hits):
            continue
        children = np.flatnonzero(parents == node)
        context, own, above = contexts[node], bases[node], bases[parents[node]]
        last_start, last_end = np.full(len(totals), -1), np.zeros(len(totals), np.int64)
        for hit in np.argsort(hits[:, 0], kind="mergesort"):
            start, pattern = hits[hit, 0], hits[hit, 1]
            motif, width, budget = motifs[pattern], widths[pattern], budgets[pattern]
            is_new, overlaps = start > last_start[motif], start < last_end[motif]
            last_start[motif], last_end[motif] = start, start + width
            if not first <= start < stop:
                continue
            totals[motif, OCCURRENCES] += is_new and node == reference
            if overlaps:
                continue
            if parents[node] >= 0:
                cost, whole = cost_at(above, start, costs, pattern, width)
                totals[motif, GAINS] += whole and cost > budget
            rate = local_rate(observed, expected, start, start + width)
            for child in children:
                cost, whole = cost_at(bases[child], start, costs, pattern, width)
                if whole:
                    kept = _chance_kept(
                        own, context, start, chances, child, costs, pattern, width, budget, ways
                    )
                    hazard = np.float32(min(-np.log(kept) * rate, MAX_HAZARD))
                    totals[motif, LOSSES] += cost > budget
                    totals[motif, EXPECTED] += loss_chance(hazard)
                    totals[motif, HAZARD] += hazard
                    residuals[motif] += (cost > budget) - loss_chance(hazard)
    for motif in range(len(totals)):
        totals[motif, SCATTER] += residuals[motif] ** 2


@inline_kernel
def _chance_kept(
    bases: Bytes,
    contexts: Bytes,
    start: int,
    chances: Floats,
    branch: int | np.intp,
    costs: Bytes,
    pattern: int,
    width: int,
    budget: int,
    ways: Floats,
) -> float:
    """The chance that the window at `start` is still in the motif after one neutral branch.

    This equals summing the chances of all the child's words whose cost is within the budget. It
    goes base by base, and keeps in `ways` only the chance of each cost so far.

    `chances[branch, chained, context]` has the chance of any change and then of each of the
    three. `chained` is 1 after a base that can hardly change without leaving the motif.
    """
    for spent in range(budget + 1):
        ways[0, _PAD + spent] = spent == 0
    chained = 0
    for i in range(width):
        base, context = bases[start + i], contexts[start + i]
        old, new = i & 1, ~i & 1
        stay, a = 1 - chances[branch, chained, context, 0], _PAD - costs[pattern, i, base]
        p1, b = chances[branch, chained, context, 1], _PAD - costs[pattern, i, base ^ 1]
        p2, c = chances[branch, chained, context, 2], _PAD - costs[pattern, i, base ^ 2]
        p3, d = chances[branch, chained, context, 3], _PAD - costs[pattern, i, base ^ 3]
        for spent in range(budget + 1):
            ways[new, _PAD + spent] = (
                np.float32(stay) * ways[old, np.uint64(a + spent)]
                + p1 * ways[old, np.uint64(b + spent)]
                + p2 * ways[old, np.uint64(c + spent)]
                + p3 * ways[old, np.uint64(d + spent)]
            )
        chained = int(_PAD - max(b, c, d) > budget // 4)  # a base that all but has to stay
    return float(min(max(ways[width & 1, _PAD : _PAD + budget + 1].sum(), 1e-30), 1.0))
