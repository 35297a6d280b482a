"""The page: one HTML file with its figures, style and script inside it."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

MOST_ROWS = 500

Checks = Mapping[str, pd.DataFrame]

_NOT_SHOWN = (
    "known_motif_curve",
    "conservation",
    "known_motifs",
    "chip_seq",
)  # plotted or summed up


@dataclass
class Contents:
    title: str
    attributes: Mapping[str, Any]
    findings: list[str] = field(default_factory=list)
    figures: dict[str, tuple[Figure, str]] = field(default_factory=dict)  # each with its caption
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    methods: str = ""
    citations: list[str] = field(default_factory=list)
    files: dict[str, Iterable[str]] = field(default_factory=dict)  # to write beside the page

    def add_checks(self, checks: Checks) -> None:
        for name, table in checks.items():
            if name not in _NOT_SHOWN:
                self.tables[f"Check: {name.replace('_', ' ')}"] = table


def read_checks(folder: Path) -> dict[str, pd.DataFrame]:
    paths = (
        path for path in sorted(folder.glob("validation/*.tsv")) if ".changed" not in path.name
    )
    return {
        path.stem: pd.read_table(path, keep_default_na=False, na_values=["NA"]) for path in paths
    }


def save_figure(figure: Figure, stream: IO[Any], form: str) -> None:
    """With text as text, and without a date, so that the same run gives the same file."""
    with matplotlib.rc_context(
        {"svg.fonttype": "none", "svg.hashsalt": "clustersel", "pdf.fonttype": 42}
    ):
        figure.savefig(
            stream, format=form, metadata={"Date" if form == "svg" else "CreationDate": None}
        )


def render_page(contents: Contents) -> str:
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
    return template.render(vars(contents), most_rows=MOST_ROWS)
