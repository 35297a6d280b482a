"""What the report of a selection run says and shows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.report import panels, plots
from clustersel.report.drawing import HALF, View, short
from clustersel.report.page import Checks, Contents
from clustersel.report.painting import paint, paint_view
from clustersel.report.set_panels import branch_trees, side_by_side
from clustersel.report.site_methods import CITATIONS, describe_methods
from clustersel.report.site_plots import best_kmer_profile, distributions, roc
from clustersel.report.site_views import REASONS, site_views
from clustersel.selection.calibrated.design import LEARNED, given_scorer
from clustersel.selection.calibrated.top_nulls import TOP_SITES
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.sets import verdicts
from clustersel.store.layouts.models import Weights
from clustersel.store.layouts.selection_work import FamilyWork

_SERIES = {"p": "sites", "sister_p_upper": "sister's branch"}
_MOST_LOGOS = 24
_DRAWN_SITES = 8  # to explore under the published test, whose nulls take long to draw
_COMPARISONS = {
    "intensity": "binding intensity",
    "expression_variance": "adjusted expression variance",
    "pleiotropy": "samples that hold the site",
}


def describe(test: FinishedTest, checks: Checks) -> Contents:
    """Gather the findings, figures and tables of a selection run and of its validation checks."""
    sites, facts = test.sites, test.attributes
    tested = sites[sites["status"] == "tested"].sort_values("p", kind="stable")
    contents = Contents("Positive selection on binding sites", "site", facts)
    contents.answers = verdicts.describe_sets(test.results) or [[]]
    rest = [verdicts.describe_sites(test.results), *verdicts.describe_branches(test.results)]
    rest += verdicts.describe_samples(test.results)
    if len(contents.answers) > 1:
        contents.answers.append(["All the sites together"])
    contents.answers[-1] += rest
    if test.design:
        contents.panels |= branch_trees(test.design, sets := test.table("sets"))
        contents.panels |= side_by_side(sets)
    if tested["p"].notna().any():
        _add_tests(contents, test, tested)
    _add_model(contents, test)
    hidden = ["status", "selected", "draws"]
    if sites["start"].max() < 0:
        hidden += ["chrom", "start", "end"]
    contents.tables["Top sites"] = tested.drop(columns=hidden, errors="ignore").dropna(
        axis=1, how="all"
    )
    for title, name in {
        "Sets of sites": "sets",
        "Contrasts": "contrasts",
        "Scorers": "scorers",
    }.items():
        if len(table := test.table(name)):
            contents.tables[title] = table
    if test.design and len(tested) and tested["direction"].eq("backward").any():
        contents.findings.append(
            "Where the direction is backward, a small p_lower says that the ancestor was a site "
            "already. It is no evidence of selection for a loss."
        )
    _add_checks(contents, checks)
    for status, count in sites["status"].value_counts().drop("tested", errors="ignore").items():
        contents.left_out[REASONS[status]] = count
    for role, count in facts.get("unlifted_peaks", {}).items():
        contents.left_out[f"{role} peaks that could not be lifted"] = count
    contents.methods, contents.citations = describe_methods(test), CITATIONS
    return contents


def _add_tests(contents: Contents, test: FinishedTest, tested: pd.DataFrame) -> None:
    series = {label: tested[name].to_numpy() for name, label in _SERIES.items() if name in tested}
    contents.plot(
        "qq",
        plots.qq(series),
        "The sites' P-values against those of chance. Selection would lift points above the line.",
    )
    contents.plot(
        "distributions",
        distributions(tested, test.statistic),
        "The tested sites' changes in predicted affinity, and their P-values.",
    )
    best = tested["p"].dropna().index[: TOP_SITES if test.design else _DRAWN_SITES].tolist()
    contents.views = list(site_views(test, best))
    contents.views_note = (
        f"These are the {len(best)} sites with the least P, significant or not. To draw any "
        "site, run: clustersel site RUN SITE -o site.png"
    )
    contents.extras["top_site"] = partial(paint_view, contents.views[0])
    contents.extras["top_sites"] = partial(_top_sites, contents.views[:3])


def _top_sites(views: list[View]) -> Figure:
    """The effects and the nulls of a few sites, in one figure."""
    shown = [(view.name, panel) for view in views for panel in view.panels if panel.width == HALF]
    return paint([replace(own, title=f"{short(name)}: {own.title}") for name, own in shown])


def _add_model(contents: Contents, test: FinishedTest) -> None:
    contents.findings += map(verdicts.describe_scorer, verdicts.read_rows(test.results, "scorers"))
    if curves := {name: curve for name, *curve in test.judged_scores()}:
        caption = "How well the scorer tells the sites from unbound sequences. "
        if given_scorer(test.settings) == LEARNED:
            caption += "Each site is scored by a model that has not seen it."
        else:
            caption += "The curve is too good if the scorer was trained on these sites."
        contents.plot("roc", roc(curves), caption)
    logos = []
    for family in test.design.families[:_MOST_LOGOS] if test.design else ():
        if (work := family.stores.work).has(FamilyWork.ODDS):
            owner = "the other species' peaks" if family.of_others else family.factor
            title = f"The {'learned' if family.scorer == LEARNED else 'given'} motif"
            logos.append(
                panels.logo(work.read(FamilyWork.ODDS), title + f" of {owner}" * bool(owner))
            )
    if not logos and test.stores.weights.has(Weights.WEIGHT):
        profile = best_kmer_profile(test.stores.weights.read(Weights.WEIGHT))
        caption = "Another base is shown where the weight survives the change to it."
        logos.append(panels.logo(profile, "The model's best k-mer", caption))
    contents.panels |= {f"logo_{i + 1}" if i else "logo": logo for i, logo in enumerate(logos)}


def _add_checks(contents: Contents, checks: Checks) -> None:
    contents.add_checks(checks)
    for name, quantity in _COMPARISONS.items():
        if (table := checks.get(name)) is not None:
            labels = ["sites"]
            if "sample" in table:
                labels = [f"{row.sample}, {row.site_class}" for row in table.itertuples()]
            series = {
                g: table[[f"{g}_median", f"{g}_q1", f"{g}_q3"]].to_numpy(float)
                for g in ("selected", "other")
            }
            contents.plot(
                name,
                plots.intervals(labels, series, quantity),
                f"Medians and quartiles of the {quantity}.",
            )
    if (table := checks.get("tissues")) is not None and len(table):
        kinds = {
            kind: rows.set_index("sample").reindex(table["sample"].unique())
            for kind, rows in table.groupby("kind")
        }
        series = {
            f"{kind} sites": 100 * rows[["share", "share_low", "share_high"]].to_numpy(float)
            for kind, rows in kinds.items()
        }
        contents.plot(
            "tissues",
            plots.intervals(table["sample"].unique(), series, "sites with P < 0.01 (%)"),
            "The share of selected sites in each sample, with 95% intervals.",
        )
    if (table := checks.get("polymorphisms")) is not None:
        ratios = {
            g: table[f"{g}_substitutions"] / table[f"{g}_polymorphisms"].replace(0, np.nan)
            for g in ("selected", "other")
        }
        series = {g: np.tile(ratio.to_numpy(float)[:, None], 3) for g, ratio in ratios.items()}
        contents.plot(
            "polymorphisms",
            plots.intervals(table["sample"], series, "substitutions ÷ polymorphisms"),
            "Selection fixes changes, so it would raise this ratio.",
        )
        row = table.iloc[0]
        finding = (
            f"Where both are known, selected sites have {row['selected_substitutions']:,} "
            f"substitutions to {row['selected_polymorphisms']:,} polymorphisms, and the others "
            f"{row['other_substitutions']:,} to {row['other_polymorphisms']:,} "
            f"(Fisher's P = {row['p']:.2g})."
        )
        none = f"None of the {row['sites']:,} sites with known polymorphisms is selected."
        contents.findings.append(finding if row["selected_substitutions"] else none)
