"""The options that say which alignment to read, which `ingest` and `retention` share."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import ClassVar

from clustersel.engine.options import option, split_names
from clustersel.engine.request import Request
from clustersel.errors import InputError

_UPSTREAM = 5000

ALIGNMENT_OPTIONS = (
    *("alignment", "tree", "species", "reference"),
    *("genes", "upstream", "regions", "chrom_aliases"),
)


def _sorted_names(given: str | Sequence[str]) -> list[str] | None:
    return sorted(split_names(given) or ()) or None


@dataclass(frozen=True)
class AlignmentSettings(Request):
    alignment: Sequence[Path] = option(
        MISSING,
        "MAF or axt files, or an aligned FASTA file for each gene.",
        is_argument=True,
        takes="alignment",
    )
    tree: Path | None = option(
        None, "A Newick tree of the species. It is pruned to those in use.", takes="tree"
    )
    species: Sequence[str] | None = option(
        None, "The species to use. The default is all that are aligned.", parse=_sorted_names
    )
    reference: str | None = option(
        None,
        "The species whose positions are followed. The default is the first row's.",
        metavar="NAME",
    )
    genes: Path | None = option(
        None, "Keep only the promoters of these genes: GTF, GFF, genePred or BED.", takes="genes"
    )
    upstream: int | None = option(
        None, f"The length of those promoters. The default is {_UPSTREAM}.", within=(1, 10**6)
    )
    regions: Path | None = option(
        None, "Or keep only these regions.", metavar="BED", takes="intervals"
    )
    chrom_aliases: Path | None = option(
        None,
        "UCSC's chromAlias file or NCBI's assembly report, where --genes or --regions names the "
        "chromosomes otherwise than the alignment does.",
        takes="name_map",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.genes and self.upstream is None:
            object.__setattr__(self, "upstream", _UPSTREAM)

    @property
    def names_a_store(self) -> bool:
        return any(path.is_dir() for path in self.alignment[:2])

    @property
    def has_named_chromosomes(self) -> bool:
        """Whether any file is given whose chromosomes --chrom-aliases could rename."""
        return bool(self.genes or self.regions)

    def check(self) -> None:
        super().check()
        if not self.alignment:
            raise InputError("Give at least one alignment file.")
        if self.tree is None and not self.names_a_store:
            raise InputError(f"{self.alignment[0]} needs the tree of its species. Give --tree.")
        if self.genes and self.regions:
            raise InputError(
                "Give --genes or --regions, but not both. To scan regions and name their "
                "genes, give the genes to `retention --annotation`."
            )
        if self.upstream is not None and not self.genes:
            raise InputError("--upstream is the length of the promoters of --genes. Give that too.")
        if self.chrom_aliases and not self.has_named_chromosomes:
            raise InputError("--chrom-aliases renames those of --genes or --regions. Give one too.")


@dataclass(frozen=True)
class IngestSettings(AlignmentSettings):
    """Turn alignment files into a store, to scan more than once."""

    command: ClassVar[str] = "ingest"
    output: Path = option(
        MISSING,
        "The folder of the store. An interrupted ingest there is resumed.",
        flags=("-o", "--output"),
        metavar="STORE",
    )
