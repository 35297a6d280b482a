"""The figures that only a selection run's report has. Each returns a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.jit import Floats
from clustersel.report import plots
from clustersel.selection.open_results import FinishedTest
from clustersel.sequence.kmers import kmer_length

_LABELS = {"effect": "summed effects", "delta_svm": "deltaSVM"}


def distributions(sites: pd.DataFrame, statistic: str) -> Figure:
    """Histograms of the column `statistic` and of P, for each class of site."""
    figure, (left, right) = plots.canvas(1, 2)
    edges = np.histogram_bin_edges(sites[statistic], 40)
    for (name, group), colour in zip(sites.groupby("site_class"), plots.COLOURS, strict=False):
        left.hist(group[statistic], edges, histtype="step", color=colour, label=name)
        right.hist(group["p"].dropna(), 20, range=(0, 1), histtype="step", color=colour)
    left.set(xlabel=_LABELS[statistic], ylabel="sites")
    right.set(xlabel="P")
    if sites["site_class"].nunique() > 1:
        left.legend(frameon=False, fontsize=8)
    return figure


def top_sites(
    test: FinishedTest, nulls: Mapping[int, tuple[Floats, Floats]], statistic: str
) -> Figure:
    """For each site of `nulls`: its substitutions' effects, and its `statistic` beside its null."""
    figure, panels = plots.canvas(len(nulls), 2, (4.8, 0.5 + 1.2 * len(nulls)))
    for (number, null), (left, right) in zip(nulls.items(), panels.reshape(-1, 2), strict=True):
        site = test.sites.loc[number]
        own = test.substitutions[test.substitutions["site"] == site["site"]]
        left.vlines(own["offset"], 0, own["effect"], color=plots.ORANGE)
        left.plot(own["offset"], own["effect"], ".", color=plots.ORANGE)
        left.axhline(0, color="black", lw=0.6)
        left.set_title(plots.plain(site["site"]), fontsize=8, loc="left")
        right.stairs(*null, fill=True, color=plots.GREY)
        right.axvline(site[statistic], color=plots.ORANGE)
        right.set_title(f"P = {site['p']:.2g}", fontsize=8, loc="left")
        right.set_yticks([])
    left.set_xlabel("position in the site")
    right.set_xlabel(_LABELS[statistic])
    return figure


def roc(curves: Mapping[str, Sequence[Any]]) -> Figure:
    """A ROC curve for each factor, from its examples' scores and whether each is bound."""
    figure, (axes,) = plots.canvas()
    for (name, (scores, bound)), colour in zip(curves.items(), cycle(plots.COLOURS)):
        cuts = np.quantile(scores, np.linspace(1, 0, 400))
        rates = (
            np.append(0, 1 - np.searchsorted(np.sort(scores[own]), cuts) / own.sum())
            for own in (~bound, bound)
        )
        axes.plot(*rates, color=colour, label=plots.plain(name))
    axes.plot([0, 1], [0, 1], color="black", lw=0.8)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    if 1 < len(curves) <= len(plots.COLOURS):
        axes.legend(frameon=False)
    return figure


def best_kmer_profile(weights: Floats) -> Floats:
    """A matrix for a logo, from how the best k-mer's weight falls with each single change."""
    best, shifts = int(np.argmax(weights)), 2 * np.arange(kmer_length(len(weights)))[::-1, None]
    variants = weights[best & ~(3 << shifts) | np.arange(4) << shifts]
    lead = max(weights[best] - weights.mean(), 1e-9)
    return np.asarray(np.exp(8 * (variants - weights[best]) / lead))
