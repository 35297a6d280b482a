"""The stage that tests each part's sites on every branch, and reading back what it found.

A part is the sites of one task.
"""

from typing import NamedTuple

import numpy as np

from clustersel.ancestry.branches import Branch
from clustersel.jit import Floats, Ints
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.selection.calibrated.design import Design
from clustersel.selection.calibrated.histories import Histories, Part, read_histories
from clustersel.selection.calibrated.regimes import compare_regimes
from clustersel.selection.calibrated.scored_branches import (
    OTHER_ANCHOR,
    TESTED,
    TOO_MANY,
    ScoredBranch,
    score_branches,
)
from clustersel.selection.calibrated.scoring import load_svm
from clustersel.selection.calibrated.site_test import (
    EFFECT,
    EVIDENCE,
    compare_with_null,
)
from clustersel.selection.sets.evidence import COLUMNS
from clustersel.sequence.contexts import NO_CONTEXT, contexts_of
from clustersel.store.arrays import Written
from clustersel.store.layouts.selection_work import PartWork, SelectionWork

SUBSTITUTIONS, STATUS, DELTA_SVM, P_STABILISING, P_DIRECTIONAL, FIELDS = range(
    EVIDENCE + COLUMNS, EVIDENCE + COLUMNS + 6
)
"""The fields that a task stores for each site and branch, after those of `compare_with_null`."""


class Changes(NamedTuple):
    """Substitutions, each in time's direction."""

    sites: Ints
    branches: Ints  # the node below
    offsets: Ints  # from the start of the site
    contexts: Ints  # in the older sequence
    changes: Ints


def run_part(design: Design, part: Part) -> Written:
    """Test the part's sites, and store their results, their substitutions and the effects."""
    histories, family, settings = read_histories(design, part), part.family, design.settings
    tests = np.full((len(family.branches), len(histories.sites), FIELDS), np.nan)
    svm, listed, written = load_svm(family), [], Written()
    for scored in score_branches(design, family, histories):
        is_focal = scored.row == 0
        shown = svm if is_focal or settings.sister_control else None
        tests[scored.row] = _test_branch(scored, shown, settings.regimes and is_focal)
        if scored.branch.child in design.reported:
            listed.append(_list_changes(scored, histories.sites))
        if is_focal:
            contexts = _callable_contexts(histories, scored.branch)
            written += part.store.put({SelectionWork.CONTEXTS: contexts})
    changes, effects = map(np.hstack, zip(*listed, strict=True))
    written += part.store.put({PartWork.CHANGES: changes, PartWork.EFFECTS: effects})
    written += part.store.declare(PartWork.TESTS, tests.shape, (1, *tests.shape[1:]), tests.shape)
    return written + part.store.write(PartWork.TESTS, tests)


def _test_branch(scored: ScoredBranch, svm: KmerWeights | None, regimes: bool) -> Floats:
    """Test one branch, and return an array of shape (site, FIELDS). deltaSVM needs an `svm`."""
    changed, usable = scored.changed, scored.statuses <= TOO_MANY
    site_data = scored.found, scored.effects, scored.null
    rows = np.full((len(usable), FIELDS), np.nan)
    rows[:, STATUS], rows[:, SUBSTITUTIONS], rows[usable, EFFECT] = scored.statuses, 0, 0.0
    rows[changed, :SUBSTITUTIONS] = compare_with_null(*site_data, usable[changed])
    rows[changed, SUBSTITUTIONS] = scored.near.count(scored.found.changes > 0)
    if svm:
        older, younger = scored.ends()
        deltas = np.zeros(len(rows))
        deltas[changed] = svm.summed(younger) - svm.summed(older)
        rows[usable, DELTA_SVM] = deltas[usable]
    if regimes:
        tested = scored.statuses[changed] == TESTED
        found = compare_regimes(*site_data, tested, scored.branch.backward)
        rows[changed, P_STABILISING], rows[changed, P_DIRECTIONAL] = found.T
    return rows


def _list_changes(scored: ScoredBranch, sites: Ints) -> tuple[Changes, Floats]:
    """The branch's substitutions, and the effect of each; NaN at a site that is not scored."""
    found = scored.found
    at = np.flatnonzero(found.changes)
    site, changes = np.searchsorted(found.offsets, at, "right") - 1, found.changes[at]
    usable = scored.statuses[scored.changed[site]] <= TOO_MANY
    listed = Changes(
        sites[scored.changed[site]],
        np.full(len(at), scored.branch.child),
        at - found.offsets[site],
        contexts_of(scored.ends()[0])[at],
        changes,
    )
    return listed, np.where(usable, scored.effects[4 * at + changes], np.nan)


def gather_tests(design: Design, parts: list[Part], child: int) -> Floats:
    """What was found on the branch above a node, with a row for every site and FIELDS columns."""
    found = np.full((*design.folder.peaks.shape(SelectionWork.FAMILY), FIELDS), np.nan)
    found[:, STATUS], found[:, SUBSTITUTIONS] = OTHER_ANCHOR, -1
    numbers = design.folder.anchors.read(SelectionWork.PART)
    for part in parts:
        if (row := part.family.row_of(child)) is not None:
            found[numbers == part.number] = part.store.read(PartWork.TESTS, slice(row, row + 1))[0]
    return found


def read_changes(part: Part) -> tuple[Changes, Floats]:
    """The part's substitutions on the reported branches, and the effect of each on its own."""
    return Changes(*part.store.read(PartWork.CHANGES)), part.store.read(PartWork.EFFECTS)


def _callable_contexts(histories: Histories, branch: Branch) -> Ints:
    """The older sequences' bases at which a substitution could be called, counted by context."""
    called = histories.differences(branch).kinds != NO_CONTEXT
    contexts = contexts_of(histories.sequences(branch.parent))
    return np.bincount(contexts[called], minlength=NO_CONTEXT)
