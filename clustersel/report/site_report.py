"""What the report of a selection run says and shows."""

import numpy as np
import pandas as pd

from clustersel.report import plots
from clustersel.report.page import Checks, Contents
from clustersel.report.site_methods import CITATIONS, describe_methods
from clustersel.report.site_plots import best_kmer_profile, distributions, roc, top_sites
from clustersel.selection.open_results import FinishedTest
from clustersel.selection.sets.verdicts import describe_scorer, describe_sets, read_rows
from clustersel.store.layouts import FamilyWork, Weights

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
_SERIES = {"p": "sites", "sister_p_upper": "sister's branch"}
_MOST_SHOWN = 24  # sets in a figure
_COMPARISONS = {
    "intensity": "binding intensity",
    "expression_variance": "adjusted expression variance",
    "pleiotropy": "samples that hold the site",
}


def describe(test: FinishedTest, checks: Checks) -> Contents:
    """Gather the findings, figures and tables of a selection run and of its validation checks."""
    sites, facts = test.sites, test.attributes
    tested = sites[sites["status"] == "tested"].sort_values("p", kind="stable")
    contents = Contents("Positive selection on binding sites", facts)
    contents.findings.append(
        f"{len(tested):,} of {len(sites):,} sites could be tested. {tested['selected'].sum():,} "
        f"have P < 0.01, where chance would give about {len(tested) / 100:,.0f}, and "
        f"{np.sum(tested['q'] < 0.05):,} have q < 0.05."
    )
    if not test.settings.calibrated:
        contents.findings.append(
            "This is the published test. It calls too many sites selected when the model was "
            "trained on them, or they were chosen for binding."
        )
    contents.findings += describe_sets(read_rows(test.results, "sets"))
    if tested["p"].notna().any():
        _add_tests(contents, test, tested)
    _add_model(contents, test)
    hidden = ["status", "selected", "draws"]
    if sites["start"].max() < 0:
        hidden += ["chrom", "start", "end"]
    contents.tables["Top sites"] = tested.drop(columns=hidden, errors="ignore")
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
    _add_sets(contents, test.table("sets"))
    _add_checks(contents, checks)
    for status, count in sites["status"].value_counts().drop("tested", errors="ignore").items():
        contents.left_out[REASONS[status]] = count
    for role, count in facts.get("unlifted_peaks", {}).items():
        contents.left_out[f"{role} peaks that could not be lifted"] = count
    contents.methods, contents.citations = describe_methods(test), CITATIONS
    return contents


def _add_tests(contents: Contents, test: FinishedTest, tested: pd.DataFrame) -> None:
    statistic = "effect" if test.design else "delta_svm"
    series = {label: tested[name].to_numpy() for name, label in _SERIES.items() if name in tested}
    contents.plot(
        "qq", plots.qq(series), "The sites' P-values. Selected sites rise above the line."
    )
    contents.plot(
        "distributions",
        distributions(tested, statistic),
        "The change in predicted affinity, and its P-value, by class of site. A site whose "
        "substitutions all miss the motif has a P near 1.",
    )
    if nulls := test.top_nulls():
        contents.plot(
            "top_sites",
            top_sites(test, nulls, statistic),
            "The top sites. Left: each substitution's own effect. Right: the site's change in "
            "affinity (line) against its null.",
        )


def _add_sets(contents: Contents, sets: pd.DataFrame) -> None:
    """Where there are several sets with answers, a figure of each answer."""
    for name, label in {"adaptive_share": "adaptive share", "constraint": "constraint"}.items():
        if name in sets and len(shown := sets.dropna(subset=name).head(_MOST_SHOWN)) > 1:
            varying = [
                c for c in ("factor", "name", "branch") if c in shown and shown[c].nunique() > 1
            ]
            labels = shown[varying].agg(", ".join, axis=1).tolist()
            series = {label: shown[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)}
            caption = f"The {label} of the first {len(shown)} sets, with 95% intervals."
            contents.plot(name, plots.intervals(labels, series, label), caption)


def _add_model(contents: Contents, test: FinishedTest) -> None:
    contents.findings += map(describe_scorer, read_rows(test.results, "scorers"))
    if curves := {name: curve for name, *curve in test.judged_scores()}:
        caption = "How well the scorer tells sites that it has not learned from unbound sequences."
        contents.plot("roc", roc(curves), caption)
    matrices = {
        "the other species'" if family.of_others else family.factor or "the matrix": work.read(
            FamilyWork.ODDS
        )
        for family in (test.design.families[:_MOST_SHOWN] if test.design else ())
        if (work := family.stores.work).has(FamilyWork.ODDS)
    }
    if matrices:
        contents.plot("logo", plots.logos(matrices), "The matrix that was given or learned.")
    elif test.stores.weights.has(Weights.WEIGHT):
        profile = best_kmer_profile(test.stores.weights.read(Weights.WEIGHT))
        contents.plot(
            "logo",
            plots.logos({"the model's best k-mer": profile}),
            "The best k-mer. Another base is shown where the weight survives the change to it.",
        )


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
            "Selection fixes changes, so it raises this ratio.",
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
