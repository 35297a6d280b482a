"""The options of a gkm-SVM, which `train` and `selection` share."""

from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import ClassVar

from clustersel.engine.options import Options, option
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
    positives: Path = option(MISSING, "Bound sequences.", metavar="FASTA", takes="sequences")
    negatives: Path | None = option(
        None,
        "Unbound ones. The default is shuffles of the positives.",
        metavar="FASTA",
        takes="sequences",
    )
    output: Path = option(
        MISSING,
        "The folder of the model store. An interrupted run there is resumed.",
        flags=("-o", "--output"),
        metavar="MODEL",
    )
    folds: int | None = option(None, "Cross-validate too, in so many folds.", within=(2, MAX_FOLDS))
    fold_file: Path | None = option(
        None, "Or in these: a name first and a fold last on each line.", takes="pairs"
    )

    def check(self) -> None:
        super().check()
        if self.folds is not None and self.fold_file is not None:
            raise InputError("Give --folds or --fold-file, but not both.")


_MODEL = "A model store, or LS-GKM's text."


@dataclass(frozen=True)
class ScoreQuery(Options):
    """Score sequences with a gkm-SVM, as LS-GKM's gkmpredict does.

    Windows with an unknown base are skipped. A sequence with no other window scores NaN.
    """

    sequences: Path = option(MISSING, "A FASTA file.", is_argument=True, takes="sequences")
    model: Path = option(MISSING, _MODEL, takes="model")


@dataclass(frozen=True)
class WeightQuery(Options):
    """Find a gkm-SVM's weight for every l-mer."""

    model: Path = option(MISSING, _MODEL, is_argument=True, takes="model")
    output: Path | None = option(None, "Write the table that deltaSVM reads to this file.")


@dataclass(frozen=True)
class ExportQuery(Options):
    """Turn a model into LS-GKM's text, which gkmpredict reads."""

    model: Path = option(MISSING, _MODEL, is_argument=True, takes="model")
    output: Path | None = option(None, "The file to write; compressed if its name ends in .gz.")
