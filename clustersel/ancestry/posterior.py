"""Ancestral bases, drawn from their posterior given the leaves.

The likeliest ancestor hides substitutions, and how many it hides depends on which species are
missing. A draw does not: under the model, ancestors and leaves together are distributed as the
real history is, so the branches can be treated as independent trials.
"""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.tree import Tree

KAPPA = 4.0  # Kimura's ratio of a transition's rate to a transversion's

_LANES = 256
KEY_BASES = 12  # of the reference, up to a column, from which its random word is made


def node_rows(tree: Tree) -> Ints:
    """For each node, its row in the array of leaves or in the array of inner nodes.

    An inner node's row is given as ~row, which is negative, to tell the two apart.
    """
    is_leaf = np.isin(np.arange(len(tree.names)), tree.leaves)
    return np.where(is_leaf, np.cumsum(is_leaf) - 1, -np.cumsum(~is_leaf, dtype=np.int64))


@kernel
def node_depths(parents: Ints) -> Ints:
    """The number of branches between each node and the root."""
    depths = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 2, -1, -1):
        depths[node] = depths[parents[node]] + 1
    return depths


def branch_probabilities(substitutions: Floats) -> Floats:
    """Turn branch lengths into Kimura's chances of a base's fate, with shape (node, 3).

    The columns are the chances of the same base, of its transition and of each transversion.
    """
    time = np.maximum(substitutions, 1e-5) / (KAPPA + 2)
    slow, fast = np.exp(-4 * time), np.exp(-2 * (KAPPA + 1) * time)
    chances = np.column_stack([1 + slow + 2 * fast, 1 + slow - 2 * fast, 1 - slow]) / 4
    chances[-1] = 0.25  # above the root
    return np.asarray(chances, np.float32)


