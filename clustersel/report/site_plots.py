"""The figures that only a selection run's report has. Each returns a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.jit import Floats
from clustersel.report import plots
from clustersel.report.drawing import COLOURS
from clustersel.report.site_views import STATISTICS
from clustersel.sequence.kmers import kmer_length


def distributions(sites: pd.DataFrame, statistic: str) -> Figure:
    """Histograms of the column `statistic` and of P, for each class of site."""
    figure, (left, right) = plots.canvas(1, 2)
    edges = np.histogram_bin_edges(sites[statistic], 40)
    for (name, group), colour in zip(sites.groupby("site_class"), COLOURS, strict=False):
        left.hist(group[statistic], edges, histtype="step", color=colour, label=name)
        right.hist(group["p"].dropna(), 20, range=(0, 1), histtype="step", color=colour)
    left.set(xlabel=STATISTICS[statistic], ylabel="sites")
    right.set(xlabel="P")
    if sites["site_class"].nunique() > 1:
        left.legend(frameon=False, fontsize=8)
    return figure


def roc(curves: Mapping[str, Sequence[Any]]) -> Figure:
    """A ROC curve for each factor, from its examples' scores and whether each is bound."""
    figure, (axes,) = plots.canvas()
    for (name, (scores, bound)), colour in zip(curves.items(), cycle(COLOURS)):
        cuts = np.quantile(scores, np.linspace(1, 0, 400))
        rates = (
            np.append(0, 1 - np.searchsorted(np.sort(scores[own]), cuts) / own.sum())
            for own in (~bound, bound)
        )
        axes.plot(*rates, color=colour, label=plots.plain(name))
    axes.plot([0, 1], [0, 1], color="black", lw=0.8)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    if 1 < len(curves) <= len(COLOURS):
        axes.legend(frameon=False)
    return figure


def best_kmer_profile(weights: Floats) -> Floats:
    """A matrix for a logo, from how the best k-mer's weight falls with each single change."""
    best, shifts = int(np.argmax(weights)), 2 * np.arange(kmer_length(len(weights)))[::-1, None]
    variants = weights[best & ~(3 << shifts) | np.arange(4) << shifts]
    lead = max(weights[best] - weights.mean(), 1e-9)
    return np.asarray(np.exp(8 * (variants - weights[best]) / lead))
