"""FASTA files."""

from collections.abc import Iterator
from typing import TextIO

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import MAX_LINE, PathLike, open_text
from clustersel.jit import Bytes
from clustersel.limits import MAX_SITE
from clustersel.sequence.bases import INVALID, decode, encode
from clustersel.sequence.sequences import Sequences

MAX_CHROMOSOME = 1 << 32

_BLANKS = str.maketrans("", "", " \t\n")


def read_fasta(path: PathLike) -> Sequences:
    """Read a whole FASTA file of binding sites, or of other sequences up to MAX_SITE bases."""
    names, rows = zip(*fasta_records(path, MAX_SITE), strict=True)
    return Sequences.join(names, rows)


def fasta_records(path: PathLike, limit: int = MAX_CHROMOSOME) -> Iterator[tuple[str, Bytes]]:
    """The first word of each header and the record's base codes, one record at a time."""
    return ((name, bases) for _, name, bases in numbered_records(path, limit))


def numbered_records(path: PathLike, limit: int) -> Iterator[tuple[int, str, Bytes]]:
    """Yield each record's line number, name and base codes. One over `limit` bases is an error."""
    with open_text(path) as text:
        line = 1
        while (first := text.read(1)).isspace():
            line += first == "\n"
        if first != ">":
            problem = f"line {line}: expected a header" if first else "has no header"
            raise InputError(f'{path} {problem} such as ">name". Give a FASTA file.')
        longest = 2 * limit + MAX_LINE  # characters, with the header and the line ends
        for record in _split_records(text, longest):
            name, bases = _parse_record(record, path, line)
            if len(bases) > limit or len(record) > longest:
                raise InputError(
                    f"{path} line {line}: record {quote(name)} is over {limit:,} bases, the limit "
                    "here. Check that this is the right file."
                )
            yield line, name, bases
            line += record.count("\n") + 1


def _split_records(text: TextIO, longest: int) -> Iterator[str]:
    """Yield the text of each record, from after its ">".

    Reading stops within a record once it has over `longest` characters.
    """
    parts: list[str] = []
    held = ""  # a block's last line end, which a ">" may follow
    while sum(map(len, parts)) <= longest and (block := text.read(1 << 22)):
        block = held + block
        held = "\n" if block.endswith("\n") else ""
        head, *others = block.removesuffix(held).split("\n>")
        parts.append(head)
        for other in others:
            yield "".join(parts)
            parts = [other]
    yield "".join(parts)


def _parse_record(record: str, path: PathLike, line: int) -> tuple[str, Bytes]:
    header, _, body = record.partition("\n")
    if not header.split():
        raise InputError(f'{path} line {line}: the header has no name. Put one after ">".')
    name = header.split()[0]
    letters = body.translate(_BLANKS)
    bases = encode(letters)
    if len(bases) and bases.max() == INVALID:
        letter = letters[np.argmax(bases)]
        line += 1 + body.count("\n", 0, body.index(letter))
        raise InputError(
            f"{path} line {line}: record {quote(name)} holds {quote(letter)}, which is not a "
            "base. Use A, C, G, T, N or another IUPAC code for DNA."
        )
    return name, bases


def format_fasta(sequences: Sequences) -> Iterator[str]:
    for i, name in enumerate(sequences.names):
        yield f">{name}\n{decode(sequences[i])}\n"
