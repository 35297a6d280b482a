"""Reading what a figure of a site needs from a finished run: its sequences, matrix and null."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from clustersel.alignment.stored import open_alignment
from clustersel.jit import Bytes, Floats, Ints
from clustersel.selection.calibrated.design import FUNCTION, Design
from clustersel.selection.calibrated.top_nulls import (
    Histogram,
    bin_nulls,
    histories_of,
    read_top_nulls,
)
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.paper.null_stages import read_pairs_range, sample_null
from clustersel.selection.sites.aligned import locate_sites
from clustersel.sequence.bases import STATE
from clustersel.store.layouts.models import Text
from clustersel.store.layouts.selection_work import FamilyWork

MOST_SPECIES = 30  # the nearest to the focal one
_SPAN = 2**18  # sites that start within so many columns are read together


@dataclass
class SiteDetails:
    """One site at the two ends of the focal branch. The sequences are states without flags."""

    ancestor: Bytes
    derived: Bytes
    odds: Floats | None = None  # of the matrix that was given or learned
    null: Histogram | None = None
    species: dict[str, Bytes] = field(default_factory=dict)


def read_details(test: FinishedTest, sites: Sequence[int]) -> dict[int, SiteDetails]:
    """The details of the sites that have these numbers."""
    numbers = np.unique(sites)
    tested = numbers[test.sites["status"].to_numpy()[numbers] == "tested"]
    if test.design:
        details = _from_histories(test.design, numbers, tested)
    else:
        details = _from_pairs(test, numbers, tested)
    if test.stores.alignment.path.exists():
        _add_species(test, details)
    return details


def _from_histories(design: Design, sites: Ints, tested: Ints) -> dict[int, SiteDetails]:
    """A null that the run did not store is computed, unless that needs the user's function."""
    details, nulls = {}, read_top_nulls(design)
    for family, histories in histories_of(design, sites):
        own, work, branch = histories.sites.tolist(), family.stores.work, family.branches[0]
        lacking = sorted(set(own).intersection(tested.tolist()).difference(nulls))
        if lacking and family.scorer != FUNCTION:
            nulls |= bin_nulls(design, family, histories.only(lacking))
        odds = work.read(FamilyWork.ODDS) if work.has(FamilyWork.ODDS) else None
        ancestors, derived = map(histories.sequences, (branch.parent, branch.child))
        for i, site in enumerate(own):
            details[site] = SiteDetails(ancestors[i], derived[i], odds, nulls.get(site))
    return details


def _from_pairs(test: FinishedTest, sites: Ints, tested: Ints) -> dict[int, SiteDetails]:
    """The published test keeps pairs. So did format 1's default, whose null is no longer drawn."""
    details, first = {}, int(sites[0])
    pairs = read_pairs_range(test.stores.branches[0], slice(first, int(sites[-1]) + 1))
    ancestors = pairs.derived.with_bases(pairs.ancestors & STATE)
    for site in sites.tolist():
        details[site] = SiteDetails(ancestors[site - first], pairs.derived[site - first] & STATE)
        if site in tested and not test.settings.calibrated:
            details[site].null = np.histogram(sample_null(test.stores, test.settings, site), 40)
    return details


def _add_species(test: FinishedTest, details: dict[int, SiteDetails]) -> None:
    alignment = open_alignment(test.stores.alignment)
    text = test.stores.anchors if test.design else test.stores.branches[0]
    lengths, names = np.diff(text.read(Text.OFFSETS)), alignment.tree.species
    columns = locate_sites(alignment, lengths)
    distances = alignment.tree.distances_from(str(test.settings.focal))
    shown = np.sort(np.argsort(distances, kind="stable")[:MOST_SPECIES])
    sites = np.array([site for site in details if lengths[site]], int)
    for span in np.unique(columns[sites] // _SPAN):
        own = sites[columns[sites] // _SPAN == span]
        first = int(columns[own].min())
        bases = alignment.read(first, int(np.max(columns[own] + lengths[own])))
        for site in own.tolist():
            rows = bases[shown, columns[site] - first :][:, : lengths[site]] & STATE
            details[site].species = {names[i]: row for i, row in zip(shown, rows, strict=True)}
