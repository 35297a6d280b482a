"""What the report of a retention run says and shows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clustersel.report import motif_plots, panels, plots
from clustersel.report.drawing import BLUE, GREY
from clustersel.report.motif_views import Motifs, describe_s, label_of
from clustersel.report.page import MOST_ROWS, Checks, Contents
from clustersel.report.painting import paint_view
from clustersel.retention.open_results import FinishedScan, known_name
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.layouts.alignment import SPECIES
from clustersel.store.layouts.retention import Assembled

_MOST_VIEWS, _MOST_WORDS, _MOST_COMPARED, _MOST_LOGOS = 100, 20, 12, 5
_MOST_BRANCHES = 20_000  # in all the views' trees together, which keeps the page small
_FEWEST_PLOTTED = 20  # motifs, for a distribution
_TARGET_CHECKS = {
    "target_gene_sets": "are enriched in a gene set",
    "target_coherence": "are expressed more alike than random genes",
}

CHEN = (
    "Chen et al. (2013). Functional characterization of motif sequences under purifying selection."
)


def describe(scan: FinishedScan, checks: Checks) -> Contents:
    """Gather the findings, figures and tables of a retention run and of its validation checks."""
    motifs, facts = Motifs(scan, checks), scan.attributes
    top, scored = motifs.best(MOST_ROWS + 1), motifs.ranks > 0
    contents, n_species = (
        Contents("Retention of motifs", "motif", facts),
        scan.results.shape(SPECIES)[0],
    )
    contents.answers.append(list(_answer(motifs, top)))
    contents.findings.append(
        f"{scored.sum():,} motifs were scored in {facts['positions']:,} positions of "
        f"{facts['reference']}, aligned in {n_species} species. A motif with s = 2 is lost half "
        "as fast as a neutral one."
    )
    contents.tables["Top motifs"] = top.drop(columns="number")
    contents.tables["Assembled motifs, tested on held-out regions"] = motifs.assembled
    contents.tables["The copies of the significant motifs"] = motifs.mapped
    if len(top):
        _add_views(contents, motifs, top)
        _add_diagnostics(contents, motifs)
    _add_checks(contents, checks)
    unscored = int(np.sum(motifs.columns["rank"] < 0))
    contents.left_out = facts["left_out"] | {
        "motifs with no aligned occurrence, and so no estimate": unscored
    }
    contents.methods, contents.citations = " ".join(_methods(motifs, n_species)), [CHEN]
    return contents


def _answer(motifs: Motifs, top: pd.DataFrame) -> Iterator[str]:
    """What was found and how large it is, or else what the data rule out."""
    columns, scored = motifs.columns, motifs.ranks > 0
    kind = "given motifs" if motifs.are_given else "k-mers"
    if top.empty:
        yield "No motif has an aligned occurrence, so nothing could be estimated."
        return
    if "q" not in columns:
        yield f"The highest ranks are {_leaders(top)}."
        yield (
            "This is the published estimator, whose s follows a motif's abundance closely. It has "
            "no intervals or P-values, so it does not show that any motif is retained."
        )
        return
    held = motifs.assembled.query(f"q < {SIGNIFICANT}") if len(motifs.assembled) else top[:0]
    if len(held):
        yield (
            f"{len(held)} of the {len(motifs.assembled)} motifs that were discovered "
            f"{'is' if len(held) == 1 else 'are'} lost more slowly than neutral DNA, in regions "
            "held out from their discovery "
            f"(q < {SIGNIFICANT})."
        )
        yield f"The strongest evidence is for {_leaders(held)}."
        if "known_motif" in held:
            named = sum(bool(known_name(row)) for row in held.to_dict("records"))
            yield f"{named} of the {len(held)} resemble a known motif (P < {SIGNIFICANT})."
        else:
            yield "To compare with known motifs, run: clustersel validate RUN --motif-db FILE"
    if count := int(np.sum(columns["q"][scored] < SIGNIFICANT)):
        yield (
            f"{count:,} of the {scored.sum():,} {kind} are retained more than neutral evolution "
            f"explains (q < {SIGNIFICANT})."
            + " Overlapping k-mers may be parts of one motif."
            * (not motifs.are_given)
        )
        if held.empty and len(significant := top[top["q"] < SIGNIFICANT]):
            yield f"The best of them: {_leaders(significant)}."
    else:
        opening = "Taken one by one, which is a weaker test, none" if len(held) else "None"
        yield (
            f"{opening} of the {scored.sum():,} {kind} is significantly retained (q < "
            f"{SIGNIFICANT})."
        )
        half, most = np.nanquantile(columns["s_high"][scored], [0.5, 0.95], method="higher")
        yield (
            f"Their 95% intervals rule out an s above {half:.3g} for half of them, and above "
            f"{most:.3g} for 95% of them. Weaker retention, or that of a few copies, is not "
            "ruled out."
        )
    if held.empty and len(motifs.assembled):
        yield (
            f"{len(motifs.assembled)} motifs were assembled, but none holds on the held-out "
            f"regions (q < {SIGNIFICANT})."
        )


def _leaders(table: pd.DataFrame) -> str:
    rows = table.head(3).to_dict("records")
    return "; ".join(f"{label_of(row)} with {describe_s(row)}" for row in rows)


def _add_views(contents: Contents, motifs: Motifs, top: pd.DataFrame) -> None:
    """The assembled motifs and the best k-mers, or else the best of the given motifs."""
    most = min(_MOST_VIEWS, max(_MOST_BRANCHES // len(motifs.tree.names), 5))
    assembled = motifs.assembled.head(most).to_dict("records")
    others = top.head(most if motifs.are_given else _MOST_WORDS).to_dict("records")
    names = {row["motif"] for row in assembled}
    rows = assembled + [row for row in others if row["motif"] not in names]
    contents.views = [motifs.view(row) for row in rows]
    kind = "given motifs" if motifs.are_given else "k-mers"
    contents.views_note = "The assembled motifs come first, by P. " * bool(assembled) + (
        f"The best {kind} are listed by rank. To draw any motif, run: clustersel motif RUN MOTIF "
        "-o motif.png"
    )
    contents.extras["top_motif"] = partial(paint_view, contents.views[0])
    leading = [row for row in assembled if not np.isnan(row["s"])] or others
    compared = [
        panels.Estimate(
            label_of(row),
            row["s"],
            row.get("s_low", np.nan),
            row.get("s_high", np.nan),
            BLUE if row.get("q", 0) < SIGNIFICANT else GREY,
        )
        for row in leading[:_MOST_COMPARED]
    ]
    caption = f"Bars are 95% intervals, in blue where q < {SIGNIFICANT}. " * ("q" in top)
    contents.panels["top_motifs"] = panels.estimates(
        compared, "The leading motifs", f"{caption}The line at 1 is neutral.", "s", is_ratio=True
    )
    matrices = {label_of(row): motifs.counts(row) for row in leading[:_MOST_LOGOS]}
    contents.panels["logos"] = panels.small_logos(matrices, "The first of them, as logos")


def _add_diagnostics(contents: Contents, motifs: Motifs) -> None:
    columns, scored = motifs.columns, motifs.ranks > 0
    if scored.sum() >= _FEWEST_PLOTTED:
        shrunk = " Each is shrunk toward its peers." * ("s_unshrunk" in columns)
        contents.plot(
            "s_distribution",
            motif_plots.s_distribution(columns["s"][scored]),
            f"The distribution of s. The line at 1 is neutral.{shrunk}",
        )
        contents.plot(
            "s_by_abundance",
            motif_plots.s_by_abundance(columns["s"][scored], columns["occurrences"][scored]),
            "The median and central 90% of s, by a motif's occurrences. A slope would mean that s "
            "follows abundance.",
        )
    if "p" in columns:
        contents.plot(
            "qq",
            plots.qq({"motifs": columns["p"][scored]}),
            "P-values for s > 1 against chance. Retention would lift points above the line.",
        )


def _add_checks(contents: Contents, checks: Checks) -> None:
    contents.add_checks(checks)
    if "known_motif_test" in checks:
        test = checks["known_motif_test"].iloc[0]
        contents.findings.append(
            f"{test['top_matching']:.0f} of the top {test['set_size']:.0f} k-mers match a known "
            f"motif, against {test['middle_matching']:.0f} from the middle of the ranking (P = "
            f"{test['top_p']:.2g}, by shuffled matrices)."
        )
        contents.plot(
            "known_motifs",
            motif_plots.enrichment_curve(checks["known_motif_curve"]),
            "Where the k-mers that match known motifs rank.",
        )
    if "conservation" in checks:
        contents.plot(
            "conservation",
            motif_plots.conservation_map(checks["conservation"]),
            "Conservation of the top motifs and of controls from the middle of the ranking. The "
            "nearest species is on the left.",
        )
    if len(checks.get("gene_sets", ())):
        contents.plot(
            "gene_sets",
            motif_plots.gene_set_counts(checks["gene_sets"]),
            "The most enriched gene sets, and how many motifs have that enrichment (P < 0.01).",
        )
        counts = checks["gene_sets"].query("q < 0.05")["set"].value_counts()
        contents.findings.append(
            f"{counts.get('top', 0)} pairs of a top motif and a gene set are enriched (q < 0.05), "
            f"against {counts.get('middle', 0)} for the controls."
        )
    for name, what in _TARGET_CHECKS.items():
        if len(table := checks.get(name, pd.DataFrame())):
            count = table.loc[table["q"] < SIGNIFICANT, "motif"].nunique()
            contents.findings.append(
                f"The target genes of {count} motifs {what} (q < {SIGNIFICANT})."
            )


def _methods(motifs: Motifs, n_species: int) -> Iterator[str]:
    """The sentences on the method, as the version that made the run applied it."""
    facts, is_shrunk = motifs.scan.attributes, "s_unshrunk" in motifs.columns
    yield (
        "Retention coefficients were estimated with clustersel "
        f"{facts['versions']['clustersel']}, from {n_species} species aligned to "
        f"{facts['reference']}, at {facts['rate']:.3g} substitutions for each unit of branch "
        "length."
    )
    if "q" not in motifs.columns:
        yield (
            "Following Chen et al. (2013), occurrences were counted in 30-base segments of the "
            "reference and of each other species, and s was fitted by maximum likelihood under a "
            "birth-death model."
        )
        return
    yield (
        "The coefficient s (Chen et al. 2013) is the factor by which a motif's loss is slower "
        "than neutral. Ancestral bases were drawn from their posterior, and losses were counted "
        "on every branch. Neutral losses were predicted from each branch's trinucleotide rates, "
        "scaled by the rate in the 100 bases on each side."
    )
    if is_shrunk:
        yield (
            "A baseline was fitted by regression on words' composition and abundance. Each s was "
            "shrunk toward those of its peers by empirical Bayes; s_unshrunk is the estimate from "
            "the motif's own losses."
        )
    yield (
        "P-values are from the binomial deviance, corrected for overdispersion between "
        "occurrences, between motifs and among copies of repeats, and q-values are Benjamini and "
        "Hochberg's."
    )
    if motifs.scan.results.has(Assembled.MOTIF):
        share, rest = ("two thirds", "the other third") if is_shrunk else ("part", "the rest")
        yield f"Motifs were discovered on {share} of the regions, and tested on {rest}."
    if len(motifs.mapped):
        yield (
            "A significant motif's copies were taken as a mixture of retained and neutral ones, "
            "which gives each its posterior chance of being retained."
        )
