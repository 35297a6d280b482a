"""The options of a selection run, and the rules that join them."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from clustersel.engine.options import PathLike, as_paths, option, split_names
from clustersel.engine.request import FilesByName
from clustersel.errors import InputError, quote, require_choice
from clustersel.limits import MAX_SITE
from clustersel.scorers.gkm.settings import SvmSettings

log = logging.getLogger("clustersel")

DRAWS, MAX_DRAWS = 10_000, 10_000_000
SCORERS = ("motif", "effects", "model", "weights", "scorer")

Factors = Mapping[str, PathLike | Sequence[PathLike]] | Sequence[str]


def parse_factors(factors: Factors) -> dict[str, list[Path]]:
    """Each factor's peak files, in order of name, from a mapping or from texts like "A=x,y"."""
    if isinstance(factors, Mapping):
        listed = [(name, as_paths(files)) for name, files in factors.items()]
    else:
        texts = [factors] if isinstance(factors, str) else factors
        split = (text.partition("=") for text in texts)
        listed = [
            (name, as_paths(list(filter(None, files.split(","))))) for name, _, files in split
        ]
    for name, files in listed:
        if not (files and re.fullmatch(r"\w[\w.:+-]{0,99}", name)):
            raise InputError(
                f"--factor {quote(name)}: give a name of letters, digits and . : + - _, and then "
                "its peak files, like CTCF=liver.bed,brain.bed."
            )
        if sum(other.lower() == name.lower() for other, _ in listed) > 1:
            raise InputError(f"--factor {name} comes twice. Give its files together, with commas.")
    return dict(sorted(listed))


