"""Laying out the store: pieces that touch on a strand join into regions, each position once."""

from collections.abc import Sequence

import numpy as np

from clustersel.alignment.overlaps import place_windows
from clustersel.alignment.pieces import PIECE, UNPLACED, Source, as_matrix, as_records
from clustersel.formats.maf import Records
from clustersel.jit import Ints
from clustersel.sequence.bases import STATE
from clustersel.sequence.intervals import chrom_key, merge, off_line, on_line, spread
from clustersel.sequence.sequences import Sequences, offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Alignment, Pieces, Spans

# A span puts a whole piece at `offset` in the store, reverse-complemented if `flip`.
SPAN = np.dtype(
    [(field, np.int64) for field in ("offset", "length", "flip", "file", "batch", "column", "line")]
)


def lay_out(sources: Sequence[Source], reference: int, scratch: Store, store: Store) -> Written:
    """Write the store's regions and loci, and the spans that will fill it."""
    pieces, files, chroms = _gather_pieces(sources, reference)

    # A genomic block is turned to the plus strand; an upstream window keeps its gene's.
    minus = pieces["minus"] * pieces["upstream"]
    starts = on_line(2 * pieces["chrom"] + minus, pieces["start"])
    ends = starts + pieces["length"]
    region_starts, region_ends, region_of = merge(starts, ends, abutting=True)

    # Regions stand in the order of the file, so that stitching reads the scratch in order.
    order = np.argsort(np.unique(region_of, return_index=True)[1])
    lengths = region_ends - region_starts
    region_offsets = np.empty(len(order), np.int64)
    region_offsets[order] = offsets_of(lengths[order])[:-1]
    into = np.where(minus, region_ends[region_of] - ends, starts - region_starts[region_of])

    spans = np.empty(len(pieces), SPAN)
    spans["offset"] = region_offsets[region_of] + into
    spans["flip"], spans["file"] = pieces["minus"] != minus, files
    for field in ("length", "batch", "column", "line"):
        spans[field] = pieces[field]

    lines, positions = off_line(region_starts[order])
    genes = spans[pieces["upstream"] > 0]
    return scratch.put(
        {Spans.TABLE: as_matrix(spans[np.argsort(spans["offset"], kind="stable")])}
    ) + store.put(
        {
            Alignment.REGION_CHROM: np.array(chroms, object)[lines // 2],
            Alignment.REGION_START: positions,
            Alignment.REGION_STRAND: np.where(lines % 2, -1, 1),
            Alignment.REGION_OFFSET: region_offsets[order],
            Alignment.REGION_LENGTH: lengths[order],
            Alignment.LOCUS: [name for s in sources for name in s.store.read(Pieces.GENE).tolist()],
            Alignment.LOCUS_OFFSET: genes["offset"],
            Alignment.LOCUS_LENGTH: genes["length"],
        }
    )


def _gather_pieces(sources: Sequence[Source], reference: int) -> tuple[Records, Ints, list[str]]:
    """Every file's pieces with the chromosomes numbered alike, their files, and those names."""
    tables = []
    chroms: list[str] = []
    numbers: dict[str, int] = {}
    for source in sources:
        table = as_records(source.store.read(Pieces.TABLE), PIECE)
        renumbered = []
        for name in source.store.read(Pieces.CHROM).tolist():
            renumbered.append(numbers.setdefault(chrom_key(name), len(numbers)))
            if len(numbers) > len(chroms):
                chroms.append(name)
        table["chrom"] = np.array([*renumbered, UNPLACED])[table["chrom"]]
        tables.append(table)
    pieces = np.concatenate(tables)
    if (unplaced := pieces["chrom"] == UNPLACED).any():
        contigs, pieces["start"][unplaced] = place_windows(_unplaced(sources, tables, reference))
        pieces["chrom"][unplaced] = len(chroms) + contigs
        chroms += [""] * (contigs.max() + 1)
    return pieces, np.repeat(np.arange(len(tables)), [len(table) for table in tables]), chroms


def _unplaced(sources: Sequence[Source], tables: Sequence[Records], reference: int) -> Sequences:
    """The reference's bases in the pieces that have no coordinates."""
    rows, lengths = [], []
    for source, table in zip(sources, tables, strict=True):
        unplaced = table[table["chrom"] == UNPLACED]
        for batch in np.unique(unplaced["batch"]):
            pieces = unplaced[unplaced["batch"] == batch]
            row = source.store.read(Pieces.BASES.numbered(batch), slice(reference, reference + 1))
            rows.append(row[0, spread(pieces["column"] + 1, pieces["length"])] & STATE)
            lengths += pieces["length"].tolist()
    return Sequences([""] * len(lengths), np.concatenate(rows), offsets_of(lengths))
