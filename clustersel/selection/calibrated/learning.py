"""The stages that learn each family's scorer from its anchor's sequences.

A gkm-SVM and a matrix are both learned, once from all the examples and once from each half. The
halves serve only to judge them: the test holds the anchor's sequence fixed, so a scorer that has
seen it does no harm.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clustersel.engine.run import Run
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import save_weights
from clustersel.scorers.gkm.folds import find_groups
from clustersel.scorers.gkm.negatives import shuffle_dinucleotides
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.scorers.matrix_learning import learn_matrix
from clustersel.scorers.repeats import shuffle_repeats
from clustersel.selection.calibrated.anchors import read_anchors
from clustersel.selection.calibrated.design import EFFECTS, LEARNED, Design, Family
from clustersel.selection.examples import MIN_EXAMPLES, choose_examples
from clustersel.selection.paths import FamilyFolder
from clustersel.selection.sites.from_peaks import Matched
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written
from clustersel.store.layouts import Examples, FamilyWork
from clustersel.store.texts import put_text, read_text

HALVES = 2
FEWEST_JUDGED = 20  # sites; the ROC area of fewer says too little to refuse a scorer by


def learn_scorers(run: Run, design: Design) -> None:
    """Store every family's examples, and train on those of the families that have no scorer."""
    run.stage("examples", partial(_store_examples, design), design.families)
    taught = [family for family in design.families if family.stores.training.has(Examples.FOLD)]
    jobs = [(family, fold) for fold in (training.WHOLE, *range(HALVES)) for family in taught]
    if jobs:
        run.stage("train", partial(_train, design, run.provenance()), jobs)


def keep_matched(stores: FamilyFolder, found: Matched) -> Written:
    """Store the negatives that were drawn from the genome, until the examples are made."""
    if found.negatives is None:
        return []
    listed = {Examples.EXAMPLE: found.negatives.names, FamilyWork.SITE: found.partners}
    written = put_text(stores.matched, found.negatives) + stores.matched.put(listed)
    return written + stores.work.note("matching", {"matching": found.quality})


def _store_examples(design: Design, family: Family) -> Written:
    """The sequences on which the scorer is judged, and those that a learned one is trained on.

    The first have the label 1 if bound and −1 if not. Where the user gave positives, the sites
    follow with the label 0, so that each sample can still be judged.
    """
    inputs, settings, stores = design.inputs, design.settings, family.stores
    members = design.members(family)
    sites = read_anchors(design, members)
    groups = find_groups(sites) if len(sites.bases) else np.arange(len(sites))
    written = stores.work.put({FamilyWork.GROUP: groups})
    usable = np.flatnonzero(sites.count_windows(settings.l))
    learns = family.scorer == LEARNED
    if family.of_others:
        inputs = replace(inputs, positives=None)
    least = MIN_EXAMPLES * family.of_others if learns else FEWEST_JUDGED
    if family.scorer == EFFECTS or len(usable) < least:
        return written

    positives, negatives, partners = sites.take(usable), None, members[usable]
    if stores.matched.has(FamilyWork.SITE):
        names, text = stores.matched.read(Examples.EXAMPLE).tolist(), read_text(stores.matched)
        if len(names) >= least:
            negatives = Sequences(names, text.bases, text.offsets)
            partners = stores.matched.read(FamilyWork.SITE)
    if learns:
        source = str(inputs.derived or inputs.peaks_by_factor[family.factor][0])
        some = sites.take(np.flatnonzero(sites.lengths))
        positives, negatives = choose_examples(inputs, settings, some, source, negatives)
    shuffled = negatives is None
    negatives = shuffle_dinucleotides(positives, settings.seed) if negatives is None else negatives
    further = sites.take(usable if inputs.positives else [])

    examples, counts = (
        positives + negatives + further,
        (len(positives), len(negatives), len(further)),
    )
    labels = np.repeat([1, -1, 0], counts)
    stands_for = np.full(len(labels), -1)
    stands_for[labels == (0 if inputs.positives else 1)] = members[usable]
    if not (inputs.negatives or (inputs.positives and shuffled)):
        stands_for[labels < 0] = partners
    facts = {"positives": counts[0], "negatives": counts[1], "shuffled": shuffled}
    written += put_text(stores.judged, examples) + stores.work.note("examples", facts)
    written += stores.judged.put({Examples.LABEL: labels, FamilyWork.SITE: stands_for})
    if learns:
        folds = training.deal_folds(examples, labels, shuffled, HALVES, settings.seed)
        plain = (shuffle_repeats(own, settings.seed) for own in (positives, negatives))
        written += training.save_examples(stores.training, next(plain), next(plain), settings.seed)
        written += training.save_folds(stores.training, folds[labels != 0])
        written += stores.judged.put({Examples.FOLD: folds})
    return written


def _train(design: Design, provenance: dict[str, Any], job: tuple[Family, int]) -> Written:
    """Learn both scorers without one half, and score that half; or learn them from everything."""
    (family, fold), trainer = job, design.settings.trainer
    stores = family.stores
    written = training.train_fold(stores.training, trainer, fold)
    weights = training.load_model(stores.training, trainer.kernel, fold).weights()
    svm, examples = KmerWeights(weights.astype(np.float32)), read_text(stores.training)
    seen = stores.training.read(Examples.LABEL) * (stores.training.read(Examples.FOLD) != fold)
    positives, negatives = (examples.take(np.flatnonzero(seen == label)) for label in (1, -1))
    matrix = learn_matrix(positives, negatives, svm)
    if fold == training.WHOLE:
        written += save_weights(stores.weights, weights, provenance)
        return written + stores.work.put({FamilyWork.ODDS: matrix.odds})
    unseen = read_text(stores.judged).take(
        np.flatnonzero(stores.judged.read(Examples.FOLD) == fold)
    )
    scores = np.column_stack([svm.score(unseen), matrix.score(unseen)])
    return written + stores.judged.put({FamilyWork.SCORES.numbered(fold): scores})
