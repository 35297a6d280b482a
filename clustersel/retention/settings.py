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
    )
    tree: Path | None = option(
        None, "A Newick tree of the species. A store has its own, which this replaces."
    )
    method: Literal["calibrated", "paper"] = option(
        "calibrated", '"calibrated" counts losses on the tree. "paper" is the published estimator.'
    )
    k: int = option(10, f"The motifs' length, from 4 to {MAX_K}.", within=(4, MAX_K))
    motifs: Path | None = option(None, "Scan these in place of k-mers: IUPAC strings, or matrices.")
    threshold: float = option(
        0.85,
        "A matrix holds the words that score this share of the way from worst to best.",
        within=(0.6, 1),
    )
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
        True, "Join the best k-mers into motifs, and test those on held-out regions."
    )
    gap_filter: Literal["pair", "all"] = option(
        "pair", 'For --method paper: a segment must be 90% aligned in the "pair", or in "all".'
    )
    seed: int = option(0, "Fixes the ancestors that are drawn, and the decoys.", within=(0, 2**62))

    def check(self) -> None:
        super().check()
        if self.method == "paper" and (self.both_strands or self.clades):
            raise InputError(
                "--both-strands and --clade are for the default method. Leave them out."
            )
        if self.method != "paper" and self.gap_filter != "pair":
            raise InputError("--gap-filter is for --method paper. Leave it out.")
        if self.names_a_store and (len(self.alignment) > 1 or self.genes or self.regions):
            raise InputError(
                f"{self.alignment[0]} is a store, whose regions are fixed. Give it alone, without "
                "--genes or --regions."
            )


@dataclass(frozen=True)
class GeneQuery(Workplace):
    """Find which genes of a retention run hold motifs, and how often in each species.

    The run's options for strands and repeats apply.
    """

    run: Path = option(MISSING, "The folder of a finished run.", is_argument=True)
    motifs: Sequence[str] = option(
        MISSING,
        "IUPAC strings, or names from the run's file of motifs.",
        is_argument=True,
        parse=_as_list,
    )
