"""The checks of Liu and Robinson-Rechavi (2020). Each sets selected sites beside the others."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from clustersel.jit import Flags, Floats, Ints
from clustersel.sequence.contexts import TRIPLETS
from clustersel.sequence.statistics import never_zero
from clustersel.validation.statistics import Tables, compare_groups


def mcdonald_kreitman(selected: Flags, substitutions: Ints, polymorphisms: Ints) -> dict[str, Any]:
    """Fisher's two-sided test, and α, the excess share of the selected sites' substitutions."""
    (dp, pp), (dn, pn) = counts = [
        [int(x[group].sum()) for x in (substitutions, polymorphisms)]
        for group in (selected, ~selected)
    ]
    return {
        "sites": len(selected),
        "selected_substitutions": dp,
        "selected_polymorphisms": pp,
        "other_substitutions": dn,
        "other_polymorphisms": pn,
        "p": never_zero(stats.fisher_exact(counts).pvalue) if (dp + pp) * (dn + pn) else np.nan,
        "alpha": 1 - dn * pp / (dp * pn) if dp * pn else np.nan,
    }


def check_intensity(sites: pd.DataFrame, signals: Mapping[str, Floats]) -> Tables:
    """Compare the peaks' signal at selected and other sites, in each sample and class of site."""
    rows = [
        {
            "sample": sample,
            "site_class": name,
            **compare_groups(signal[group], sites["selected"].to_numpy()[group]),
        }
        for sample, signal in signals.items()
        for name, group in sites.groupby("site_class").indices.items()
        if not np.isnan(signal[group]).all()
    ]
    return {"intensity": pd.DataFrame(rows)} if rows else {}


def check_tissues(selected: Flags, held: Flags, samples: Sequence[str]) -> Tables:
    """Find each sample's share of selected sites, with Wilson's 95% interval.

    `held` has shape (site, sample). A second table, on pleiotropy, compares how many samples
    hold a selected site and how many hold another.
    """
    rows, breadth = [], held.sum(axis=1)
    for kind, kept in (("all", breadth > 0), ("specific", breadth == 1)):
        for sample, own in zip(samples, held.T & kept, strict=True):
            if n := int(own.sum()):
                test = stats.binomtest(int(selected[own].sum()), n)
                interval = test.proportion_ci(method="wilson")
                rows.append((sample, kind, n, test.k, test.statistic, *interval))
    columns = ["sample", "kind", "sites", "selected", "share", "share_low", "share_high"]
    pleiotropy = compare_groups(np.where(breadth > 0, breadth, np.nan), selected)
    return {
        "tissues": pd.DataFrame(rows, columns=columns),
        "pleiotropy": pd.DataFrame([pleiotropy]),
    }


def check_substitution_types(callable_bases: Ints, substitutions: pd.DataFrame) -> Tables:
    """Tabulate the count, mean effect and rate of each type of substitution, in CpGs and not.

    A rate is the substitutions of a type over the callable bases that it could start from.
    """
    bases = pd.DataFrame({"context": TRIPLETS, "bases": callable_bases})

    def typed(table: pd.DataFrame) -> pd.DataFrame:
        context = table["context"].astype(str)
        cpg = np.where(context.str.contains("CG"), "CpG", "other")
        return table.assign(cpg=cpg, ancestral=context.str[1])

    effects = typed(substitutions).groupby(["cpg", "ancestral", "derived"])["effect"]
    found = effects.agg(substitutions="size", mean_effect="mean").reset_index()
    table = found.merge(typed(bases).groupby(["cpg", "ancestral"], as_index=False)["bases"].sum())
    return {"substitution_types": table.assign(rate=table["substitutions"] / table["bases"])}


def adjusted_variance(levels: Floats) -> Floats:
    """Each gene's variance over that which its mean predicts, by a polynomial in log space whose
    degree rises until an F-test shows no gain (P ≥ 0.05). NaN for a gene that does not vary."""
    means, variances = levels.mean(axis=1), levels.var(axis=1, ddof=1)
    varies = variances > 1e-12
    x, y = np.log(means[varies]), np.log(variances[varies])
    residuals = y - y.mean() if len(y) else y
    for degree in range(1, min(len(np.unique(x)) - 2, 15)):
        closer = y - np.polynomial.Chebyshev.fit(x, y, degree)(x)
        free, error = len(x) - degree - 1, np.sum(closer**2)
        gain = np.sum(residuals**2) - error
        if degree > 1 and stats.f.sf(gain / (error / free), 1, free) >= 0.05:
            break
        residuals = closer
    adjusted = np.full(len(levels), np.nan)
    adjusted[varies] = np.exp(residuals)
    return adjusted