@kernel
def column_keys(reference: Bytes, into_region: Ints, seed: int) -> Ints:
    """Make a random 32-bit key for each column, from which its ancestors are drawn.

    `into_region` has each column's place in its region. `reference` ends with these columns, and
    may start earlier. A key depends on the seed, the place, and the region's last KEY_BASES
    bases up to the column. So a region's ancestors do not depend on the order of the input.
    """
    keys = np.empty(len(into_region), np.uint32)
    lead, recent = len(reference) - len(keys), 0
    for at in range(len(reference)):
        recent = recent << 2 | reference[at] & 3
        if at >= lead:
            place = into_region[at - lead]
            word = (recent & (1 << 2 * min(place + 1, KEY_BASES)) - 1) + (place << 24)
            keys[at - lead] = (word + seed * 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D >> 32
    return keys


@kernel
def draw_ancestors(
    leaves: Bytes, parents: Ints, rows: Ints, chances: Floats, keys: Ints, out: Bytes
) -> None:
    """Draw the ancestors' bases into `out`, of shape (inner node, column).

    This is Felsenstein's pruning from the leaves up, and then a draw of each node given its
    parent from the root down. It is done for _LANES columns at a time, so that the loops
    vectorise.

    `leaves` has shape (leaf, column). `rows` comes from `node_rows`, `chances` from
    `branch_probabilities`, and `keys` has a random key for each column. A node that joins no two
    leaves with a base is UNKNOWN.
    """
    n_inner = len(out)
    partials, states = (
        np.empty((n_inner, 4 * _LANES), np.float32),
        np.zeros((n_inner, _LANES), np.uint8),
    )
    below, most = np.empty((n_inner, _LANES), np.uint16), np.empty((n_inner, _LANES), np.uint16)
    children, unknown = np.empty(n_inner, np.int64), np.ones(4 * _LANES, np.float32)
    for start in range(0, leaves.shape[1], _LANES):
        n = min(_LANES, leaves.shape[1] - start)
        children.fill(0)
        for node in range(len(parents) - 1):
            row, parent = rows[node], ~rows[parents[node]]
            children[parent] += 1
            if children[parent] == 1:
                _begin(partials[parent], below[parent], most[parent])
            if row >= 0:
                own = leaves[row, start : start + n]
                _pass_up_leaf(own, chances[node], partials[parent], below[parent], most[parent])
                if children[parent] > 2:  # only rescales, which two leaves do not need
                    _pass_up(unknown, chances[node], partials[parent], n)
            else:
                _pass_up(partials[~row], chances[node], partials[parent], n)
                for i in range(n):
                    below[parent, i] += below[~row, i]
                    most[parent, i] = max(most[parent, i], below[~row, i])
        for node in range(len(parents) - 1, -1, -1):
            if rows[node] < 0:
                row, parent = ~rows[node], ~rows[parents[node]]
                _draw(
                    partials[row],
                    chances[node],
                    states[parent],
                    keys[start : start + n],
                    node,
                    states[row],
                )
                drawn = out[row, start : start + n]
                for i in range(n):
                    joins = (below[row, i] > 0) & (most[row, i] < below[n_inner - 1, i])
                    state = states[row, i]
                    drawn[i] = state if joins else UNKNOWN


@lean_kernel
def _begin(partial: Floats, below: Ints, most: Ints) -> None:
    """Start a node with no child: its leaves that have a base, and the most under any one child."""
    for i in range(4 * _LANES):
        partial[i] = 1
    for i in range(_LANES):
        below[i] = most[i] = 0


@lean_kernel
def _pass_up_leaf(bases: Bytes, chances: Floats, parent: Floats, below: Ints, most: Ints) -> None:
    """Multiply a parent's partial likelihoods by one leaf's term, and count its known bases."""
    same, transition, transversion = chances[0], chances[1], chances[2]
    for i in range(len(bases)):
        state = np.int32(bases[i] & STATE)
        other = transversion if state < UNKNOWN else np.float32(1)
        for base in range(4):
            term = same if state == base else transition if state == base ^ 2 else other
            parent[i + base * _LANES] *= term
    for i in range(len(bases)):
        known = np.uint16(bases[i] & STATE < UNKNOWN)
        below[i], most[i] = below[i] + known, max(most[i], known)


@lean_kernel
def _pass_up(child: Floats, chances: Floats, parent: Floats, n: int) -> None:
    """Multiply a parent's partial likelihoods by one child's term, and rescale them to sum to 1."""
    same, transition, transversion = chances[0], chances[1], chances[2]
    for i in range(n):
        a, c, g, t = child[i], child[i + _LANES], child[i + 2 * _LANES], child[i + 3 * _LANES]
        purines, pyrimidines = transversion * (a + g), transversion * (c + t)
        to_a = parent[i] * (same * a + transition * g + pyrimidines)
        to_c = parent[i + _LANES] * (same * c + transition * t + purines)
        to_g = parent[i + 2 * _LANES] * (same * g + transition * a + pyrimidines)
        to_t = parent[i + 3 * _LANES] * (same * t + transition * c + purines)
        scale, floor = np.float32(1) / (to_a + to_c + to_g + to_t), np.float32(1e-20)
        parent[i], parent[i + _LANES] = to_a * scale + floor, to_c * scale + floor
        parent[i + 2 * _LANES], parent[i + 3 * _LANES] = to_g * scale + floor, to_t * scale + floor


@lean_kernel
def _draw(
    partial: Floats, chances: Floats, above: Bytes, keys: Ints, node: int, out: Bytes
) -> None:
    """Draw a node's base in each column, given its partial likelihoods and its parent's base."""
    same, transition, transversion = chances[0], chances[1], chances[2]
    salt = np.uint32(node * 0x9E3779B9)
    for i in range(len(keys)):
        word = np.uint32(keys[i] + salt)
        word = np.uint32(np.uint32(word ^ word >> 16) * np.uint32(0x7FEB352D))
        word = np.uint32(np.uint32(word ^ word >> 15) * np.uint32(0x846CA68B))
        old = above[i]
        a = partial[i] * _chance(old, same, transition, transversion)
        c = a + partial[i + _LANES] * _chance(old ^ 1, same, transition, transversion)
        g = c + partial[i + 2 * _LANES] * _chance(old ^ 2, same, transition, transversion)
        t = g + partial[i + 3 * _LANES] * _chance(old ^ 3, same, transition, transversion)
        point = np.float32(np.int32(word >> 9)) * np.float32(2.0**-23) * t
        out[i] = (point >= a) + (point >= c) + (point >= g)


@kernel
def _chance(change: int, same: float, transition: float, transversion: float) -> float:
    return transversion if change & 1 else transition if change else same
