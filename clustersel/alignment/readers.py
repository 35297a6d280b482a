"""Alignment files of every format, as the batches of blocks that a MAF file gives."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from clustersel.alignment.chain_blocks import chain_blocks
from clustersel.alignment.species import Roster, match_species, opens_with_genes
from clustersel.alignment.targets import Targets
from clustersel.errors import InputError, examples, quote
from clustersel.formats.aligned_fasta import read_aligned_fasta
from clustersel.formats.axt import read_axt
from clustersel.formats.blocks import MAX_BLOCK_BYTES, Batch, batch_blocks
from clustersel.formats.files import read_lines
from clustersel.formats.maf import read_maf

MAF, FASTA, AXT, CHAIN = "maf", "fasta", "axt", "chain"
GENE_MAF = "gene maf"  # the first row of each block is named after a gene
PAIRWISE_MAF = "pairwise maf"  # rows are named after their sequences alone, as LAST and lastz do

_FIRST_LOOK = 1 << 12  # bytes, which tell how a MAF file names its rows


@dataclass(frozen=True)
class AlignmentFile:
    """A file, and what it leaves unsaid. A pairwise file's first sequence is the reference."""

    path: Path
    format: str
    query: str | None = None  # the second species of a pairwise file
    genomes: tuple[Path, Path] | None = None  # a chain's target and query

    @classmethod
    def recognise(cls, path: Path, species: Collection[str]) -> "AlignmentFile":
        """Tell a file's format from its start. A MAF file without rows raises `NoRowsError`."""
        word = next((line.split()[0] for _, line in read_lines(path, MAX_BLOCK_BYTES)), "")
        if word[:1] == ">" or word == CHAIN or word.isdecimal():
            return cls(path, FASTA if word[0] == ">" else CHAIN if word == CHAIN else AXT)
        batch, names = next(read_maf(path, _FIRST_LOOK)), list(species)
        if np.all(batch.blocks["rows"] == 2) and match_species(batch, names)[0].max() < 0:
            return cls(path, PAIRWISE_MAF)
        by_genes = opens_with_genes(batch, names) and opens_with_genes(next(read_maf(path)), names)
        return cls(path, GENE_MAF if by_genes else MAF)

    @property
    def is_maf(self) -> bool:
        return self.format in (MAF, GENE_MAF, PAIRWISE_MAF)

    @property
    def is_pairwise(self) -> bool:
        return self.format in (AXT, CHAIN, PAIRWISE_MAF)

    def batches(self, roster: Roster, targets: Targets | None = None) -> Iterator[Batch]:
        """A chain file is read only at the `targets`, since its bases come from elsewhere."""
        path, pair = self.path, (roster.reference, str(self.query))
        if self.format == FASTA:
            return batch_blocks(path, [read_aligned_fasta(path, roster.names)])
        if self.format == AXT:
            return batch_blocks(path, read_axt(path, *pair))
        if self.genomes and targets:
            return batch_blocks(path, chain_blocks(path, pair, self.genomes, targets))
        return read_maf(path)


@dataclass(frozen=True)
class Naming:
    """What tells the species in the files of a run."""

    roster: Roster
    in_order: bool  # whether the files may be one for each species but the reference, in turn
    genomes: Mapping[str, Path | None] = field(default_factory=dict)  # for chain files

    @classmethod
    def of(
        cls, paths: Sequence[Path], roster: Roster, genomes: Mapping[str, Path | None]
    ) -> "Naming":
        others = roster.besides_reference
        in_order = len(paths) == len(others) and all(
            len(named := _species_in(path.name, others)) != 1 or named == [due]
            for path, due in zip(paths, others, strict=True)
        )
        return cls(roster, in_order, genomes)

    def open(self, path: Path, number: int) -> AlignmentFile:
        """A pairwise file's second species is the one in its name, or else follows from its
        `number` among the files."""
        file, others = (
            AlignmentFile.recognise(path, self.roster.names),
            self.roster.besides_reference,
        )
        if not file.is_pairwise:
            return file
        named = [others[number]] if self.in_order else _species_in(path.name, others)
        if len(named) != 1:
            raise InputError(
                f"{path} is pairwise and does not say its second species. Give one file for each "
                f"of {examples(others)}, in that order, or put the species in the files' names."
            )
        if file.format != CHAIN:
            return replace(file, query=named[0])
        target, query = self.genomes.get(self.roster.reference), self.genomes.get(named[0])
        if not (target and query):
            raise InputError(
                f"{path} is a chain file, which holds no bases. Give axt or MAF; or, to "
                f"`selection`, the genome of {quote(named[0])} with --sister-genome or "
                "--outgroup-genome."
            )
        return replace(file, query=named[0], genomes=(target, query))


def _species_in(file_name: str, species: Sequence[str]) -> list[str]:
    """Those that a file's name holds: as words if any, and not as parts of a longer one's name."""
    stem = file_name.lower()
    held = [name for name in species if name.lower() in stem]
    held = [a for a in held if not any(a != b and a.lower() in b.lower() for b in held)]
    words = [x for x in held if re.search(rf"(?<![a-z]){re.escape(x.lower())}(?![a-z])", stem)]
    return words or [name for name in held if len(name) > 2]
