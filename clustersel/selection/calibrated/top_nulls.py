"""Sites' null distributions as histograms, which the report draws."""

from collections.abc import Iterator

import numpy as np

from clustersel.jit import Floats, Ints
from clustersel.selection.calibrated.convolution import null_halves, put_on_grid
from clustersel.selection.calibrated.design import Design, Family
from clustersel.selection.calibrated.histories import Histories, list_parts, read_histories
from clustersel.selection.calibrated.scored_branches import ScoredBranch, score_branches
from clustersel.selection.calibrated.site_test import site_events
from clustersel.store.arrays import Written
from clustersel.store.layouts.selection import Branches
from clustersel.store.layouts.selection_work import SelectionWork

TOP_SITES = 30
_BINS = 32

Histogram = tuple[Floats, Floats]  # the bins' chances, and their edges


def store_top_nulls(design: Design) -> Written:
    """Store a histogram of the null on the focal branch, for each of the TOP_SITES best sites.

    A scorer that is the user's function is gone by the time a report is written again.
    """
    p, nulls = design.folder.columns.read(Branches.P, slice(0, 1))[0], dict[int, Histogram]()
    sites = np.argsort(p, kind="stable")[: min(TOP_SITES, np.count_nonzero(~np.isnan(p)))]
    for family, histories in histories_of(design, sites):
        nulls |= bin_nulls(design, family, histories)
    chances, edges = ([nulls[site][i] for site in sites.tolist()] for i in range(2))
    return design.folder.work.put(
        {
            SelectionWork.TOP_SITES: sites,
            SelectionWork.NULL_CHANCES: np.reshape(chances, (-1, _BINS)),
            SelectionWork.NULL_SUMS: np.reshape(edges, (-1, _BINS + 1)),
        }
    )


def read_top_nulls(design: Design) -> dict[int, Histogram]:
    """The histograms that `store_top_nulls` stored, by the number of the site."""
    stored = SelectionWork.TOP_SITES, SelectionWork.NULL_CHANCES, SelectionWork.NULL_SUMS
    sites, chances, edges = map(design.folder.work.read, stored)
    return dict(zip(sites.tolist(), zip(chances, edges, strict=True), strict=True))


def histories_of(design: Design, sites: Ints) -> Iterator[tuple[Family, Histories]]:
    """The histories of some sites, part by part."""
    numbers = design.folder.anchors.read(SelectionWork.PART)[sites]
    for part in list_parts(design):
        if len(own := np.sort(sites[numbers == part.number])):
            yield part.family, read_histories(design, part).only(own.tolist())


def bin_nulls(design: Design, family: Family, histories: Histories) -> dict[int, Histogram]:
    """The null of each site of `histories`, all of which were tested on the focal branch."""
    scored = next(own for own in score_branches(design, family, histories) if own.row == 0)
    sites = histories.sites[scored.changed].tolist()
    return {site: _histogram(scored, i) for i, site in enumerate(sites)}


def _histogram(scored: ScoredBranch, site: int) -> Histogram:
    """Bin one site's null distribution of summed effects, into _BINS chances and their edges.

    The tails in which a sum is under 1e-7 times as likely as the likeliest are left out.
    """
    rates, observed = site_events(scored.found, scored.null, site)
    start, stop = 4 * scored.found.offsets[site : site + 2]
    grid = put_on_grid(scored.effects[start:stop], rates, len(observed))
    chances = np.convolve(*null_halves(grid, rates, len(observed), scored.null.pairing))
    first, last = np.flatnonzero(chances >= 1e-7 * chances.max())[[0, -1]]
    cells = first - 0.5 + (1 + (last - first) // _BINS) * np.arange(_BINS + 1)
    binned = np.histogram(np.arange(len(chances)), cells, weights=chances)[0]
    return binned, (cells + len(observed) * grid.lowest) * grid.step
