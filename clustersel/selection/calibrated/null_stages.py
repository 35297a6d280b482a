"""The stage that tests each part's sites on every branch, and reading back what it found."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from clustersel.ancestry.branches import Branch
from clustersel.jit import Flags, Floats, Ints
from clustersel.scorers import Scorer
from clustersel.selection.calibrated.design import LEARNED, Design
from clustersel.selection.calibrated.histories import Histories, Part, read_histories
from clustersel.selection.calibrated.regimes import compare_regimes
from clustersel.selection.calibrated.scoring import load_scorer, load_svm
from clustersel.selection.calibrated.site_test import (
    EVIDENCE,
    Differences,
    Null,
    compare_with_null,
)
from clustersel.selection.sets.evidence import COLUMNS
from clustersel.selection.sites.pairs import MAX_SUBSTITUTIONS, MIN_SUBSTITUTIONS, are_adjacent
from clustersel.sequence.contexts import NO_CONTEXT, contexts_of
from clustersel.sequence.sequences import Sequences, gather_runs
from clustersel.store.arrays import Written
from clustersel.store.layouts import FamilyWork, PartWork, SelectionWork

SUBSTITUTIONS, STATUS, DELTA_SVM, P_STABILISING, P_DIRECTIONAL, FIELDS = range(
    EVIDENCE + COLUMNS, EVIDENCE + COLUMNS + 6
)
"""The fields that a task stores for each site and branch, after those of `compare_with_null`."""

STATUSES = (
    *("tested", "too_few_substitutions", "too_many_substitutions"),
    *("too_short", "unknown_bases", "unaligned", "scorer_does_not_fit", "chosen_in_other_species"),
)
TESTED, TOO_FEW, TOO_MANY = range(3)  # a site with one of these is scored
OTHER_ANCHOR = len(STATUSES) - 1


class Changes(NamedTuple):
    """Substitutions, each in time's direction."""

    sites: Ints
    branches: Ints  # the node below
    offsets: Ints  # from the start of the site
    contexts: Ints  # in the older sequence
    changes: Ints


@dataclass(frozen=True)
class Trial:
    """One branch at those of a part's sites that have a substitution on a branch of its near end."""

    row: int  # among the family's branches
    branch: Branch
    null: Null
    statuses: Ints  # of all the part's sites
    changed: Ints  # the sites that the rest describes, numbered within the part
    near: Sequences
    found: Differences
    effects: Floats  # of each event, in time's direction


def prepare_trials(design: Design, part: Part, histories: Histories) -> Iterator[Trial]:
    """The family's branches. Those that share a near end share one table of effects."""
    family, work = part.family, part.family.stores.work
    rates, pairing = work.read(FamilyWork.RATES), work.read(FamilyWork.PAIRING)
    kind, fitting = work.notes()["scorer"], work.read(FamilyWork.FITS)[histories.sites]
    scorer = load_scorer(design, family, kind, histories.sites) if kind != LEARNED else None
    refusals = _refuse_sites(histories.anchors, scorer, fitting)
    by_near = sorted(enumerate(family.branches), key=lambda entry: entry[1].near)
    for node, entries in groupby(by_near, lambda entry: entry[1].near):
        branches = dict(entries)
        found = {
            row: _exclude(
                histories.differences(branch), rates[row], design.settings.exclude_adjacent
            )
            for row, branch in branches.items()
        }
        counts = {row: histories.anchors.count(own.changes > 0) for row, own in found.items()}
        changed = np.flatnonzero(sum(counts.values()))
        near, runs = histories.sequences(node).take(changed), histories.anchors.offsets[changed]
        effects = scorer.effects(near).ravel() if scorer else np.zeros(4 * len(near.bases))
        for row, branch in branches.items():
            statuses = _statuses(histories.anchors, found[row], counts[row], refusals)
            own = Differences(
                *(gather_runs(x, runs, near.lengths) for x in found[row][:2]), near.offsets
            )
            signed = 0.0 - effects if branch.backward else effects
            null = Null(rates[row], float(pairing[row]))
            yield Trial(row, branch, null, statuses, changed, near, own, signed)


