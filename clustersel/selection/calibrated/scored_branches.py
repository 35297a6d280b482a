"""Preparing each branch for the test: its substitutions, and the scorer's effects.

A family is the sites that share a scorer and an anchor, the species in which they were chosen. A
branch's near end is the one toward the anchor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from clustersel.ancestry.branches import Branch
from clustersel.jit import Flags, Floats, Ints
from clustersel.scorers.interface import Scorer
from clustersel.selection.calibrated.design import LEARNED, Design, Family
from clustersel.selection.calibrated.histories import Histories
from clustersel.selection.calibrated.scoring import load_scorer
from clustersel.selection.calibrated.site_test import Differences, Null
from clustersel.selection.sites.pairs import MAX_SUBSTITUTIONS, MIN_SUBSTITUTIONS, are_adjacent
from clustersel.sequence.contexts import NO_CONTEXT
from clustersel.sequence.sequences import Sequences, gather_runs
from clustersel.store.layouts.selection_work import FamilyWork

STATUSES = (
    *("tested", "too_few_substitutions", "too_many_substitutions"),
    *("too_short", "unknown_bases", "unaligned", "scorer_does_not_fit", "chosen_in_other_species"),
)
TESTED, TOO_FEW, TOO_MANY = range(3)  # a site with one of these is scored
OTHER_ANCHOR = len(STATUSES) - 1


@dataclass(frozen=True)
class ScoredBranch:
    """One branch of some sites. Only the `changed` ones are scored, to spare a slow scorer."""

    row: int  # among the family's branches
    branch: Branch
    null: Null
    statuses: Ints  # of all the sites, as indices of STATUSES
    changed: Ints  # those with a substitution on any branch of this one's near end
    near: Sequences  # of the changed sites, as are the next two
    found: Differences
    effects: Floats  # of each event, in time's direction

    def ends(self) -> tuple[Sequences, Sequences]:
        """The older and the younger sequences, which differ by the substitutions that count."""
        far = self.near.with_bases(self.near.bases ^ self.found.changes)
        return (far, self.near) if self.branch.backward else (self.near, far)


def score_branches(design: Design, family: Family, histories: Histories) -> Iterator[ScoredBranch]:
    """Yield each branch of the family, scored for the sites in `histories`.

    Branches that share a near end share one table of effects, so they come together.
    """
    work, anchors, apart = family.stores.work, histories.anchors, design.settings.exclude_adjacent
    rates, pairing = work.read(FamilyWork.RATES), work.read(FamilyWork.PAIRING)
    kind = work.notes()["scorer"]  # which is still LEARNED if there was too little to learn from
    scorer = load_scorer(design, family, kind, histories.sites) if kind != LEARNED else None
    refusals = _refuse_sites(anchors, scorer, work.read(FamilyWork.FITS)[histories.sites])
    by_near = sorted(enumerate(family.branches), key=lambda entry: entry[1].near)
    for node, entries in groupby(by_near, lambda entry: entry[1].near):
        branches = dict(entries)
        found = {
            row: _exclude(histories.differences(b), rates[row], apart)
            for row, b in branches.items()
        }
        counts = {row: anchors.count(own.changes > 0) for row, own in found.items()}
        changed = np.flatnonzero(sum(counts.values()))
        near, starts = histories.sequences(node).take(changed), anchors.offsets[changed]
        effects = scorer.effects(near).ravel() if scorer else np.zeros(4 * len(near.bases))
        for row, branch in branches.items():
            kinds, changes = (gather_runs(x, starts, near.lengths) for x in found[row][:2])
            yield ScoredBranch(
                row,
                branch,
                Null(rates[row], float(pairing[row])),
                _statuses(anchors, found[row], counts[row], refusals),
                changed,
                near,
                Differences(kinds, changes, near.offsets),
                0.0 - effects if branch.backward else effects,
            )


def _exclude(found: Differences, rates: Floats, adjacent_too: bool) -> Differences:
    """Drop, in place, the substitutions whose rate is 0, which the null cannot draw.

    With `adjacent_too`, those that are next to another are dropped as well.
    """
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
    """Each site's index in STATUSES: the first reason not to test it, or else TESTED."""
    reasons = refusals | {
        "unaligned": anchors.count(found.kinds != NO_CONTEXT) == 0,
        "too_few_substitutions": counts < MIN_SUBSTITUTIONS,
        "too_many_substitutions": counts > MAX_SUBSTITUTIONS,
    }
    return np.select(list(reasons.values()), list(map(STATUSES.index, reasons)), TESTED)
