"""Drawings as lists of simple marks, which the page's script and Matplotlib both paint.

All that decides what is shown is thus written once, and the page needs no Matplotlib figure for
each motif or site. Coordinates are pixels from the top left corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, isnan, log10
from typing import Any, Literal

BLUE, ORANGE, GREY, GREEN, PINK = COLOURS = "#0072b2", "#d55e00", "#8a8a8a", "#009e73", "#cc79a7"
INK, PALE, HIGHLIGHT = "#1c1c1c", "#c8c8c8", "#fdecc8"
BASE_COLOURS = {"A": GREEN, "C": BLUE, "G": "#c98a00", "T": ORANGE}
HALF, FULL = 520, 1080  # the two widths of a panel
LETTER_WIDTH = 6.8  # of ordinary text, on average


@dataclass(frozen=True)
class Scale:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    is_log: bool = False

    def __call__(self, value: float) -> float:
        """The pixel of a value. One beyond the range is put at its edge."""
        ends = self.low, self.high
        value = self.low if isnan(value) else min(max(value, self.low), self.high)
        low, high, value = map(log10 if self.is_log else float, (*ends, value))
        return self.start + (self.end - self.start) * (value - low) / (high - low or 1)

    def ticks(self, most: int, least_step: float = 0.0) -> list[float]:
        """About `most` round values within the range."""
        if self.is_log:
            ratio = self.high / self.low
            steps = (1,) if ratio > 300 else (1, 2, 5) if ratio > 5 else (1, 1.5, 2, 3, 5, 7)
            values = (step * 10.0**power for power in range(-4, 3) for step in steps)
            return [value for value in values if self.low <= value <= self.high]
        rough = max((self.high - self.low) / most, least_step) or 1.0
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        return [n * step for n in range(ceil(self.low / step), floor(self.high / step) + 1)]


@dataclass
class Panel:
    """One drawing. Each mark is its kind, and then the arguments of the method that added it."""

    title: str
    caption: str
    height: float
    width: float = HALF
    marks: list[list[Any]] = field(default_factory=list)

    def line(self, points: Sequence[float], colour: str = INK, width: float = 1) -> None:
        """Join points, which are given as x, y, x, y and so on."""
        self.marks.append(["line", _rounded(*points), colour, width])

    def box(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        self.marks.append(["box", *_rounded(left, top, right - left, bottom - top), colour])

    def dot(self, x: float, y: float, colour: str) -> None:
        self.marks.append(["dot", *_rounded(x, y), colour])

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Literal["start", "middle", "end"] = "middle",
        colour: str = INK,
        size: int = 12,
        turn: int = 0,
    ) -> None:
        """Write text whose middle is at the height `y`, turned anticlockwise by `turn` degrees."""
        self.marks.append(["text", *_rounded(x, y), text, anchor, colour, size, turn])

    def letter(self, left: float, top: float, width: float, height: float, base: str) -> None:
        """Stretch a base's letter to fill a box, as in a logo."""
        self.marks.append(["letter", *_rounded(left, top, width, height), base])

    def bases(self, x: float, y: float, pitch: int, letters: str) -> None:
        """Write a sequence in colour, with its first letter centred on `x`."""
        self.marks.append(["bases", *_rounded(x, y), pitch, letters])

    def x_axis(self, scale: Scale, y: float, label: str, least_step: float = 0.0) -> None:
        self.line([scale.start, y, scale.end, y])
        for tick in scale.ticks(max(int(scale.end - scale.start) // 55, 3), least_step):
            self.line([scale(tick), y, scale(tick), y + 4])
            self.text(scale(tick), y + 14, f"{tick:g}")
        self.text((scale.start + scale.end) / 2, y + 32, label)

    def y_axis(self, scale: Scale, x: float, label: str, least_step: float = 0.0) -> None:
        self.line([x, scale.start, x, scale.end])
        ticks = scale.ticks(max(int(scale.start - scale.end) // 28, 2), least_step)
        for tick in ticks:
            self.line([x - 4, scale(tick), x, scale(tick)])
            self.text(x - 7, scale(tick), f"{tick:g}", "end")
        room = LETTER_WIDTH * max((len(f"{tick:g}") for tick in ticks), default=0)
        self.text(max(x - 20 - room, 7), (scale.start + scale.end) / 2, label, turn=90)

    def legend(self, x: float, y: float, colours: dict[str, str]) -> None:
        """Write a row of labels, each after a patch of its colour."""
        for label, colour in colours.items():
            self.box(x, y - 5, x + 10, y + 5, colour)
            self.text(x + 14, y, label, "start")
            x += 26 + 6.2 * len(label)


@dataclass
class View:
    """All that is shown of one motif or site."""

    name: str  # as the tables give it
    title: str
    sentences: list[str] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    tables: dict[str, list[list[str]]] = field(default_factory=dict)  # the first row is the head


def short(text: object, most: int = 32) -> str:
    """Users' text, cut to fit in a drawing."""
    whole = str(text)
    return whole if len(whole) <= most else whole[: most - 1] + "…"


def _rounded(*pixels: float) -> list[float]:
    return [round(float(pixel), 1) for pixel in pixels]
