"""The options of a selection run, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clustersel.errors import InputError, require_choice, require_range
from clustersel.gkm.kernel import Kernel
from clustersel.gkm.training import Trainer

CHOSEN = {"present": 1, "absent": -1, "none": 0}


@dataclass(frozen=True)
class Inputs:
    """The files. `run_selection` describes them."""

    peaks: Sequence[Path]
    alignment: Sequence[Path]
    sister_peaks: Sequence[Path]
    outgroup_peaks: Sequence[Path]
    genome: Path | None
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

    @property
    def calibrated(self) -> bool:
        return self.method == "calibrated"

    @property
    def trainer(self) -> Trainer:
        gkm = Kernel(self.kernel, self.l, self.k, self.d, not self.one_strand)
        return Trainer(gkm, self.c, self.positive_weight)

    @property
    def species(self) -> list[str]:
        return [name for name in (self.focal, self.sister, self.outgroup) if name]


def check(inputs: Inputs, settings: Settings) -> None:
    require_choice("--method", settings.method, ["calibrated", "paper"])
    require_choice("--tail", settings.tail, ["upper", "lower"])
    require_choice("--ascertainment", settings.ascertainment, CHOSEN)
    require_range("--draws", settings.draws, 1, 10**9)
    require_range("--max-draws", settings.max_draws, 1, 10**9)
    require_range("--seed", settings.seed, 0, 2**63)
    if settings.transition_ratio is not None:
        require_range("--transition-ratio", settings.transition_ratio, 0.01, 100)
    _ = settings.trainer  # building it checks the SVM's options

    given = {name for name, value in (vars(inputs) | vars(settings)).items() if value}
    by_peaks = ["peaks", "genome", "alignment", "focal", "sister", "outgroup"]
    by_pairs = ["ancestors", "derived"]
    extras = [name for name in given if name.startswith(("sister_", "outgroup_"))]
    needed, foreign = (by_pairs, by_peaks + extras) if given & {*by_pairs} else (by_peaks, by_pairs)
    if not given & {*needed}:
        raise InputError(f"Give {_options(by_peaks)}; or else {_options(by_pairs)}.")
    if strays := sorted(given.intersection(foreign)):
        raise InputError(f"{_options(strays)} cannot be used with {_options(needed)}.")
    if given & {"sister_peaks", "outgroup_peaks", "sister_chain", "outgroup_chain"}:
        needed = [*needed, "sister_peaks", "outgroup_peaks"]
    if missing := [name for name in needed if name not in given]:
        raise InputError(f"Give {_options(missing)} too.")
    if len(set(settings.species)) < len(settings.species):
        raise InputError("--focal, --sister and --outgroup must be three different species.")

    if ready := sorted(given & {"model", "weights"}):
        if len(ready) > 1:
            raise InputError("Give either --model or --weights.")
        if settings.calibrated:
            raise InputError(
                f"The default method scores each site with a model that has not seen it, and "
                f"cannot do that with {_options(ready)}. Leave that out, to train on the sites "
                "or on --positives and --negatives; or add --method paper."
            )
        if unused := sorted(given & {"positives", "negatives"}):
            raise InputError(f"{_options(unused)} cannot be used with {_options(ready)}.")


def _options(names: Sequence[str]) -> str:
    options = ["--" + name.replace("_", "-") for name in names]
    return " and ".join(filter(None, [", ".join(options[:-1]), options[-1]]))