@dataclass(frozen=True)
class SelectionSettings(SvmSettings):
    """Test whether each binding site's substitutions changed its affinity more than chance would.

    Give --peaks or --factor, with --genome, --alignment and --focal, and either --tree or --sister
    and --outgroup. Or give --ancestors and --derived. Affinity is learned from the sites, unless
    --motif, --model, --weights or --effects gives it.
    """

    command: ClassVar[str] = "selection"
    peaks: Sequence[Path] = option(
        (), "One factor's peaks, in a file for each sample.", metavar="BED...", takes="intervals"
    )
    factors: FilesByName = option(
        (),
        "In place of --peaks: each of several factors' name and its files.",
        flags=("--factor",),
        metavar="NAME=BED,...",
        parse=parse_factors,
        takes="intervals",
    )
    peak_width: int | None = option(
        None, "Make every peak this wide, around its summit or its middle.", within=(2, MAX_SITE)
    )
    genome: Path | None = option(
        None, "The focal species' genome, as FASTA or 2bit.", takes="sequences"
    )
    alignment: Sequence[Path] = option((), "MAF; or axt or chain files, the sister's first.")
    chrom_aliases: Path | None = option(
        None,
        "UCSC's chromAlias file or NCBI's assembly report, where the inputs name the focal "
        "genome's chromosomes differently. Results use the names of the first peaks.",
        takes="name_map",
    )
    focal: str | None = option(None, "The species of the peaks.", metavar="NAME")
    sister: str | None = option(None, "Its closest relative in the alignment.", metavar="NAME")
    outgroup: str | None = option(None, "A more distant one.", metavar="NAME")
    tree: Path | None = option(
        None, "In place of those two: a rooted Newick tree of the species.", takes="tree"
    )
    branches: Sequence[str] | None = option(
        None,
        "Test these branches of the tree too: species, clades' labels, or A+B for the branch above "
        "the last common ancestor of A and B.",
        metavar="all|NAME,...",
        parse=split_names,
    )
    sister_genome: Path | None = option(
        None, "The sister's genome, for an alignment of chains.", takes="sequences"
    )
    outgroup_genome: Path | None = option(None, "The outgroup's.", takes="sequences")
    sister_peaks: Sequence[Path] = option(
        (),
        "The sister's peaks. With the outgroup's, they class each site.",
        metavar="BED...",
        takes="intervals",
    )
    outgroup_peaks: Sequence[Path] = option(
        (), "The outgroup's peaks.", metavar="BED...", takes="intervals"
    )
    sister_chain: Path | None = option(None, "Lifts the sister's peaks to the focal genome.")
    outgroup_chain: Path | None = option(None, "Lifts the outgroup's.")
    ancestors: Path | None = option(
        None,
        "In place of peaks: the sites' ancestral sequences.",
        metavar="FASTA",
        takes="sequences",
    )
    derived: Path | None = option(
        None,
        "Their present sequences, with the same names and lengths.",
        metavar="FASTA",
        takes="sequences",
    )
    positives: Path | None = option(
        None,
        "Bound sequences to learn from. The default is the sites.",
        metavar="FASTA",
        takes="sequences",
    )
    negatives: Path | None = option(
        None,
        "Unbound ones. The default is matched in the genome, or shuffled.",
        metavar="FASTA",
        takes="sequences",
    )
    learn: Literal["svm", "matrix"] | None = option(
        None, "Which learned scorer to use. The default is the SVM, unless the matrix is better."
    )
    motif: Path | None = option(
        None,
        "Score with a matrix of this file. Each factor takes the one that has its name.",
        takes="motifs",
    )
    motif_name: str | None = option(
        None, "The matrix to use, if there are several.", metavar="NAME"
    )
    model: Path | None = option(
        None, "Or with a trained gkm-SVM: a store, or LS-GKM's text.", takes="model"
    )
    weights: Path | None = option(None, "Or with a table of k-mer weights.", takes="weights")
    effects: Path | None = option(
        None,
        "Or with a table of single-base effects, for the variants that `variants` lists.",
        takes="effects",
    )
    scorer: Callable[[list[str]], Any] | None = option(
        None,
        "Or with a function from a list of DNA strings to their scores. It is called in batches.",
        in_library_only=True,
    )
    motif_db: Path | None = option(
        None, "Known motifs, to name the one that was learned.", takes="motifs"
    )
    min_roc_area: float | None = option(
        None, "Below this, a scorer does not fit a sample. The default is 0.6.", within=(0, 1)
    )
    method: Literal["calibrated", "paper"] = option(
        "calibrated",
        '"calibrated" holds the sequence of the species with the peaks fixed. "paper" is the '
        "published test, whose P-values are too small for peaks.",
    )
    tail: Literal["upper", "lower"] = option(
        "upper", "Whether p and q are for a gain (upper) or a loss (lower) of affinity."
    )
    ascertainment: str = option(
        "present",
        "present: the sites were chosen in the focal species, and the test runs backward in time. "
        "none: they were chosen in another, and it runs forward.",
        metavar="[present|none]",
    )
    draws: int = option(
        DRAWS, "For --method paper: random sets of substitutions for each site.", within=(1, 10**9)
    )
    max_draws: int = option(
        MAX_DRAWS, "The most for a site whose P is near the floor of those.", within=(1, 10**9)
    )
    exclude_cpg: bool = option(False, "Leave out substitutions that break or make a CpG.")
    exclude_adjacent: bool = option(False, "Leave out substitutions that are next to another.")
    transition_ratio: float | None = option(
        None, "Fix the rates: a transition's over each transversion's.", within=(0.01, 100)
    )
    sister_control: bool = option(False, "Report the same test on the sister's branch too.")
    regimes: bool = option(
        False, "Test for stabilising and directional selection by likelihood too."
    )

    @property
    def peaks_by_factor(self) -> FilesByName:
        """`peaks` are those of one factor, whose name is empty."""
        return self.factors or {"": self.peaks}

    @property
    def first_peaks(self) -> Path:
        return next(iter(self.peaks_by_factor.values()))[0]

    def describe_sites(self, factor: str = "") -> str:
        """The files that a factor's sites come from, for a message."""
        return str(self.derived or " + ".join(map(str, self.peaks_by_factor[factor])))

    @property
    def calibrated(self) -> bool:
        return self.method == "calibrated"

    @property
    def least_roc_area(self) -> float:
        return 0.6 if self.min_roc_area is None else self.min_roc_area

    @property
    def species(self) -> list[str]:
        return [name for name in (self.focal, self.sister, self.outgroup) if name]

    def check(self) -> None:
        super().check()
        if not (self.scorer is None or callable(self.scorer)):  # a run's record holds only its name
            raise InputError(
                f"The scorer is {self.scorer!r}, which is not a function. To start or resume a run "
                "that uses one, call run_selection with the function itself."
            )
        given = {name for name, value in vars(self).items() if value}
        _check_sites(given, self)
        _check_scorer(given)
        if self.calibrated:
            _check_direction(given, self)
        elif unused := sorted(given & {*_ONLY_BY_DEFAULT}):
            raise InputError(f"{_options(unused)} cannot be used with --method paper.")


