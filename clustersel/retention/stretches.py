"""The history in short stretches of one region, each with its local substitution rate."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.history import History
from clustersel.jit import Bytes, Floats, Ints, inline_kernel, kernel, lean_kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import TRIPLETS, fill_contexts
from clustersel.sequence.intervals import spread
from clustersel.sequence.patterns import MAX_WIDTH

FLANK = 100  # columns on each side of a window, from which its local rate comes
PRIOR = 5.0  # imagined substitutions at the average rate

_LENGTH = 2560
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
    first: int
    stop: int


def cut_stretches(alignment: StoredAlignment) -> Ints:
    """Rows of a margin's start, a stretch's start and stop, and the margin's stop."""
    offsets, lengths = alignment.regions()
    counts = -(-lengths // _LENGTH)
    lows, highs = np.repeat(offsets, counts), np.repeat(offsets + lengths, counts)
    starts = lows + _LENGTH * spread(0 * counts, counts)
    stops = np.minimum(starts + _LENGTH, highs)
    return np.column_stack(
        [np.maximum(starts - _MARGIN, lows), starts, stops, np.minimum(stops + _MARGIN, highs)]
    )


def read_stretches(history: History, chances: Floats, part: slice) -> Iterator[Stretch]:
    """The stretches of `part`, read one file of the stores at a time."""
    bounds, width = cut_stretches(history.alignment)[part], history.alignment.shard_width
    parents, rows = history.alignment.tree.parents, history.rows
    anywhere = np.ascontiguousarray(chances[:, 0, :, 0] * _STEADY, np.float32)
    held: dict[int, tuple[Bytes, Bytes]] = {}
    for low, start, stop, high in bounds.tolist():
        shards = range(low // width, (high - 1) // width + 1)
        held = {shard: held[shard] for shard in shards if shard in held}
        bases = np.empty((len(parents), high - low), np.uint8)
        for shard in shards:
            if shard not in held:
                held[shard] = history.read(shard * width, (shard + 1) * width)
            _copy_columns(*held[shard], rows, shard * width - low, bases)
        yield Stretch(bases, *_survey(bases, parents, anywhere), start - low, stop - low)


@inline_kernel
def local_rate(observed: Floats, expected: Floats, start: int, stop: int) -> float:
    """Of a window, from its flanks alone, so that its own conservation does not excuse it."""
    low, high = np.uint64(max(start - FLANK, 0)), np.uint64(min(stop + FLANK, len(observed) - 1))
    a, b = np.uint64(start), np.uint64(stop)
    seen = observed[a] - observed[low] + observed[high] - observed[b]
    return float(
        (seen + PRIOR) / (expected[a] - expected[low] + expected[high] - expected[b] + PRIOR)
    )


@lean_kernel
def _copy_columns(leaves: Bytes, inner: Bytes, rows: Ints, origin: int, out: Bytes) -> None:
    """`origin` is the column of `out` at which the others start."""
    first, stop = max(origin, 0), min(origin + leaves.shape[1], out.shape[1])
    for node in range(len(rows)):
        source = leaves[rows[node]] if rows[node] >= 0 else inner[~rows[node]]
        source, target = source[first - origin :], out[node, first:stop]
        for i in range(len(target)):
            target[i] = source[i]


@kernel
def _survey(bases: Bytes, parents: Ints, chances: Floats) -> tuple[Bytes, Floats, Floats]:
    n = bases.shape[1]
    contexts, done = np.empty_like(bases), np.zeros(len(parents), np.bool_)
    seen, due, looked_up = np.zeros(n, np.uint16), np.zeros(n, np.float32), np.empty(n, np.float32)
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
            both = (state < UNKNOWN) & (looked_up[i] > 0)
            seen[i] += both & (state != old[i])
            due[i] += looked_up[i] * np.float32(both)
    observed, expected = np.zeros(n + 1), np.zeros(n + 1)
    for i in range(n):
        observed[i + 1], expected[i + 1] = observed[i] + seen[i], expected[i] + due[i]
    return contexts, observed, expected
