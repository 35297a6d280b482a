"""Statistics that both analyses use."""

from typing import Any

import numpy as np

from clustersel.jit import Flags, Floats

SIGNIFICANT = 0.05  # the q below which a result is called
SMALLEST_P = 1e-300  # a smaller P is given as this, and never as 0


def never_zero(p: Any) -> Any:
    """P-values, with any that underflowed raised to SMALLEST_P."""
    return np.maximum(p, SMALLEST_P)


def benjamini_hochberg(p: Floats) -> Floats:
    """Turn P-values into q-values. A NaN stays NaN, and does not count as a test."""
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q


def roc_area(scores: Floats, positive: Flags) -> float:
    """The chance that a positive outscores a negative, with ties as a half."""
    others = np.sort(scores[~positive])
    below = sum(np.searchsorted(others, scores[positive], side).sum() for side in ("left", "right"))
    return float(below / (2 * len(others) * positive.sum()))