_ONLY_BY_DEFAULT = (
    "tree",
    "factors",
    "motif",
    "effects",
    "scorer",
    "motif_db",
    "min_roc_area",
    "learn",
)
_CLASSING = ("sister_peaks", "outgroup_peaks", "sister_chain", "outgroup_chain")


def _check_sites(given: set[str], settings: SelectionSettings) -> None:
    """The sites come from peaks and a trio, from peaks and a tree, or from pairs."""
    by_peaks = ["factors" if "factors" in given else "peaks", "genome", "alignment", "focal"]
    by_peaks += ["tree"] if "tree" in given else ["sister", "outgroup"]
    by_pairs = ["ancestors", "derived"]
    of_trio = [name for name in given if name.startswith(("sister", "outgroup"))]
    if not given & {*by_peaks, *by_pairs}:
        raise InputError(f"Give {_options(by_peaks)}; or else {_options(by_pairs)}.")
    _refuse(given, by_pairs, [*by_peaks, *of_trio, "peak_width", "chrom_aliases"])
    _refuse(given, ["tree"], of_trio)
    _refuse(given, ["factors"], ["peaks", *_CLASSING])
    needed = by_pairs if given & {*by_pairs} else by_peaks
    if given & {*_CLASSING}:
        needed += ["sister_peaks", "outgroup_peaks"]
    if missing := [name for name in needed if name not in given]:
        raise InputError(f"Give {_options(missing)} too.")
    if "branches" in given and "tree" not in given:
        raise InputError("--branches needs --tree. For a trio's sister, give --sister-control.")
    if len(set(settings.species)) < len(settings.species):
        raise InputError("--focal, --sister and --outgroup must be three different species.")


def _check_scorer(given: set[str]) -> None:
    ready = [name for name in SCORERS if name in given]
    if len(ready) > 1:
        raise InputError(f"Give either {_options(ready[:1])} or {_options(ready[1:2])}.")
    _refuse(given, ready, ["positives", "negatives", "learn"])
    _refuse(given, ["effects", "scorer"], ["motif_db"])
    of_one_factor = ["positives", "model", "weights", "effects", "scorer", "motif_name"]
    _refuse(given, ["factors"], of_one_factor)
    if "motif_name" in given and "motif" not in given:
        raise InputError("--motif-name chooses a matrix of --motif. Give that too.")


def _check_direction(given: set[str], settings: SelectionSettings) -> None:
    if settings.ascertainment == "absent":
        raise InputError(
            "Sites that were chosen for having lost their binding have no valid null. Give all "
            "the sites that the other species hold, with --ascertainment none and --tail lower; "
            "or give --sister-peaks and --outgroup-peaks."
        )
    require_choice("--ascertainment", settings.ascertainment, ["present", "none"])
    unused = sorted(given & {"branches", "effects"})
    if unused and settings.ascertainment == "none" and "genome" in given:
        raise InputError(
            f"{_options(unused)} cannot be used with --ascertainment none, since the peaks are "
            "then another species'. Make that species --focal."
        )


def warn_of_idle_options(settings: SelectionSettings) -> None:
    """Say which options do less under the default method than their names suggest."""
    if settings.ascertainment == "present" and settings.tail == "lower":
        log.warning(
            "On the lineage of the species with the peaks, the lower tail is no evidence of "
            "selection for a loss, so p and q are NA there. See --ascertainment none."
        )
    if (settings.draws, settings.max_draws) != (DRAWS, MAX_DRAWS):
        log.warning("--draws and --max-draws are for --method paper. Here P needs no draws.")


def _refuse(given: set[str], chosen: Sequence[str], others: Sequence[str]) -> None:
    if (own := sorted(given & {*chosen})) and (strays := sorted(given & {*others})):
        raise InputError(f"{_options(strays)} cannot be used with {_options(own)}.")


def _options(names: Sequence[str]) -> str:
    spelled = {"factors": "--factor", "scorer": "a scorer function"}
    options = [spelled.get(name, "--" + name.replace("_", "-")) for name in names]
    return " and ".join(filter(None, [", ".join(options[:-1]), options[-1]]))
