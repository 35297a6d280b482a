"""The options of a selection run, checked before any work starts."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clustersel.errors import InputError, quote, require_choice, require_range
from clustersel.formats.aliases import SAME_NAMES, Renaming, renaming
from clustersel.formats.bed import read_bed
from clustersel.formats.fasta import MAX_SITE
from clustersel.formats.files import PathLike, as_paths
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.training import Trainer

log = logging.getLogger("clustersel")

DRAWS, MAX_DRAWS = 10_000, 10_000_000
SCORERS = ("motif", "effects", "model", "weights", "scorer")

Factors = Mapping[str, PathLike | Sequence[PathLike]] | Sequence[str]


@dataclass(frozen=True)
class Inputs:
    """The files. `run_selection` describes them."""

    peaks: Sequence[Path]
    factors: Mapping[str, Sequence[Path]]
    alignment: Sequence[Path]
    sister_peaks: Sequence[Path]
    outgroup_peaks: Sequence[Path]
    genome: Path | None
    tree: Path | None
    chrom_aliases: Path | None
    sister_genome: Path | None
    outgroup_genome: Path | None
    sister_chain: Path | None
    outgroup_chain: Path | None
    ancestors: Path | None
    derived: Path | None
    positives: Path | None
    negatives: Path | None
    model: Path | None
    weights: Path | None
    motif: Path | None
    effects: Path | None
    motif_db: Path | None

    @property
    def peaks_by_factor(self) -> Mapping[str, Sequence[Path]]:
        """`peaks` are those of one factor, whose name is empty."""
        return self.factors or {"": self.peaks}

    @property
    def first_peaks(self) -> Path:
        return next(iter(self.peaks_by_factor.values()))[0]

    @property
    def rename(self) -> Renaming:
        """Gives the focal genome's chromosomes the names that the first file of peaks uses."""
        if self.chrom_aliases is None:
            return SAME_NAMES
        return renaming(self.chrom_aliases, dict.fromkeys(read_bed(self.first_peaks).loci.chroms))


@dataclass(frozen=True)
class Settings:
    """The parameters. `run_selection` describes them."""

    focal: str | None
    sister: str | None
    outgroup: str | None
    method: str
    tail: str
    draws: int
    max_draws: int
    seed: int
    ascertainment: str
    exclude_cpg: bool
    exclude_adjacent: bool
    transition_ratio: float | None
    sister_control: bool
    regimes: bool
    kernel: str
    l: int
    k: int
    d: int
    c: float
    positive_weight: float
    one_strand: bool
    branches: Sequence[str] | None = None
    motif_name: str | None = None
    scorer: str | None = None  # the name of the user's function
    min_roc_area: float | None = None
    peak_width: int | None = None

    @property
    def calibrated(self) -> bool:
        return self.method == "calibrated"

    @property
    def least_roc_area(self) -> float:
        return 0.6 if self.min_roc_area is None else self.min_roc_area

    @property
    def trainer(self) -> Trainer:
        gkm = Kernel(self.kernel, self.l, self.k, self.d, not self.one_strand)
        return Trainer(gkm, self.c, self.positive_weight)

    @property
    def species(self) -> list[str]:
        return [name for name in (self.focal, self.sister, self.outgroup) if name]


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


def check(inputs: Inputs, settings: Settings) -> None:
    """Refuse values that are out of range, and options that do not go together."""
    require_choice("--method", settings.method, ["calibrated", "paper"])
    require_choice("--tail", settings.tail, ["upper", "lower"])
    require_range("--draws", settings.draws, 1, 10**9)
    require_range("--max-draws", settings.max_draws, 1, 10**9)
    require_range("--seed", settings.seed, 0, 2**63)
    if settings.transition_ratio is not None:
        require_range("--transition-ratio", settings.transition_ratio, 0.01, 100)
    if settings.min_roc_area is not None:
        require_range("--min-roc-area", settings.min_roc_area, 0, 1)
    if settings.peak_width is not None:
        require_range("--peak-width", settings.peak_width, 2, MAX_SITE)
    _ = settings.trainer  # building it checks the SVM's options

    given = {name for name, value in (vars(inputs) | vars(settings)).items() if value}
    _check_sites(given, settings)
    _check_scorer(given)
    if settings.calibrated:
        _check_direction(given, settings)
    elif unused := sorted(given & {*_ONLY_BY_DEFAULT}):
        raise InputError(f"{_options(unused)} cannot be used with --method paper.")


_ONLY_BY_DEFAULT = ("tree", "factors", "motif", "effects", "scorer", "motif_db", "min_roc_area")
_CLASSING = ("sister_peaks", "outgroup_peaks", "sister_chain", "outgroup_chain")


def _check_sites(given: set[str], settings: Settings) -> None:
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
    _refuse(given, ready, ["positives", "negatives"])
    _refuse(given, ["effects", "scorer"], ["motif_db"])
    of_one_factor = ["positives", "model", "weights", "effects", "scorer", "motif_name"]
    _refuse(given, ["factors"], of_one_factor)
    if "motif_name" in given and "motif" not in given:
        raise InputError("--motif-name chooses a matrix of --motif. Give that too.")


def _check_direction(given: set[str], settings: Settings) -> None:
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


def warn_of_idle_options(settings: Settings) -> None:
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
