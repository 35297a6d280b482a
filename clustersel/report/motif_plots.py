"""The diagnostic plots of a retention run's report. Each returns a Matplotlib figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.jit import Floats, Ints
from clustersel.report import plots
from clustersel.report.drawing import BLUE


def s_distribution(s: Floats) -> Figure:
    figure, (axes,) = plots.canvas()
    values = s[~np.isnan(s)]
    edges = np.geomspace(values.min() / 1.05, values.max() * 1.05, 61)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=BLUE)
    axes.axvline(1, color="black", lw=0.8)
    axes.set(xscale="log", yscale="log", xlabel="s", ylabel="motifs")
    plots.plain_log_ticks(axes)
    return figure


def s_by_abundance(s: Floats, occurrences: Ints) -> Figure:
    figure, (axes,) = plots.canvas()
    table = pd.DataFrame({"s": s, "count": np.maximum(occurrences, 1)}).dropna()
    groups = table.groupby(np.round(2 * np.log2(table["count"])))
    counts, quantiles = groups["count"].median(), groups["s"].quantile([0.05, 0.5, 0.95]).unstack()
    axes.fill_between(counts, quantiles[0.05], quantiles[0.95], color=BLUE, alpha=0.2, lw=0)
    axes.plot(counts, quantiles[0.5], ".-", color=BLUE)
    axes.set(xscale="log", yscale="log", xlabel="occurrences in the reference", ylabel="s")
    plots.plain_log_ticks(axes)
    return figure


def enrichment_curve(curve: pd.DataFrame) -> Figure:
    """Plot the share of the k-mers that match known motifs, cumulatively down the ranking."""
    figure, (axes,) = plots.canvas()
    axes.plot(curve["rank_share"], curve["matching_share"], color=BLUE, label="observed")
    axes.plot([0, 1], [0, 1], color="black", lw=0.8, label="no enrichment")
    axes.set(xlabel="share of the ranking, best first", ylabel="share of the matching k-mers")
    axes.legend(frameon=False)
    return figure


def conservation_map(table: pd.DataFrame) -> Figure:
    """Draw the table of `check_conservation` as a heat map of motifs by species."""
    figure, (axes,) = plots.canvas(size=(4.8, 4.2))
    shares = table.drop(columns=["set", "motif", "rank", "repeat_share"])  # the species remain
    n_top = np.sum(table["set"] == "top")
    image = axes.imshow(shares.to_numpy(float), aspect="auto", vmin=0, vmax=1, interpolation="none")
    axes.axhline(n_top - 0.5, color="white")
    shown = range(0, shares.shape[1], -(-shares.shape[1] // 24))
    axes.set_xticks(shown, [plots.plain(shares.columns[i]) for i in shown], rotation=90, fontsize=7)
    axes.set_yticks([n_top / 2, 1.5 * n_top], ["top", "control"])
    figure.colorbar(image, label="P(in species | in reference)")
    return figure


def gene_set_counts(table: pd.DataFrame) -> Figure | None:
    """For the gene sets with the strongest enrichment, the motifs that have it at P < 0.01."""
    best = table.sort_values("p", kind="stable")["gene_set"].unique()[:8]
    counts = table[table["p"] < 0.01].groupby(["set", "gene_set"]).size().to_dict()
    series = {
        label: np.array([[counts.get((name, gene_set), 0)] * 3 for gene_set in best], float)
        for label, name in (("top", "top"), ("control", "middle"))
    }
    return plots.intervals(best.tolist(), series, "motifs enriched") if counts else None
