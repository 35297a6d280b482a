"""Plots that both reports use. Each takes data and returns a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import Affine2D

from clustersel.jit import Floats

BLUE, ORANGE, GREY, GREEN, PINK = COLOURS = "#0072b2", "#d55e00", "#8a8a8a", "#009e73", "#cc79a7"
_BASE_COLOURS = {"A": GREEN, "C": BLUE, "G": "#e69f00", "T": ORANGE}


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


def logos(matrices: Mapping[str, Floats]) -> Figure:
    """Draw a sequence logo of each matrix of counts, which has shape (position, base)."""
    columns = min(len(matrices), 2)
    rows = -(-len(matrices) // columns)
    figure, panels = canvas(rows, columns, (4.8, 1.1 * rows + 0.2))
    for axes in panels:
        axes.set_axis_off()
    for axes, (name, counts) in zip(panels, matrices.items(), strict=False):
        shares = counts / counts.sum(axis=1, keepdims=True)
        bits = 2 + np.sum(shares * np.log2(np.maximum(shares, 1e-9)), axis=1, keepdims=True)
        for position, heights in enumerate(shares * bits):
            bottom = 0.0
            for base in np.argsort(heights)[np.sum(heights < 0.02) :]:
                axes.add_artist(_letter("ACGT"[base], position, bottom, heights[base]))
                bottom += heights[base]
        axes.set(xlim=(-0.6, len(shares) + 0.6), ylim=(0, 2))
        axes.set_title(plain(name), fontsize=9)
    return figure


@cache
def _outline(base: str) -> TextPath:
    return TextPath((0, 0), base, prop=FontProperties(family="DejaVu Sans", weight="bold"))


def _letter(base: str, left: float, bottom: float, height: float) -> PathPatch:
    path = _outline(base)
    corner, extent = path.vertices[:-1].min(axis=0), np.ptp(path.vertices[:-1], axis=0)
    fit = Affine2D().translate(*-corner).scale(0.92 / extent[0], height / extent[1])
    placed = fit.translate(left, bottom).transform_path(path)
    return PathPatch(placed, color=_BASE_COLOURS[base], lw=0)


def intervals(labels: Sequence[object], series: Mapping[str, Floats], xlabel: str) -> Figure:
    """For each label and series, a point and a range: `series` has rows of (point, low, high)."""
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
