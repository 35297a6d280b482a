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
        """Return the rows of the sites with a substitution, their weights, and all sites' weight.

        The copies of one site share a weight of 1, since they may share their substitutions too.
        """
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        kept = ~np.isnan(self.rows[:, columns.Z])
        return self.rows[kept], 1 / sizes[group[kept]], float(len(sizes))


class DrivenSites:
    """A fit of the share of a set's sites in which selection fixed changes of one `sign`.

    The sites are a mixture of such driven ones and of others that are neutral, hastened, or
    spared changes of the other sign. `sets.evidence` defines these kinds.

    It counts only what exceeds neutral evolution, so its share is a lower bound.
    """

    def __init__(self, sites: SiteEvidence, sign: int):
        self._sites, self._sign = sites, sign
        rows, weights, total = sites.changed()
        driven = columns.DRIVEN + sign * columns.MOST_DRIVERS
        able = ~np.isnan(rows[:, driven])
        own = rows[able, driven : driven + columns.MOST_DRIVERS]
        others = rows[able][:, [columns.HASTENED + sign, columns.SPARED + 1 - sign]]
        ratios = np.ascontiguousarray(np.column_stack([own, np.ones(len(own)), others]))
        self._mixture = ratios, weights[able], columns.MOST_DRIVERS
        self._best = fit_mixture(*self._mixture, FREE)
        self._able_share, self._any = weights[able].sum() / max(total, 1), len(rows) > 0
        # A substitution that is put on the wrong branch is reversed, so a loss looks like a gain.
        reversed_hits = np.minimum(sites.misplaced * rows[:, columns.HITS + 1 - sign], 1)
        self._allowance = float(np.sum(weights * reversed_hits) / max(weights[able].sum(), 1))

    def p(self) -> float:
        """The one-sided P for there being any driven site."""
        if not self._any:
            return nan
        z = signed_root(*self._mixture, self._best, min(self._allowance, 1.0))
        return max(erfc(z / sqrt(2)) / 2, SMALLEST_P)

    def share(self, forward: SiteEvidence | None) -> Estimate:
        """The share of all the sites, those with no substitution too, that are driven.

        Old sites have fewer strong changes than neutral ones, and driven changes could stand in
        their place unseen. So the upper end allows for as many as `_unhidden` says.
        """
        if not self._any:
            return Estimate()
        value, low, high = (
            self._able_share * round(max(share, 0.0), 6)
            for share in (
                self._best[0] - self._allowance,
                interval_end(*self._mixture, self._best, 0.0) - self._allowance,
                interval_end(*self._mixture, self._best, 1.0),
            )
        )
        return Estimate(value, low, max(high, self._unhidden(forward)))

    def _unhidden(self, forward: SiteEvidence | None) -> float:
        """The largest share of sites that can owe a strong change to selection.

        It is the share that has such a change, less the fewest that chance would have given.

        Old sites show themselves by the changes of the other sign. Those are too few on a
        `forward` branch if the sites are constrained, and too many on a backward one if they
        decay. With no forward branch to look at, chance may have given none.
        """
        seen, due = _strong_changes(self._sites, self._sign)
        if forward is None:
            return seen.high
        opposed, opposed_due = _strong_changes(forward, 1 - self._sign)
        left = min(opposed.low / opposed_due, 1.0) if opposed_due else 0.0
        if forward is not self._sites:
            opposed, opposed_due = _strong_changes(self._sites, 1 - self._sign)
            left *= min(opposed_due / opposed.high, 1.0)
        return min((seen.high - left * due) / max(1 - due, 1e-9), seen.high)


def _strong_changes(sites: SiteEvidence, sign: int) -> tuple[Estimate, float]:
    """Compare the share of sites that have a strong change of one sign with chance.

    Returns that share with Wilson's interval, and the share that neutral evolution would give.
    """
    rows, weights, total = sites.changed()
    seen, due = (
        float(np.sum(weights * rows[:, column + sign])) / max(total, 1)
        for column in (columns.STRONG, columns.STRONG_CHANCE)
    )
    pull = Z_95**2 / max(total, 1)
    middle, margin = seen + pull / 2, sqrt(pull * max(seen * (1 - seen), 0) + pull**2 / 4)
    return Estimate(seen, (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)), due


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
