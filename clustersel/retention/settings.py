"""The options of a retention run."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import ClassVar, Literal

from clustersel.alignment.settings import AlignmentSettings
from clustersel.engine.options import option
from clustersel.engine.request import Workplace
from clustersel.errors import InputError
from clustersel.limits import MAX_K

_ANNOTATION = (
    "Give each copy of a motif the gene whose start is nearest: GTF, GFF, genePred or BED. The "
    "default is the promoter or region that holds it."
)
_FORMS = {".tsv": "tsv", ".txt": "tsv", ".bed": "bed", ".bw": "bw", ".bigwig": "bw"}


def _as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


@dataclass(frozen=True)
class RetentionSettings(AlignmentSettings):
    """Estimate the purifying selection on every k-mer, or on given motifs (Chen et al. 2013)."""

    command: ClassVar[str] = "retention"
    alignment: Sequence[Path] = option(
        MISSING,
        "MAF or axt files, an aligned FASTA file for each gene, or one store from `ingest`.",
        is_argument=True,
        takes="store",
    )
    tree: Path | None = option(
        None,
        "A Newick tree of the species. A store has its own, which this replaces.",
        takes="tree",
    )
    method: Literal["calibrated", "paper"] = option(
        "calibrated", '"calibrated" counts losses on the tree. "paper" is the published estimator.'
    )
    k: int = option(10, f"The motifs' length, from 4 to {MAX_K}.", within=(4, MAX_K))
    motifs: Path | None = option(
        None, "Scan these in place of k-mers: IUPAC strings, or matrices.", takes="motifs"
    )
    threshold: float = option(
        0.85,
        "A matrix holds the words that score this share of the way from worst to best.",
        within=(0.6, 1),
    )
    threshold_p: float | None = option(
        None,
        "Or a matrix holds its best words, up to this P-value for a window of random DNA.",
        within=(1e-12, 0.01),
    )
    motif_db: Path | None = option(
        None, "Known motifs, after which the assembled ones are named.", takes="motifs"
    )
    annotation: Path | None = option(None, _ANNOTATION, takes="genes")
    rate: float | None = option(
        None,
        "Substitutions for each unit of branch length. The default is by parsimony.",
        within=(1e-9, 1e6),
    )
    mask_repeats: bool = option(False, "Leave out what is lower case in the reference.")
    both_strands: bool = option(False, "Pool each motif with its reverse complement.")
    clades: Sequence[str] = option(
        (),
        "Give s within the clade of these species too. It may be repeated.",
        flags=("--clade",),
        metavar="[NAME=]A,B|all",
        parse=_as_list,
    )
    assemble: bool = option(
        True, "Discover motifs of any length and spacing, and test them on held-out regions."
    )
    occurrences: bool = option(
        True, "Write every copy of the significant assembled or given motifs, and their genes."
    )
    gap_filter: Literal["pair", "all"] = option(
        "pair", 'For --method paper: a segment must be 90% aligned in the "pair", or in "all".'
    )
    seed: int = option(0, "Fixes the ancestors that are drawn, and the decoys.", within=(0, 2**62))

    @property
    def assembles(self) -> bool:
        return self.method != "paper" and self.assemble and not self.motifs

    @property
    def maps_copies(self) -> bool:
        return self.method != "paper" and self.occurrences and bool(self.assemble or self.motifs)

    @property
    def has_named_chromosomes(self) -> bool:
        return super().has_named_chromosomes or bool(self.annotation)

    def check(self) -> None:
        super().check()
        if self.threshold_p and not (self.motifs and self.threshold == RetentionSettings.threshold):
            raise InputError("--threshold-p is for --motifs, in place of --threshold.")
        if self.motif_db and not self.assembles:
            raise InputError(
                "--motif-db names the assembled motifs, and this run assembles none. To scan its "
                "motifs, give it as --motifs."
            )
        if self.annotation and not self.maps_copies:
            raise InputError(
                "--annotation is for occurrences, and this run writes none. Leave it out."
            )
        if self.method == "paper" and (self.both_strands or self.clades):
            raise InputError(
                "--both-strands and --clade are for the default method. Leave them out."
            )
        if self.method != "paper" and self.gap_filter != "pair":
            raise InputError("--gap-filter is for --method paper. Leave it out.")
        if self.names_a_store and (len(self.alignment) > 1 or self.genes or self.regions):
            raise InputError(
                f"{self.alignment[0]} is a store, whose regions are fixed. Give it alone, without "
                "--genes or --regions. To give each copy of a motif its gene, use --annotation."
            )


@dataclass(frozen=True)
class GeneQuery(Workplace):
    """Find which genes of a retention run hold motifs, and how often in each species.

    The run's options for strands and repeats apply.
    """

    run: Path = option(MISSING, "The folder of a finished run.", is_argument=True)
    motifs: Sequence[str] = option(
        MISSING,
        "IUPAC strings, or names from the run's --motifs or --motif-db.",
        is_argument=True,
        parse=_as_list,
    )


@dataclass(frozen=True)
class OccurrenceQuery(Workplace):
    """List every copy of motifs in a retention run's reference, with its chance of being retained.

    The run's options for strands and repeats apply.
    """

    run: Path = option(MISSING, "The folder of a finished run.", is_argument=True)
    motifs: Sequence[str] = option(
        (),
        "IUPAC strings, or names from the run's --motifs or --motif-db. The default is its "
        "assembled or given motifs with q < 0.05.",
        is_argument=True,
        parse=_as_list,
    )
    output: Path | None = option(
        None,
        "The file to write: a table (.tsv), BED (.bed) or bigWig (.bw). The first two may be .gz.",
        flags=("-o", "--output"),
    )
    min_retained: float = option(
        0.0, "Only the copies whose chance of being retained is at least this.", within=(0, 1)
    )
    target_genes: Path | None = option(None, "Write each motif's target genes to this table.")
    annotation: Path | None = option(None, _ANNOTATION, takes="genes")
    chrom_aliases: Path | None = option(
        None,
        "A chromAlias file or an assembly report, to rename the annotation's chromosomes.",
        takes="name_map",
    )

    @property
    def form(self) -> str | None:
        """The kind of the output: "tsv", "bed" or "bw"; None if its name does not tell."""
        name = self.output.name.lower() if self.output else ".tsv"
        form = _FORMS.get("." + name.removesuffix(".gz").rpartition(".")[2])
        return None if form == "bw" and name.endswith(".gz") else form

    def check(self) -> None:
        super().check()
        if not self.form:
            raise InputError(
                f"{self.output} is of no known kind. End its name in .tsv, .bed or .bw."
            )
