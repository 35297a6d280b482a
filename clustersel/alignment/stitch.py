"""The task that fills one shard of the alignment store from the pieces in scratch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.alignment.pieces import Source, as_records
from clustersel.alignment.projection import NO_EDGE
from clustersel.alignment.regions import SPAN
from clustersel.errors import InputError
from clustersel.jit import Bytes, Ints, Records, lean_kernel
from clustersel.sequence.bases import INSERTION, STATE, UNALIGNED, UNKNOWN
from clustersel.sequence.intervals import overlapping
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Alignment, Spans
from clustersel.store.spool import Spool


@dataclass(frozen=True)
class Shard:
    start: int
    stop: int
    spans: slice  # holds every span that reaches or touches it
    regions: slice  # those that start in it


def plan_shards(scratch: Store, store: Store, width: int) -> list[Shard]:
    spans = as_records(scratch.read(Spans.TABLE), SPAN)
    reach = np.maximum.accumulate(spans["offset"] + spans["length"])
    regions = store.read(Alignment.REGION_OFFSET)
    total = store.shape(Alignment.BASES)[1]
    shards = []
    for start in range(0, total, width):
        stop = min(start + width, total)
        first, last = np.searchsorted(reach, start), np.searchsorted(spans["offset"], stop)
        inside = np.searchsorted(regions, [start, stop]).tolist()
        shards.append(Shard(start, stop, slice(int(first), int(last)), slice(*inside)))
    return shards


def stitch_shard(
    sources: Sequence[Source],
    rows: Ints,
    reference: int,
    scratch: Store,
    store: Store,
    shard: Shard,
) -> Written:
    """`rows` are the pieces' rows that the store keeps."""
    spans = as_records(scratch.read(Spans.TABLE, shard.spans), SPAN)
    spans = spans[np.lexsort([spans[key] for key in ("column", "file", "layer")])]
    spans["offset"] -= shard.start
    spans = spans[spans["offset"] + spans["length"] >= 0]
    out = np.full((len(rows), shard.stop - shard.start), UNALIGNED, np.uint8)
    edges = np.empty((len(spans), 2, len(rows)), np.uint8)

    spools = {file: Spool(sources[file].store) for file in set(spans["file"].tolist())}
    changes = np.flatnonzero(np.diff(spans["layer"] * len(sources) + spans["file"])) + 1
    for alike, their_edges in zip(np.split(spans, changes), np.split(edges, changes), strict=True):
        for file in alike["file"][:1].tolist():
            clash = _paint_from(spools[file], alike, rows, reference, out, their_edges)
            if clash:
                raise InputError(
                    f"{sources[file].file.path} line {clash}: this block and another give the "
                    "reference different bases at the same coordinates. Use alignments to one "
                    'assembly, check the starts, and name rows like "species.chromosome".'
                )

    _mark_joints(spans, edges, reference, out)
    out[:, store.read(Alignment.REGION_OFFSET, shard.regions) - shard.start] &= 255 - INSERTION
    return store.write(Alignment.BASES, out, 0, shard.start)


def _paint_from(
    spool: Spool, spans: Records, rows: Ints, reference: int, out: Bytes, edges: Bytes
) -> int:
    """Returns the line of the first span that disagrees with `out` on the reference, or 0."""
    for run in spool.runs(spans["column"], spans["length"] + 2):
        near = spans[run]
        bases = spool.read(near["column"][0], near["column"][-1] + near["length"][-1] + 2)
        if clash := _paint(bases, rows, near, reference, out, edges[run]):
            return clash
    return 0


@lean_kernel
def _paint(
    bases: Bytes, rows: Ints, spans: Records, reference: int, out: Bytes, edges: Bytes
) -> int:
    for s in range(len(spans)):
        span = spans[s]
        first, stop = max(-span.offset, 0), min(span.length, out.shape[1] - span.offset)
        column = span.column - spans[0].column
        for i in range(len(rows)):
            piece = bases[rows[i], column : column + span.length + 2]
            if span.flip:
                _turn_to_other_strand(piece)
            edges[s, 0, i], edges[s, 1, i] = piece[0], piece[-1]
            new, old = piece[first + 1 : stop + 1], out[i, span.offset + first : span.offset + stop]
            if i == reference and _disagree(old, new):
                return int(span.line)
            for at in range(len(new)):
                fresh, held = new[at], old[at]
                vacant = np.uint8(held & STATE) == UNALIGNED
                old[at] = fresh if vacant else held | fresh & INSERTION
    return 0


@lean_kernel
def _turn_to_other_strand(piece: Bytes) -> None:
    """An insertion before a base becomes one before the base that preceded it."""
    bases, following = piece[1:-1], piece[2:-1]
    for at in range(len(following)):
        bases[at] = bases[at] & ~INSERTION | following[at] & INSERTION
    bases[-1] &= ~INSERTION
    for at in range(len(bases)):
        bases[at] ^= 0 if bases[at] & UNKNOWN else 3
    for at in range(len(piece) // 2):
        mirror = np.uint64(len(piece) - 1 - at)
        piece[at], piece[mirror] = piece[mirror], piece[at]


@lean_kernel
def _disagree(old: Bytes, new: Bytes) -> bool:
    differs = False
    for at in range(len(new)):
        differs |= ((old[at] | new[at]) & UNKNOWN == 0) & ((old[at] ^ new[at]) & STATE != 0)
    return differs


def _mark_joints(spans: Records, edges: Bytes, reference: int, out: Bytes) -> None:
    """Mark an insertion where a species does not run straight on from one piece to the next."""
    order = np.argsort(spans["offset"])
    starts, ends = spans["offset"][order], spans["offset"] + spans["length"]
    before, after = overlapping(ends, ends + 1, starts, starts + 1)
    leaving, arriving = edges[before, 1], edges[order[after], 0]
    broken = (leaving != arriving) & (leaving != NO_EDGE) & (arriving != NO_EDGE)
    broken[:, reference] = False
    joint, species = np.nonzero(broken)
    out[species, starts[after[joint]]] |= INSERTION
