"""The test of a whole set of sites, which has the power that single sites lack."""

from typing import Any

import numpy as np

from clustersel.jit import Floats
from clustersel.selection.tables import LEVEL
from clustersel.sequence.statistics import never_zero


def combine_sites(upper: Floats, lower: Floats) -> tuple[Any, ...]:
    """Test a set of sites by summing their normal scores.

    `upper` and `lower` are the sites' P-values, and a site's z is the normal score of its mid-P.
    Returns the number of sites tested, the numbers below LEVEL in the upper and the lower tail,
    the mean z, and the set's upper and lower P.
    """
    from scipy.special import ndtr, ndtri  # slow to load, and the default has no use for it

    tested = ~np.isnan(upper)
    counts = tested.sum(), np.sum(upper < LEVEL), np.sum(lower < LEVEL)
    z = ndtri(np.clip((1 + lower - upper) / 2, 1e-15, 1 - 1e-15))[tested]
    if not (variance := np.sum(z**2)):
        return *counts, *((0.0, 1.0, 1.0) if tested.any() else (np.nan,) * 3)
    score = z.sum() / np.sqrt(variance)
    return *counts, z.mean(), never_zero(ndtr(-score)), never_zero(ndtr(score))
