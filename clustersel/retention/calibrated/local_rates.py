"""The history in short stretches of one region, each with its local substitution rate."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.history import History
from clustersel.ancestry.posterior import KEY_BASES
from clustersel.jit import Bytes, Floats, Ints, inline_kernel, kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import TRIPLETS, fill_contexts
from clustersel.sequence.patterns import MAX_WIDTH

FLANK = 100  # columns on each side of a window, from which its local rate comes
PRIOR = 5.0  # imagined substitutions at the average rate

_LENGTH = 2560
_KEPT_TOGETHER = 8  # stretches at the end of a region, which stay in one part with the rest
_MARGIN = FLANK + MAX_WIDTH

# The contexts that local rates come from. CpGs decay at a pace of their own, which varies with
# methylation, and an ancestor that is drawn with TG or CA may have had one.
_STEADY = np.array([not re.search("CG|TG|CA", triplet) for triplet in TRIPLETS] + [False])


class Stretch(NamedTuple):
    """Windows that start in `first:stop` belong to it. The columns around those are its margin."""

    bases: Bytes  # by node and column
    contexts: Bytes  # of the inner nodes
    observed: Floats  # the substitutions on all branches before each column
    expected: Floats
    changes: Ints  # the substitutions in each column, in any context
    neutral: Floats  # those that the contexts would give at the average rate
    first: int
    stop: int
    origin: int  # the position of its first column in the store

    def of_nodes(self, nodes: slice) -> "Stretch":
        """The same columns in a part of the tree, with the whole tree's local rates."""
        return self._replace(bases=self.bases[nodes], contexts=self.contexts[nodes])


def owned_span(alignment: StoredAlignment, part: slice) -> slice:
    """The positions whose stretches belong to a part of the alignment.

    Parts that tile the alignment share out its stretches, and keep a short region together.
    """
    return slice(_next_cut(alignment, part.start), _next_cut(alignment, part.stop))


def read_stretches(
    history: History, chances: Floats, part: slice, wanted: Ints | None = None
) -> Iterator[Stretch]:
    """The stretches of a part of the alignment, with their ancestors drawn.

    If `wanted` positions are given, in order, the stretches that hold none of them are skipped.
    """
    alignment, span = history.alignment, owned_span(history.alignment, part)
    start, stop = span.start, span.stop
    if start == stop:
        return
    parents, is_leaf = alignment.tree.parents, history.rows >= 0
    anywhere = np.ascontiguousarray(chances[:, 0, :, 0] * np.where(_STEADY, 1, -1), np.float32)
    columns = _Columns(alignment, start - _MARGIN - KEY_BASES, stop + _MARGIN)
    for region, end in pairwise(alignment.region_edges(start, stop).tolist()):
        for first in range(max(region, start), min(end, stop), _LENGTH):
            last = min(first + _LENGTH, end)
            if wanted is not None and wanted.searchsorted(first) == wanted.searchsorted(last):
                continue
            low, high = max(first - _MARGIN, region), min(last + _MARGIN, end)
            before = columns.read(max(low - KEY_BASES, region), low)[alignment.reference]
            leaves = columns.read(low, high)
            bases = np.empty((len(parents), high - low), np.uint8)
            bases[is_leaf] = leaves
            bases[~is_leaf] = history.draw(leaves, before, np.arange(low - region, high - region))
            sums = _sum_changes(bases, parents, anywhere)
            yield Stretch(bases, *sums, first - low, last - low, low)


def _next_cut(alignment: StoredAlignment, position: int) -> int:
    """The start of the first stretch from a position on, or that of the next region if it is
    near."""
    if position >= alignment.positions:
        return alignment.positions
    region, end = alignment.region_edges(position, position + 1).tolist()
    cut = region + -(-(position - region) // _LENGTH) * _LENGTH
    return int(end if cut > region and end - cut <= _KEPT_TOGETHER * _LENGTH else cut)


class _Columns:
    """Reads columns between two positions, in rising order. Each chunk is unpacked once."""

    def __init__(self, alignment: StoredAlignment, start: int, stop: int):
        self._alignment, self._start, self._stop = alignment, start, stop
        self._held: dict[int, tuple[int, Bytes]] = {}  # by chunk: its first position, and its bases

    def read(self, start: int, stop: int) -> Bytes:
        width, parts = self._alignment.chunk_width, []
        for chunk in range(start // width, max(stop - 1, start) // width + 1):
            if chunk not in self._held:
                self._held = {n: own for n, own in self._held.items() if n >= start // width}
                first, end = max(chunk * width, self._start), min((chunk + 1) * width, self._stop)
                self._held[chunk] = first, self._alignment.read(first, end)
            first, bases = self._held[chunk]
            parts.append(bases[:, max(start - first, 0) : stop - first])
        return np.concatenate(parts, axis=1)


@inline_kernel
def local_rate(observed: Floats, expected: Floats, start: int, stop: int) -> float:
    """Of a window, from its flanks alone, so that its own conservation does not excuse it."""
    low, high = np.uint64(max(start - FLANK, 0)), np.uint64(min(stop + FLANK, len(observed) - 1))
    a, b = np.uint64(start), np.uint64(stop)
    seen = observed[a] - observed[low] + observed[high] - observed[b]
    return float(
        (seen + PRIOR) / (expected[a] - expected[low] + expected[high] - expected[b] + PRIOR)
    )


@kernel
def _sum_changes(
    bases: Bytes, parents: Ints, chances: Floats
) -> tuple[Bytes, Floats, Floats, Ints, Floats]:
    """Find the fields of `Stretch` from `contexts` to `neutral`.

    `chances` has each branch's chance of a change by context, with a minus sign where the context
    is not steady. Only the steady contexts count in the running sums.
    """
    n = bases.shape[1]
    contexts, done = np.empty_like(bases), np.zeros(len(parents), np.bool_)
    seen, due, looked_up = np.zeros(n, np.uint16), np.zeros(n, np.float32), np.empty(n, np.float32)
    changes, neutral = np.zeros(n, np.uint16), np.zeros(n, np.float32)
    for node in range(len(parents) - 1):
        old, context = bases[parents[node]], contexts[parents[node]]
        new, chance = bases[node], chances[node]
        if not done[parents[node]]:
            fill_contexts(old, context)
            done[parents[node]] = True
        for i in range(n):
            looked_up[i] = chance[context[i]]
        for i in range(n):
            state = np.uint8(new[i] & STATE)
            signed = looked_up[i] * np.float32(state < UNKNOWN)
            seen[i] += (signed > 0) & (state != old[i])
            changes[i] += (signed != 0) & (state != old[i])
            due[i] += max(signed, np.float32(0))
            neutral[i] += abs(signed)
    observed, expected = np.zeros(n + 1), np.zeros(n + 1)
    for i in range(n):
        observed[i + 1], expected[i + 1] = observed[i] + seen[i], expected[i] + due[i]
    return contexts, observed, expected, changes, neutral
