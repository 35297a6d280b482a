"""The stage that sums up one branch: each site's q-value, and the answers for each set of sites.

A family is the sites that share a scorer and an anchor, the species in which they were chosen. A
branch's far end is the one away from the anchor. The branch is backward if that is its older
end.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clustersel.ancestry.branches import Branch
from clustersel.jit import Floats, Ints
from clustersel.selection.calibrated.design import OTHER_SPECIES, Design, Family
from clustersel.selection.calibrated.histories import Part, list_parts
from clustersel.selection.calibrated.judging import MISFIT, samples_of
from clustersel.selection.calibrated.null_stages import (
    STATUS,
    SUBSTITUTIONS,
    gather_tests,
)
from clustersel.selection.calibrated.scored_branches import STATUSES, TESTED, TOO_FEW
from clustersel.selection.calibrated.site_test import EFFECT, EVIDENCE, P_LOWER, P_UPPER
from clustersel.selection.sets.answers import (
    DrivenSites,
    Estimate,
    SiteEvidence,
    mean_z,
    measure_constraint,
)
from clustersel.selection.sets.evidence import COLUMNS, GAIN, LOSS
from clustersel.selection.tables import LEVEL, Columns
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Written, variables
from clustersel.store.layouts.selection import Branches, Selection
from clustersel.store.layouts.selection_work import FamilyWork, SelectionWork

Row = dict[str, Any]  # of sets.tsv


@dataclass(frozen=True)
class BranchTests:
    """What was found on one branch, at all the sites of the run."""

    design: Design
    parts: list[Part]
    child: int

    @cached_property
    def found(self) -> Floats:
        """The results of every site on this branch, as `gather_tests` gives them."""
        return gather_tests(self.design, self.parts, self.child)

    @cached_property
    def tails(self) -> Floats:
        """The upper and the lower P of the tested sites; NaN for the others."""
        tested = self.found[:, STATUS, None] == TESTED
        return np.where(tested, self.found[:, [P_UPPER, P_LOWER]], np.nan)

    def families(self) -> Iterator[tuple[Family, Branch]]:
        """The families that test this branch, each with the branch as its anchor sees it."""
        for family in self.design.families:
            if (row := family.row_of(self.child)) is not None:
                yield family, family.branches[row]

    def evidence(self, branch: Branch, sites: Ints) -> SiteEvidence:
        """The evidence on `branch` from those of `sites` that could be scored there.

        `branch` is this one, or the sibling on which its constraint is measured.
        """
        found = self.found if branch.child == self.child else self._sibling(branch.child)
        sites = sites[found[sites, STATUS] <= TOO_FEW]
        misplaced = 0.0 if branch.backward else self._misplaced[branch.child]
        return SiteEvidence(
            found[sites, EVIDENCE : EVIDENCE + COLUMNS], self._groups[sites], misplaced
        )

    def count(self, sites: Ints) -> Row:
        """The columns of sets.tsv that count these sites: tested, significant, changed, scored."""
        upper, lower = self.tails[sites].T
        scored = self.found[sites, STATUS] <= TOO_FEW
        return {
            "branch": self.design.names[self.child],
            "sites": int(np.sum(~np.isnan(upper))),
            "significant_upper": int(np.sum(upper < LEVEL)),
            "significant_lower": int(np.sum(lower < LEVEL)),
            "changed_sites": int(np.sum(scored & (self.found[sites, SUBSTITUTIONS] > 0))),
            "scored_sites": int(np.sum(scored)),
        }

    def answer(self, family: Family, branch: Branch, sites: Ints) -> Row:
        """The columns of sets.tsv for a set that was chosen without a look at the far end.

        Backward, a lack of gains says only that the ancestors were sites already. So a loss gets
        no P and no share there.
        """
        own, source = self.evidence(branch, sites), family.constraint_branch(branch)
        driven = {"upper": DrivenSites(own, GAIN)}
        if not branch.backward:
            driven["lower"] = DrivenSites(own, LOSS)
        elsewhere, share = own if source == branch else self.evidence(source, sites), Estimate()
        if family.tail in driven:
            share = driven[family.tail].share(None if source.backward else elsewhere)
        estimates = {"adaptive_share": share, "constraint": measure_constraint(elsewhere)}
        row = self.count(sites) | {"mean_z": mean_z(own), "p_upper": np.nan, "p_lower": np.nan}
        row |= {f"p_{tail}": test.p() for tail, test in driven.items()}
        for name, (value, low, high) in estimates.items():
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        measured_on = self.design.names[source.child]
        return row | {
            "constraint_branch": measured_on,
            "tail": family.tail,
            "direction": branch.direction,
        }

    @cached_property
    def _groups(self) -> Ints:
        """The families' groups of copies, numbered so that no two families share one."""
        groups = np.empty(len(self.found), np.int64)
        for family in self.design.families:
            own = family.stores.work.read(FamilyWork.GROUP)
            groups[self.design.members(family)] = own * len(self.design.families) + family.number
        return groups

    @cached_property
    def _misplaced(self) -> list[float]:
        return list(self.design.folder.anchors.read(SelectionWork.MISPLACED))

    @cached_property
    def _siblings(self) -> dict[int, Floats]:
        return {}

    def _sibling(self, child: int) -> Floats:
        if child not in self._siblings:
            self._siblings[child] = gather_tests(self.design, self.parts, child)
        return self._siblings[child]


