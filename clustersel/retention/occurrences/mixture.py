"""A motif's copies as a mixture of neutral ones and retained ones.

A copy's losses are a Poisson count, whose mean is its `expected_losses` times a rate of its own.
Real DNA varies from window to window, so neutral copies get the gamma distribution of rates that
the copies of random words show. A retained copy's rate is s times smaller. The prior log-odds that
a copy is retained are a + b·h, where h grows with its age and falls if it was gained on the
reference's lineage. a, b and s are fitted to each motif.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit

from clustersel.jit import Floats, Records
from clustersel.retention.calibrated.evidence import Z_95
from clustersel.sequence.algebra import cross_products, dot_rows, solve_positive

LEAST_S = 2.0  # of a retained copy; as s nears 1, the two kinds cannot be told apart

# Weak normal priors on a, b and log(s − LEAST_S). b is 1 if the retained copies have s = _TYPICAL_S
# and the neutral ones come and go at equilibrium.
_PRIOR_MEANS, _PRIOR_SPREADS = np.array([-2.0, 1.0, 1.0]), np.array([3.0, 0.5, 1.5])
_TYPICAL_S = 4.0
_SHAPES = np.geomspace(1000, 0.5, 34)  # that the background may have
_MOST_STEPS = 200

Estimate = tuple[float, float, float]  # a value, and the ends of its 95% interval


class Background(NamedTuple):
    """The gamma distribution of the rates of neutral copies."""

    mean: float
    shape: float


class Mixture(NamedTuple):
    share: Estimate  # of the copies that are retained
    s: Estimate  # of those
    retained: Floats  # each copy's posterior chance of being one


class _Fates(NamedTuple):
    """What the model uses of some copies."""

    losses: Floats
    expected: Floats
    history: Floats  # h
    shape: float  # of the background, whose mean is part of `expected`

    def log_odds(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The log-odds of being retained, before and after the losses are seen."""
        a, b, s = *parameters[:2], _s_of(parameters[2])
        prior = a + b * self.history
        spared = np.log((self.shape + self.expected) / (self.shape + self.expected / s))
        return prior, prior + (self.shape + self.losses) * spared - self.losses * np.log(s)

    def scores(self, parameters: Floats) -> Floats:
        """The gradient of each copy's log-likelihood, with shape (parameter, copy)."""
        (prior, posterior), s = map(expit, self.log_odds(parameters)), _s_of(parameters[2])
        due = self.expected * (self.shape + self.losses) / (self.shape * s + self.expected)
        by_s = posterior * (due - self.losses) * (s - LEAST_S) / s
        return np.array([posterior - prior, (posterior - prior) * self.history, by_s])


def fit_background(controls: Records) -> Background:
    """Fit the neutral rates to the copies of random words, by the negative binomial likelihood.

    One imagined loss at the usual rate keeps the mean finite where there are no copies.
    """
    cells, counts = _group(
        _Fates(controls["losses"], controls["expected_losses"], controls["age"] * 0, 0)
    )
    shapes, means = _SHAPES[:, None], np.ones((len(_SHAPES), 1))
    for _ in range(30):
        due = cells.expected * (shapes + cells.losses) / (shapes + means * cells.expected)
        means = (np.sum(counts * cells.losses) + 1) / (np.sum(counts * due, axis=1)[:, None] + 1)
    logs = gammaln(shapes + cells.losses) - gammaln(shapes) + cells.losses * np.log(means / shapes)
    logs -= (shapes + cells.losses) * np.log1p(means * cells.expected / shapes)
    best = np.argmax(np.sum(counts * logs, axis=1))
    return Background(float(means[best, 0]), float(_SHAPES[best]))


def fit_mixture(copies: Records, background: Background) -> Mixture:
    """Fit the mixture to one motif's copies, which are of the type COPY.

    The estimates are the posterior's mode, and the intervals come from its curvature there.
    """
    if not len(copies):
        return Mixture((np.nan,) * 3, (np.nan,) * 3, np.empty(0))
    history = copies["age"] * (1 - 1 / _TYPICAL_S) - copies["gained"] * np.log(_TYPICAL_S)
    fields = np.array(
        [copies["losses"], background.mean * copies["expected_losses"], history], float
    )
    every = _Fates(fields[0], fields[1], fields[2], background.shape)
    cells, counts = _group(every)
    parameters, information = _climb(cells, counts)

    def margin(gradient: Floats) -> Floats:
        variance = np.sum(gradient * solve_positive(information, gradient))
        return np.asarray(Z_95 * np.sqrt(variance) * np.array([0, -1, 1]))

    priors = expit(cells.log_odds(parameters)[0])
    share, slopes = np.average(priors, weights=counts), counts * priors * (1 - priors)
    gradient = np.array([slopes.sum(), np.sum(slopes * cells.history), 0]) / counts.sum()
    shares = expit(logit(share) + margin(gradient / (share * (1 - share))))
    s = _s_of(parameters[2] + margin(np.array([0, 0, 1.0])))
    return Mixture(tuple(shares), tuple(s), expit(every.log_odds(parameters)[1]))


def _s_of(parameter: Floats) -> Floats:
    return np.asarray(LEAST_S + np.exp(parameter))


def _group(fates: _Fates) -> tuple[_Fates, Floats]:
    """Pool the copies whose fates are nearly the same, and count each group."""
    steps = np.rint([4 * fates.history, 20 * np.log1p(fates.expected), fates.losses])
    _, groups = np.unique((steps[0] * 1024 + steps[1]) * 65536 + steps[2], return_inverse=True)
    counts = np.bincount(groups).astype(float)
    losses, expected, history = (np.bincount(groups, field) / counts for field in fates[:3])
    return _Fates(losses, expected, history, fates.shape), counts


def _climb(cells: _Fates, counts: Floats) -> tuple[Floats, Floats]:
    """Find the posterior's mode by Fisher's scoring, and return it with the information there."""

    def height(parameters: Floats) -> float:
        before, after = (np.logaddexp(0, x) for x in cells.log_odds(parameters))
        strain = np.sum(((parameters - _PRIOR_MEANS) / _PRIOR_SPREADS) ** 2) / 2
        return float(np.sum(counts * (after - before)) - strain)

    parameters, reached = _PRIOR_MEANS, height(_PRIOR_MEANS)
    for _ in range(_MOST_STEPS):
        scores = cells.scores(parameters)
        information = cross_products(scores, counts) + np.diag(_PRIOR_SPREADS**-2)
        slope = dot_rows(scores, counts) - (parameters - _PRIOR_MEANS) / _PRIOR_SPREADS**2
        step = solve_positive(information, slope)
        step /= max(np.abs(step).max(), 1)
        while np.sum(step * slope) > 1e-4 and (higher := height(parameters + step)) < reached:
            step /= 2
        if np.sum(step * slope) <= 1e-4:
            break
        parameters, reached = parameters + step, higher
    return parameters, information
