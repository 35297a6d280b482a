"""The task that fills one shard of the alignment store from the pieces in the spools."""

from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.layout import Layout
from clustersel.alignment.piece_index import PieceIndex
from clustersel.alignment.projection import NO_EDGE
from clustersel.engine.record import Record
from clustersel.errors import InputError
from clustersel.formats.byte_ranges import ByteRange
from clustersel.formats.maf import first_line_of
from clustersel.jit import Bytes, Ints, Records, lean_kernel
from clustersel.sequence.bases import INSERTION, STATE, UNALIGNED, UNKNOWN
from clustersel.sequence.intervals import merge, overlapping
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.alignment import Alignment


def stitch_shard(
    store: Store, layout: Layout, index_path: Path, reference: int, folder: Path, shard: slice
) -> Written:
    """Paint the pieces that overlap some positions of the store, and write those positions.

    Pieces are painted layer by layer, and each cell keeps the first base that it gets. `reference`
    is that species' row in the store, and `folder` is the run's.
    """
    index, own = PieceIndex(index_path), layout.at_positions(shard.start, shard.stop)
    rows = np.array(index.facts["rows"])
    pieces = index.pieces_between(
        own.starts[0] + shard.start - own.offsets[0], own.starts[-1] + shard.stop - own.offsets[-1]
    )
    layers = _layers(pieces)
    order = np.lexsort((pieces["column"], pieces["spool"], layers))
    pieces, layers = pieces[order], layers[order]
    pieces["point"] = own.offsets_of(pieces["point"]) - shard.start  # from here on, in the shard
    out = np.full((len(rows), shard.stop - shard.start), UNALIGNED, np.uint8)
    edges = np.empty((len(pieces), 2, len(rows)), np.uint8)

    firsts = np.flatnonzero(np.diff(layers, prepend=-1) | np.diff(pieces["spool"], prepend=-1))
    for alike in map(slice, firsts, [*firsts[1:], len(pieces)]):
        spool = index.spool(int(pieces["spool"][alike.start]))
        for group, bases in spool.read_pieces(pieces[alike]):
            some = pieces[alike][group]
            if (clash := _paint(bases, rows, some, reference, out, edges[alike][group])) >= 0:
                raise _clash(folder, some[clash], spool.frames.facts["span"])

    _mark_joints(pieces, edges, reference, out)
    opening = own.offsets[own.opens & (own.offsets >= shard.start)]
    out[:, opening - shard.start] &= 255 - INSERTION
    return store.write(Alignment.BASES, out, 0, shard.start)


def _layers(pieces: Records) -> Ints:
    """The rank of each piece's score within its cluster of overlapping pieces; ties share one."""
    cluster = merge(pieces["point"], pieces["point"] + pieces["length"], abutting=False)[2]
    order = np.lexsort((-pieces["score"], cluster))
    steps = np.cumsum(np.diff(pieces["score"][order], prepend=0) != 0)
    layers = np.empty(len(order), np.int64)
    layers[order] = steps - steps[np.searchsorted(cluster[order], cluster[order])]
    return layers


def _clash(folder: Path, piece: Any, span: list[int] | None) -> InputError:
    """A piece's line counts from the start of its `span`, if its file was read in ranges."""
    path = Path(Record.load(folder).arguments()["alignment"][piece["file"]])
    line = piece["line"] + (first_line_of(path, ByteRange(*span)) - 1 if span else 0)
    return InputError(
        f"{path} line {line}: this block and another give the reference different bases at the "
        "same coordinates. Use alignments to one assembly, check the starts, and name rows like "
        '"species.chromosome".'
    )


@lean_kernel
def _paint(
    bases: Bytes, rows: Ints, pieces: Records, reference: int, out: Bytes, edges: Bytes
) -> int:
    """Copy pieces from `bases` into the vacant cells of `out`, and their edges into `edges`.

    Returns the first piece that disagrees with `out` on the reference, or −1.
    """
    for s in range(len(pieces)):
        piece = pieces[s]
        first, stop = max(-piece.point, 0), min(piece.length, out.shape[1] - piece.point)
        column = piece.column - pieces[0].column
        for i in range(len(rows)):
            columns = bases[rows[i], column : column + piece.length + 2]
            if piece.flip:
                _turn_to_other_strand(columns)
            edges[s, 0, i], edges[s, 1, i] = columns[0], columns[-1]
            new, old = (
                columns[first + 1 : stop + 1],
                out[i, piece.point + first : piece.point + stop],
            )
            if i == reference and _disagree(old, new):
                return s
            for at in range(len(new)):
                fresh, held = new[at], old[at]
                vacant = np.uint8(held & STATE) == UNALIGNED
                old[at] = fresh if vacant else held | fresh & INSERTION
    return -1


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


def _mark_joints(pieces: Records, edges: Bytes, reference: int, out: Bytes) -> None:
    """Mark an insertion where a species does not run straight on from one piece to the next."""
    order = np.argsort(pieces["point"])
    starts, ends = pieces["point"][order], pieces["point"] + pieces["length"]
    before, after = overlapping(ends, ends + 1, starts, starts + 1)
    leaving, arriving = edges[before, 1], edges[order[after], 0]
    broken = (leaving != arriving) & (leaving != NO_EDGE) & (arriving != NO_EDGE)
    broken[:, reference] = False
    joint, species = np.nonzero(broken)
    out[species, starts[after[joint]]] |= INSERTION
