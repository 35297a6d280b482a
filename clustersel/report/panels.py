"""The drawings that both reports use: logos, estimates with their intervals, and trees."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from clustersel.jit import Floats
from clustersel.report.drawing import (
    BLUE,
    GREY,
    HALF,
    INK,
    LETTER_WIDTH,
    PALE,
    Panel,
    Scale,
    short,
)
from clustersel.sequence.tree import Tree

_MOST_NAMED = 120  # leaves of a tree
_MOST_NOTED = 24


class Estimate(NamedTuple):
    """One row of `estimates`. An estimate without an interval has NaN for its ends."""

    label: str
    value: float
    low: float = np.nan
    high: float = np.nan
    colour: str = BLUE


def stack_letters(panel: Panel, counts: Floats, left: float, pitch: float, bits: Scale) -> None:
    """Draw the letters of a logo from counts of shape (position, base)."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    information = 2 + np.sum(shares * np.log2(np.maximum(shares, 1e-9)), axis=1, keepdims=True)
    for position, heights in enumerate((shares * information).tolist()):
        x, total = left + (position + 0.04) * pitch, 0.0
        for height, base in sorted(zip(heights, "ACGT", strict=True)):
            if height >= 0.02:
                top, bottom = bits(total + height), bits(total)
                panel.letter(x, top, 0.92 * pitch, bottom - top, base)
                total += height


def logo(counts: Floats, title: str, caption: str = "") -> Panel:
    """A sequence logo with its axes, from counts of shape (position, base)."""
    panel, bits = Panel(title, caption, 160), Scale(0, 2, 118, 8)
    pitch = min((HALF - 56) / len(counts), 40)
    stack_letters(panel, counts, 48, pitch, bits)
    panel.y_axis(bits, 44, "bits", 1)
    panel.line([44, 118, 48 + pitch * len(counts), 118])
    for position in range(0, len(counts), 1 if pitch > 17 else 5):
        panel.text(48 + (position + 0.5) * pitch, 130, str(position + 1), size=11)
    panel.text(48 + pitch * len(counts) / 2, 149, "position")
    return panel


def small_logos(matrices: Mapping[str, Floats], title: str) -> Panel:
    """Logos one above another, each under its name and with an axis of bits."""
    panel = Panel(title, "", 64 * len(matrices))
    pitch = min((HALF - 56) / max(map(len, matrices.values())), 22)
    for i, (name, counts) in enumerate(matrices.items()):
        bits = Scale(0, 2, 64 * i + 56, 64 * i + 18)
        panel.text(48, 64 * i + 8, short(name, 60), "start")
        stack_letters(panel, counts, 48, pitch, bits)
        panel.y_axis(bits, 44, "bits", 2)
    return panel


def estimates(
    rows: Sequence[Estimate], title: str, caption: str, label: str, *, is_ratio: bool = False
) -> Panel:
    """Estimates side by side, with a line where there is no effect: at 0, or at 1 for a ratio."""
    neutral, bottom = float(is_ratio), 8 + 22 * len(rows)
    panel = Panel(title, caption, bottom + 42)
    values = np.array([[row.value, row.low, row.high, neutral] for row in rows])
    values = values[np.isfinite(values) & (values > 0 if is_ratio else True)]
    low, high = values.min(), values.max()
    margin = 0.05 * (high - low) or 1.0
    ends = (low / 1.15, high * 1.15) if is_ratio else (low - margin, high + margin)
    labels = [short(row.label, 34) for row in rows]
    left = 12 + max(LETTER_WIDTH * len(x) + 2.4 * sum(map(str.isupper, x)) for x in labels)
    x = Scale(*ends, left, HALF - 16, is_ratio)
    panel.line([x(neutral), 0, x(neutral), bottom], GREY)
    for i, (row, name) in enumerate(zip(rows, labels, strict=True)):
        y = 14 + 22 * i
        panel.text(left - 8, y, name, "end")
        if not isnan(row.low + row.high):
            panel.line([x(row.low), y, x(row.high), y], row.colour, 2)
        panel.dot(x(row.value), y, row.colour)
    panel.x_axis(x, bottom, label)
    return panel


def coloured_tree(
    tree: Tree,
    branches: Mapping[int, tuple[str, str]],
    legend: dict[str, str],
    title: str,
    caption: str,
) -> Panel:
    """A tree with its leaves aligned. `branches` gives a colour and a note for some of its nodes.

    The branches are not to scale, so that a short one has room for its note.
    """
    leaves, parents = tree.leaves.tolist(), tree.parents.tolist()
    pitch = 32 if len(leaves) <= _MOST_NOTED else 13 if len(leaves) <= _MOST_NAMED else 3
    panel = Panel(title, caption, 44 + pitch * len(leaves))
    rows: list[list[float]] = [[] for _ in parents]  # of each node's children
    y, depth = [0.0] * len(parents), [0] * len(parents)
    order = {leaf: i for i, leaf in enumerate(leaves)}
    for node, parent in enumerate(parents):
        y[node] = (rows[node][0] + rows[node][-1]) / 2 if rows[node] else 22 + pitch * order[node]
        if parent >= 0:
            rows[parent].append(y[node])
            depth[parent] = max(depth[parent], depth[node] + 1)
    names = {leaf: short(tree.names[leaf], 18) for leaf in leaves}
    right = HALF - 14 - 7.5 * max(map(len, names.values()))
    x = Scale(0, depth[-1], right, 4)
    for node, parent in enumerate(parents[:-1]):
        start, end = x(depth[parent]), x(depth[node])
        colour, note = branches.get(node, (PALE, ""))
        panel.line([start, y[parent], start, y[node]], PALE)
        panel.line([start, y[node], end, y[node]], colour, min(4, pitch - 1) if note else 1)
        if len(leaves) <= _MOST_NOTED and 5.8 * len(note) < end - start:
            panel.text((start + end) / 2, y[node] - 10, note, colour=INK, size=11)
        if node in names and len(leaves) <= _MOST_NAMED:
            panel.text(end + 6, y[node], names[node], "start")
    panel.legend(4, panel.height - 10, legend)
    return panel
