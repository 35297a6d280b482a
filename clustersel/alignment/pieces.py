"""The task that streams one alignment file into scratch, as pieces projected on the reference."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clustersel.alignment.pairwise import Pair, read_pairwise
from clustersel.alignment.projection import choose_rows, count_letters, project
from clustersel.alignment.species import UNUSED, Roster, identify_rows, opens_with_genes
from clustersel.alignment.targets import Targets, load_loci
from clustersel.errors import quote
from clustersel.formats.maf import Batch, Records, read_maf
from clustersel.jit import Ints
from clustersel.sequence.bases import INVALID, encode
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Chromosomes
from clustersel.sequence.sequences import offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Pieces

# `start` is on the plus strand. `minus` is the strand that the piece is read on, and `strand` the
# one that the store wants. `column` is the left edge's, in the numbered array `batch`.
PIECE = np.dtype(
    [
        (field, np.int64)
        for field in (
            *("chrom", "start", "length", "minus", "strand", "named", "score"),
            *("batch", "column", "line"),
        )
    ]
)
UNPLACED = -1  # the chromosome of a piece whose file gives no coordinates
LEFT_OUT = ("blocks without the reference", "further copies of a species within a block")

BATCH_CELLS = 1 << 26
CHUNK_CELLS = 1 << 20
MAX_BLOCK_CELLS = 1 << 31


@dataclass(frozen=True)
class Source:
    """One input file, and where its pieces go."""

    path: Path
    store: Store
    pair: Pair | None = None


def as_matrix(records: Records) -> Ints:
    return records.view(np.int64).reshape(len(records), records.itemsize // 8)


def as_records(matrix: Ints, dtype: np.dtype[np.void]) -> Records:
    return np.ascontiguousarray(matrix).view(dtype).reshape(len(matrix))


def parse_file(roster: Roster, wanted: Store | None, source: Source) -> Written:
    """With `wanted` loci, only what lies in them is kept."""
    targets = Targets.of(load_loci(wanted)) if wanted else None
    chroms = targets.chroms if targets else Chromosomes()
    if source.pair and targets:
        batches = read_pairwise(source.path, roster.reference, source.pair, targets)
    else:
        batches = read_maf(source.path)
    written: Written = []
    tables = [np.empty(0, PIECE)]
    genes: list[str] = []
    rows_seen = np.zeros(len(roster.species), np.int64)
    left_out = np.zeros(len(LEFT_OUT), np.int64)
    for blocks in _anchor_blocks(batches, roster):
        rows_seen += np.bincount(blocks.species[blocks.species >= 0], minlength=len(rows_seen))
        left_out += blocks.left_out
        pieces, cuts = _describe(blocks, chroms)
        if targets:
            pieces, cuts = _clip(blocks, pieces, targets)
        if not len(pieces):
            continue
        genes += _gene_names(blocks, cuts[pieces["named"] > 0, 0])
        cells = offsets_of(pieces["length"] + 2)[:-1] * len(roster.species)
        for part in np.split(
            np.arange(len(cuts)), np.flatnonzero(np.diff(cells // BATCH_CELLS)) + 1
        ):
            table = pieces[part]
            edges = offsets_of(table["length"] + 2)
            table["batch"], table["column"] = len(tables), edges[:-1]
            bases = np.empty((len(roster.species), edges[-1]), np.uint8)
            _project(blocks, cuts[part], bases)
            written += _save_batch(source.store, len(tables), bases)
            tables.append(table)
    return written + source.store.put(
        {
            Pieces.TABLE: as_matrix(np.concatenate(tables)),
            Pieces.CHROM: chroms.names,
            Pieces.GENE: genes,
            Pieces.ROWS: rows_seen,
            Pieces.LEFT_OUT: left_out,
        }
    )


@dataclass(frozen=True)
class _Anchored:
    """The blocks of a batch that hold reference bases."""

    batch: Batch
    scores: Ints  # where blocks overlap, the highest wins
    anchors: Ints  # each block's reference row
    upstream: Ints  # whether each block is a gene's upstream window
    species: Ints  # of each row
    chrom_starts: Ints  # of each row
    left_out: tuple[int, int]


def _anchor_blocks(batches: Iterable[Batch], roster: Roster) -> Iterator[_Anchored]:
    reference, gene_layout = roster.species.index(roster.reference), None
    for batch in batches:
        if gene_layout is None:
            gene_layout = opens_with_genes(batch, [*roster.species, *roster.others])
        text, blocks, rows = batch.text, batch.blocks, batch.rows
        species, chrom_starts, gene_named = identify_rows(batch, roster, gene_layout)
        anchors, copies = choose_rows(text, blocks, rows, species, reference, len(roster.species))
        upstream = (blocks["gene_end"] > 0) | gene_named[blocks["row"]]
        for row in copies[upstream[np.searchsorted(blocks["row"], copies, "right") - 1]][:1]:
            raise batch.refuse(
                row,
                "this upstream block already has a row for the species. Start each block with an "
                '"a" line, and check that --reference is the species of the first row.',
            )
        usable = anchors >= 0
        _check_anchors(batch, anchors[usable], chrom_starts, len(roster.species))
        usable[usable] = rows["length"][anchors[usable]] > 0
        species[np.repeat(~usable, blocks["rows"])] = UNUSED
        yield _Anchored(
            replace(batch, blocks=blocks[usable]),
            (rows["length"][anchors] if batch.scores is None else batch.scores)[usable],
            anchors[usable],
            upstream[usable],
            species,
            chrom_starts,
            (int(np.sum(~usable)), len(copies)),
        )


def _check_anchors(batch: Batch, anchors: Ints, chrom_starts: Ints, n_species: int) -> None:
    """Coordinates come from the reference's rows, so their numbers must be right."""
    rows = batch.rows[anchors]
    letters = count_letters(batch.text, rows)
    for i in np.flatnonzero(letters != rows["length"])[:1]:
        raise batch.refuse(
            anchors[i],
            f"the size is {rows['length'][i]:,}, but the row has {letters[i]:,} bases. "
            "Mend the size, since this is the reference.",
        )
    placed = chrom_starts[anchors] < rows["source_end"]
    beyond = rows["start"] + letters > np.minimum(rows["source_size"], MAX_POSITION)
    for i in np.flatnonzero(placed & (beyond | (rows["source_size"] > MAX_POSITION)))[:1]:
        raise batch.refuse(
            anchors[i],
            f"the start plus the size must not pass the source size, nor that {MAX_POSITION:,}. "
            "Mend the numbers.",
        )
    for i in np.flatnonzero(letters * n_species > MAX_BLOCK_CELLS)[:1]:
        raise batch.refuse(
            anchors[i],
            f"this block's bases times the species pass {MAX_BLOCK_CELLS:,}, the limit. Split it.",
        )


