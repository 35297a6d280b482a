"""What is shown of one site: its alignment, the motif, each substitution's effect and its null."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from clustersel.errors import InputError, examples, quote
from clustersel.jit import Floats
from clustersel.report.drawing import (
    BLUE,
    FULL,
    GREY,
    HALF,
    HIGHLIGHT,
    ORANGE,
    PALE,
    Panel,
    Scale,
    View,
    short,
)
from clustersel.report.page import text_rows
from clustersel.report.panels import stack_letters
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.site_details import SiteDetails, read_details
from clustersel.sequence.bases import LETTERS, UNKNOWN
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.layouts.selection import Branches

Row = Mapping[Any, Any]
Match = tuple[int, Floats]  # where a matrix fits best, and its odds on that strand

REASONS = {
    "too_few_substitutions": "sites with fewer than two substitutions",
    "too_many_substitutions": "sites with too many substitutions to place at random",
    "too_short": "sites shorter than the scorer's window",
    "unknown_bases": "sites without a window of known bases",
    "unaligned": "sites with no position at which a substitution can be called",
    "scorer_does_not_fit": "sites of a sample that the scorer does not fit",
    "off_chromosome": "peaks that pass the end of their chromosome",
    "unknown_chromosome": "peaks on a chromosome that the genome lacks",
}
STATISTICS = {"effect": "summed effects", "delta_svm": "deltaSVM"}

_LEFT, _PITCH, _ROW = 130, 13, 18  # of the alignment, in pixels
_COLUMNS = (FULL - _LEFT - 10) // _PITCH
_MOST_ROWS = 100  # of a table


def find_site(test: FinishedTest, name: str) -> int:
    """The number of the site that has this name, or that holds the peak of this name."""
    names, peaks = test.sites["site"], test.table("peaks")
    if len(peaks) and not names.eq(name).any():
        held = peaks.loc[peaks["name"] == name, "site"].unique()
        if len(held) > 1:
            raise InputError(f"Peaks named {quote(name)} are in {examples(held)}. Give one site.")
        name = held[0] if len(held) else name
    if not len(found := np.flatnonzero(names == name)):
        raise InputError(
            f"{test.folder} has no site {quote(name)}. Its sites.tsv has {examples(names[:9])}."
        )
    return int(found[0])


def site_views(test: FinishedTest, numbers: Sequence[int]) -> Iterator[View]:
    """The view of each of these sites, on the focal branch."""
    details, sites = read_details(test, numbers), test.sites.iloc[list(numbers)]
    changes = test.substitutions[test.substitutions["site"].isin(sites["site"])]
    shown = [Branches.SUBSTITUTIONS, Branches.EFFECT, Branches.P, Branches.Q, Branches.DIRECTION]
    names = test.results.table([Branches.BRANCH]).get("branch", ())
    branches = test.results.table(shown, "branch_") if len(names) > 1 else {}
    for number, site in zip(numbers, sites.to_dict("records"), strict=True):
        own, found = changes[changes["site"] == site["site"]], details[number]
        view = View(site["site"], site["site"], list(_describe(site, test.statistic)))
        effects = {
            o: e for o, e in zip(own["offset"], own["effect"], strict=True) if not np.isnan(e)
        }
        match = _best_match(found)
        if np.any(found.derived < UNKNOWN):
            view.panels.append(_alignment(found, own["offset"].tolist(), effects, match))
        if effects and match:
            view.sentences.append("An effect counts every match of the motif, not only the best.")
        if effects:
            view.panels.append(_effects(len(found.derived), effects, match))
        if found.null:
            view.panels.append(_null(*found.null, site, test.statistic))
        elif not np.isnan(site["p"]):
            view.sentences.append("Its null is not drawn, since the run did not keep its scorer.")
        if len(own):
            hidden = ["site", *["chrom", "position"] * (site["start"] < 0)]
            view.tables["Its substitutions"] = text_rows(own.iloc[:_MOST_ROWS], hidden)
        if branches:
            table = pd.DataFrame({"branch": names} | {k: x[:, number] for k, x in branches.items()})
            table = table[table["substitutions"] >= 0].iloc[:_MOST_ROWS]
            view.tables["On each branch"] = text_rows(table)
        yield view


def _describe(site: Row, statistic: str) -> Iterator[str]:
    if site["status"] != "tested":
        yield f"It was not tested, as one of the {REASONS[site['status']]}."
        return
    yield (
        f"Its {site['substitutions']} substitutions on the focal branch changed its predicted "
        f"affinity by {site[statistic]:+.3g}."
    )
    if np.isnan(site["p"]):
        yield "A loss cannot be tested backward in time, so it has no P."
    else:
        verdict = "is" if site["q"] < SIGNIFICANT else "is not"
        yield (
            f"That {verdict} significant, given the number of sites tested (P = {site['p']:.2g}, "
            f"q = {site['q']:.2g}; the threshold is q < {SIGNIFICANT})."
        )
    for column, label in {"factor": "Factor", "samples": "Samples", "regime": "Regime"}.items():
        if site.get(column):
            yield f"{label}: {site[column].replace(',', ', ')}."


def _best_match(site: SiteDetails) -> Match | None:
    """The window with the matrix's best score, on either strand and at either end of the branch."""
    if site.odds is None or len(site.derived) < (width := len(site.odds)):
        return None
    strands = np.array([site.odds, site.odds[::-1, ::-1]])
    logs = np.pad(np.log(strands), [(0, 0), (0, 0), (0, 1)], constant_values=-np.inf)
    ends = np.minimum([site.ancestor, site.derived], UNKNOWN)
    windows = sliding_window_view(ends, width, axis=1)
    scores = logs[:, np.arange(width), windows].sum(axis=-1).max(axis=1)  # by strand and start
    strand, start = np.unravel_index(np.argmax(scores), scores.shape)
    return (int(start), strands[strand]) if np.isfinite(scores.max()) else None


