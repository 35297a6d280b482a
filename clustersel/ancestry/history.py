"""The stage that draws the ancestors, and the neutral substitution rates that they give."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.posterior import (
    branch_probabilities,
    column_keys,
    draw_ancestors,
    node_rows,
)
from clustersel.engine.run import Run
from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import NO_CONTEXT, fill_contexts
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import RetentionWork

_TALLIED_POSITIONS = 1 << 24  # enough for the rates; a larger alignment is sampled
_CALM = 512
_IMAGINED = 8  # substitutions, with which a branch's rates are shrunk toward the whole tree's


@dataclass(frozen=True)
class History:
    """The bases of every node of the tree."""

    alignment: StoredAlignment
    work: Store

    @property
    def rows(self) -> Ints:
        return node_rows(self.alignment.tree)

    def read(self, start: int, stop: int) -> tuple[Bytes, Bytes]:
        """The leaves and the inner nodes."""
        inner = self.work.read(RetentionWork.ANCESTORS, slice(None), slice(start, stop))
        return self.alignment.read(start, stop), inner


def rebuild(run: Run, alignment: StoredAlignment, work: Store, rate: float, seed: int) -> History:
    history, width = History(alignment, work), min(alignment.shard_width, alignment.positions)
    parts = range(-(-alignment.positions // width))
    n_nodes = len(alignment.tree.names)
    shape = (n_nodes - len(alignment.rows), alignment.positions)
    tallies = (n_nodes, 2, NO_CONTEXT, 4)

    def declare() -> Written:
        written = work.declare(RetentionWork.ANCESTORS, shape, (1, width), (shape[0], width))
        return written + work.declare(RetentionWork.CHANGES, (len(parts), *tallies), (1, *tallies))

    def estimate() -> Written:
        counts = sum(work.read(RetentionWork.CHANGES, slice(i, i + 1))[0] for i in parts)
        return work.put({RetentionWork.CHANCES: change_chances(np.asarray(counts))})

    run.step("plan-ancestors", declare)
    run.stage("ancestors", partial(_rebuild_part, history, rate, seed, width), parts)
    run.step("rates", estimate)
    return history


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


def _rebuild_part(history: History, rate: float, seed: int, width: int, part: int) -> Written:
    alignment, tree, start = history.alignment, history.alignment.tree, part * width
    leaves = alignment.read(start, start + width)
    n = leaves.shape[1]
    offsets, _ = alignment.regions()
    inside = offsets[(offsets > start) & (offsets < start + n)]
    edges = np.concatenate([[start], inside, [start + n]])
    firsts = offsets[np.searchsorted(offsets, edges[:-1], side="right") - 1]
    in_region = np.arange(start, start + n) - np.repeat(firsts, np.diff(edges))
    reference = alignment.read_species(alignment.reference, max(start - 16, 0), start + n)
    keys = column_keys(reference, in_region, seed)

    inner = np.empty((len(tree.names) - len(leaves), n), np.uint8)
    chances = branch_probabilities(rate * tree.lengths)
    draw_ancestors(leaves, tree.parents, history.rows, chances, keys, inner)
    sampled = np.minimum(edges - start, -(-n * _TALLIED_POSITIONS // alignment.positions))
    counts = _count_changes(leaves, inner, tree.parents, history.rows, sampled)
    written = history.work.write(RetentionWork.ANCESTORS, inner, 0, start)
    return written + history.work.write(RetentionWork.CHANGES, counts[None], part, 0, 0, 0, 0)


@kernel
def _count_changes(leaves: Bytes, inner: Bytes, parents: Ints, rows: Ints, edges: Ints) -> Ints:
    counts = np.zeros((len(parents), 2, NO_CONTEXT, 4), np.int64)
    contexts, cells = np.empty(edges[-1], np.uint8), np.empty(edges[-1], np.uint16)
    tally = np.zeros(2 * _CALM, np.int64)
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
            counts[node, 0, cell >> 2, cell & 3] = tally[cell] + tally[_CALM + cell]
            counts[node, 1, cell >> 2, cell & 3] = tally[_CALM + cell]
        tally[:] = 0
    return counts


@lean_kernel
def _number_cells(old: Bytes, new: Bytes, contexts: Bytes, cells: Ints) -> None:
    """4·context + change, and _CALM more where the base to the left stayed as it was."""
    for i in range(len(cells)):
        context = max(contexts[i], np.uint8(NO_CONTEXT * (new[i] & UNKNOWN != 0)))
        cells[i] = 4 * context + ((old[i] ^ new[i]) & 3)
    for i in range(len(cells) - 1):
        cells[i + 1] += _CALM * ((new[i] & UNKNOWN == 0) & (old[i] == new[i] & STATE))
