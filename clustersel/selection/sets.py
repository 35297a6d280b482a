"""The test of a whole set of sites, which has the power that single sites lack."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from clustersel.jit import Floats, Ints

LEVEL = 0.01
CORRECTION_ERROR = 0.2  # the share of the ascertainment correction by which it may be off


def combine_sites(tests: dict[str, Floats], groups: Ints) -> tuple[Any, ...]:
    """The sites tested, those below LEVEL in each tail, their mean z, and the set's two P-values.

    A site's z is the normal score of its mid-P. The variance of their sum is taken from the sums
    of the groups, so copies of one site count once. The error of the ascertainment correction is
    the same for all sites and does not average out, so it is added.
    """
    tested = ~np.isnan(tests["p_upper"])
    counts = tested.sum(), np.sum(tests["p_upper"] < LEVEL), np.sum(tests["p_lower"] < LEVEL)
    z, raw = (_scores(tests[f"{p}_upper"], tests[f"{p}_lower"])[tested] for p in ("p", "raw"))
    systematic = CORRECTION_ERROR * np.sum(raw - z)
    variance = np.sum(np.bincount(groups[tested], z) ** 2) + systematic**2
    if not variance:
        return *counts, *((0.0, 1.0, 1.0) if tested.any() else (np.nan,) * 3)
    score = z.sum() / np.sqrt(variance)
    return *counts, z.mean(), ndtr(-score), ndtr(score)


def _scores(upper: Floats, lower: Floats) -> Floats:
    return np.asarray(ndtri(np.clip((1 + lower - upper) / 2, 1e-15, 1 - 1e-15)))
