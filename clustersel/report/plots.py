"""Plots that both reports use. Each takes data and returns a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from clustersel.jit import Floats
from clustersel.report.drawing import COLOURS, GREY, ORANGE


def canvas(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.8, 3.3)
) -> tuple[Figure, Any]:
    """A figure and its axes, as a flat array."""
    figure = Figure(size, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: object) -> str:
    """Users' text, short, and safe from being read as mathematics."""
    shown = "".join(c if " " <= c <= "~" else "?" for c in str(text))
    return (shown if len(shown) <= 32 else shown[:29] + "...").replace("$", r"\$")


def plain_log_ticks(axes: Any) -> None:
    """Label logarithmic axes with plain numbers; more of them where the range is short."""
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        steps = [1] if high > 300 * low else [1, 2, 5] if high > 5 * low else [1, 1.5, 2, 3, 5, 7]
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())


def qq(series: Mapping[str, Floats]) -> Figure:
    """Plot each series of P-values against the uniform distribution, on a scale of −log10."""
    figure, (axes,) = canvas()
    most = 1.0
    for (label, values), colour in zip(series.items(), COLOURS, strict=False):
        if len(p := np.sort(values[~np.isnan(values)])):
            ranks = np.unique(np.geomspace(1, len(p), 300).astype(int))
            observed = -np.log10(np.maximum(p[ranks - 1], 1e-300))
            expected = -np.log10(ranks / (len(p) + 1))
            axes.plot(expected, observed, ".", color=colour, ms=4, label=label)
            most = max(most, expected[0])
    axes.plot([0, most], [0, most], color="black", lw=0.8, label="no selection")
    axes.set(xlabel="expected −log10 P", ylabel="observed −log10 P")
    axes.legend(frameon=False)
    return figure


def intervals(labels: Sequence[object], series: Mapping[str, Floats], xlabel: str) -> Figure | None:
    """For each label and series, a point and a range: `series` has rows of (point, low, high).

    There is no figure if there is no point.
    """
    if not any(np.isfinite(rows[:, 0]).any() for rows in series.values() if len(rows)):
        return None
    figure, (axes,) = canvas(size=(4.8, 1.3 + 0.3 * len(labels)))
    for i, ((name, rows), colour) in enumerate(zip(series.items(), (ORANGE, GREY), strict=False)):
        heights = np.arange(len(labels)) + 0.25 * (i - (len(series) - 1) / 2)
        axes.hlines(heights, rows[:, 1], rows[:, 2], color=colour)
        axes.plot(rows[:, 0], heights, "o", color=colour, ms=4, label=name)
    axes.set_yticks(range(len(labels)), list(map(plain, labels)))
    axes.set_xlim(left=min(axes.get_xlim()[0], 0))
    axes.set(xlabel=xlabel, ylim=(len(labels) - 0.5, -0.5))
    figure.legend(frameon=False, ncols=2, loc="outside upper right")
    return figure
