"""Giving a family its scorer: the one that the user gave, or the better of the learned two.

A family is the sites that share a scorer and the species in which they were chosen.
"""

import numpy as np

from clustersel.errors import InputError
from clustersel.jit import Floats, Ints
from clustersel.scorers.effect_table import EffectTable
from clustersel.scorers.function import Function
from clustersel.scorers.interface import Scorer
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.scorers.matrix import Matrix
from clustersel.selection.calibrated.anchors import read_anchors, read_at_sites
from clustersel.selection.calibrated.design import (
    EFFECTS,
    FUNCTION,
    MATRIX,
    Design,
    Family,
)
from clustersel.store.arrays import Written
from clustersel.store.layouts.models import Weights
from clustersel.store.layouts.selection_work import FamilyWork, SelectionWork

_PROBES = 8  # sites whose scores tell one function from another


def load_scorer(design: Design, family: Family, kind: str, sites: Ints) -> Scorer:
    """The family's scorer of this kind. A table of effects is loaded only for `sites`."""
    if kind == MATRIX:
        return Matrix(family.stores.work.read(FamilyWork.ODDS))
    if kind == EFFECTS:
        worths = read_at_sites(design, SelectionWork.WORTHS, sites)
        return EffectTable(read_anchors(design, sites), worths)
    if kind == FUNCTION and design.settings.scorer:
        return Function(design.settings.scorer)
    return KmerWeights(family.stores.weights.read(Weights.WEIGHT))


def load_svm(family: Family) -> KmerWeights | None:
    """The k-mer weights from which deltaSVM comes, if the family learned or was given any."""
    has_weights = family.stores.weights.has(Weights.WEIGHT)
    return KmerWeights(family.stores.weights.read(Weights.WEIGHT)) if has_weights else None


def probe_function(design: Design) -> Floats:
    """Score a few sites and the variants of one with the user's function, as its fingerprint."""
    family = design.families[0]
    members = design.members(family)[: 100 * _PROBES]
    anchors = read_anchors(design, members)
    probes = anchors.take(np.flatnonzero(anchors.lengths)[:_PROBES])
    scorer = load_scorer(design, family, FUNCTION, members)
    return np.append(scorer.score(probes), scorer.effects(probes.take(range(len(probes))[:1])))


def note_function(design: Design, scores: Floats) -> Written:
    """Store the scores of `probe_function`, for `confirm_function` to check when a run resumes."""
    return design.folder.anchors.note("function", {"probes": scores.tolist()})


def confirm_function(design: Design, scores: Floats) -> None:
    """Refuse to go on with a function that is not the one that the run began with."""
    first = np.array(design.folder.anchors.notes()["probes"])
    if not np.allclose(scores, first, rtol=1e-4, atol=1e-4 * np.abs(first).max(initial=0)):
        raise InputError(
            f"{design.folder.path} was begun with a scorer that gave other scores than this one. "
            "Choose another output folder. If it is the same, turn off its dropout or other noise."
        )
