"""Laying out the store: pieces that touch on a strand join into regions, each position once."""

from collections.abc import Sequence

import numpy as np

from clustersel.alignment.overlaps import place_windows
from clustersel.alignment.pieces import PIECE, UNPLACED, Source, as_matrix, as_records
from clustersel.alignment.targets import on_strand
from clustersel.jit import Ints, Records, record_type
from clustersel.sequence.bases import STATE
from clustersel.sequence.intervals import merge, off_line, overlapping, spread
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.sequences import Sequences, offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Alignment, Pieces, Spans
from clustersel.store.spool import Spool

SPAN = record_type("offset length flip layer file column line")
"""A span puts a whole piece at `offset` in the store, reverse-complemented if `flip`. Spans are
painted layer by layer, and each cell keeps the first base that it gets."""


def lay_out(
    sources: Sequence[Source], reference: int, loci: Loci | None, scratch: Store, store: Store
) -> Written:
    """Write the store's regions and loci, and the spans that will fill it.

    The regions are the union of the `loci`, or without them of the pieces.
    """
    chroms = Chromosomes()
    pieces, files = _gather_pieces(sources, reference, chroms)
    starts = on_strand(pieces["chrom"], pieces["strand"], pieces["start"])
    ends = starts + pieces["length"]
    if loci is None:
        names = [name for source in sources for name in source.store.read(Pieces.GENE).tolist()]
        locus_starts, locus_ends = starts[pieces["named"] > 0], ends[pieces["named"] > 0]
        region_starts, region_ends, _ = merge(starts, ends, abutting=True)
    else:
        names = loci.names.tolist()
        locus_starts = on_strand(chroms.numbers(loci.chroms), loci.minus, loci.starts)
        locus_ends = locus_starts + loci.ends - loci.starts
        region_starts, region_ends, _ = merge(locus_starts, locus_ends, abutting=True)
    lines, positions = off_line(region_starts)
    lengths = region_ends - region_starts

    # Regions stand in the order of the files, so that stitching reads the scratch in order.
    first_piece = np.full(len(lengths), len(pieces))
    np.minimum.at(first_piece, np.searchsorted(region_ends, ends), np.arange(len(pieces)))
    order = np.argsort(first_piece, kind="stable")
    offsets = np.empty(len(order), np.int64)
    offsets[order] = offsets_of(lengths[order])[:-1]

    def place(starts: Ints, ends: Ints) -> Ints:
        region = np.searchsorted(region_ends, ends)
        into = np.where(
            lines[region] % 2, region_ends[region] - ends, starts - region_starts[region]
        )
        return np.asarray(offsets[region] + into)

    spans = np.empty(len(pieces), SPAN)
    spans["offset"], spans["file"] = place(starts, ends), files
    spans["flip"] = pieces["minus"] != pieces["strand"]
    spans["layer"] = _layers(starts, ends, pieces["score"])
    for field in ("length", "column", "line"):
        spans[field] = pieces[field]
    spans = spans[np.argsort(spans["offset"], kind="stable")]
    named = np.minimum(lines[order] // 2, len(chroms.names))
    return scratch.put({Spans.TABLE: as_matrix(spans)}) + store.put(
        {
            Alignment.REGION_CHROM: np.array([*chroms.names, ""], object)[named],
            Alignment.REGION_START: positions[order],
            Alignment.REGION_STRAND: np.where(lines[order] % 2, -1, 1),
            Alignment.REGION_OFFSET: offsets[order],
            Alignment.REGION_LENGTH: lengths[order],
            Alignment.LOCUS: names,
            Alignment.LOCUS_OFFSET: place(locus_starts, locus_ends),
            Alignment.LOCUS_LENGTH: locus_ends - locus_starts,
        }
    )


def count_uncovered(scratch: Store, store: Store) -> int:
    spans = as_records(scratch.read(Spans.TABLE), SPAN)
    starts, ends, _ = merge(spans["offset"], spans["offset"] + spans["length"], abutting=True)
    offsets = store.read(Alignment.LOCUS_OFFSET)
    covered, _ = overlapping(offsets, offsets + store.read(Alignment.LOCUS_LENGTH), starts, ends)
    return len(offsets) - len(np.unique(covered))


def _layers(starts: Ints, ends: Ints, scores: Ints) -> Ints:
    """The rank of each piece's score within its cluster of overlapping pieces; ties share one."""
    cluster = merge(starts, ends, abutting=False)[2]
    order = np.lexsort((-scores, cluster))
    steps = np.cumsum(np.diff(scores[order], prepend=0) != 0)
    layers = np.empty(len(order), np.int64)
    layers[order] = steps - steps[np.searchsorted(cluster[order], cluster[order])]
    return layers


def _gather_pieces(
    sources: Sequence[Source], reference: int, chroms: Chromosomes
) -> tuple[Records, Ints]:
    """Every file's pieces, with their files. Pieces without coordinates get contigs, numbered
    after the chromosomes."""
    tables = []
    for source in sources:
        table = as_records(source.store.read(Pieces.TABLE), PIECE)
        numbers = chroms.numbers(source.store.read(Pieces.CHROM).tolist())
        table["chrom"] = np.append(numbers, UNPLACED)[table["chrom"]]
        tables.append(table)
    pieces = np.concatenate(tables)
    if (unplaced := pieces["chrom"] == UNPLACED).any():
        contigs, pieces["start"][unplaced] = place_windows(_unplaced(sources, tables, reference))
        pieces["chrom"][unplaced] = len(chroms.names) + contigs
    return pieces, np.repeat(np.arange(len(tables)), [len(table) for table in tables])


def _unplaced(sources: Sequence[Source], tables: Sequence[Records], reference: int) -> Sequences:
    """The reference's bases in the pieces that have no coordinates."""
    rows, lengths = [], []
    for source, table in zip(sources, tables, strict=True):
        spool, unplaced = Spool(source.store), table[table["chrom"] == UNPLACED]
        for run in spool.runs(unplaced["column"], unplaced["length"] + 2):
            starts, sizes = unplaced["column"][run] + 1, unplaced["length"][run]
            bases = spool.read(starts[0], starts[-1] + sizes[-1])[reference]
            rows.append(bases[spread(starts - starts[0], sizes)] & STATE)
        lengths += unplaced["length"].tolist()
    return Sequences([""] * len(lengths), np.concatenate(rows), offsets_of(lengths))
