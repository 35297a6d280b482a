"""Aligned FASTA, in which a file holds one gene's promoter in several species."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.blocks import MAX_BLOCK_BYTES, Block, Row
from clustersel.formats.fasta import numbered_records
from clustersel.sequence.bases import GAP, LETTERS, REPEAT, STATE, UNALIGNED

_EXTENSIONS = re.compile(
    r"(\.(best|anc|aln|aligned|m?fa|fa?s|fasta|fna|afa|gz|bgz|bz2|xz))+$", re.IGNORECASE
)
_CHARACTERS = np.frombuffer((LETTERS.ljust(REPEAT) + LETTERS.lower()).encode(), np.uint8)
_PRANK_ANCESTOR = re.compile(r"#\d+#")


def read_aligned_fasta(path: Path, species: Collection[str]) -> Block:
    """The file as one block without coordinates, which is named after the file.

    Gaps at either end of a sequence are where it was not sequenced or cut, so they count as
    unaligned. MAFFT writes only lower case, so case marks repeats only if both cases occur.
    """
    records = [
        record
        for record in numbered_records(path, MAX_BLOCK_BYTES)
        if not _PRANK_ANCESTOR.fullmatch(record[1])
    ]
    has_upper_case = any((bases < GAP - 1).any() for *_, bases in records)
    rows: dict[str, Row] = {}
    for line, header, bases in records:
        if len(bases) != len(records[0][2]):
            raise InputError(
                f"{path} line {line}: {quote(header)} has {len(bases):,} columns, and the first "
                f"record {len(records[0][2]):,}. Align the sequences, one gene to a file."
            )
        if (name := _species_of(header, species)) in rows:
            raise InputError(
                f"{path} line {line}: {quote(header)} is a second sequence of {quote(name)}. Give "
                "one gene to a file, with one sequence of each species."
            )
        is_letter = bases & STATE < GAP
        inside = np.maximum.accumulate(is_letter) & np.maximum.accumulate(is_letter[::-1])[::-1]
        codes = np.where(inside, bases if has_upper_case else bases & STATE, UNALIGNED)
        size = int(is_letter.sum())
        rows[name] = Row(line, name, 0, size, False, size, _CHARACTERS[codes].tobytes().decode())
    if not rows:
        raise InputError(f"{path} holds only ancestors. Give the species' own sequences.")
    return Block(0, list(rows.values()), _EXTENSIONS.sub("", path.name))


def _species_of(header: str, species: Collection[str]) -> str:
    """Find the species that a FASTA header names, or return the header if it names none.

    That is the longest species' name that the header starts with, or else ends with, if
    punctuation sets it apart. MAFFT puts _R_ before a sequence that it reversed.
    """
    header = header.removeprefix("_R_")
    cuts = [mark.start() for mark in re.finditer(r"[._|:@/-]", header)]
    parts = [header, *(header[:cut] for cut in reversed(cuts)), *(header[c + 1 :] for c in cuts)]
    return next((part for part in parts if part in species), header)
