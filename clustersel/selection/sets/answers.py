"""The two answers for a set of sites on one branch: its adaptive share, and its constraint."""

from dataclasses import dataclass
from math import erfc, nan, sqrt
from typing import NamedTuple

import numpy as np

from clustersel.jit import Floats, Ints
from clustersel.selection.sets import evidence as columns
from clustersel.selection.sets.mixture import FREE, Z_95, fit_mixture, interval_end, signed_root
from clustersel.sequence.statistics import SMALLEST_P


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float = nan
    low: float = nan
    high: float = nan


@dataclass(frozen=True)
class SiteEvidence:
    """The evidence of some sites on one branch."""

    rows: Floats  # as `evidence.weigh_site` fills them; NaN for a site with no substitution
    groups: Ints  # a number that the copies of one site share
    misplaced: float  # the share of the substitutions that may be a neighbouring branch's, reversed

    def __getitem__(self, sites: Ints) -> "SiteEvidence":
        return SiteEvidence(self.rows[sites], self.groups[sites], self.misplaced)

    def changed(self) -> tuple[Floats, Floats, float]:
        """The rows of the sites with a substitution, their weights, and the weight of all sites.

        The copies of one site share a weight of 1, since they may share their substitutions too.
        """
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        kept = ~np.isnan(self.rows[:, columns.Z])
        return self.rows[kept], 1 / sizes[group[kept]], float(len(sizes))


class DrivenSites:
    """The sites of a set as a mixture of driven ones, in which selection fixed changes of one
    sign, and others.

    The estimate, its lower end and P take the others as neutral, but for a lack of changes of the
    other sign. They count only what exceeds neutral evolution, so they are lower bounds. The upper
    end lets the others be constrained too, since their missing changes could hide driven ones.
    """

    def __init__(self, sites: SiteEvidence, sign: int):
        rows, weights, total = sites.changed()
        driven, opposed = (columns.DRIVEN + s * columns.MOST_DRIVERS for s in (sign, 1 - sign))
        able = ~np.isnan(rows[:, driven])
        # A substitution that is put on the wrong branch is reversed, so a loss looks like a gain.
        reversed_hits = np.minimum(sites.misplaced * rows[:, columns.HITS + 1 - sign], 1)
        self._weights, self._any = weights[able], len(rows) > 0
        self._able_share = self._weights.sum() / max(total, 1)
        self._allowance = float(np.sum(weights * reversed_hits) / max(self._weights.sum(), 1))

        rows = np.nan_to_num(rows[able], nan=1.0)
        own = rows[:, driven : driven + columns.MOST_DRIVERS]
        self._plain = np.column_stack([own, np.ones(len(own)), rows[:, columns.SPARED + 1 - sign]])
        hiding = rows[:, [columns.CONSTRAINED, columns.CONSTRAINED + 1, opposed]]
        self._full = np.ascontiguousarray(np.hstack([self._plain, hiding]))
        self._plain = np.ascontiguousarray(self._plain)
        self._best = fit_mixture(*self._problem(self._plain), FREE)

    def p(self) -> float:
        """The one-sided P for there being any driven site."""
        if not self._any:
            return nan
        z = signed_root(*self._problem(self._plain), self._best, min(self._allowance, 1.0))
        return max(erfc(z / sqrt(2)) / 2, SMALLEST_P)

    def share(self) -> Estimate:
        """The share of all the sites, those with no substitution too, that are driven."""
        if not self._any:
            return Estimate()
        plain, full = self._problem(self._plain), self._problem(self._full)
        found = self._best[0], interval_end(*plain, self._best, 0.0)
        value, low = (round(max(share - self._allowance, 0.0), 6) for share in found)
        high = max(interval_end(*full, fit_mixture(*full, FREE), 1.0), value)
        return Estimate(*(self._able_share * share for share in (value, low, high)))

    def _problem(self, ratios: Floats) -> tuple[Floats, Floats, int]:
        return ratios, self._weights, columns.MOST_DRIVERS


def measure_constraint(sites: SiteEvidence) -> Estimate:
    """The share of the squared effects that chance predicts which is missing from those observed.

    It is 0 without selection, and 1 if no substitution changed the affinity at all. It is below 0
    if the affinity changed more than by chance, in either direction. The interval's variance is
    the larger of the null's and that seen between the sites, so a few quiet sites prove nothing.
    """
    rows, weights, _ = sites.changed()
    observed, expected, variance = rows[:, columns.SQUARES : columns.SQUARES + 3].T
    if not (total := float(np.sum(weights * expected))) > 0:
        return Estimate()
    ratio = float(np.sum(weights * observed)) / total
    scatter = np.sum(weights * (observed - ratio * expected) ** 2)
    margin = Z_95 * sqrt(max(np.sum(weights * variance), scatter)) / total
    return Estimate(1 - ratio, 1 - ratio - margin, min(1 - ratio + margin, 1.0))


def mean_z(sites: SiteEvidence) -> float:
    """The mean, over the sites with a substitution, of their standardised summed effects."""
    rows = sites.changed()[0]
    return float(rows[:, columns.Z].mean()) if len(rows) else nan
