"""What the report of a selection run says and shows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.jit import Flags, Floats
from clustersel.report import plots
from clustersel.report.page import Checks, Contents
from clustersel.selection.finished import FinishedTest
from clustersel.sequence.kmers import kmer_length
from clustersel.store.layouts import Examples, Weights

CITATIONS = [
    "Liu and Robinson-Rechavi (2020). Robust inference of positive selection on regulatory "
    "sequences in the human brain. Science Advances 6:eabc9863.",
    "Lee (2016). LS-GKM: a new gkm-SVM for large-scale datasets.",
]
REASONS = {
    "too_few_substitutions": "sites with fewer than two substitutions",
    "too_many_substitutions": "sites with too many substitutions to place at random",
    "too_short": "sites shorter than the model's window",
    "unknown_bases": "sites without a window of known bases",
    "unaligned": "sites where the three species are not all aligned",
    "off_chromosome": "peaks that pass the end of their chromosome",
    "unknown_chromosome": "peaks on a chromosome that the genome lacks",
}
_SERIES = {
    "p": "sites",
    "p_without_ascertainment": "without ascertainment",
    "sister_p_upper": "sister's branch",
}
_COMPARISONS = {
    "intensity": "binding intensity",
    "expression_variance": "adjusted expression variance",
    "pleiotropy": "samples that hold the site",
}


def describe(test: FinishedTest, checks: Checks) -> Contents:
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
    if len(tested):
        _add_tests(contents, test, tested)
    _add_model(contents, test)
    hidden = ["status", "selected", "fold", "draws"]
    if sites["start"].max() < 0:
        hidden += ["chrom", "start", "end"]
    else:
        placed = tested[tested["start"] >= 0].sort_values(["chrom", "start"])
        contents.files["sites.bed"] = format_bed(placed)
    contents.tables["Top sites"] = tested.drop(columns=hidden, errors="ignore")
    contents.tables["Sets of sites"] = test.sets
    _add_checks(contents, checks)
    for status, count in sites["status"].value_counts().drop("tested", errors="ignore").items():
        contents.left_out[REASONS[status]] = count
    for role, count in facts.get("unlifted_peaks", {}).items():
        contents.left_out[f"{role} peaks that could not be lifted"] = count
    contents.methods, contents.citations = _methods(test), CITATIONS
    return contents


def _add_tests(contents: Contents, test: FinishedTest, tested: pd.DataFrame) -> None:
    gain, loss = test.sets.iloc[0][["p_upper", "p_lower"]]
    verdict = "show no more change in affinity"
    if min(gain, loss) < 0.025:
        verdict = f"have {'gained' if gain < loss else 'lost'} more affinity"
    contents.findings.append(
        f"As a set, the sites {verdict} than chance explains (P = {gain:.2g} for a gain, "
        f"{loss:.2g} for a loss)."
    )
    series = {label: tested[name].to_numpy() for name, label in _SERIES.items() if name in tested}
    contents.plot(
        "qq", plots.qq(series), "The sites' P-values. Selected sites rise above the line."
    )
    contents.plot(
        "distributions",
        distributions(tested),
        "The change in predicted affinity, and its P-value, by class of site.",
    )
    contents.plot(
        "top_sites",
        top_sites(test, tested.index[:3].tolist()),
        "The top sites. Left: each substitution's own effect. Right: the site's deltaSVM (line) "
        "against its null.",
    )


def _add_model(contents: Contents, test: FinishedTest) -> None:
    if "roc_area" in test.attributes:
        contents.findings.append(
            "The model tells held-out bound sequences from unbound ones with a ROC area of "
            f"{test.attributes['roc_area']:.3f}."
        )
        scores, labels = map(test.stores.model.read, (Examples.HELD_OUT, Examples.LABEL))
        contents.plot("roc", roc(scores, labels > 0), "The ROC curve of the five held-out folds.")
    profile = best_kmer_profile(test.stores.weights.read(Weights.WEIGHT))
    contents.plot(
        "logo",
        plots.logos({"the model's best k-mer": profile}),
        "The best k-mer. Another base is shown where the weight survives the change to it.",
    )


def format_bed(sites: pd.DataFrame) -> Iterator[str]:
    """The score is 100 times −log10 P, up to BED's 1000."""
    for site in sites.itertuples():
        score = min(round(-100 * np.log10(site.p)), 1000)
        yield f"{site.chrom}\t{site.start}\t{site.end}\t{'_'.join(site.site.split())}\t{score}\t.\n"