def _window(length: int, effects: Mapping[int, float], match: Match | None) -> range:
    """The columns to spell out: around the largest effect, and the motif too if both fit."""
    wanted = [max(effects, key=lambda offset: abs(effects[offset]))] if effects else []
    both = wanted + ([match[0], match[0] + len(match[1]) - 1] if match else []) or [length // 2]
    wanted = both if max(both) - min(both) < _COLUMNS - 1 or not wanted else wanted
    first = max(min((min(wanted) + max(wanted) + 1 - _COLUMNS) // 2, length - _COLUMNS), 0)
    return range(first, min(first + _COLUMNS, length))


def _alignment(
    site: SiteDetails, offsets: Sequence[int], effects: Mapping[int, float], match: Match | None
) -> Panel:
    shown = _window(len(site.derived), effects, match)
    rows = [("ancestor", site.ancestor), ("derived", site.derived), *site.species.items()]
    caption = "The ancestor and the derived sequence are the two ends of the focal branch."
    if any(offset in shown for offset in offsets):
        caption += " A shaded column is a substitution that counts."
    if site.species:
        caption += " Below them are the aligned species: - is a gap and . is unaligned."
    if match and not (match[0] in shown and match[0] + len(match[1]) - 1 in shown):
        caption, match = f"{caption} The matrix's best match lies outside these columns.", None
    top = 84 if match else 22
    bottom = top + _ROW * len(rows) + 8 * bool(site.species)
    title = f"Alignment, at offsets {shown[0]} to {shown[-1]} of its {len(site.derived):,} bases"
    panel = Panel(title, caption, bottom + 42, FULL)
    x = Scale(shown[0] - 0.5, shown[-1] + 0.5, _LEFT, _LEFT + _PITCH * len(shown))
    labelled = -_COLUMNS
    for offset in (offset for offset in offsets if offset in shown):
        panel.box(x(offset - 0.5), top, x(offset + 0.5), bottom, HIGHLIGHT)
        if offset in effects and offset - labelled > 2:
            effect, labelled = effects[offset], offset
            panel.text(x(offset), top - 9, f"{effect:+.2f}", colour=_colour(effect), size=11)
    if labelled in shown:
        panel.text(_LEFT - 16, top - 9, "effect", "end", GREY)
    if match:
        stack_letters(panel, match[1], x(match[0] - 0.5), _PITCH, Scale(0, 2, 64, 4))
        panel.line([x(match[0] - 0.5), 65, x(match[0] + len(match[1]) - 0.5), 65], GREY)
        panel.text(_LEFT - 16, 40, "motif, best match", "end", GREY)
    for i, (name, bases) in enumerate(rows):
        y = top + _ROW * (i + 0.5) + 8 * (i >= 2)
        panel.text(_LEFT - 16, y, short(name, 15), "end")
        letters = "".join(LETTERS[base] for base in bases[shown.start : shown.stop].tolist())
        panel.bases(x(shown[0]), y, _PITCH, letters)
    panel.x_axis(x, bottom + 2, "offset in the site", 1)
    return panel


def _effects(length: int, effects: Mapping[int, float], match: Match | None) -> Panel:
    caption = "What each substitution would add to the predicted affinity on its own."
    panel = Panel("Each substitution's effect", caption, 210)
    low, high = min(0, *effects.values()), max(0, *effects.values())
    margin = 0.08 * (high - low) or 1.0
    x, y = Scale(0, length, 70, HALF - 16), Scale(low - margin, high + margin, 168, 24)
    if match:
        panel.box(x(match[0]), y.end, x(match[0] + len(match[1])), y.start, "#e4e4e4")
    panel.line([x.start, y(0), x.end, y(0)], GREY)
    for offset, effect in effects.items():
        panel.line([x(offset), y(0), x(offset), y(effect)], _colour(effect), 1.5)
        panel.dot(x(offset), y(effect), _colour(effect))
    panel.x_axis(x, y.start, "offset in the site", 1)
    panel.y_axis(y, x.start, "effect")
    legend = {"gain": ORANGE, "loss": BLUE} | (
        {"the motif's best match": "#e4e4e4"} if match else {}
    )
    panel.legend(x.start + 8, 10, legend)
    return panel


def _null(chances: Floats, edges: Floats, site: Row, statistic: str) -> Panel:
    caption = (
        f"The change in affinity if {site['substitutions']} substitutions fell at random. The "
        "scale is logarithmic, so that the tails show."
    )
    panel, seen = Panel("The site against its null", caption, 210), site[statistic]
    filled = np.flatnonzero(chances > 1e-9 * chances.sum())
    logs = np.log10(chances[filled] / chances.sum())
    low, high = min(edges[filled[0]], seen), max(edges[filled[-1] + 1], seen)
    x = Scale(low - 0.04 * (high - low), high + 0.04 * (high - low), 58, HALF - 16)
    y = Scale(np.floor(logs.min() - 0.3), 0, 168, 24)
    for i, height in zip(filled.tolist(), logs.tolist(), strict=True):
        panel.box(x(edges[i]), y(height), x(edges[i + 1]), y.start, PALE)
    panel.line([x(seen), y.start, x(seen), y.end], _colour(seen), 2)
    panel.x_axis(x, y.start, STATISTICS[statistic])
    panel.y_axis(y, x.start, "log10 chance", 1)
    panel.legend(x.start + 8, 10, {"by chance": PALE, f"seen: {seen:+.3g}": _colour(seen)})
    return panel


def _colour(effect: float) -> str:
    return ORANGE if effect >= 0 else BLUE
