"""The page: one HTML file with its figures, style and script inside it."""

import io
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from clustersel.engine.publish import is_published
from clustersel.report.drawing import BASE_COLOURS, HALF, Panel, View
from clustersel.report.painting import paint, svg_outline

MOST_ROWS = 500
FORMS = ("png", "svg", "pdf")

Checks = Mapping[str, pd.DataFrame]

_PLOTTED_OR_SUMMED = (
    "known_motif_curve",
    "conservation",
    "known_motifs",
    "chip_seq",
    "assembled_names",
)


@dataclass
class Contents:
    """All that a report shows, gathered before it is rendered as a page."""

    title: str
    subject: str  # "motif" or "site"
    attributes: Mapping[str, Any]
    answers: list[list[str]] = field(default_factory=list)  # each a headline, then paragraphs
    findings: list[str] = field(default_factory=list)
    panels: dict[str, Panel] = field(default_factory=dict)  # under the answer
    views: list[View] = field(default_factory=list)
    views_note: str = ""
    plots: dict[str, tuple[Figure, str]] = field(default_factory=dict)  # each with its caption
    extras: dict[str, Callable[[], Figure]] = field(default_factory=dict)  # saved, but not shown
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    methods: str = ""
    citations: list[str] = field(default_factory=list)

    def plot(self, name: str, figure: Figure | None, caption: str) -> None:
        """Add a Matplotlib figure, unless there was nothing to draw."""
        if figure:
            self.plots[name] = figure, caption

    def figures(self) -> dict[str, Figure]:
        """Every figure by name. Those that the page's script paints are made only now."""
        lazy = {name: partial(paint, [panel]) for name, panel in self.panels.items()} | self.extras
        plots = {name: figure for name, (figure, _) in self.plots.items()}
        return {name: make() for name, make in lazy.items()} | plots

    def add_checks(self, checks: Checks) -> None:
        """Add the tables of the validation checks, except those that are plotted or summed up."""
        for name, table in checks.items():
            if name == "evidence" and len(table):
                self.tables["The files of the checks"] = table
            elif name not in (*_PLOTTED_OR_SUMMED, "evidence"):
                self.tables[f"Check: {name.replace('_', ' ')}"] = table


def read_checks(folder: Path) -> dict[str, pd.DataFrame]:
    """The tables that `validate` wrote. A file that a user added or edited is not shown."""
    return {
        path.stem: pd.read_table(path, keep_default_na=False, na_values=["NA"])
        for path in sorted(folder.glob("validation/*.tsv"))
        if is_published(folder, f"validation/{path.name}")
    }


def figure_bytes(figure: Figure, form: str) -> bytes:
    """A figure as a file of one of FORMS. In SVG and PDF its text is kept as text.

    No date is written, so that the same run gives the same file.
    """
    style = {"svg.fonttype": "none", "svg.hashsalt": "clustersel", "pdf.fonttype": 42}
    undated = {"Date" if form == "svg" else "CreationDate": None}
    with matplotlib.rc_context(cast(Any, style)):
        figure.savefig(image := io.BytesIO(), format=form, metadata=undated, dpi=300)
    return image.getvalue()


def text_rows(table: pd.DataFrame, without: Collection[str] = ()) -> list[list[str]]:
    """A table's head and rows as the page shows them, less some columns and those left empty."""
    columns = [
        [str(name), *map(_cell, table[name].tolist())] for name in table if name not in without
    ]
    return [list(row) for row in zip(*(own for own in columns if any(own[1:])), strict=True)]


def render_page(contents: Contents, warnings: list[str]) -> str:
    """The text of report.html."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"inline": _inline, "cell": _cell}
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":")}
    page, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    data = {
        "panels": contents.panels,
        "views": contents.views,
        "half": HALF,
        "colours": BASE_COLOURS,
        "outlines": {base: svg_outline(base) for base in BASE_COLOURS},
    }
    return environment.from_string(page).render(
        vars(contents),
        most_rows=MOST_ROWS,
        warnings=warnings,
        style=style,
        script=script,
        data=data,
    )


def _inline(figure: Figure) -> str:
    text = figure_bytes(figure, "svg").decode()
    return re.sub(r"(?s)^.*?(?=<svg)|<metadata>.*?</metadata>", "", text)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return str(value)
