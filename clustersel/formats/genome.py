"""Genomes as FASTA or 2bit, read one chromosome at a time."""

import struct
from collections.abc import Iterator
from pathlib import Path

from clustersel.errors import InputError, quote
from clustersel.formats.fasta import fasta_records
from clustersel.formats.files import PathLike, reading
from clustersel.jit import Bytes
from clustersel.sequence.bases import encode
from clustersel.sequence.intervals import chrom_key


def read_chromosomes(path: PathLike) -> Iterator[tuple[str, Bytes]]:
    seen: dict[str, str] = {}
    is_2bit = Path(path).suffix.lower() == ".2bit"
    for name, bases in _twobit_records(path) if is_2bit else fasta_records(path):
        if chrom_key(name) in seen:
            raise InputError(
                f"{path}: {quote(seen[chrom_key(name)])} and {quote(name)} name the same "
                "chromosome. Keep one."
            )
        seen[chrom_key(name)] = name
        yield name, bases


def _twobit_records(path: PathLike) -> Iterator[tuple[str, Bytes]]:
    from Bio.SeqIO.TwoBitIO import TwoBitIterator

    with reading(path), Path(path).open("rb") as stream:
        try:
            for record in TwoBitIterator(stream):
                yield record.id, encode(str(record.seq))
        except (ValueError, RuntimeError, struct.error) as error:
            raise InputError(f"{path} is not a whole 2bit file ({error}). Copy it again.") from None
