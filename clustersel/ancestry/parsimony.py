"""The fewest substitutions that explain aligned columns, and the branches they could fall on."""

import numpy as np

from clustersel.jit import Bytes, Ints, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN

_COLUMNS = 1024  # worked on together, so that the inner loops are SIMD and stay in cache


@kernel
def count_parsimony(bases: Bytes, parents: Ints, leaves: Ints) -> tuple[int, Ints, Ints]:
    """Hartigan's (1973) parsimony, which is Fitch's on a binary tree and allows polytomies.

    `bases` has shape (leaf, column). Gaps and unknown bases are missing data. Returns the number
    of substitutions; for each node, the number of columns in which the branch above it joins
    leaves that have a base; and the counts of A, C, G and T.
    """
    n_nodes = len(parents)
    votes = np.zeros((n_nodes, 4, _COLUMNS), np.uint16)  # children whose best bases include each
    voters = np.zeros((n_nodes, _COLUMNS), np.uint16)  # children with data
    below = np.zeros((n_nodes, _COLUMNS), np.uint16)  # leaves with data
    best = np.zeros(_COLUMNS, np.uint8)  # a node's best bases, one bit each
    row_of = np.full(n_nodes, -1)
    for row in range(len(leaves)):
        row_of[leaves[row]] = row

    substitutions = 0
    columns = np.zeros(n_nodes, np.int64)
    composition = np.zeros(4, np.int64)
    for start in range(0, bases.shape[1], _COLUMNS):
        n = min(_COLUMNS, bases.shape[1] - start)
        for node in range(n_nodes):
            if row_of[node] < 0:
                votes[node] = 0
                voters[node] = 0
                below[node] = 0
        for node in range(n_nodes):
            if row_of[node] >= 0:
                _observe(bases[row_of[node], start : start + n], best, below[node], composition)
            else:
                substitutions += _elect(votes[node], voters[node], best, n)
            parent = parents[node]
            if parent >= 0:
                _vote(best, below[node], votes[parent], voters[parent], below[parent], n)
        for node in range(n_nodes - 1):
            here, everywhere = below[node], below[n_nodes - 1]
            joining = np.uint16(0)
            for i in range(n):
                joining = np.uint16(joining + ((here[i] > 0) & (here[i] < everywhere[i])))
            columns[node] += joining
    return substitutions, columns, composition


@lean_kernel
def _observe(row: Bytes, best: Bytes, below: Ints, composition: Ints) -> None:
    """Set a leaf's `best` bases and its count of 0 or 1 in `below`, and add to `composition`."""
    for i in range(len(row)):
        state = np.uint8(row[i] & STATE)
        best[i] = (state == 0) + 2 * (state == 1) + 4 * (state == 2) + 8 * (state == 3)
        below[i] = state < UNKNOWN
    for base in range(4):
        bit = np.uint8(1 << base)
        seen = np.uint16(0)
        for i in range(len(row)):
            seen = np.uint16(seen + (best[i] == bit))
        composition[base] += seen


@lean_kernel
def _elect(votes: Ints, voters: Ints, best: Bytes, n: int) -> int:
    """Keep the bases that most children allow. Each other child costs one substitution."""
    a, c, g, t = votes[0], votes[1], votes[2], votes[3]
    cost = np.uint32(0)
    for i in range(n):
        most = max(max(a[i], c[i]), max(g[i], t[i]))
        chosen = (a[i] == most) + 2 * (c[i] == most) + 4 * (g[i] == most) + 8 * (t[i] == most)
        best[i] = chosen if most else 0
        cost = np.uint32(cost + voters[i] - most)
    return int(cost)


@lean_kernel
def _vote(best: Bytes, below: Ints, votes: Ints, voters: Ints, above: Ints, n: int) -> None:
    """Add a child's `best` bases to its parent's votes, and its leaves with data to `above`."""
    for base in range(4):
        tally, bit = votes[base], np.uint8(1 << base)
        for i in range(n):
            tally[i] += np.uint8(best[i] & bit) != 0
    for i in range(n):
        voters[i] += best[i] != 0
        above[i] += below[i]
