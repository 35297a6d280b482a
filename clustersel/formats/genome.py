"""Genomes as FASTA or 2bit, read one chromosome at a time."""

import logging
from collections.abc import Iterator
from pathlib import Path

from clustersel.errors import InputError, quote
from clustersel.formats.aliases import SAME_NAMES, Renaming
from clustersel.formats.fasta import fasta_records
from clustersel.formats.files import PathLike
from clustersel.formats.twobit import twobit_records
from clustersel.jit import Bytes
from clustersel.sequence.intervals import chrom_key

log = logging.getLogger("clustersel")


def read_chromosomes(path: PathLike, rename: Renaming = SAME_NAMES) -> Iterator[tuple[str, Bytes]]:
    """Each chromosome's name and base codes.

    UCSC's hg19 holds two versions of the mitochondrion, as chrM and chrMT. The first is used.
    """
    seen: dict[str, str] = {}
    is_2bit = Path(path).suffix.lower() == ".2bit"
    for name, bases in twobit_records(path) if is_2bit else fasta_records(path):
        key = chrom_key(rename(name))
        if key not in seen:
            seen[key] = name
            yield rename(name), bases
        elif key == chrom_key("chrM") and name != seen[key]:
            message = "%s has two mitochondria. %s is used, and %s is passed over."
            log.warning(message, path, quote(seen[key]), quote(name))
        else:
            raise InputError(
                f"{path}: {quote(seen[key])} and {quote(name)} name the same chromosome. Keep one."
            )
