"""What a run of the default test is to do: its families of sites, and the branches of each.

The anchor is the species in which a family's sites were chosen. A branch's near end is the one
toward the anchor, and its far end is the other. A part is the sites of one task.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustersel.alignment.stored import open_alignment
from clustersel.ancestry.branches import Branch, choose_branches, hang_from, name_branches
from clustersel.jit import Ints
from clustersel.selection.paths import BRANCHES, FamilyFolder, Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.sequence.tree import Tree
from clustersel.store.layouts.selection_work import SelectionWork

LEARNED, MATRIX, KMER_WEIGHTS, EFFECTS, FUNCTION = (
    *("learned", "matrix", "kmer_weights", "effects", "function"),
)
"""Where a family's scorer comes from."""

OTHER_SPECIES = "other_species"  # the name of the family in which losses are tested

_PAIR = Tree(("derived", "ancestor"), np.array([1, -1]), np.array([1.0, 0]))


@dataclass(frozen=True)
class Family:
    """Sites that share an anchor, a scorer and a correction for multiple tests.

    Each factor's peaks are one family. The peaks that the sister and the outgroup both hold are
    another, whose anchor is the sister: only there can a loss in the focal species be tested.
    """

    number: int
    factor: str  # empty unless the run has --factor
    of_others: bool
    anchor: int  # a node of the tree
    branches: tuple[Branch, ...]  # those that are tested; the focal one is first
    scorer: str
    tail: str
    stores: FamilyFolder

    @property
    def nodes(self) -> list[int]:
        """The anchor and the ends of the branches, in the order in which a part stores them."""
        return sorted({self.anchor}.union(*((b.child, b.parent) for b in self.branches)))

    def row_of(self, child: int) -> int | None:
        """The place among `branches` of the one above a node, if the family tests it."""
        return next((i for i, branch in enumerate(self.branches) if branch.child == child), None)

    def constraint_branch(self, branch: Branch) -> Branch:
        """The branch on which the constraint of `branch` is measured.

        On the anchor's lineage, sites that decayed are missing from the peaks, which looks like
        constraint. So it is measured on the branch that leaves that lineage at the same ancestor.
        """
        siblings = (b for b in self.branches if b.parent == branch.parent and not b.backward)
        return next(siblings, branch) if branch.backward else branch


@dataclass(frozen=True)
class Design:
    """The settings, the tree and the families of a run. It is small, as every task is sent it."""

    folder: Folder
    settings: SelectionSettings
    tree: Tree  # a pair's has the derived sequence as its one leaf
    names: list[str]  # of the branch above each node
    reported: list[int]  # the nodes below the branches that get results; the focal one is first
    families: list[Family]

    def members(self, family: Family) -> Ints:
        """The numbers of the family's sites."""
        return np.flatnonzero(self.folder.peaks.read(SelectionWork.FAMILY) == family.number)


def make_design(settings: SelectionSettings) -> Design:
    """Work out a run's design from its settings. Its alignment, if any, must be stored already."""
    folder, present = Folder(settings.output), settings.ascertainment == "present"
    if settings.derived:
        tree, names, reported, relative = _PAIR, [BRANCHES[0], ""], [0], 1
    else:
        tree = open_alignment(folder.alignment).tree
        names, focal = name_branches(tree), str(settings.focal)
        reported = choose_reported(tree, settings, f"the aligned species of {settings.tree}")
        distances = replace(tree, lengths=tree.lengths + 1e-9).distances_from(focal)
        distances[tree.species.index(focal)] = np.inf
        relative = int(tree.leaves[np.argmin(distances)])
        for species, role in zip(
            settings.species, BRANCHES if settings.sister else (), strict=False
        ):
            names[tree.node_of(species)] = role

    anchor, scorer = reported[0] if present else relative, given_scorer(settings)
    tested, families = _tested_branches(tree, anchor, reported), list[Family]()
    for number, factor in enumerate(settings.peaks_by_factor):
        stores = family_stores(settings, number)
        families.append(
            Family(number, factor, False, anchor, tested, scorer, settings.tail, stores)
        )
    if settings.sister_peaks:
        # A model or a table that the user made from the focal genome has seen the far end.
        unseeing = scorer if scorer in (MATRIX, FUNCTION) else LEARNED
        focal_only, stores = (
            _tested_branches(tree, relative, reported[:1]),
            family_stores(settings, 1),
        )
        families.append(Family(1, "", True, relative, focal_only, unseeing, "lower", stores))
    return Design(folder, settings, tree, names, reported, families)


def choose_reported(tree: Tree, settings: SelectionSettings, source: str) -> list[int]:
    """The nodes below the focal branch and the others that were asked for."""
    sister = [str(settings.sister)] if settings.sister_control else []
    return choose_branches(tree, [str(settings.focal), *sister, *(settings.branches or ())], source)


def given_scorer(settings: SelectionSettings) -> str:
    """The kind of scorer that the options give, or LEARNED."""
    given = {
        MATRIX: settings.motif,
        KMER_WEIGHTS: settings.model or settings.weights,
        EFFECTS: settings.effects,
        FUNCTION: settings.scorer,
    }
    return next((kind for kind, source in given.items() if source), LEARNED)


def family_stores(settings: SelectionSettings, number: int) -> FamilyFolder:
    """The stores of one family.

    A named factor's models are in factors/NAME, and those of the other species' peaks are in
    losses.
    """
    places = [f"factors/{name}" if name else "" for name in settings.peaks_by_factor]
    return FamilyFolder(settings.output, number, [*places, "losses"][number])


def _tested_branches(tree: Tree, anchor: int, reported: Sequence[int]) -> tuple[Branch, ...]:
    """The reported branches, and then any other on which their constraint is measured."""
    every = {branch.child: branch for branch in hang_from(tree, anchor)}
    leaving = {branch.parent: branch for branch in every.values() if not branch.backward}
    own = [every[child] for child in reported]
    siblings = [leaving[b.parent] for b in own if b.backward and b.parent in leaving]
    return tuple(dict.fromkeys(own + siblings))
