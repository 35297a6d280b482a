"""The outside evidence that a run is checked against."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import ClassVar

from clustersel.engine.options import FILE_TYPES, as_paths, option, options_of, split_names
from clustersel.engine.request import Workplace
from clustersel.errors import InputError


@dataclass(frozen=True)
class Evidence(Workplace):
    """Check a finished run against whatever evidence is given, and renew its report.

    Each check writes a table into the run's folder validation.
    """

    keeps_objects: ClassVar[bool] = True  # since evidence.tsv lists their files
    run: Path = option(MISSING, "The folder of a finished run.", is_argument=True)
    motif_db: Path | None = option(
        None, "Retention: known motifs, as matrices or strings.", takes="motifs"
    )
    chip_peaks: Sequence[Path] = option(
        (),
        "Retention: peak files, named after their proteins like CTCF.K562.bed.",
        metavar="BED...",
        takes="intervals",
    )
    genome: Path | None = option(None, "The genome of those peaks.", takes="sequences")
    paralogs: Path | None = option(
        None,
        "Retention: pairs of paralogous genes, to leave out of the expression check.",
        takes="pairs",
    )
    top: int = option(
        231, "Retention: the motifs in each of the top, middle and bottom sets.", within=(1, 5000)
    )
    variants: Path | None = option(
        None,
        "Selection: a VCF or BCF file, or a table of each site's count of polymorphisms.",
        takes="site_counts",
    )
    samples: Sequence[str] | None = option(
        None, "Only the polymorphisms among these samples of it.", parse=split_names
    )
    min_frequency: float = option(
        0.0, "Only those whose minor alleles reach this frequency.", within=(0, 0.5)
    )
    signal: Path | None = option(
        None,
        "Selection: binding intensities, besides the peaks' own.",
        metavar="BED",
        takes="intervals",
    )
    genes: Path | None = option(
        None,
        "Selection: an annotation, to find each site's nearest transcript, or a table of each "
        "site's gene.",
        takes="site_genes",
    )
    expression: Path | None = option(
        None, "A table of genes by samples, such as TPM.", takes="expression"
    )
    gene_sets: Path | None = option(None, "Gene sets.", metavar="GMT", takes="gene_sets")
    gene_map: Path | None = option(
        None, "A table from the run's transcripts to the evidence's genes.", takes="name_map"
    )
    chrom_aliases: Path | None = option(
        None,
        "A chromAlias file or an assembly report, to rename the evidence's chromosomes.",
        takes="name_map",
    )
    seed: int = option(0, "Fixes the permutations.", within=(0, 2**63))

    def files(self) -> list[tuple[str, Path]]:
        """Each file of evidence that was given, after the name of its option."""
        others = {"run", *(own.name for own in options_of(Workplace))}
        names = [own.name for own in options_of(Evidence) if own.type in FILE_TYPES]
        given = {name: getattr(self, name) or () for name in names if name not in others}
        return [(name, path) for name, paths in given.items() for path in as_paths(paths)]

    @property
    def size(self) -> int:
        """The bytes of all the files of evidence that exist."""
        return sum(path.stat().st_size for _, path in self.files() if path.exists())

    def require(self, needed: str, names: Sequence[str]) -> None:
        """Refuse the options `names`, unless the option `needed` was given."""
        if not getattr(self, needed):
            self.refuse(names, f"needs --{needed.replace('_', '-')}")

    def refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} {reason}.")
