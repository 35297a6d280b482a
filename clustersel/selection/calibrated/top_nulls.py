"""The null distributions of the sites with the least P, which the report draws."""

import numpy as np

from clustersel.jit import Floats
from clustersel.selection.calibrated.convolution import null_halves, put_on_grid
from clustersel.selection.calibrated.design import Design
from clustersel.selection.calibrated.histories import Part, read_histories
from clustersel.selection.calibrated.scored_branches import score_branches
from clustersel.selection.calibrated.site_test import site_events
from clustersel.store.arrays import Written
from clustersel.store.layouts import Branches, SelectionWork

TOP_SITES = 3
_BINS = 32


def store_top_nulls(design: Design, parts: list[Part]) -> Written:
    """Store a histogram of the null on the focal branch, for each of the TOP_SITES best sites.

    The report cannot compute them itself, since it has no scorer.
    """
    folder = design.folder
    p = folder.columns.read(Branches.P, slice(0, 1))[0]
    sites = np.argsort(p, kind="stable")[: min(TOP_SITES, np.count_nonzero(~np.isnan(p)))]
    numbers = folder.anchors.read(SelectionWork.PART)[sites]
    nulls = [_histogram(design, parts[n], site) for n, site in zip(numbers, sites, strict=True)]
    return folder.work.put(
        {
            SelectionWork.TOP_SITES: sites,
            SelectionWork.NULL_CHANCES: np.reshape([own for own, _ in nulls], (-1, _BINS)),
            SelectionWork.NULL_SUMS: np.reshape([edges for _, edges in nulls], (-1, _BINS + 1)),
        }
    )


def _histogram(design: Design, part: Part, site: int) -> tuple[Floats, Floats]:
    """Bin one site's null distribution of summed effects, into _BINS chances and their edges.

    The tails in which a sum is under 1e-7 times as likely as the likeliest are left out.
    """
    histories = read_histories(design, part).only(site)
    scored = next(
        scored for scored in score_branches(design, part.family, histories) if scored.row == 0
    )
    rates, observed = site_events(scored.found, scored.null, 0)
    grid = put_on_grid(scored.effects, rates, len(observed))
    chances = np.convolve(*null_halves(grid, rates, len(observed), scored.null.pairing))
    first, last = np.flatnonzero(chances >= 1e-7 * chances.max())[[0, -1]]
    cells = first - 0.5 + (1 + (last - first) // _BINS) * np.arange(_BINS + 1)
    binned = np.histogram(np.arange(len(chances)), cells, weights=chances)[0]
    return binned, (cells + len(observed) * grid.lowest) * grid.step
