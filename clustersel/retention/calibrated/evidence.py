"""From a motif's totals to s, its confidence interval and its P-value.

A trial is one branch on which one occurrence of the motif could have been lost. Its hazard H is
−log of the chance that neutral evolution keeps it. `losses` sums the trials into the totals.

A motif's trials are summarised as n of one hazard h, with the same Σ H and Σ P(loss). Then
P(loss) = 1 − exp(−h·θ ÷ s), where θ is what motifs of its composition have in common. The binomial
deviance is divided by a dispersion: the scatter between occurrences, plus τ² times the
information, for the error that the model makes from one motif to the next. That error is
larger for a motif whose occurrences are copies of a repeat.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, xlogy

from clustersel.jit import Flags, Floats, Ints, kernel
from clustersel.retention.calibrated.losses import EXPECTED, HAZARD, LOSSES, N_TOTALS, SCATTER
from clustersel.retention.calibrated.shrinkage import shrink
from clustersel.sequence.algebra import combine_rows, cross_products, dot_rows, solve_positive
from clustersel.sequence.statistics import benjamini_hochberg, never_zero

S_MIN, S_MAX = 0.01, 100.0
Z_95 = 1.959964
COPIES = N_TOTALS  # the column after the totals, which `copy_shares` gives
REPEAT_TAU = 0.4  # the model's error in log s for the words of one repeat, as Alu's show it

_LEAST_CONTROLS = 50  # with enough information to show τ
_UNKNOWN_TAU = 0.05  # where there are fewer


@dataclass(frozen=True)
class Baseline:
    """What the control motifs show of neutral evolution: θ's regression, the scatter and τ."""

    slopes: Floats  # of log θ, on the features
    scatter: float  # of all the controls together
    tau: float


@dataclass(frozen=True)
class Trials:
    """Each motif's trials, summarised as `n` of one `hazard`, of which `losses` were lost.

    Every field has shape (motif,), and holds only motifs that have at least one trial.
    """

    losses: Floats
    n: Floats
    hazard: Floats  # times θ
    scatter: Floats  # of the losses between occurrences, in units of the binomial variance
    copies: Floats

    @classmethod
    def of_known(cls, totals: Floats, features: Floats, baseline: Baseline) -> "Trials":
        """The centred trials of those motifs that have any. `features` is (feature, motif)."""
        known = has_trials(totals)
        return cls.of(totals[known]).centred(features[:, known], baseline)

    @classmethod
    def of(cls, totals: Floats) -> "Trials":
        """Summarise `totals`, of shape (motif, total), whose column COPIES must be filled too."""
        hazard = _common_hazard(totals[:, EXPECTED] / totals[:, HAZARD])
        n, chance = totals[:, HAZARD] / hazard, -np.expm1(-hazard)
        scatter = totals[:, SCATTER] / (n * chance * (1 - chance))
        losses = totals[:, LOSSES]
        return cls(losses, np.maximum(n, losses), hazard, scatter, totals[:, COPIES])

    def centred(self, features: Floats, baseline: Baseline) -> "Trials":
        """Multiply each hazard by the baseline's θ, and average the scatter with the baseline's.

        A motif's own scatter is noisy, and grows with its retention, so it counts for half.
        """
        log_theta = combine_rows(baseline.slopes, np.ascontiguousarray(features))
        scatter = np.maximum((self.scatter + baseline.scatter) / 2, 1)
        hazard = self.hazard * np.exp(np.clip(log_theta, -3, 3))
        return replace(self, hazard=hazard, scatter=scatter)

    @property
    def expected(self) -> Floats:
        """The number of losses that each motif would have if s were 1."""
        return -self.n * np.expm1(-self.hazard)

    @property
    def information(self) -> Floats:
        """Fisher's information about log s, at s = 1."""
        return np.asarray(self.n * self.hazard**2 / np.expm1(self.hazard))

    def model_error(self, tau: float) -> Floats:
        """The variance that the model's own error adds, in units of the binomial variance."""
        return (tau**2 + REPEAT_TAU**2 * self.copies) * self.information

    def dispersion(self, tau: float) -> Floats:
        """The factor by which each motif's variance exceeds the binomial one."""
        return self.scatter + self.model_error(tau)

    def z(self, tau: float) -> Floats:
        """Each motif's z-score against s = 1. It is positive for fewer losses than expected."""
        deviance = _deviances(self.losses, self.n, self.hazard)
        return np.asarray(
            np.sign(self.expected - self.losses) * np.sqrt(deviance / self.dispersion(tau))
        )

    def as_counts(self, tau: float) -> tuple[Floats, Floats]:
        """The Poisson events and exposure that give the same s, with the same precision."""
        best = np.clip(-np.log1p(-np.minimum(self.losses / self.n, 1 - 1e-9)), 1e-12, None)
        events = self.n * best**2 / np.expm1(best) / self.dispersion(tau)
        return events, events * self.hazard / best