def distributions(sites: pd.DataFrame) -> Figure:
    figure, (left, right) = plots.canvas(1, 2)
    edges = np.histogram_bin_edges(sites["delta_svm"], 40)
    for (name, group), colour in zip(sites.groupby("site_class"), plots.COLOURS, strict=False):
        left.hist(group["delta_svm"], edges, histtype="step", color=colour, label=name)
        right.hist(group["p"], 20, range=(0, 1), histtype="step", color=colour)
    left.set(xlabel="deltaSVM", ylabel="sites")
    right.set(xlabel="P")
    if sites["site_class"].nunique() > 1:
        left.legend(frameon=False, fontsize=8)
    return figure


def top_sites(test: FinishedTest, numbers: list[int]) -> Figure:
    figure, panels = plots.canvas(len(numbers), 2, (4.8, 0.5 + 1.2 * len(numbers)))
    for number, (left, right) in zip(numbers, panels.reshape(-1, 2), strict=True):
        site = test.sites.loc[number]
        own = test.substitutions[test.substitutions["site"] == site["site"]]
        left.vlines(own["offset"], 0, own["effect"], color=plots.ORANGE)
        left.plot(own["offset"], own["effect"], ".", color=plots.ORANGE)
        left.axhline(0, color="black", lw=0.6)
        left.set_title(plots.plain(site["site"]), fontsize=8, loc="left")
        totals, chances = test.sample_null(number)
        right.stairs(*np.histogram(totals, 40, weights=chances), fill=True, color=plots.GREY)
        right.axvline(site["delta_svm"], color=plots.ORANGE)
        right.set_title(f"P = {site['p']:.2g}", fontsize=8, loc="left")
        right.set_yticks([])
    left.set_xlabel("position in the site")
    right.set_xlabel("deltaSVM")
    return figure


def roc(scores: Floats, positive: Flags) -> Figure:
    figure, (axes,) = plots.canvas()
    ranked, steps = positive[np.argsort(-scores)], np.linspace(0, len(scores) - 1, 400).astype(int)
    rates = (np.cumsum(called)[steps] / called.sum() for called in (~ranked, ranked))
    axes.plot(*rates, color=plots.BLUE)
    axes.plot([0, 1], [0, 1], color="black", lw=0.8)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return figure


def best_kmer_profile(weights: Floats) -> Floats:
    best, shifts = int(np.argmax(weights)), 2 * np.arange(kmer_length(len(weights)))[::-1, None]
    variants = weights[best & ~(3 << shifts) | np.arange(4) << shifts]
    lead = max(weights[best] - weights.mean(), 1e-9)
    return np.asarray(np.exp(8 * (variants - weights[best]) / lead))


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
            f"Where the VCF reaches, selected sites have {row['selected_substitutions']:,} "
            f"substitutions to {row['selected_polymorphisms']:,} polymorphisms, and the others "
            f"{row['other_substitutions']:,} to {row['other_polymorphisms']:,} "
            f"(Fisher's P = {row['p']:.2g})."
        )
        none = f"None of the {row['sites']:,} tested sites that the VCF covers is selected."
        contents.findings.append(finding if row["selected_substitutions"] else none)


def _methods(test: FinishedTest) -> str:
    settings = test.settings
    text = (
        "Sites were tested for positive selection with clustersel "
        f"{test.attributes['versions']['clustersel']}, after Liu and Robinson-Rechavi (2020). The "
        "change in affinity (deltaSVM) was predicted by a gapped k-mer SVM (Lee 2016), and "
        f"compared with at least {settings.draws:,} random sets of as many substitutions in the "
        "ancestor. "
    )
    if settings.focal:
        text += (
            f"Substitutions on the {settings.focal} branch were called where "
            f"{settings.sister} and {settings.outgroup} agree. "
        )
    if settings.calibrated:
        text += "Each site was scored by a model trained without it (five folds). "
        if settings.transition_ratio is None:
            text += "Draws followed the branch's trinucleotide rates. "
        if settings.ascertainment != "none":
            text += (
                "Each draw was weighted by its chance of having been chosen as a site, against the "
                "bias that Jiang and Zhang (2024, MBE 41:msad284) describe. "
            )
    text += "Sites needed two substitutions to be tested. q-values are Benjamini and Hochberg's."
    return text
