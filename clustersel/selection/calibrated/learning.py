"""The stages that learn each family's scorer from its anchor's sequences.

A family is the sites that share a scorer and an anchor, the species in which they were chosen.

A gkm-SVM and a matrix are both learned from all the examples. They are learned from a half too,
only so that the other half can judge them: the test holds the anchor's sequence fixed, so a scorer
that has seen it does no harm.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clustersel.engine.plan import Job
from clustersel.engine.record import provenance
from clustersel.jit import Ints
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import save_model, save_weights
from clustersel.scorers.gkm.folds import find_groups
from clustersel.scorers.gkm.model import Model, weights_of
from clustersel.scorers.gkm.negatives import shuffle_dinucleotides
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.scorers.matrix_learning import learn_matrix
from clustersel.scorers.repeats import shuffle_repeats
from clustersel.selection.calibrated.anchors import read_anchors
from clustersel.selection.calibrated.design import EFFECTS, LEARNED, Design, Family
from clustersel.selection.examples import MIN_EXAMPLES, choose_examples
from clustersel.selection.paths import FamilyFolder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.from_peaks import Matched
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.models import Examples
from clustersel.store.layouts.selection_work import FamilyWork
from clustersel.store.texts import put_text, read_text

HALVES = 2
FEWEST_JUDGED = 20  # sites; the ROC area of fewer says too little to refuse a scorer by

_PLENTY = 3000  # examples, half of which give a ROC area to about ±0.02


def training_jobs(design: Design) -> list[Job]:
    """List a job for each model to train: one on all of a family's examples, and one per half.

    Only families that must learn their scorer have any. Their examples must be stored already.
    """
    taught = [family for family in design.families if family.stores.training.has(Examples.FOLD)]
    models = [(family, training.WHOLE) for family in taught]
    models += [(family, half) for family in taught for half in held_out_halves(design, family)]
    return [partial(_train, design, *model) for model in models]


def held_out_halves(design: Design, family: Family) -> range:
    """The halves of the examples that are to be scored by a model trained on the other half.

    Both are, unless the family has one sample and so many examples that one half is enough.
    """
    (count,) = family.stores.training.shape(Examples.LABEL)
    one_sample = len(design.settings.peaks_by_factor[family.factor]) < 2
    return range(1 if one_sample and count >= _PLENTY else HALVES)


def keep_matched(stores: FamilyFolder, found: Matched) -> Written:
    """Store the negatives that were drawn from the genome, until the examples are made."""
    if found.negatives is None:
        return []
    listed = {Examples.EXAMPLE: found.negatives.names, FamilyWork.SITE: found.partners}
    written = put_text(stores.matched, found.negatives) + stores.matched.put(listed)
    return written + stores.work.note("matching", {"matching": found.quality})


@dataclass(frozen=True)
class _Examples:
    """The sequences on which a scorer is judged."""

    sequences: Sequences
    labels: Ints  # 1 if bound, −1 if not, and 0 for a site that follows the user's own positives
    sites: Ints  # the site that each is, or was chosen to resemble; −1 if there is none
    shuffled: bool  # whether the negatives are shuffles of the positives


def store_examples(design: Design, family: Family) -> Written:
    """Store the examples on which the family's scorer is judged, and learned if need be.

    A family with too few sites, or with a table of effects, gets none. In every case, this also
    stores which of its sites are copies of each other.
    """
    settings, stores, members = design.settings, family.stores, design.members(family)
    sites = read_anchors(design, members)
    groups = find_groups(sites) if len(sites.bases) else np.arange(len(sites))
    written, learns = stores.work.put({FamilyWork.GROUP: groups}), family.scorer == LEARNED
    # Too few of the focal species' own sites to learn from are an error, which comes below.
    least = MIN_EXAMPLES * family.of_others if learns else FEWEST_JUDGED
    if family.scorer == EFFECTS or np.count_nonzero(sites.count_windows(settings.l)) < least:
        return written

    examples = _gather_examples(design, family, sites, members)
    labels = examples.labels
    counts = {"positives": int(np.sum(labels > 0)), "negatives": int(np.sum(labels < 0))}
    written += stores.work.note("examples", counts | {"shuffled": examples.shuffled})
    written += put_text(stores.judged, examples.sequences)
    written += stores.judged.put({Examples.LABEL: labels, FamilyWork.SITE: examples.sites})
    if learns:
        folds = training.deal_folds(
            examples.sequences, labels, examples.shuffled, HALVES, settings.seed
        )
        written += stores.judged.put({Examples.FOLD: folds})
        written += _store_training(stores.training, examples, folds, settings)
    return written


def _gather_examples(design: Design, family: Family, sites: Sequences, members: Ints) -> _Examples:
    """Collect the positives, the negatives, and the sites too if the user gave other positives."""
    settings, matched = design.settings, family.stores.matched
    if family.of_others:  # the user's positives are the focal species', which is the far end here
        settings = replace(settings, positives=None)
    usable = np.flatnonzero(sites.count_windows(settings.l))
    positives, negatives, partners = sites.take(usable), None, members[usable]
    if matched.has(FamilyWork.SITE) and len(names := matched.read(Examples.EXAMPLE).tolist()):
        text, partners = read_text(matched), matched.read(FamilyWork.SITE)
        negatives = Sequences(names, text.bases, text.offsets)
    if family.scorer == LEARNED:
        source = settings.describe_sites(family.factor)
        some = sites.take(np.flatnonzero(sites.lengths))
        positives, negatives = choose_examples(settings, some, source, negatives)
    shuffled = negatives is None
    negatives = shuffle_dinucleotides(positives, settings.seed) if negatives is None else negatives
    further = sites.take(usable if settings.positives else [])

    labels = np.repeat([1, -1, 0], [len(positives), len(negatives), len(further)])
    stands_for = np.full(len(labels), -1)
    stands_for[labels == (0 if settings.positives else 1)] = members[usable]
    if not (settings.negatives or (settings.positives and shuffled)):
        stands_for[labels < 0] = partners
    every = positives + negatives + further
    return _Examples(
        every.with_bases(np.minimum(every.bases & STATE, UNKNOWN)), labels, stands_for, shuffled
    )


def _store_training(
    store: Store, examples: _Examples, folds: Ints, settings: SelectionSettings
) -> Written:
    """Store the examples for training, with repeats shuffled and mostly unknown ones left out.

    The SVM gives every sequence the same weight, so one with a single known window would make that
    window the model's best k-mer.
    """
    windows = examples.sequences.count_windows(settings.l)
    taught = examples.labels * (4 * windows >= np.median(windows))
    positives, negatives = (examples.sequences.take(np.flatnonzero(taught == x)) for x in (1, -1))
    positives = shuffle_repeats(positives, settings.seed)
    negatives = negatives if examples.shuffled else shuffle_repeats(negatives, settings.seed)
    labels, folds = taught[taught != 0], folds[taught != 0]
    training.require_spread(folds, labels)
    return put_text(store, positives + negatives) + store.put(
        {Examples.LABEL: labels, Examples.FOLD: folds}
    )


def _train(design: Design, family: Family, half: int) -> Written:
    """Learn both scorers without one half, and score that half; or learn them from everything."""
    trainer = training.Trainer.of(design.settings)
    stores, gkm = family.stores, trainer.kernel
    seen = np.flatnonzero(stores.training.read(Examples.FOLD) != half)
    examples, labels = (
        read_text(stores.training).take(seen),
        stores.training.read(Examples.LABEL)[seen],
    )
    coefficients, rho, table = training.fit_svm(examples, labels, trainer)
    svm = KmerWeights(weights_of(table, rho, gkm))
    positives, negatives = (examples.take(np.flatnonzero(labels == x)) for x in (1, -1))
    matrix = learn_matrix(positives, negatives, svm)
    if half == training.WHOLE:
        counts = {"positives": len(positives), "negatives": len(negatives)}
        origin = provenance(design.folder.path, "train")
        written = save_model(
            stores.model, Model.of(gkm, examples, coefficients, rho), counts | origin
        )
        written += save_weights(stores.weights, svm.weights, origin)
        return written + stores.work.put({FamilyWork.ODDS: matrix.odds})
    unseen = read_text(stores.judged).take(
        np.flatnonzero(stores.judged.read(Examples.FOLD) == half)
    )
    scores = np.column_stack([svm.score(unseen), matrix.score(unseen)])
    return stores.judged.put({FamilyWork.SCORES.numbered(half): scores})