def has_trials(totals: Floats) -> Flags:
    return totals[:, HAZARD] > 0


def fit_baseline(totals: Floats, features: Floats, least_tau: float) -> Baseline:
    """Fit the baseline to control motifs, most of which are taken to be neutral.

    `totals` has shape (motif, total). `features` has shape (feature, motif), and its first row
    is constant. The search for τ starts at `least_tau`.
    """
    known = has_trials(totals)
    raw, rows = Trials.of(totals[known]), np.ascontiguousarray(features[:, known])
    variances = raw.expected * np.exp(-raw.hazard)
    scatter = float(np.sum(raw.scatter * variances) / variances.sum()) if known.any() else 1.0
    slopes, tau = np.zeros(len(rows)), _UNKNOWN_TAU
    ridge = np.diag([1.0, *[100.0] * (len(rows) - 1)])
    for _ in range(8):  # Fisher's scoring, with outliers weighted down
        trials = raw.centred(rows, Baseline(slopes, scatter, tau))
        outlying = np.maximum(np.abs(trials.z(tau)) / 3, 1)
        weights = 1 / (1 + trials.model_error(tau)) / outlying**2
        residuals = trials.losses - trials.expected
        score = weights * residuals * trials.hazard / -np.expm1(-trials.hazard)
        information = cross_products(rows, weights * trials.information)
        slopes += solve_positive(
            information + ridge, dot_rows(rows, score) - ridge.diagonal() * slopes
        )
        tau = _fit_tau(raw.centred(rows, Baseline(slopes, scatter, tau)), least_tau)
    return Baseline(slopes, scatter, tau)


def estimate(
    totals: Floats, features: Floats, baseline: Baseline, peers: Floats
) -> dict[str, Floats]:
    """Estimate s, its 95% interval, the one-sided P for s > 1 and the expected losses.

    s is shrunk toward the `peers`, whose weights come from `fit_peers`. Its interval spans both
    the credible interval and the motif's own confidence interval. `totals` has shape (motif,
    total) and `features` (feature, motif). Each array of the result has shape (motif,), with NaN
    for a motif that has no trial.
    """
    trials = Trials.of_known(totals, features, baseline)
    bounds = Z_95**2 * trials.dispersion(baseline.tau)
    own, own_low, own_high = _intervals(trials.losses, trials.n, trials.hazard, bounds)
    s, low, high = np.clip(shrink(*trials.as_counts(baseline.tau), peers), S_MIN, S_MAX)
    found = {
        "s": s,
        "s_low": np.min([low, own_low, s], axis=0),
        "s_high": np.max([high, own_high, s], axis=0),
        "s_unshrunk": own,
        "p": never_zero(ndtr(-trials.z(baseline.tau))),
        "expected_losses": trials.expected,
    }
    return {name: spread_over(has_trials(totals), values) for name, values in found.items()}


def spread_over(known: Flags, values: Floats) -> Floats:
    """Give the `values` to the motifs that are `known`, and NaN to the others."""
    every = np.full(len(known), np.nan)
    every[known] = values
    return every


def contrast(inside: Sequence[Floats], outside: Sequence[Floats]) -> dict[str, Floats]:
    """Compare s in a clade with s in the rest of the tree, each given as its events and exposure.

    Returns their ratio with its 95% interval, and the two-sided P of the likelihood-ratio test.
    The ratio gets half an event on each side, so that it is finite.
    """
    (events, exposure), (other_events, other_exposure) = inside, outside
    pooled = (events + other_events) / (exposure + other_exposure)
    deviance = 2 * sum(xlogy(n, n / (pooled * tried)) for n, tried in (inside, outside))
    ratio = exposure / (events + 0.5) * (other_events + 0.5) / other_exposure
    margin = np.exp(Z_95 * np.sqrt(1 / (events + 0.5) + 1 / (other_events + 0.5)))
    return {
        "contrast": ratio,
        "contrast_low": ratio / margin,
        "contrast_high": ratio * margin,
        "contrast_p": never_zero(2 * ndtr(-np.sqrt(np.maximum(deviance, 0)))),
    }


