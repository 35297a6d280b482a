"""The stages that train a model on stored examples, once on all and once without each fold."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.engine.plan import Job, Needs, Stage, step
from clustersel.engine.record import provenance
from clustersel.errors import InputError, examples
from clustersel.formats.fasta import read_fasta
from clustersel.formats.files import PathLike
from clustersel.jit import Floats, Ints
from clustersel.scorers.gkm.features import extract_features
from clustersel.scorers.gkm.files import save_model
from clustersel.scorers.gkm.folds import assign_folds, find_groups
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.scorers.gkm.model import Model
from clustersel.scorers.gkm.negatives import shuffle_dinucleotides
from clustersel.scorers.gkm.settings import SVM_OPTIONS, SvmSettings
from clustersel.scorers.gkm.solver import solve_dual
from clustersel.scorers.gkm.transform import Smoother
from clustersel.sequence.sequences import Sequences
from clustersel.sequence.statistics import roc_area
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.models import Examples, Svm, TrainingWork
from clustersel.store.texts import put_text, read_text

log = logging.getLogger("clustersel")

WHOLE = -1  # in place of a fold, for the model that holds nothing out


@dataclass(frozen=True)
class Trainer:
    kernel: Kernel
    c: float
    positive_weight: float  # a positive's C is this times `c`

    @classmethod
    def of(cls, settings: SvmSettings) -> "Trainer":
        gkm = Kernel(settings.kernel, settings.l, settings.k, settings.d, not settings.one_strand)
        return cls(gkm, settings.c, settings.positive_weight)

    def needs(self, bases: float, models: int) -> Needs:
        """What training so many models takes, on examples of so many bases."""
        return Needs(models, 14 * bases + 30 * 4**self.kernel.l, 0.5 * bases)


def read_examples(path: PathLike, l: int, least: int) -> Sequences:
    return usable_examples(read_fasta(path), str(path), l, least)


def usable_examples(sequences: Sequences, source: str, l: int, least: int) -> Sequences:
    usable = sequences.count_windows(l) > 0
    if usable.sum() < least:
        raise InputError(
            f"{source}: {usable.sum():,} sequences have a window of {l} known bases, which is too "
            f"few to train on. Give at least {least}, and better several thousand."
        )
    if usable.all():
        return sequences
    names = [sequences.names[i] for i in np.flatnonzero(~usable)]
    message = "%s: %d sequences have no window of %d known bases, and are not trained on: %s"
    log.warning(message, source, len(names), l, examples(names))
    return sequences.take(np.flatnonzero(usable))


def save_examples(
    store: Store, positives: Sequences, negatives: Sequences | None, seed: int
) -> Written:
    """Without `negatives`, each positive's dinucleotide shuffle is one."""
    shuffled = negatives is None
    negatives = shuffle_dinucleotides(positives, seed) if negatives is None else negatives
    both = positives + negatives
    labels = np.repeat([1, -1], [len(positives), len(negatives)])
    facts = {"positives": len(positives), "negatives": len(negatives), "shuffled": shuffled}
    written = store.put({Examples.EXAMPLE: both.names, Examples.LABEL: labels})
    return written + put_text(store, both) + store.note("examples", facts)


def deal_folds(sequences: Sequences, labels: Ints, shuffled: bool, n_folds: int, seed: int) -> Ints:
    """A fold for each sequence, such that those which overlap or copy each other share one."""
    groups = find_groups(sequences)
    if shuffled:  # a shuffle keeps its positive's composition, so it goes with it
        groups[labels < 0] = groups[labels > 0]
    return assign_folds(groups, labels, n_folds, seed)


def save_folds(store: Store, folds: Ints) -> Written:
    require_spread(folds, store.read(Examples.LABEL))
    return store.put({Examples.FOLD: folds})


def require_spread(folds: Ints, labels: Ints) -> None:
    """Refuse folds that would leave a model next to nothing of one class to train on."""
    for fold in range(folds.max() + 1):
        for label, kind in ((1, "positives"), (-1, "negatives")):
            if np.mean(folds[labels == label] == fold) > 0.9:
                raise InputError(
                    f"Nearly all the {kind} fall in one fold, since they overlap or copy each "
                    "other, or were put there. Cross-validation needs distinct sequences."
                )


