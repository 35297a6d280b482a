"""Shrinking each motif's s toward its peers', by empirical Bayes.

A motif's evidence is put as a Poisson count: `events` losses in an `exposure`, at the rate 1 ÷ s.
The peers' rates are taken to come from a mixture of gamma distributions, all with the mean 1, from
very narrow to very wide. Their weights are fitted. So a motif keeps an s far from 1 only as far as
its own evidence outweighs the rarity of such motifs, much as in Stephens (2017), Biostatistics
18:275.
"""

import math

import numpy as np
from scipy.special import digamma, gammaln

from clustersel.jit import Floats, kernel
from clustersel.sequence.algebra import combine_rows, dot_rows

SHAPES = 4.0 ** np.arange(7)  # of the gammas; the spread of log s halves from each to the next

_ROUNDS = 60
_TAIL = 0.025


def fit_peers(events: Floats, exposure: Floats) -> Floats:
    """The weight of each of SHAPES among some motifs, by expectation and maximisation.

    One imagined motif is shared among the shapes, so that a few motifs are hardly shrunk, and so
    that a wide shape never vanishes.
    """
    likelihoods, weights = _likelihoods(events, exposure), np.full(len(SHAPES), 1 / len(SHAPES))
    for _ in range(_ROUNDS):
        members = weights * dot_rows(likelihoods, 1 / combine_rows(weights, likelihoods))
        weights = (members + 1 / len(SHAPES)) / (len(events) + 1)
    return weights


def shrink(events: Floats, exposure: Floats, weights: Floats) -> Floats:
    """Each motif's s and its 95% credible interval, with shape (3, motif).

    s is the geometric mean of the posterior. `weights` comes from `fit_peers`.
    """
    chances = _likelihoods(events, exposure) * weights[:, None]
    chances /= chances.sum(axis=0)
    shapes, rates = SHAPES[:, None] + events, SHAPES[:, None] + exposure
    log_s = np.sum(chances * (np.log(rates) - digamma(shapes)), axis=0)
    # The cube root of a gamma is very nearly normal (Wilson and Hilferty 1931).
    scales = np.cbrt(shapes / rates)
    roots = _tails(chances, scales * (1 - 1 / (9 * shapes)), scales / np.sqrt(9 * shapes))
    return np.vstack([np.exp(log_s), np.maximum(roots[::-1], 1e-3) ** -3])


def _likelihoods(events: Floats, exposure: Floats) -> Floats:
    """The negative binomial chance of each motif's events under each shape, over the largest."""
    shapes = SHAPES[:, None]
    logs = gammaln(shapes + events) - (shapes + events) * np.log(shapes + exposure)
    logs += shapes * np.log(shapes) - gammaln(shapes)
    return np.asarray(np.exp(logs - logs.max(axis=0)))


@kernel
def _tails(chances: Floats, means: Floats, spreads: Floats) -> Floats:
    """The 2.5% and 97.5% points of mixtures of normals, with shape (2, mixture).

    The arguments have shape (normal, mixture). Each point is found by Newton's method, within
    bounds that are halved where it would leave them.
    """
    points = np.empty((2, chances.shape[1]))
    for i in range(chances.shape[1]):
        for tail in range(2):
            target, z = (1 - _TAIL, 1.96) if tail else (_TAIL, -1.96)
            point, low, high = 0.0, np.inf, -np.inf
            for j in range(len(chances)):
                own = means[j, i] + z * spreads[j, i]
                point, low, high = point + chances[j, i] * own, min(low, own), max(high, own)
            for _ in range(50):
                excess, density = -target, 1e-300
                for j in range(len(chances)):
                    if chances[j, i] > 1e-5:
                        x = (point - means[j, i]) / spreads[j, i]
                        excess += chances[j, i] * math.erfc(-x / math.sqrt(2)) / 2
                        density += chances[j, i] * math.exp(-x * x / 2) / spreads[j, i]
                low, high = (low, point) if excess > 0 else (point, high)
                step = point - excess * math.sqrt(2 * math.pi) / density
                point = step if low <= step <= high else (low + high) / 2
                if abs(excess) < _TAIL / 25:
                    break
            points[tail, i] = point
    return points
