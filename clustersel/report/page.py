"""The page: one HTML file with its figures, style and script inside it."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from clustersel.engine.publish import is_published

MOST_ROWS = 500

Checks = Mapping[str, pd.DataFrame]

_PLOTTED_OR_SUMMED = ("known_motif_curve", "conservation", "known_motifs", "chip_seq")


@dataclass
class Contents:
    """All that a report shows, gathered before it is rendered as a page."""

    title: str
    attributes: Mapping[str, Any]
    findings: list[str] = field(default_factory=list)
    figures: dict[str, tuple[Figure, str]] = field(default_factory=dict)  # each with its caption
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    methods: str = ""
    citations: list[str] = field(default_factory=list)

    def plot(self, name: str, figure: Figure, caption: str) -> None:
        self.figures[name] = figure, caption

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


def save_figure(figure: Figure, stream: IO[Any], form: str) -> None:
    """Save a figure as SVG or PDF, with its text kept as text.

    No date is written, so that the same run gives the same file.
    """
    style = {"svg.fonttype": "none", "svg.hashsalt": "clustersel", "pdf.fonttype": 42}
    undated = {"Date" if form == "svg" else "CreationDate": None}
    with matplotlib.rc_context(cast(Any, style)):
        figure.savefig(stream, format=form, metadata=undated)


def render_page(contents: Contents, warnings: list[str]) -> str:
    def inline(figure: Figure) -> str:
        save_figure(figure, text := io.StringIO(), "svg")
        return re.sub(r"(?s)^.*?(?=<svg)|<metadata>.*?</metadata>", "", text.getvalue())

    def cell(value: Any) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
        return str(value)

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"inline": inline, "cell": cell}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.render(vars(contents), most_rows=MOST_ROWS, warnings=warnings)
