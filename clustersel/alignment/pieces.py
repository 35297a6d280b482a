"""The task that streams one alignment file into scratch, as pieces projected on the reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from clustersel.alignment.anchors import LEFT_OUT, Anchored, anchor_blocks, has_coordinates
from clustersel.alignment.projection import project
from clustersel.alignment.readers import AlignmentFile
from clustersel.alignment.species import UNUSED, Roster
from clustersel.alignment.targets import Targets, load_loci
from clustersel.engine.ahead import map_ahead
from clustersel.errors import quote
from clustersel.formats.aliases import Renaming
from clustersel.jit import Bytes, Ints, Records, record_type
from clustersel.sequence.bases import INVALID, UNALIGNED, encode
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Chromosomes
from clustersel.sequence.sequences import offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Pieces
from clustersel.store.spool import compress, write_spool

PIECE = record_type("chrom start length minus strand named score column line")
"""`start` is on the plus strand. `minus` is the strand that the piece is read on, and `strand` the
one that the store wants. `column` is its left edge's, in the file's spool."""

UNPLACED = -1  # the chromosome of a piece whose file gives no coordinates
BATCH_CELLS = 1 << 23


@dataclass(frozen=True)
class Source:
    """One input file, and where its pieces go."""

    file: AlignmentFile
    number: int
    store: Store


def as_matrix(records: Records) -> Ints:
    return records.view(np.int64).reshape(len(records), records.itemsize // 8)


def as_records(matrix: Ints, dtype: np.dtype[np.void]) -> Records:
    return np.ascontiguousarray(matrix).view(dtype).reshape(len(matrix))


def parse_file(
    roster: Roster, wanted: Store | None, rename: Renaming, threads: int, source: Source
) -> Written:
    """With `wanted` loci, only what lies in them is kept."""
    targets = Targets.of(load_loci(wanted), rename) if wanted else None
    chroms = targets.chroms if targets else Chromosomes()
    sizes: dict[str, int] = {}
    n_species = len(roster.species)
    tables = [np.empty(0, PIECE)]
    genes: list[str] = []
    rows_seen, left_out = np.zeros(n_species, np.int64), np.zeros(len(LEFT_OUT), np.int64)

    def cut() -> Iterator[tuple[Anchored, Ints]]:
        for blocks in anchor_blocks(source.file, roster, targets):
            species = blocks.identities.species
            rows_seen[:] += np.bincount(species - UNUSED, minlength=n_species + 1)[1:]
            left_out[:] += blocks.left_out
            names = _chromosome_names(blocks, source.number, targets)
            sizes.update(zip(names, blocks.batch.rows["source_size"][blocks.anchors], strict=True))
            pieces, cuts = _describe(blocks, names, chroms)
            if targets:
                pieces, cuts = _clip(blocks, pieces, targets)
            if len(pieces):
                tables.append(pieces)
                genes.extend(_gene_names(blocks, cuts[pieces["named"] > 0, 0]))
                parts = offsets_of(pieces["length"] + 2)[:-1] * n_species // BATCH_CELLS
                for part in np.split(cuts, np.flatnonzero(np.diff(parts)) + 1):
                    yield blocks, part

    frames = map_ahead(lambda part: compress(_project(*part, n_species)), cut(), threads)
    written = write_spool(source.store, chain.from_iterable(frames))
    table = np.concatenate(tables)
    table["column"] = offsets_of(table["length"] + 2)[:-1]
    chrom_sizes = np.full(len(chroms.names), MAX_POSITION)
    chrom_sizes[chroms.numbers(list(sizes))] = list(sizes.values())
    return written + source.store.put(
        {
            Pieces.TABLE: as_matrix(table),
            Pieces.CHROM: chroms.names,
            Pieces.CHROM_SIZE: chrom_sizes,
            Pieces.GENE: genes,
            Pieces.ROWS: rows_seen,
            Pieces.LEFT_OUT: left_out,
        }
    )


def _chromosome_names(blocks: Anchored, file_number: int, targets: Targets | None) -> list[str]:
    """The reference's chromosome in each block, or "" where the block has no coordinates.

    A row that names only its species, but is a part of its source, lies on a sequence that is told
    by its file and its size. Wanted loci know that sequence by the name of the species.
    """
    rows = blocks.batch.rows[blocks.anchors]
    chrom_starts = blocks.identities.chrom_starts[blocks.anchors]
    names = blocks.batch.words(chrom_starts, rows["source_end"])
    for i in np.flatnonzero(
        has_coordinates(rows, chrom_starts) & (chrom_starts == rows["source_end"])
    ):
        (species,) = blocks.batch.sources(blocks.anchors[i : i + 1])
        if targets:
            names[i] = species if species in targets.chroms else ""
        else:
            names[i] = f"{species}.file{file_number + 1}.{rows['source_size'][i]}"
    return list(map(targets.rename, names)) if targets else names


def _describe(blocks: Anchored, names: list[str], chroms: Chromosomes) -> tuple[Records, Ints]:
    """The pieces of these blocks, and the cuts that make them. New names are added to `chroms`."""
    rows = blocks.batch.rows[blocks.anchors]
    pieces = np.zeros(len(rows), PIECE)
    pieces["chrom"] = np.where(np.array(names, object) != "", chroms.numbers(names), UNPLACED)
    pieces["minus"] = rows["minus"] * (pieces["chrom"] != UNPLACED)
    flipped = rows["source_size"] - rows["start"] - rows["length"]
    pieces["start"] = np.where(pieces["minus"], flipped, rows["start"])
    pieces["length"], pieces["line"] = rows["length"], rows["line"]
    pieces["named"], pieces["score"] = blocks.upstream, blocks.scores
    pieces["strand"] = pieces["minus"] * blocks.upstream  # a genomic block is turned to plus
    return pieces, np.column_stack([np.arange(len(rows)), 0 * rows["length"], rows["length"]])


def _clip(blocks: Anchored, whole: Records, targets: Targets) -> tuple[Records, Ints]:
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


def _gene_names(blocks: Anchored, which: Ints) -> list[str]:
    chosen, rows = blocks.batch.blocks[which], blocks.batch.rows[blocks.anchors[which]]
    named = chosen["gene_end"] > 0
    return blocks.batch.words(
        np.where(named, chosen["gene"], rows["source"]),
        np.where(named, chosen["gene_end"], rows["source_end"]),
    )


def _project(blocks: Anchored, cuts: Ints, n_species: int) -> Bytes:
    batch, anchors = blocks.batch, blocks.anchors
    out = np.full((n_species, np.sum(cuts[:, 2] - cuts[:, 1] + 2)), UNALIGNED, np.uint8)
    index = np.empty((2, batch.rows["columns"][anchors[cuts[:, 0]]].max()), np.uint32)
    bad = project(
        batch.text, batch.blocks, batch.rows, blocks.identities, anchors, cuts, index, out
    )
    if bad >= 0:
        start = batch.rows["text"][bad : bad + 1]
        letters = batch.words(start, start + batch.rows["columns"][bad])[0]
        column = int(np.argmax(encode(letters) == INVALID))
        raise batch.refuse(
            bad,
            f"column {column + 1:,} of the text is {quote(letters[column])}, which is not a base. "
            'Use IUPAC codes for DNA, "-" for a gap and "." where nothing aligns.',
        )
    return out