def training_stages(
    settings: SvmSettings,
    work: Store,
    output: Store,
    after: str,
    bases: Callable[[], float],
    n_folds: int = 0,
) -> list[Stage]:
    """Train on the examples that the stage `after` left in `work`, and without each of their folds
    if they have any. The last stage is "model". `bases` and `n_folds` are for a forecast."""
    trainer = Trainer.of(settings)

    def train() -> list[Job]:
        return [partial(_train, work, trainer, fold) for fold in (WHOLE, *_folds(work))]

    save = partial(_save, work, trainer.kernel, output, settings.output)
    return [
        Stage("train", train, [after], SVM_OPTIONS, lambda: trainer.needs(bases(), 1 + n_folds)),
        step("model", save, after=["train"]),
    ]


def _folds(work: Store) -> range:
    return range(work.read(Examples.FOLD).max() + 1 if work.has(Examples.FOLD) else 0)


def load_model(work: Store, gkm: Kernel, fold: int) -> Model:
    own = _store_of(work, fold)
    return Model.of(gkm, read_text(work), own.read(Svm.COEFFICIENT), own.read(Svm.RHO).item())


def _store_of(work: Store, fold: int) -> Store:
    return Store(work.path / ("whole" if fold == WHOLE else f"fold{fold}"))


def fit_svm(sequences: Sequences, labels: Ints, trainer: Trainer) -> tuple[Floats, float, Floats]:
    """Train on sequences whose labels are 1 and −1. Returns each one's coefficient, rho, and the
    table that `Model.table` would compute again."""
    gkm = trainer.kernel
    features = extract_features(sequences, gkm)
    smooth, table = Smoother(gkm, np.float32), np.empty(4**gkm.l, np.float32)

    def product(rows: Ints, x: Floats) -> Floats:
        some = features[rows]
        return some.gather(smooth(some.scatter(x, table)))

    limits = trainer.c * np.where(labels > 0, trainer.positive_weight, -1.0)
    coefficients, rho = solve_dual(product, limits)
    return coefficients, rho, smooth(features.scatter(coefficients, table))


def _train(work: Store, trainer: Trainer, fold: int) -> Written:
    """Train on the examples in `work` that are not in `fold`, and score those that are."""
    sequences, labels = read_text(work), work.read(Examples.LABEL)
    held_out = np.zeros(len(labels), bool) if fold == WHOLE else work.read(Examples.FOLD) == fold
    unseen = sequences.take(np.flatnonzero(held_out))
    sequences = sequences.take(np.flatnonzero(~held_out)) if len(unseen) else sequences
    coefficients = np.zeros(len(labels))
    coefficients[~held_out], rho, table = fit_svm(sequences, labels[~held_out], trainer)
    results: dict[Any, Any] = {Svm.COEFFICIENT: coefficients, Svm.RHO: [rho]}
    if fold != WHOLE:
        results[TrainingWork.SCORES] = extract_features(unseen, trainer.kernel).gather(table) - rho
    return _store_of(work, fold).put(results)


def _save(work: Store, gkm: Kernel, output: Store, folder: Path) -> Written:
    """Write the store of the model that held nothing out, with the folds' held-out scores."""
    model, attributes = load_model(work, gkm, WHOLE), work.notes() | provenance(folder, "model")
    written = []
    if folds := _folds(work):
        kept = {v: work.read(v) for v in (Examples.EXAMPLE, Examples.LABEL, Examples.FOLD)}
        kept[Examples.HELD_OUT] = scores = np.empty(len(kept[Examples.FOLD]))
        for fold in folds:
            scores[kept[Examples.FOLD] == fold] = _store_of(work, fold).read(TrainingWork.SCORES)
        attributes["roc_area"] = roc_area(scores, kept[Examples.LABEL] > 0)
        written = output.put(kept)
    return written + save_model(output, model, attributes)
