"""Cutting the blocks of a batch into pieces, and projecting those on the reference.

A piece is a block, or the part of one that lies in a wanted locus. Projected, it has a column for
each of the reference's bases.
"""

from dataclasses import dataclass

import numpy as np

from clustersel.alignment.anchors import Anchored, has_coordinates
from clustersel.alignment.projection import project
from clustersel.alignment.targets import Targets, on_strand
from clustersel.errors import quote
from clustersel.jit import Bytes, Ints, Records, record_type
from clustersel.sequence.bases import INVALID, UNALIGNED, encode
from clustersel.sequence.intervals import merge
from clustersel.sequence.sequences import offsets_of

PIECE = record_type("point length flip score spool column file line")
"""`point` is where the piece starts on the line of `targets`, or UNPLACED. `flip` is set if the
store wants its other strand. `column` is its left edge's in its `spool`. Where pieces overlap, the
highest `score` wins, and then the first in the files."""

UNPLACED = -1  # the point of a piece whose file gives no coordinates
EDGES = 2  # columns that a projected piece has besides its bases
BATCH_CELLS = 1 << 23


@dataclass(frozen=True)
class Cut:
    """The pieces of one batch, in the order of the file."""

    blocks: Anchored
    chroms: list[str]  # by the numbers that the pieces' points use
    sizes: list[int]  # of those chromosomes, as the rows state them
    pieces: Records  # whose columns count from the batch's first
    ranges: Ints  # rows of a block, and the first and the stop base of its reference
    genes: list[str]  # of each piece, or "" if it is not a gene's upstream window; or none at all


def cut_blocks(blocks: Anchored, file_number: int, targets: Targets | None) -> Cut:
    """With `targets`, only what lies in them is kept, on their strands."""
    rows = blocks.batch.rows[blocks.anchors]
    names, sizes, chroms = _chromosomes(blocks, file_number, targets)
    placed = np.array(list(map(bool, names)), bool)[chroms]
    minus, lengths = (rows["minus"] > 0) & placed, rows["length"]
    starts = np.where(minus, rows["source_size"] - rows["start"] - lengths, rows["start"])
    if targets:
        for row in blocks.anchors[~placed][:1]:
            raise blocks.batch.refuse(
                row,
                "the reference has no chromosome here, so the block cannot be placed. Give an "
                'alignment whose rows are named like "hg38.chr1".',
            )
        numbers = targets.chroms.numbers(names)[chroms]
        which, strands, first, stop = targets.clip(numbers, starts, lengths, minus)
    else:  # a genomic block is turned to plus, and an upstream window stays on its gene's strand
        which, first, stop = np.arange(len(rows)), 0 * lengths, lengths
        strands = (minus & (blocks.upstream > 0)).astype(np.int64)

    pieces = np.zeros(len(which), PIECE)
    starts = starts[which] + np.where(minus[which], lengths[which] - stop, first)
    points = on_strand(chroms[which], strands, starts, stop - first)
    pieces["point"], pieces["length"] = np.where(placed[which], points, UNPLACED), stop - first
    pieces["flip"], pieces["score"] = minus[which] != strands, blocks.scores[which]
    pieces["file"], pieces["line"] = file_number, rows["line"][which]

    # Columns follow the line, so that stitching reads few frames of a file that is not sorted.
    # Pieces that overlap keep the order of the file, which settles their ties.
    places = np.where(placed[which], points, UNPLACED - pieces["length"])
    order = np.argsort(merge(places, places + pieces["length"], abutting=False)[2], kind="stable")
    pieces["column"][order] = offsets_of(pieces["length"][order] + EDGES)[:-1]
    genes = [] if targets or not blocks.upstream.any() else _gene_names(blocks)
    return Cut(blocks, names, sizes, pieces, np.column_stack([which, first, stop]), genes)


def project_pieces(cut: Cut, n_species: int) -> list[Bytes]:
    """The pieces side by side, as matrices by species and column that fit the processor's cache."""
    order = np.argsort(cut.pieces["column"])
    parts = cut.pieces["column"][order] * n_species // BATCH_CELLS
    ranges = np.split(cut.ranges[order], np.flatnonzero(np.diff(parts)) + 1)
    return [_project(cut.blocks, some, n_species) for some in ranges if len(some)]


def _chromosomes(
    blocks: Anchored, file_number: int, targets: Targets | None
) -> tuple[list[str], list[int], Ints]:
    """The names and sizes of the reference's chromosomes in a batch, and each block's among them.

    Blocks without coordinates have the name "". A row that names only its species, but is a part
    of its source, lies on a sequence that is told by its file and its size. Targets know that
    sequence by the name of the species.
    """
    batch, anchors = blocks.batch, blocks.anchors
    rows, chrom_starts = batch.rows[anchors], blocks.identities.chrom_starts[anchors]
    placed = has_coordinates(rows, chrom_starts)
    sources = np.where(placed, blocks.identities.hashes[anchors] ^ rows["source_size"], 0)
    _, firsts, source_of = np.unique(sources, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    firsts, sizes = firsts[order], rows["source_size"][firsts[order]].tolist()
    names = batch.words(chrom_starts[firsts], rows["source_end"][firsts])
    for i, block in enumerate(firsts.tolist()):
        if placed[block] and not names[i]:
            (species,) = batch.sources(anchors[block : block + 1])
            own_sequence = f"{species}.file{file_number + 1}.{sizes[i]}"
            names[i] = species * (species in targets.chroms) if targets else own_sequence
    names = list(map(targets.rename, names)) if targets else names
    return names, sizes, np.argsort(order)[source_of]


def _gene_names(blocks: Anchored) -> list[str]:
    """From a block's "r" line, or else from the name of its first row."""
    own, rows = blocks.batch.blocks, blocks.batch.rows[blocks.anchors]
    named = own["gene_end"] > 0
    starts = np.where(named, own["gene"], rows["source"])
    ends = np.where(named, own["gene_end"], rows["source_end"])
    return blocks.batch.words(starts, np.where(blocks.upstream, ends, starts))


def _project(blocks: Anchored, ranges: Ints, n_species: int) -> Bytes:
    batch, anchors = blocks.batch, blocks.anchors
    out = np.full((n_species, np.sum(ranges[:, 2] - ranges[:, 1] + EDGES)), UNALIGNED, np.uint8)
    index = np.empty((2, batch.rows["columns"][anchors[ranges[:, 0]]].max()), np.uint32)
    bad = project(
        batch.text, batch.blocks, batch.rows, blocks.identities, anchors, ranges, index, out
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