def declare_branches(design: Design) -> Written:
    """Make room in the columns of results.zarr for a row of each branch."""
    results = design.folder.columns
    shape = len(design.reported), *results.shape(Selection.SITE)
    written = results.put({Branches.BRANCH: [design.names[child] for child in design.reported]})
    for variable in variables(Branches):
        if variable != Branches.BRANCH:
            written += results.declare(variable, shape, (1, shape[1]))
    return written


def sum_up_branch(design: Design, parts: list[Part], row: int) -> Written:
    """Write one reported branch's row of results.zarr, and note its rows of sets.tsv."""
    tests, results = BranchTests(design, parts, design.reported[row]), design.folder.columns
    (listed,), written = results.shape(Selection.SITE), Written()
    for variable, values in _site_columns(tests).items():
        written += results.write(variable, values[None, :listed], row, 0)
    return written + design.folder.answers(row).note("sets", {"rows": list(_set_rows(tests))})


def answer_sets(design: Design, sets: dict[str, Ints], kind: str) -> Iterator[Row]:
    """Rows like those of sets.tsv, on every reported branch, for more sets of a finished run.

    `sets` gives each one's name and the numbers of its sites, and `kind` heads the names. The sites
    of several factors are pooled. Lost sites must be left out.
    """
    parts = list_parts(design)
    for child in design.reported:
        tests = BranchTests(design, parts, child)
        family, branch = next(tests.families())
        for name, sites in sets.items():
            yield {kind: name} | tests.answer(family, branch, sites)


def _site_columns(tests: BranchTests) -> Columns:
    found, design = tests.found, tests.design
    (p, q), directions = np.full((2, len(found)), np.nan), np.full(len(found), "", object)
    for family, branch in tests.families():
        members = design.members(family)
        directions[members] = branch.direction
        if family.tail == "upper" or not branch.backward:
            p[members] = tests.tails[members, int(family.tail == "lower")]
            q[members] = benjamini_hochberg(p[members])
    problems = design.folder.peaks.read(SelectionWork.PROBLEM).astype(object)
    statuses = np.array(STATUSES, object)[found[:, STATUS].astype(int)]
    return {
        Branches.STATUS: np.where(problems != "", problems, statuses),
        Branches.SUBSTITUTIONS: found[:, SUBSTITUTIONS].astype(np.int64),
        Branches.EFFECT: found[:, EFFECT],
        Branches.P: p,
        Branches.Q: q,
        Branches.P_UPPER: tests.tails[:, 0],
        Branches.P_LOWER: tests.tails[:, 1],
        Branches.DIRECTION: directions,
    }


def _set_rows(tests: BranchTests) -> Iterator[Row]:
    """Each family's sites together, then its classes, then its samples.

    A class depends on whether the other species have the peak, which is a look at the far end. So
    it is only counted, as is a sample that the scorer does not fit.
    """
    design, results = tests.design, tests.design.folder.columns
    for family, branch in tests.families():
        name = OTHER_SPECIES if family.of_others else "all"
        rows = [{"name": name, "kind": name} | tests.answer(family, branch, design.members(family))]
        if results.has(Selection.CLASS) and not family.of_others:
            classes = results.read(Selection.CLASS).astype(object)
            for name in np.unique(classes):
                rows.append(
                    {"name": name, "kind": "class"} | tests.count(np.flatnonzero(classes == name))
                )
        judged = family.stores.work.notes()["rows"][1:]
        for verdict, (name, held) in zip(judged, samples_of(design, family).items(), strict=True):
            sites, fits = np.flatnonzero(held), verdict["status"] != MISFIT
            found = tests.answer(family, branch, sites) if fits else tests.count(sites)
            rows.append({"name": name, "kind": "sample"} | found)
        yield from (row | {"factor": family.factor} for row in rows)
