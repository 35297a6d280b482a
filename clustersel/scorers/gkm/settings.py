"""The options of a gkm-SVM, which `train` and `selection` share."""

from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import ClassVar

from clustersel.engine.options import option
from clustersel.engine.request import Request
from clustersel.errors import InputError
from clustersel.limits import MAX_FOLDS, MAX_K

SVM_OPTIONS = ("kernel", "l", "k", "d", "c", "positive_weight", "one_strand")


@dataclass(frozen=True)
class SvmSettings(Request):
    """The defaults are those of Liu and Robinson-Rechavi (2020)."""

    kernel: str = option(
        "wgkm", "gkm_cnt, gkm_estfull, gkm or wgkm: LS-GKM's -t 0, 1, 2 and 4.", metavar="NAME"
    )
    l: int = option(10, f"The length of the SVM's window, up to {MAX_K}.")
    k: int = option(7, "The informative positions in that window.")
    d: int = option(3, "The most mismatches between two windows that count.")
    c: float = option(1.0, "The cost of a margin error.", flags=("-C", "-c"), within=(1e-6, 1e4))
    positive_weight: float = option(1.0, "The factor on that for positives.", within=(1e-6, 1e4))
    one_strand: bool = option(False, "Keep a k-mer and its reverse complement apart.")
    seed: int = option(0, "Fixes everything that is random.", within=(0, 2**63))


@dataclass(frozen=True)
class TrainSettings(SvmSettings):
    """Train a gkm-SVM. With folds, its store has `held_out_score` and the attribute `roc_area`."""

    command: ClassVar[str] = "train"
    positives: Path = option(MISSING, "Bound sequences.", metavar="FASTA")
    negatives: Path | None = option(
        None, "Unbound ones. The default is shuffles of the positives.", metavar="FASTA"
    )
    output: Path = option(
        MISSING,
        "The folder of the model store. An interrupted run there is resumed.",
        flags=("-o", "--output"),
        metavar="MODEL",
    )
    folds: int | None = option(None, "Cross-validate too, in so many folds.", within=(2, MAX_FOLDS))
    fold_file: Path | None = option(None, "Or in these: a name first and a fold last on each line.")

    def check(self) -> None:
        super().check()
        if self.folds is not None and self.fold_file is not None:
            raise InputError("Give --folds or --fold-file, but not both.")