def run_part(design: Design, part: Part) -> Written:
    """Test the part's sites, and store their results, their substitutions and the effects."""
    histories, family = read_histories(design, part), part.family
    tests = np.full((len(family.branches), len(histories.sites), FIELDS), np.nan)
    svm, listed, effects, written = load_svm(family), [], [], Written()
    for trial in prepare_trials(design, part, histories):
        own, found, scored = tests[trial.row], trial.found, trial.statuses <= TOO_MANY
        usable, is_focal = scored[trial.changed], trial.row == 0
        own[:, STATUS], own[:, SUBSTITUTIONS], own[scored, 0] = trial.statuses, 0, 0.0
        own[trial.changed, :SUBSTITUTIONS] = compare_with_null(
            found, trial.effects, trial.null, usable
        )
        own[trial.changed, SUBSTITUTIONS] = trial.near.count(found.changes > 0)
        if trial.branch.child not in design.reported:
            continue
        far = trial.near.with_bases(trial.near.bases ^ found.changes)
        older, younger = (far, trial.near) if trial.branch.backward else (trial.near, far)
        if svm and (is_focal or design.settings.sister_control):
            own[:, DELTA_SVM] = 0.0
            own[trial.changed, DELTA_SVM] = svm.summed(younger) - svm.summed(older)
            own[~scored, DELTA_SVM] = np.nan
        if design.settings.regimes and is_focal:
            tested = trial.statuses[trial.changed] == TESTED
            regimes = compare_regimes(
                found, trial.effects, trial.null, tested, trial.branch.backward
            )
            own[trial.changed, P_STABILISING], own[trial.changed, P_DIRECTIONAL] = regimes.T

        at = np.flatnonzero(found.changes)
        site, contexts = np.searchsorted(found.offsets, at, "right") - 1, contexts_of(older)
        place = histories.sites[trial.changed[site]], np.full(len(at), trial.branch.child)
        listed.append(Changes(*place, at - found.offsets[site], contexts[at], found.changes[at]))
        effects.append(np.where(usable[site], trial.effects[4 * at + found.changes[at]], np.nan))
        if is_focal:
            written += part.store.put(
                {SelectionWork.CONTEXTS: _callable_contexts(histories, trial)}
            )
    written += part.store.put(
        {PartWork.CHANGES: np.hstack(listed), PartWork.EFFECTS: np.hstack(effects)}
    )
    written += part.store.declare(PartWork.TESTS, tests.shape, (1, *tests.shape[1:]), tests.shape)
    return written + part.store.write(PartWork.TESTS, tests)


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


def _exclude(found: Differences, rates: Floats, adjacent_too: bool) -> Differences:
    """Drop the substitutions that the null cannot draw, and any that are next to another."""
    at = np.flatnonzero(found.changes)
    excluded = rates[found.kinds[at], found.changes[at]] == 0
    if adjacent_too:
        excluded |= are_adjacent(at, found.offsets)
    found.changes[at[excluded]] = 0
    return found


def _refuse_sites(anchors: Sequences, scorer: Scorer | None, fitting: Flags) -> dict[str, Flags]:
    """The reasons, the same on every branch, why a site cannot be scored."""
    width = scorer.width if scorer else 1
    return {
        "too_short": anchors.lengths < width,
        "unknown_bases": anchors.count_windows(width) == 0,
        "scorer_does_not_fit": ~fitting,
    }


def _statuses(
    anchors: Sequences, found: Differences, counts: Ints, refusals: dict[str, Flags]
) -> Ints:
    reasons = refusals | {
        "unaligned": anchors.count(found.kinds != NO_CONTEXT) == 0,
        "too_few_substitutions": counts < MIN_SUBSTITUTIONS,
        "too_many_substitutions": counts > MAX_SUBSTITUTIONS,
    }
    return np.select(list(reasons.values()), list(map(STATUSES.index, reasons)), TESTED)


def _callable_contexts(histories: Histories, trial: Trial) -> Ints:
    """The older sequences' bases at which a substitution could be called, counted by context."""
    called = histories.differences(trial.branch).kinds != NO_CONTEXT
    contexts = contexts_of(histories.sequences(trial.branch.parent))
    return np.bincount(contexts[called], minlength=NO_CONTEXT)
