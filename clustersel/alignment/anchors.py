"""Finding and checking the reference's row in each block, which gives the block its place.

That row is called the block's anchor.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from clustersel.alignment.projection import choose_rows, count_letters
from clustersel.alignment.readers import GENE_MAF, PAIRWISE_MAF, AlignmentFile
from clustersel.alignment.species import (
    UNUSED,
    Identities,
    Roster,
    identify_pairs,
    identify_rows,
)
from clustersel.formats.blocks import Batch
from clustersel.jit import Flags, Ints, Records
from clustersel.sequence.intervals import MAX_POSITION

LEFT_OUT = ("blocks without the reference", "further copies of a species within a block")
MAX_BLOCK_CELLS = 1 << 31


@dataclass(frozen=True)
class Anchored:
    """The blocks of a batch that hold reference bases."""

    batch: Batch
    scores: Ints  # where blocks overlap, the highest wins
    anchors: Ints  # each block's reference row
    upstream: Ints  # whether each block is a gene's upstream window
    identities: Identities
    left_out: tuple[int, int]
    size: int  # the bytes of the file that the batch took, with the blocks that are left out


def anchor_blocks(
    batches: Iterable[Batch], file: AlignmentFile, roster: Roster
) -> Iterator[Anchored]:
    """Find the reference's row in each block of a file's batches."""
    reference = roster.species.index(roster.reference)
    for batch in batches:
        text, blocks, rows = batch.text, batch.blocks, batch.rows
        if file.format == PAIRWISE_MAF:
            identities = identify_pairs(batch, roster, str(file.query))
        else:
            identities = identify_rows(batch, roster, file.format == GENE_MAF)
        species, chrom_starts, _, gene_named = identities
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
        yield Anchored(
            replace(batch, blocks=blocks[usable]),
            (rows["length"][anchors] if batch.scores is None else batch.scores)[usable],
            anchors[usable],
            upstream[usable],
            identities,
            (int(np.sum(~usable)), len(copies)),
            int(rows["text"][-1] + rows["columns"][-1] - blocks["offset"][0]),
        )


def has_coordinates(rows: Records, chrom_starts: Ints) -> Flags:
    """Whether each row names a chromosome, or else is only a part of its source."""
    return np.asarray((chrom_starts < rows["source_end"]) | (rows["length"] < rows["source_size"]))


def _check_anchors(batch: Batch, anchors: Ints, chrom_starts: Ints, n_species: int) -> None:
    """Refuse a reference row whose size or coordinates are wrong, or whose block is too large.

    Coordinates come from these rows alone, so their numbers must be right.
    """
    rows = batch.rows[anchors]
    letters = count_letters(batch.text, rows)
    for i in np.flatnonzero(letters != rows["length"])[:1]:
        raise batch.refuse(
            anchors[i],
            f"the size is {rows['length'][i]:,}, but the row has {letters[i]:,} bases. "
            "Mend the size, since this is the reference.",
        )
    placed = has_coordinates(rows, chrom_starts[anchors])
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