def q_values(p: Floats, same: Ints) -> Floats:
    """Compute Benjamini and Hochberg's q-values, counting motifs that are one test only once.

    `same` gives, for each motif, the index of the first motif that is the same test.
    """
    return np.asarray(benjamini_hochberg(np.where(same == np.arange(len(same)), p, np.nan))[same])


def _fit_tau(trials: Trials, least: float) -> float:
    """The τ at which the central 90% of the best-measured controls' z are as wide as a normal's."""
    information = trials.information
    if np.sum(information >= 5) < _LEAST_CONTROLS:
        return _UNKNOWN_TAU
    best = information >= np.median(information[information >= 5])
    plain, scatter = trials.z(0.0)[best], trials.dispersion(0.0)[best]
    low, high = least, 2.0
    for _ in range(16):
        tau = np.sqrt(low * high)
        z = plain / np.sqrt(1 + tau**2 * information[best] / scatter)
        too_wide = np.ptp(np.quantile(z, [0.05, 0.95])) > 2 * 1.644854
        low, high = (tau, high) if too_wide else (low, tau)
    return float(high)


def _common_hazard(ratio: Floats) -> Floats:
    """The h at which (1 − e^−h) ÷ h is this ratio."""
    ratio = np.minimum(ratio, 1 - 1e-6)
    hazard = (1 - ratio) * (1 + ratio) / ratio
    for _ in range(4):
        hazard -= (ratio * hazard + np.expm1(-hazard)) / (ratio - np.exp(-hazard))
    return hazard


@kernel
def _log_likelihood(losses: float, n: float, hazard: float) -> float:
    return float(losses * np.log(-np.expm1(-hazard)) - (n - losses) * hazard)


@kernel
def _best_hazard(losses: float, n: float) -> float:
    """The hazard under which `losses` of `n` trials is likeliest, kept above 0 and finite."""
    return float(min(max(-np.log1p(-losses / n), 1e-12), 30.0))


@kernel
def _deviances(losses: Floats, n: Floats, hazards: Floats) -> Floats:
    """Each motif's binomial deviance: twice the log-likelihood's drop from its best hazard."""
    deviances = np.empty(len(n))
    for i in range(len(n)):
        best = _log_likelihood(losses[i], n[i], _best_hazard(losses[i], n[i]))
        deviances[i] = max(2 * (best - _log_likelihood(losses[i], n[i], hazards[i])), 0.0)
    return deviances


@kernel
def _intervals(losses: Floats, n: Floats, hazards: Floats, bounds: Floats) -> Floats:
    """Find s and the low and high ends of its interval, with shape (3, motif).

    The ends are the values of s at which the deviance reaches the motif's entry of `bounds`.
    """
    found = np.empty((3, len(n)))
    for i in range(len(n)):
        best, spread = _best_hazard(losses[i], n[i]), 1 + np.sqrt(bounds[i] / max(losses[i], 1.0))
        floor = _log_likelihood(losses[i], n[i], best) - bounds[i] / 2
        above, below = best * spread + bounds[i] / (2 * n[i]), best / spread
        highest = _fall_to(floor, losses[i], n[i], above, best, max(hazards[i] / S_MIN, best))
        lowest = _fall_to(floor, losses[i], n[i], below, best, min(hazards[i] / S_MAX, best))
        for row, hazard in enumerate((best, highest, lowest)):
            found[row, i] = min(max(hazards[i] / hazard, S_MIN), S_MAX)
    return found


@kernel
def _fall_to(floor: float, losses: float, n: float, h: float, best: float, limit: float) -> float:
    """The hazard between `best` and `limit` at which the log-likelihood is `floor`, or the limit.

    It is concave in log h, so from any guess h Newton's method steps outside, and then closes in.
    """
    if _log_likelihood(losses, n, limit) >= floor:
        return limit
    for _ in range(100):
        h = min(h, limit) if limit > best else max(h, limit)
        lost = -np.expm1(-h)
        step = (losses * np.log(lost) - (n - losses) * h - floor) / (h * (n - losses / lost))
        h *= np.exp(min(max(step, -30.0), 30.0))
        if abs(step) < 1e-5:
            break
    return h