def _describe(blocks: _Anchored, chroms: Chromosomes) -> tuple[Records, Ints]:
    """The pieces of these blocks, and the cuts that make them. New names are added to `chroms`."""
    rows = blocks.batch.rows[blocks.anchors]
    names = blocks.batch.words(blocks.chrom_starts[blocks.anchors], rows["source_end"])
    pieces = np.zeros(len(rows), PIECE)
    pieces["chrom"] = np.where(np.array(names, object) != "", chroms.numbers(names), UNPLACED)
    pieces["minus"] = rows["minus"] * (pieces["chrom"] != UNPLACED)
    flipped = rows["source_size"] - rows["start"] - rows["length"]
    pieces["start"] = np.where(pieces["minus"], flipped, rows["start"])
    pieces["length"], pieces["line"] = rows["length"], rows["line"]
    pieces["named"], pieces["score"] = blocks.upstream, blocks.scores
    pieces["strand"] = pieces["minus"] * blocks.upstream  # a genomic block is turned to plus
    return pieces, np.column_stack([np.arange(len(rows)), 0 * rows["length"], rows["length"]])


def _clip(blocks: _Anchored, whole: Records, targets: Targets) -> tuple[Records, Ints]:
    for row in blocks.anchors[whole["chrom"] == UNPLACED][:1]:
        raise blocks.batch.refuse(
            row,
            "the reference has no chromosome here, so the block cannot be placed. Give an "
            'alignment whose rows are named like "hg38.chr1".',
        )
    which, strands, first, stop = targets.clip(
        whole["chrom"], whole["start"], whole["length"], whole["minus"]
    )
    pieces = whole[which]
    pieces["start"] += np.where(pieces["minus"], pieces["length"] - stop, first)
    pieces["length"], pieces["strand"], pieces["named"] = stop - first, strands, 0
    return pieces, np.column_stack([which, first, stop])


def _gene_names(blocks: _Anchored, which: Ints) -> list[str]:
    chosen, rows = blocks.batch.blocks[which], blocks.batch.rows[blocks.anchors[which]]
    named = chosen["gene_end"] > 0
    return blocks.batch.words(
        np.where(named, chosen["gene"], rows["source"]),
        np.where(named, chosen["gene_end"], rows["source_end"]),
    )


def _project(blocks: _Anchored, cuts: Ints, out: Ints) -> None:
    batch = blocks.batch
    arrays = batch.text, batch.blocks, batch.rows, blocks.species, blocks.chrom_starts
    if (bad := project(*arrays, blocks.anchors, cuts, out)) >= 0:
        start = batch.rows["text"][bad : bad + 1]
        letters = batch.words(start, start + batch.rows["columns"][bad])[0]
        column = int(np.argmax(encode(letters) == INVALID))
        raise batch.refuse(
            bad,
            f"column {column + 1:,} of the text is {quote(letters[column])}, which is not a base. "
            'Use IUPAC codes for DNA, "-" for a gap and "." where nothing aligns.',
        )


def _save_batch(store: Store, number: int, bases: Ints) -> Written:
    """One file, in chunks small enough that scattered pieces are cheap to read back."""
    n_species, columns = bases.shape
    width = max(min(CHUNK_CELLS // n_species, columns), 1)
    shard = (n_species, max(-(-columns // width), 1) * width)
    variable = Pieces.BASES.numbered(number)
    return store.declare(variable, bases.shape, (n_species, width), shard) + store.write(
        variable, bases
    )
