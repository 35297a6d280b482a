"""The ancestors of a stored alignment, and the neutral substitution rates that they give.

Ancestors are not stored. A draw is keyed by the seed and the data, so any task can make it again,
in about the time that reading it would take.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.alignment.size import AlignmentSize
from clustersel.alignment.stored import StoredAlignment, sample_windows
from clustersel.ancestry.posterior import (
    KEY_BASES,
    branch_probabilities,
    column_keys,
    draw_ancestors,
    node_rows,
)
from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import NO_CONTEXT, fill_contexts

_TALLIED_POSITIONS, _TALLIED_CELLS = 1 << 24, 600_000_000  # either is enough for the rates
_TALLIED_WINDOWS = 32
_LEFT_STAYED = 512  # is added to a cell's number where the base to the left did not change
_IMAGINED = 8  # substitutions, with which a branch's rates are shrunk toward the whole tree's


@dataclass(frozen=True)
class History:
    """The bases of every node of the tree."""

    alignment: StoredAlignment
    rate: float  # substitutions for each unit of branch length
    seed: int

    @cached_property
    def rows(self) -> Ints:
        """Each node's row among the leaves, or as ~row among the ancestors."""
        return node_rows(self.alignment.tree)

    @cached_property
    def _chances(self) -> Floats:
        return branch_probabilities(self.rate * self.alignment.tree.lengths)

    def draw(self, leaves: Bytes, before: Bytes, into_region: Ints) -> Bytes:
        """The ancestors of some columns, with shape (inner node, column).

        `before` is the reference's bases just before the columns, of which KEY_BASES count, and
        `into_region` is each column's place in its region.
        """
        reference = np.concatenate([before, leaves[self.alignment.reference]])
        keys, parents = column_keys(reference, into_region, self.seed), self.alignment.tree.parents
        inner = np.empty((len(parents) - len(leaves), leaves.shape[1]), np.uint8)
        draw_ancestors(leaves, parents, self.rows, self._chances, keys, inner)
        return inner


def tallied_windows(size: AlignmentSize) -> list[slice]:
    """The positions from which the rates come: all of a small alignment, or a sample of one."""
    most = min(_TALLIED_POSITIONS, _TALLIED_CELLS // size.species)
    return sample_windows(size.positions, size.chunking.shard_width, most, _TALLIED_WINDOWS)


def tally_changes(history: History, window: slice) -> Ints:
    """The window's columns, counted by branch, by whether the base to the left is asked to have
    stayed, by context and by change."""
    alignment, start = history.alignment, window.start
    leaves, regions = alignment.read(start, window.stop), alignment.region_edges(start, window.stop)
    edges = np.clip(regions, start, window.stop)
    into_region = np.arange(start, window.stop) - np.repeat(regions[:-1], np.diff(edges))
    before = alignment.read_species(alignment.reference, max(start - KEY_BASES, 0), start)
    inner = history.draw(leaves, before, into_region)
    return _count_changes(leaves, inner, alignment.tree.parents, history.rows, edges - start)


def change_chances(counts: Ints) -> Floats:
    """The chance of each change by branch and context: anywhere, and where the base to the left
    stayed as it was. The second, chained along a window, allows for changes that come together or
    exclude each other, as the two of a CpG do. Change 0 holds the sum of the other three."""
    events, trials = counts[..., 1:], counts.sum(axis=-1, keepdims=True)
    overall = (events.sum() + 1) / (3 * trials.sum() + 3)
    pooled = (events.sum(axis=0) + 1) / (trials.sum(axis=0) + 1 / overall)
    observed, expected = (x.sum(axis=(1, 2, 3), keepdims=True) for x in (events, trials * pooled))
    prior = pooled * (observed + 0.5) / (expected + 0.5)
    chances = (events + _IMAGINED) / (trials + _IMAGINED / prior)
    chances *= np.minimum(1, 0.95 / chances.sum(axis=-1, keepdims=True))
    chances = np.concatenate([chances.sum(axis=-1, keepdims=True), chances], axis=-1)
    return np.pad(chances, [(0, 0), (0, 0), (0, 1), (0, 0)])  # none at NO_CONTEXT


@kernel
def _count_changes(leaves: Bytes, inner: Bytes, parents: Ints, rows: Ints, edges: Ints) -> Ints:
    counts = np.zeros((len(parents), 2, NO_CONTEXT, 4), np.int64)
    contexts, cells = np.empty(edges[-1], np.uint8), np.empty(edges[-1], np.uint16)
    tally = np.zeros(2 * _LEFT_STAYED, np.int64)
    for node in range(len(parents) - 1):
        old = inner[~rows[parents[node]]]
        new = leaves[rows[node]] if rows[node] >= 0 else inner[~rows[node]]
        for e in range(len(edges) - 1):
            region, n = slice(edges[e], edges[e + 1]), edges[e + 1] - edges[e]
            fill_contexts(old[region], contexts[:n])
            _number_cells(old[region], new[region], contexts, cells[:n])
            for i in range(n):
                tally[cells[i]] += 1
        for cell in range(4 * NO_CONTEXT):
            counts[node, 0, cell >> 2, cell & 3] = tally[cell] + tally[_LEFT_STAYED + cell]
            counts[node, 1, cell >> 2, cell & 3] = tally[_LEFT_STAYED + cell]
        tally[:] = 0
    return counts


@lean_kernel
def _number_cells(old: Bytes, new: Bytes, contexts: Bytes, cells: Ints) -> None:
    """4·context + change, and _LEFT_STAYED more where the base to the left stayed as it was."""
    for i in range(len(cells)):
        context = max(contexts[i], np.uint8(NO_CONTEXT * (new[i] & UNKNOWN != 0)))
        cells[i] = 4 * context + ((old[i] ^ new[i]) & 3)
    for i in range(len(cells) - 1):
        cells[i + 1] += _LEFT_STAYED * ((new[i] & UNKNOWN == 0) & (old[i] == new[i] & STATE))
