"""Painting drawings with Matplotlib, as page.js paints them in a browser."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patches import Circle, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from clustersel.report.drawing import BASE_COLOURS, FULL, GREY, HALF, Panel, View, short

_PIXELS_PER_INCH, _POINTS_PER_PIXEL = 100, 0.72
_MARGIN, _TITLE, _LINE = 14, 26, 17  # in pixels
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def paint_view(view: View) -> Figure:
    """A figure of one motif or site: its title, its sentences and its panels."""
    return paint(view.panels, view.title, " ".join(view.sentences))


def paint(panels: Sequence[Panel], title: str = "", text: str = "") -> Figure:
    """A figure with one Axes for each panel. Two narrow panels share a row."""
    width = panels[0].width if len(panels) == 1 else FULL
    lines = textwrap.wrap(text, int(width / 6.6))
    top = bottom = float(_MARGIN + _TITLE * bool(title) + _LINE * len(lines))
    left, places = 0.0, []
    for panel in panels:
        if left + panel.width > width:
            left, top = 0.0, bottom
        places.append((left + _MARGIN, top + _TITLE + panel.height))
        left += panel.width + FULL - 2 * HALF
        bottom = max(bottom, places[-1][1] + _MARGIN)
    size = np.array([width + 2 * _MARGIN, bottom])
    figure = Figure(tuple(size / _PIXELS_PER_INCH))
    x, y = _MARGIN / size[0], 1 - _MARGIN / bottom
    _write(figure, x, y, short(title, int(width / 11)), 17, va="top", weight="bold")
    for i, line in enumerate(lines):
        _write(figure, x, y - (_TITLE + _LINE * i) / bottom, line, 12, va="top")
    for panel, (x, y) in zip(panels, places, strict=True):
        box = np.array([[x, bottom - y], [panel.width, panel.height]]) / size
        axes = figure.add_axes(tuple(box.ravel()), xlim=(0, panel.width), ylim=(panel.height, 0))
        axes.set_axis_off()
        _write(axes, 0, -11, short(panel.title, int(panel.width / 8.5)), 13, weight="bold")
        for kind, *arguments in panel.marks:
            _PAINTERS[kind](axes, *arguments)
    return figure


def svg_outline(base: str) -> str:
    """A base's letter as the text of an SVG path that fills the unit square."""
    commands = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
    return "".join(
        commands[code] + " ".join(f"{x:.3f}" for x in points) if code in commands else "Z"
        for points, code in _outline(base).iter_segments(simplify=False)
    )


@cache
def _outline(base: str) -> Path:
    """A base's letter in the unit square, with y running down."""
    path = TextPath((0, 0), base, prop=FontProperties(family="DejaVu Sans", weight="bold"))
    box = path.get_extents()
    fit = Affine2D().translate(-box.x0, -box.y1).scale(1 / box.width, -1 / box.height)
    return fit.transform_path(path)


def _write(canvas: Any, x: float, y: float, text: str, size: float, **style: Any) -> None:
    """Write text as it is, but for the characters that the font lacks."""
    if not (text.isascii() and text.isprintable()):
        font = get_font(findfont(FontProperties()))
        text = "".join(c if font.get_char_index(ord(c)) else "?" for c in text)
    style = {"va": "center_baseline", "parse_math": False} | style
    canvas.text(x, y, text, size=size * _POINTS_PER_PIXEL, **style)


def _line(axes: Any, points: list[float], colour: str, width: float) -> None:
    style = {"lw": width * _POINTS_PER_PIXEL, "solid_capstyle": "butt", "clip_on": False}
    axes.plot(points[::2], points[1::2], color=colour, zorder=1, **style)


def _box(axes: Any, x: float, y: float, width: float, height: float, colour: str) -> None:
    axes.add_artist(Rectangle((x, y), width, height, color=colour, lw=0))


def _dot(axes: Any, x: float, y: float, colour: str) -> None:
    axes.add_artist(Circle((x, y), 3.5, color=colour, lw=0))


def _text(
    axes: Any, x: float, y: float, text: str, anchor: str, colour: str, size: int, turn: int
) -> None:
    turned = {"rotation": turn, "rotation_mode": "anchor"}
    _write(axes, x, y, text, size - 0.7, ha=_ALIGNMENTS[anchor], color=colour, **turned)


def _letter(axes: Any, x: float, y: float, width: float, height: float, base: str) -> None:
    placed = Affine2D().scale(width, height).translate(x, y).transform_path(_outline(base))
    axes.add_artist(PathPatch(placed, color=BASE_COLOURS[base], lw=0))


def _bases(axes: Any, x: float, y: float, pitch: int, letters: str) -> None:
    for i, base in enumerate(letters):
        style = {"color": BASE_COLOURS.get(base, GREY), "family": "monospace", "weight": "bold"}
        _write(axes, x + i * pitch, y, base, 14, ha="center", **style)


_PAINTERS: dict[str, Any] = {
    "line": _line,
    "box": _box,
    "dot": _dot,
    "text": _text,
    "letter": _letter,
    "bases": _bases,
}
