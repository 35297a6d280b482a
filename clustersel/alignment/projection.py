"""Kernels that project the rows of MAF blocks on the positions of the reference.

A projected piece has one column for each reference base, and one more on each side for its
edges. An edge is a one-byte signature of where the species' sequence stands at that point. Where
two pieces meet on the reference and a species' edges differ, it has bases between them, or comes
from two places, so the stitch marks an insertion.

A piece is a block, or the part of one that is kept. A block's anchor is its reference row.
"""

from typing import Any

import numpy as np

from clustersel.alignment.species import UNUSED, Identities
from clustersel.jit import Bytes, Ints, Records, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, find_byte, lowest_bit, popcount
from clustersel.sequence.bases import ENCODING, GAP, INSERTION, INVALID, STATE, UNKNOWN

NO_EDGE = 0
_FLUSH, _OVERHANG_LEFT, _OVERHANG_RIGHT, _SIGNATURES = 1, 2, 3, 4  # for rows without coordinates
_DASH, _DOT = b"-."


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
    """Count the columns in which a row has the same known base as the anchor."""
    shared = 0
    for column in range(row.columns):
        state = ENCODING[text[row.text + column]] & STATE
        shared += state < UNKNOWN and state == ENCODING[text[anchor.text + column]] & STATE
    return shared


@kernel
def count_letters(text: Bytes, rows: Records) -> Ints:
    """Count each row's characters other than "-" and ".", WINDOW of them at a time."""
    letters = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        for at in range(0, rows[i].columns, WINDOW):
            letters[i] += popcount(_letter_bits(text[rows[i].text :][: rows[i].columns], at))
    return letters


@lean_kernel
def project(
    text: Bytes,
    blocks: Records,
    rows: Records,
    identities: Identities,
    anchors: Ints,
    cuts: Ints,
    index: Ints,
    out: Bytes,
) -> int:
    """Write pieces side by side into `out`, which has shape (species, column) and is UNALIGNED.

    A cut is a block, and the range of its reference bases to keep. `index` is room for two
    numbers for each column of a block. Returns the first row that holds a character that is not a
    base, or -1.
    """
    at = n_bases = 0
    for c in range(len(cuts)):
        b, first, stop = cuts[c, 0], cuts[c, 1], cuts[c, 2]
        anchor = text[rows[anchors[b]].text :][: rows[anchors[b]].columns]
        if c == 0 or b != cuts[c - 1, 0]:
            n_bases = _index_columns(anchor, index[0], index[1])
        columns = index[0, :n_bases]
        inner = slice(columns[first], columns[stop - 1])
        end = at + stop - first + 1
        for species in range(len(out)):
            out[species, at] = out[species, end] = NO_EDGE
        for r in range(blocks[b].row, blocks[b].row + blocks[b].rows):
            if identities.species[r] == UNUSED:
                continue
            row, piece = rows[r], out[identities.species[r]]
            letters = text[row.text : row.text + row.columns]
            seen = _copy_bases(letters, columns[first:stop], piece[at + 1 : end])
            seen |= _mark_insertions(
                letters[inner], anchor[inner], index[1, inner], piece, at + 1 - first
            )
            before, seen_before = _letters_in(letters[: columns[0]])
            after, seen_after = _letters_in(letters[columns[-1] + 1 :])
            if seen | seen_before | seen_after == INVALID:
                return r
            if identities.chrom_starts[r] == row.source_end and row.length >= row.source_size:
                left = _OVERHANG_LEFT if before else _FLUSH
                right = _OVERHANG_RIGHT if after else _FLUSH
            else:
                left = _signature(identities.hashes[r] >> 8, row, before)
                right = _signature(identities.hashes[r] >> 8, row, row.length - after)
            piece[at] = left if first == 0 else NO_EDGE
            piece[end] = right if stop == n_bases else NO_EDGE
        at = end + 1
    return -1


@lean_kernel
def _index_columns(anchor: Bytes, columns: Ints, before: Ints) -> int:
    """Map a block's columns to its reference bases and back, and return the number of bases.

    `columns` gets the column of each base, and `before` the number of bases before each column.
    """
    n_bases = 0
    for column in range(len(anchor)):
        columns[np.uint64(n_bases)], before[column] = column, n_bases
        n_bases += (anchor[column] != _DASH) & (anchor[column] != _DOT)
    return n_bases


@lean_kernel
def _copy_bases(letters: Bytes, columns: Ints, out: Bytes) -> int:
    """Write the codes of `letters[columns]` to `out`.

    Returns the codes' bitwise OR, which is INVALID only if one of them is.
    """
    seen = 0
    for i in range(len(columns)):
        code = ENCODING[letters[columns[i]]]
        out[i] = code
        seen |= code
    return seen


@lean_kernel
def _mark_insertions(letters: Bytes, anchor: Bytes, before: Ints, out: Bytes, origin: int) -> int:
    """Flag the base after each letter that faces a gap. Returns the OR of those letters' codes."""
    seen = 0
    for at in range(0, len(letters), WINDOW):
        inserted = _letter_bits(letters, at) & ~_letter_bits(anchor, at)
        while inserted:
            column, inserted = np.uint64(at + lowest_bit(inserted)), inserted & inserted - 1
            out[np.uint64(origin + before[column])] |= INSERTION
            seen |= ENCODING[letters[column]]
    return seen


@lean_kernel
def _letter_bits(text: Bytes, at: int) -> int:
    """A bit for each of the WINDOW characters from `at`, set unless it is "-", "." or absent."""
    within = (1 << len(text) - at) - 1 if len(text) - at < WINDOW else -1
    return within & ~(find_byte(text, at, _DASH) | find_byte(text, at, _DOT))


@lean_kernel
def _letters_in(letters: Bytes) -> tuple[int, int]:
    """Count the bases among `letters`, and return that with the bitwise OR of all their codes."""
    count = seen = 0
    for letter in letters:
        count += (ENCODING[letter] & STATE) < GAP
        seen |= ENCODING[letter]
    return count, seen


@lean_kernel
def _signature(source: int, row: Any, passed: int) -> int:
    """Hash the point of a species' genome that lies after `passed` letters of a row into a byte.

    `source` is the hash of the row's chromosome. The result is the same from either strand.
    """
    point = row.source_size - row.start - passed if row.minus else row.start + passed
    return int(_SIGNATURES + (source + point) % (256 - _SIGNATURES))
