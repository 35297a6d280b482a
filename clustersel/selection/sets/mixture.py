"""The share of a mixture that some of its components hold, by maximum likelihood.

`ratios` has shape (site, component) and holds each site's likelihood under each component. The
first `n_counted` components are those whose share is wanted. The log-likelihood of the mixing
proportions w is Σ weight · log(ratios · w), which is concave, so it has one maximum.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel, lean_kernel

FREE = -1.0  # in place of a share, to leave it to the data
Z_95 = 1.959964

_EDGE = 1e-9  # how near a share may come to 0 or 1


@kernel
def fit_mixture(
    ratios: Floats, weights: Floats, n_counted: int, share: float
) -> tuple[float, float]:
    """The counted components' share, and the highest log-likelihood with it.

    The share is held at `share`, unless that is FREE. The method is a primal-dual interior point:
    Newton's steps, with a barrier at w = 0 that is lowered as they go.
    """
    size = ratios.shape[1]
    counted = 0.1 if share == FREE else min(max(share, _EDGE), 1 - _EDGE)
    w, groups = np.empty(size), np.zeros(size, np.int64)  # each group's total is held
    for k in range(size):
        w[k] = counted / n_counted if k < n_counted else (1 - counted) / (size - n_counted)
        groups[k] = k < n_counted and share != FREE
    prices = (1 + weights.sum()) / size / w  # the multipliers of the bounds w ≥ 0
    slope, curvature = np.empty(size), np.empty((size, size))
    for _ in range(100):
        _differentiate(ratios, weights, w, slope, curvature)
        gap = np.sum(w * prices)
        barrier = 0.1 * max(gap, 1e-6) / size
        for k in range(size):
            curvature[k, k] += prices[k] / w[k]
        move = _newton_step(curvature, slope + barrier / w, groups)
        repricing = (barrier - prices * (w + move)) / w
        if gap < 1e-5 and abs(np.sum(move * slope)) < 1e-5:
            break
        w += _stride(w, move) * move
        prices += _stride(prices, repricing) * repricing
    likelihood = 0.0
    for site in range(len(ratios)):
        likelihood += weights[site] * np.log(_mixed(ratios, site, w))
    return w[:n_counted].sum(), likelihood


@kernel
def signed_root(
    ratios: Floats, weights: Floats, n_counted: int, best: tuple[float, float], share: float
) -> float:
    """The z-score of the `best` fit's share against `share`, by their likelihood ratio.

    `best` is what `fit_mixture` returns for FREE. The score is positive if its share is the
    larger.
    """
    drop = best[1] - fit_mixture(ratios, weights, n_counted, share)[1]
    return float(np.sign(best[0] - share) * np.sqrt(2 * max(drop, 0.0)))


@kernel
def interval_end(
    ratios: Floats, weights: Floats, n_counted: int, best: tuple[float, float], limit: float
) -> float:
    """One end of the share's 95% profile interval, between the `best` fit and `limit`, 0 or 1."""
    inside, below = best[0], -Z_95
    outside, above = limit, abs(signed_root(ratios, weights, n_counted, best, limit)) - Z_95
    if above <= 0:
        return limit
    kept = 0.0  # the Illinois method: an end that is kept twice counts half
    for _ in range(60):
        share = (inside * above - outside * below) / (above - below)
        miss = abs(signed_root(ratios, weights, n_counted, best, share)) - Z_95
        if abs(miss) < 1e-3:
            break
        if miss > 0:
            outside, above, below = share, miss, below / 2 if kept > 0 else below
        else:
            inside, below, above = share, miss, above / 2 if kept < 0 else above
        kept = miss
    return share


@lean_kernel
def _mixed(ratios: Floats, site: int, w: Floats) -> float:
    """One site's likelihood under the mixing proportions `w`, which is `ratios[site] @ w`."""
    total = 0.0
    for k in range(len(w)):
        total += ratios[site, k] * w[k]
    return total


@lean_kernel
def _differentiate(
    ratios: Floats, weights: Floats, w: Floats, slope: Floats, curvature: Floats
) -> None:
    """The log-likelihood's gradient, and the lower triangle of its Hessian's negative."""
    slope[:] = 0.0
    curvature[:] = 0.0
    for site in range(len(ratios)):
        inverse = 1 / _mixed(ratios, site, w)
        for a in range(len(w)):
            own = weights[site] * ratios[site, a] * inverse
            slope[a] += own
            for b in range(a + 1):
                curvature[a, b] += own * inverse * ratios[site, b]


@kernel
def _newton_step(curvature: Floats, slope: Floats, groups: Ints) -> Floats:
    """The move to the top of the quadratic that leaves the total of each group as it is."""
    size = len(slope)
    rows = size + 1 + groups.max()
    system = np.zeros((rows, rows + 1))
    for a in range(size):
        system[a, size + groups[a]] = system[size + groups[a], a] = 1.0
        system[a, rows] = slope[a]
        for b in range(a + 1):
            system[a, b] = system[b, a] = curvature[a, b]
    for pivot in range(rows):  # Gauss-Jordan; the matrix's first block is positive definite
        for row in range(rows):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(pivot, rows + 1):
                system[row, column] -= factor * system[pivot, column]
    move = np.empty(size)
    for a in range(size):
        move[a] = system[a, rows] / system[a, a]
    return move


@lean_kernel
def _stride(values: Floats, move: Floats) -> float:
    """The share of a move that can be taken while the values stay above 0."""
    stride = 1.0
    for k in range(len(values)):
        if move[k] < 0:
            stride = min(stride, -0.99 * values[k] / move[k])
    return stride
