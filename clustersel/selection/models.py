"""The stages that give each site its k-mer weights: from a file, or from models trained here."""

from functools import partial

import numpy as np

from clustersel.engine.run import Run
from clustersel.formats.weight_table import read_weights
from clustersel.gkm import training
from clustersel.gkm.files import read_model
from clustersel.gkm.kernel import Kernel
from clustersel.selection.ascertainment import DEFAULT_SHARE, fit_peak_model, peak_features
from clustersel.selection.folder import Folder
from clustersel.selection.settings import Inputs, Settings
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written
from clustersel.store.layouts import (
    Examples,
    Selection,
    SelectionWork,
    TrainingWork,
    Weights,
    variables,
)
from clustersel.store.texts import read_text

FOLDS = 5
MIN_EXAMPLES = 50


def load_weights(run: Run, folder: Folder, inputs: Inputs) -> Written:
    model, table = inputs.model, inputs.weights
    values = read_weights(table) if table else read_model(model or "").weights()
    return folder.weights.put({Weights.WEIGHT: values}) + _seal_weights(run, folder)


def save_training_set(
    folder: Folder,
    inputs: Inputs,
    settings: Settings,
    sites: Sequences,
    source: str,
    matched: Sequences | None = None,
) -> Written:
    """The user's own positives and negatives take the place of the sites and their matches."""
    least = settings.l, MIN_EXAMPLES
    if inputs.positives:
        positives = training.read_examples(inputs.positives, *least)
    else:
        positives = training.usable_examples(sites, source, *least)
    if inputs.negatives:
        matched = training.read_examples(inputs.negatives, *least)
    elif matched is not None:
        matched = training.usable_examples(matched, f"negatives from {inputs.genome}", *least)
    return training.save_examples(folder.examples, positives, matched, settings.seed)


def train_weights(run: Run, folder: Folder, settings: Settings) -> None:
    gkm, folds = settings.trainer.kernel, range(FOLDS if settings.calibrated else 0)
    if folds:
        run.step("folds", partial(_assign_folds, folder, settings))
    training.train_models(run, folder.examples, settings.trainer, folder.model)
    run.stage("weights", partial(_weigh_kmers, folder, gkm), [training.WHOLE, *folds])
    if folds:
        run.step("calibrate", partial(_fit_peaks, folder))
    run.step("seal-weights", partial(_seal_weights, run, folder))


def _assign_folds(folder: Folder, settings: Settings) -> Written:
    sites = read_text(folder.branches[0])
    written, folds, groups = training.fold_examples(folder.examples, FOLDS, settings.seed, sites)
    n_kmers = 4**settings.l
    return (
        written
        + folder.results.put({Selection.FOLD: folds})
        + folder.work.put({SelectionWork.GROUP: groups})
        + folder.weights.declare(Weights.FOLD_WEIGHT, (FOLDS, n_kmers), (1, n_kmers))
    )


def _weigh_kmers(folder: Folder, gkm: Kernel, fold: int) -> Written:
    """Folds' models differ by an offset, which centring removes and deltaSVM does not feel."""
    weights = training.load_model(folder.examples, gkm, fold).weights().astype(np.float32)
    if fold == training.WHOLE:
        return folder.weights.put({Weights.WEIGHT: weights})
    held_out = np.flatnonzero(folder.examples.read(Examples.FOLD) == fold)
    unseen = read_text(folder.examples).take(held_out)
    total, _, windows = peak_features(unseen.bases, unseen.offsets, weights, gkm.l).sum(axis=0)
    weights -= total / max(windows, 1)
    features = peak_features(unseen.bases, unseen.offsets, weights, gkm.l)
    written = folder.weights.write(Weights.FOLD_WEIGHT, weights[None], fold, 0)
    return written + folder.work.put({TrainingWork.FEATURES.numbered(fold): features})


def _fit_peaks(folder: Folder) -> Written:
    by_fold = map(TrainingWork.FEATURES.numbered, range(FOLDS))
    features = np.concatenate(list(map(folder.work.read, by_fold)))
    order = np.argsort(folder.examples.read(Examples.FOLD), kind="stable")
    share = folder.work.notes().get("peak_share", DEFAULT_SHARE)
    model = fit_peak_model(features, folder.examples.read(Examples.LABEL)[order] > 0, share)
    return folder.work.put({SelectionWork.PEAK_MODEL: model})


def _seal_weights(run: Run, folder: Folder) -> Written:
    return folder.weights.seal(variables(Weights), {"kind": "weights"} | run.provenance())
