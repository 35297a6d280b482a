"""Kernels that project the rows of MAF blocks on the positions of the reference.

A projected piece has one column for each reference base, and one more on each side for its
edges. An edge is a one-byte signature of where the species' sequence stands at that point. Where
two pieces meet on the reference and a species' edges differ, it has bases between them, or comes
from two places, so the stitch marks an insertion.
"""

from typing import Any

import numpy as np

from clustersel.alignment.species import UNUSED, hash_name
from clustersel.formats.maf import Records
from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import ENCODING, GAP, INSERTION, INVALID, STATE, UNALIGNED, UNKNOWN

NO_EDGE = 0
_FLUSH, _OVERHANG_LEFT, _OVERHANG_RIGHT, _SIGNATURES = 1, 2, 3, 4  # for rows without coordinates


@kernel
def choose_rows(
    text: Bytes, blocks: Records, rows: Records, species: Ints, reference: int, n_species: int
) -> tuple[Ints, Ints]:
    """Keep one row of each species in each block, and set `species` to UNUSED for the rest.

    The reference's first row anchors the block. Of another species' copies, the one that shares
    most bases with it is kept. Returns each block's anchor (-1 if none), and the copies dropped.
    """
    anchors = np.full(len(blocks), -1)
    dropped = []
    kept = np.full(n_species, -1)
    for b in range(len(blocks)):
        first, stop = blocks[b].row, blocks[b].row + blocks[b].rows
        for row in range(stop - 1, first - 1, -1):
            if species[row] == reference:
                anchors[b] = row
        for row in range(first, stop):
            if species[row] == UNUSED or anchors[b] < 0:
                continue
            rival = kept[species[row]]
            if rival < first:
                kept[species[row]] = row
                continue
            anchor, loser = rows[anchors[b]], row
            if _shared(text, rows[row], anchor) > _shared(text, rows[rival], anchor):
                kept[species[row]], loser = row, rival
            species[loser] = UNUSED
            dropped.append(loser)
    return anchors, np.array(dropped, np.int64)


@kernel
def _shared(text: Bytes, row: Any, anchor: Any) -> int:
    shared = 0
    for column in range(row.columns):
        state = ENCODING[text[row.text + column]] & STATE
        shared += state < UNKNOWN and state == ENCODING[text[anchor.text + column]] & STATE
    return shared


@kernel
def count_letters(text: Bytes, rows: Records) -> Ints:
    """The characters of each row that are neither "-" nor "."."""
    letters = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        row = text[rows[i].text : rows[i].text + rows[i].columns]
        count = 0
        for column in range(len(row)):
            count += (row[column] != 45) & (row[column] != 46)
        letters[i] = count
    return letters


@kernel
def project(
    text: Bytes,
    blocks: Records,
    rows: Records,
    species: Ints,
    chrom_starts: Ints,
    anchors: Ints,
    cuts: Ints,
    out: Bytes,
) -> int:
    """Write pieces side by side into `out`, which has shape (species, column).

    A cut is a block, and the range of its reference bases to keep. Returns the first row that
    holds a character that is not a base, or -1.
    """
    out[:] = UNALIGNED
    at, indexed = 0, -1
    columns, gaps, followers = _index_columns(text[:0])
    for b, first, stop in cuts:
        if b != indexed:
            anchor = rows[anchors[b]]
            columns, gaps, followers = _index_columns(text[anchor.text :][: anchor.columns])
            indexed = b
        inner = slice(np.searchsorted(followers, first + 1), np.searchsorted(followers, stop))
        end = at + stop - first + 1
        out[:, at] = NO_EDGE
        out[:, end] = NO_EDGE
        for r in range(blocks[b].row, blocks[b].row + blocks[b].rows):
            if species[r] == UNUSED:
                continue
            row, piece = rows[r], out[species[r]]
            letters = text[row.text : row.text + row.columns]
            seen = _copy_bases(letters, columns[first:stop], piece[at + 1 : end])
            seen |= _mark_insertions(letters, gaps[inner], followers[inner], piece, at + 1 - first)
            before, seen_before = _letters_in(letters[: columns[0]])
            after, seen_after = _letters_in(letters[columns[-1] + 1 :])
            if seen | seen_before | seen_after == INVALID:
                return r
            if chrom_starts[r] == row.source_end:
                left = _OVERHANG_LEFT if before else _FLUSH
                right = _OVERHANG_RIGHT if after else _FLUSH
            else:
                source = hash_name(text[row.source : row.source_end]) >> 8
                left = _signature(source, row, before)
                right = _signature(source, row, row.length - after)
            piece[at] = left if first == 0 else NO_EDGE
            piece[end] = right if stop == len(columns) else NO_EDGE
        at = end + 1
    return -1


@kernel
def _index_columns(anchor: Bytes) -> tuple[Ints, Ints, Ints]:
    """The columns with a reference base; those without; and the base that follows each of those."""
    columns = np.empty(len(anchor), np.uint32)
    gaps, followers = np.empty_like(columns), np.empty_like(columns)
    n_bases = 0
    for column in range(len(anchor)):
        columns[n_bases] = gaps[column - n_bases] = column
        followers[column - n_bases] = n_bases
        n_bases += (anchor[column] != 45) & (anchor[column] != 46)
    n_gaps = len(anchor) - n_bases
    return columns[:n_bases], gaps[:n_gaps], followers[:n_gaps]


@kernel
def _copy_bases(letters: Bytes, columns: Ints, out: Bytes) -> int:
    """Returns the codes' bitwise OR, which is INVALID only if one of them is."""
    seen = 0
    for i in range(len(columns)):
        code = ENCODING[letters[columns[i]]]
        out[i] = code
        seen |= code
    return seen


@kernel
def _mark_insertions(letters: Bytes, gaps: Ints, followers: Ints, out: Bytes, origin: int) -> int:
    seen = 0
    for i in range(len(gaps)):
        code = ENCODING[letters[gaps[i]]]
        out[np.uint64(origin + followers[i])] |= INSERTION * ((code & STATE) < GAP)
        seen |= code
    return seen


@kernel
def _letters_in(letters: Bytes) -> tuple[int, int]:
    count = seen = 0
    for letter in letters:
        count += (ENCODING[letter] & STATE) < GAP
        seen |= ENCODING[letter]
    return count, seen


@kernel
def _signature(source: int, row: Any, passed: int) -> int:
    """Of the point after `passed` letters of a row. It is the same from either strand."""
    point = row.source_size - row.start - passed if row.minus else row.start + passed
    return int(_SIGNATURES + (source + point) % (256 - _SIGNATURES))
