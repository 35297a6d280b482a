"""Alignment files of every format, as the batches of blocks that a MAF file gives."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustersel.alignment.chain_blocks import chain_blocks
from clustersel.alignment.species import Roster, match_species
from clustersel.alignment.targets import Targets
from clustersel.errors import InputError, examples, quote
from clustersel.formats.aligned_fasta import read_aligned_fasta
from clustersel.formats.axt import read_axt
from clustersel.formats.blocks import MAX_BLOCK_BYTES, Batch, batch_blocks
from clustersel.formats.files import read_lines
from clustersel.formats.maf import NoRowsError, read_maf

log = logging.getLogger("clustersel")

_FIRST_LOOK = 1 << 14  # bytes, which tell whether a MAF file names its species


@dataclass(frozen=True)
class AlignmentFile:
    """A file, and what it leaves unsaid. A pairwise file's first sequence is the reference."""

    path: Path
    format: str  # "maf", "fasta", "axt", "chain", or "pairwise maf" if its rows name no species
    query: str | None = None  # the second species of a pairwise file
    genomes: tuple[Path, Path] | None = None  # a chain's target and query

    @property
    def is_pairwise(self) -> bool:
        return self.format not in ("maf", "fasta")


def recognise(paths: Sequence[Path], species: Collection[str]) -> list[AlignmentFile]:
    """Each file's format. MAF files without rows are reported and left out, unless all are so."""
    files, empty = [], []
    for path in paths:
        try:
            files.append(AlignmentFile(path, _format_of(path, species)))
        except NoRowsError:
            empty.append(path.name)
            if len(empty) == len(paths):
                raise
    if empty:
        log.warning("%d files hold no aligned rows: %s.", len(empty), examples(empty))
    return files


def _format_of(path: Path, species: Collection[str]) -> str:
    """LAST and lastz name a MAF row after its sequence alone, and write two rows to a block."""
    word = next((line.split()[0] for _, line in read_lines(path, MAX_BLOCK_BYTES)), "")
    if word[:1] == ">" or word == "chain" or word.isdecimal():
        return "fasta" if word[0] == ">" else "chain" if word == "chain" else "axt"
    batch = next(read_maf(path, _FIRST_LOOK))
    nameless = (
        np.all(batch.blocks["rows"] == 2) and match_species(batch, list(species))[0].max() < 0
    )
    return "pairwise maf" if nameless else "maf"


def assign_queries(
    files: Sequence[AlignmentFile],
    reference: str,
    others: Sequence[str],
    genomes: Mapping[str, Path | None],
) -> list[AlignmentFile]:
    """Give each pairwise file its second species: the one in its name, or else by their order."""
    named = [_species_in(file.path.name, others) for file in files]
    for file, names in zip(files, named, strict=True):
        if file.is_pairwise and len(names) != 1:
            if len(files) != len(others):
                raise InputError(
                    f"{file.path} is pairwise and does not say its second species. Give one "
                    f"file for each of {examples(others)}, in that order, or put the species in "
                    "the files' names."
                )
            named = [[name] for name in others]
            break
    return [
        _with_query(file, reference, names[0], genomes) if file.is_pairwise else file
        for file, names in zip(files, named, strict=True)
    ]


def _species_in(file_name: str, species: Sequence[str]) -> list[str]:
    """Those that a file's name holds: as words if any, and not as parts of a longer one's name."""
    held = [name for name in species if name.lower() in file_name.lower()]
    held = [a for a in held if not any(a != b and a.lower() in b.lower() for b in held)]
    stem = file_name.lower()
    words = [x for x in held if re.search(rf"(?<![a-z]){re.escape(x.lower())}(?![a-z])", stem)]
    return words or [name for name in held if len(name) > 2]


def _with_query(
    file: AlignmentFile, reference: str, query: str, genomes: Mapping[str, Path | None]
) -> AlignmentFile:
    if file.format != "chain":
        return AlignmentFile(file.path, file.format, query)
    if (target_genome := genomes.get(reference)) and (query_genome := genomes.get(query)):
        return AlignmentFile(file.path, file.format, query, (target_genome, query_genome))
    raise InputError(
        f"{file.path} is a chain file, which holds no bases. Give axt or MAF; or, to `selection`, "
        f"the genome of {quote(query)} with --sister-genome or --outgroup-genome."
    )


def read_batches(
    file: AlignmentFile, roster: Roster, targets: Targets | None = None
) -> Iterator[Batch]:
    """A chain file is read only at the `targets`, since its bases come from elsewhere."""
    path, pair = file.path, (roster.reference, str(file.query))
    if file.format == "fasta":
        return batch_blocks(path, [read_aligned_fasta(path, roster.names)])
    if file.format == "axt":
        return batch_blocks(path, read_axt(path, *pair))
    if file.genomes and targets:
        return batch_blocks(path, chain_blocks(path, pair, file.genomes, targets))
    return read_maf(path)
