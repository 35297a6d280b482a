"""The bases of every node of a tree at some columns, and the branch lengths that they imply."""

from dataclasses import replace

import numpy as np

from clustersel.ancestry.posterior import KAPPA, branch_probabilities, draw_ancestors, node_rows
from clustersel.jit import Bytes, Flags, Floats, Ints
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.tree import Tree

_ROUNDS = 40  # at most; a fit stops when the lengths have settled
_SETTLED = 0.02  # the largest relative step of a length
_LONGEST = 3.0  # substitutions for each base; a longer branch leaves no trace of its parent


def keys_of(places: Ints, seed: int) -> Ints:
    """A random word for each column, from a number that identifies it, such as its position."""
    salted = places.astype(np.uint64) + np.uint64(seed * 0x2545F4914F6CDD1D % 2**64)
    return (salted * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)


def draw_nodes(leaves: Bytes, tree: Tree, keys: Ints) -> Bytes:
    """The state of every node, with shape (node, column), given `leaves` in the tree's order.

    The ancestors are one draw from their posterior, and the tree's lengths must be substitutions
    for each base. Whatever is not A, C, G or T comes back as UNKNOWN.
    """
    rows = node_rows(tree)
    nodes = np.empty((len(rows), leaves.shape[1]), np.uint8)
    inner = np.empty((len(rows) - len(leaves), leaves.shape[1]), np.uint8)
    draw_ancestors(leaves, tree.parents, rows, branch_probabilities(tree.lengths), keys, inner)
    nodes[rows >= 0], nodes[rows < 0] = np.minimum(leaves & STATE, UNKNOWN), inner
    return nodes


def find_resolved(trusted: Flags, tree: Tree) -> Flags:
    """Where each node's base rests on evidence, with shape (node, column).

    `trusted` says that of the leaves. An ancestor needs a trusted leaf on three of its sides,
    since with two a substitution could as well lie on either branch.
    """
    leaves, parents = tree.leaves, tree.parents[:-1].tolist()
    below = np.zeros((len(tree.names), trusted.shape[1]), np.uint16)
    sides = np.zeros_like(below)
    below[leaves] = trusted
    for node, parent in enumerate(parents):
        below[parent] += below[node]
        sides[parent] += below[node] > 0
    resolved = sides + (below < below[-1]) >= 3
    resolved[leaves] = trusted
    return np.asarray(resolved)


def fit_lengths(leaves: Bytes, tree: Tree, seed: int) -> Tree:
    """The tree with the lengths, in substitutions for each base, that these columns support.

    Each round draws the ancestors and measures every branch between its two ends (stochastic EM).
    The given lengths serve only as proportions to start from, so they may be in any unit.
    """
    keys = keys_of(np.arange(leaves.shape[1]), seed)
    start = tree.lengths + tree.lengths.mean() / 10 + 1e-9
    tree = replace(tree, lengths=0.02 * start / start.mean())
    for _ in range(_ROUNDS):
        changed, compared = _changes(draw_nodes(leaves, tree, keys), tree)
        shares = (np.count_nonzero(changed, axis=1) + 0.5) / (np.count_nonzero(compared, 1) + 5)
        lengths = _length_for(shares)
        steps = np.abs(np.log(lengths / tree.lengths))[:-1]
        tree = replace(tree, lengths=lengths)
        if steps.max() < _SETTLED:
            break
    return tree


def share_misplaced(leaves: Bytes, tree: Tree, seed: int) -> Floats:
    """For the branch above each node, the share of its drawn substitutions that belong on another.

    The true history is, like any draw, a sample of the posterior. So that share equals the share
    of one draw's substitutions that a second draw does not put there.
    """
    resolved = find_resolved(leaves & STATE < UNKNOWN, tree)
    first, second = (
        _changes(draw_nodes(leaves, tree, keys_of(np.arange(leaves.shape[1]), key)), tree)[0]
        for key in (seed + 1, seed + 2)
    )
    first &= resolved & resolved[tree.parents]
    return np.asarray((np.sum(first & ~second, axis=1) + 0.5) / (np.sum(first, axis=1) + 1))


def _changes(nodes: Bytes, tree: Tree) -> tuple[Flags, Flags]:
    """Where each node differs from its parent, and where both have a base."""
    above = nodes[tree.parents]
    compared = (nodes | above) < UNKNOWN
    return compared & (nodes != above), compared


def _length_for(shares: Floats) -> Floats:
    """The branch lengths at which, in Kimura's model, these shares of the bases differ."""
    lengths = np.geomspace(1e-7, _LONGEST, 2000)
    time = lengths / (KAPPA + 2)
    differing = (3 - np.exp(-4 * time) - 2 * np.exp(-2 * (KAPPA + 1) * time)) / 4
    return np.asarray(np.interp(shares, differing, lengths))
