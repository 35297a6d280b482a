"""The task that fills one shard of the alignment store from the pieces in scratch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.alignment.pieces import CHUNK_CELLS, Source, as_records
from clustersel.alignment.projection import NO_EDGE
from clustersel.alignment.regions import SPAN
from clustersel.errors import InputError
from clustersel.formats.maf import Records
from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import INSERTION, REPEAT, STATE, UNALIGNED, UNKNOWN
from clustersel.sequence.intervals import overlapping
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Alignment, Pieces, Spans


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
    spans = np.sort(spans, order=["layer", "file", "batch", "column"])
    spans["offset"] -= shard.start
    spans = spans[spans["offset"] + spans["length"] >= 0]
    out = np.full((len(rows), shard.stop - shard.start), UNALIGNED, np.uint8)
    edges = np.empty((len(spans), 2, len(rows)), np.uint8)

    ends = spans["column"] + spans["length"] + 2
    apart = spans[["layer", "file", "batch"]][1:] != spans[["layer", "file", "batch"]][:-1]
    apart |= spans["column"][1:] - ends[:-1] > CHUNK_CELLS // len(rows)
    for run in np.split(np.arange(len(spans)), np.flatnonzero(apart) + 1) if len(spans) else []:
        near, source = spans[run], sources[spans["file"][run[0]]]
        columns = slice(int(near["column"][0]), int(ends[run].max()))
        bases = source.store.read(Pieces.BASES.numbered(near["batch"][0]), slice(None), columns)
        near["column"] -= columns.start
        if (clash := _paint(bases, rows, near, reference, out, edges[run[0] :])) >= 0:
            raise InputError(
                f"{source.path} line {near['line'][clash]}: this block and another give "
                "the reference different bases at the same coordinates. Use alignments to one "
                "assembly, and check the starts."
            )

    _mark_joints(spans, edges, reference, out)
    out[:, store.read(Alignment.REGION_OFFSET, shard.regions) - shard.start] &= 255 - INSERTION
    return store.write(Alignment.BASES, out, 0, shard.start)


@kernel
def _paint(
    bases: Bytes, rows: Ints, spans: Records, reference: int, out: Bytes, edges: Bytes
) -> int:
    """Returns the first span that disagrees with what `out` holds for the reference, or -1."""
    for s in range(len(spans)):
        span = spans[s]
        first, stop = max(-span.offset, 0), min(span.length, out.shape[1] - span.offset)
        for i in range(len(rows)):
            piece = bases[rows[i], span.column : span.column + span.length + 2]
            if span.flip:
                piece = _other_strand(piece)
            edges[s, 0, i], edges[s, 1, i] = piece[0], piece[-1]
            new, old = piece[first + 1 : stop + 1], out[i, span.offset + first : span.offset + stop]
            if i == reference and _disagree(old, new):
                return s
            for at in range(len(new)):
                fresh, held = new[at], old[at]
                vacant = np.uint8(held & STATE) == UNALIGNED
                old[at] = fresh if vacant else held | fresh & INSERTION
    return -1


@kernel
def _other_strand(piece: Bytes) -> Bytes:
    """An insertion before a base becomes one before the base that preceded it."""
    other = piece[::-1].copy()
    for at in range(len(other) - 2, 0, -1):
        state = other[at] & STATE
        inserted = other[at - 1] & INSERTION if at > 1 else 0
        other[at] = (3 - state if state < UNKNOWN else state) | other[at] & REPEAT | inserted
    return other


@kernel
def _disagree(old: Bytes, new: Bytes) -> bool:
    differences = 0
    for at in range(len(new)):
        a, b = old[at] & STATE, new[at] & STATE
        differences += (a != b) & (a < UNKNOWN) & (b < UNKNOWN)
    return differences > 0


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
