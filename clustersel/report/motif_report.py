"""What the report of a retention run says and shows."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from clustersel.formats.motifs import read_motifs
from clustersel.jit import Floats, Ints
from clustersel.report import plots
from clustersel.report.page import MOST_ROWS, Checks, Contents
from clustersel.retention.open_results import FinishedScan
from clustersel.retention.strands import distinct_ranks
from clustersel.sequence.kmers import kmer_length, kmer_names
from clustersel.store.layouts import SPECIES, Assembled, Retention, variables

CHEN = (
    "Chen et al. (2013). Functional characterization of motif sequences under purifying selection."
)


def describe(scan: FinishedScan, checks: Checks) -> Contents:
    """Gather the findings, figures and tables of a retention run and of its validation checks."""
    results, facts = scan.results, scan.attributes
    columns = results.table([v for v in variables(Retention) if v != Retention.MOTIF])
    ranks, calibrated = distinct_ranks(columns["rank"], facts), "q" in columns
    best = np.flatnonzero((ranks > 0) & (ranks <= MOST_ROWS + 1))
    best = best[np.argsort(ranks[best])]
    if "consensus" in columns:
        names = results.read(Retention.MOTIF)[best].tolist()
    else:
        names = kmer_names(best, kmer_length(len(ranks)))
    top = pd.DataFrame({"motif": names} | {name: values[best] for name, values in columns.items()})
    if "known_motifs" in checks:
        top = top.merge(checks["known_motifs"][["motif", "matches"]], how="left")

    contents, n_species = Contents("Retention of motifs", facts), results.shape(SPECIES)[0]
    contents.findings.append(
        f"{np.sum(ranks > 0):,} motifs were scored in {facts['positions']:,} positions of "
        f"{facts['reference']}, aligned in {n_species} species. A motif with s = 2 is lost half "
        "as fast as a neutral one."
    )
    if calibrated:
        contents.findings.append(
            f"{np.sum(columns['q'][ranks > 0] < 0.05):,} are retained more than neutral "
            "evolution explains (q < 0.05)."
        )
    else:
        contents.findings.append(
            "This is the published estimator, whose s follows a motif's abundance closely. It "
            "has no P-values."
        )
    if len(top):
        leaders = ", ".join(f"{row.motif} (s = {row.s:.2f})" for row in top.head(3).itertuples())
        contents.findings.append(f"The highest ranks are {leaders}.")
        contents.plot(
            "s_distribution",
            s_distribution(columns["s"][ranks > 0]),
            "The distribution of s. A rare motif that was never lost stands at the upper limit.",
        )
        contents.plot(
            "s_by_abundance",
            s_by_abundance(columns["s"], columns["occurrences"]),
            "The median and central 90% of s, by a motif's occurrences. A slope means that s "
            "measures abundance.",
        )
    if calibrated:
        contents.plot(
            "qq",
            plots.qq({"motifs": columns["p"][ranks > 0]}),
            "P-values for s > 1. Retained motifs rise above the line.",
        )
    contents.tables["Top motifs"] = top
    if results.has(Assembled.MOTIF):
        _add_assembled(contents, scan)
    _add_checks(contents, checks)
    contents.left_out = facts["left_out"] | {
        "motifs with no aligned occurrence, and so no estimate": int(np.sum(columns["rank"] < 0))
    }
    contents.methods, contents.citations = _methods(scan, calibrated, n_species), [CHEN]
    return contents


def s_distribution(s: Floats) -> Figure:
    figure, (axes,) = plots.canvas()
    values = s[~np.isnan(s)]
    edges = np.geomspace(values.min() / 1.05, values.max() * 1.05, 61)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=plots.BLUE)
    axes.axvline(1, color="black", lw=0.8)
    axes.set(xscale="log", yscale="log", xlabel="s", ylabel="motifs")
    plots.plain_log_ticks(axes)
    return figure


def s_by_abundance(s: Floats, occurrences: Ints) -> Figure:
    figure, (axes,) = plots.canvas()
    table = pd.DataFrame({"s": s, "count": np.maximum(occurrences, 1)}).dropna()
    groups = table.groupby(np.round(2 * np.log2(table["count"])))
    counts, quantiles = groups["count"].median(), groups["s"].quantile([0.05, 0.5, 0.95]).unstack()
    axes.fill_between(counts, quantiles[0.05], quantiles[0.95], color=plots.BLUE, alpha=0.2, lw=0)
    axes.plot(counts, quantiles[0.5], ".-", color=plots.BLUE)
    axes.set(xscale="log", yscale="log", xlabel="occurrences in the reference", ylabel="s")
    plots.plain_log_ticks(axes)
    return figure


def enrichment_curve(curve: pd.DataFrame) -> Figure:
    """Plot the share of the k-mers that match known motifs, cumulatively down the ranking."""
    figure, (axes,) = plots.canvas()
    axes.plot(curve["rank_share"], curve["matching_share"], color=plots.BLUE, label="observed")
    axes.plot([0, 1], [0, 1], color="black", lw=0.8, label="no enrichment")
    axes.set(xlabel="share of the ranking, best first", ylabel="share of the matching k-mers")
    axes.legend(frameon=False)
    return figure


def conservation_map(table: pd.DataFrame) -> Figure:
    """Draw the table of `check_conservation` as a heat map of motifs by species."""
    figure, (axes,) = plots.canvas(size=(4.8, 4.2))
    shares = table.drop(columns=["set", "motif", "rank", "repeat_share"])  # the species remain
    n_top = np.sum(table["set"] == "top")
    image = axes.imshow(shares.to_numpy(float), aspect="auto", vmin=0, vmax=1, interpolation="none")
    axes.axhline(n_top - 0.5, color="white")
    shown = range(0, shares.shape[1], -(-shares.shape[1] // 24))
    axes.set_xticks(shown, [plots.plain(shares.columns[i]) for i in shown], rotation=90, fontsize=7)
    axes.set_yticks([n_top / 2, 1.5 * n_top], ["top", "control"])
    figure.colorbar(image, label="P(in species | in reference)")
    return figure


def gene_set_counts(table: pd.DataFrame) -> Figure:
    """For the gene sets with the strongest enrichment, the motifs that have it at P < 0.01."""
    best = table.sort_values("p", kind="stable")["gene_set"].unique()[:8]
    counts = table[table["p"] < 0.01].groupby(["set", "gene_set"]).size().to_dict()
    series = {
        label: np.array([[counts.get((name, gene_set), 0)] * 3 for gene_set in best], float)
        for label, name in (("top", "top"), ("control", "middle"))
    }
    return plots.intervals(best, series, "motifs enriched")


def _add_assembled(contents: Contents, scan: FinishedScan) -> None:
    table = pd.DataFrame(scan.results.table(variables(Assembled), "assembled_"))
    held = table[table["q"] < 0.05].sort_values("p")["motif"].tolist()
    contents.findings.append(
        f"The best k-mers assemble into {len(table)} motifs, of which {len(held)} hold on "
        "held-out regions (q < 0.05)."
    )
    if len(table):
        contents.tables["Assembled motifs, tested on held-out regions"] = table
    if held:
        matrices = read_motifs(scan.folder / "assembled.meme")
        shown = {name: np.asarray(matrices[name]) for name in held[:6]}
        contents.plot(
            "logos",
            plots.logos(shown),
            "The assembled motifs with the strongest held-out evidence.",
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
            enrichment_curve(checks["known_motif_curve"]),
            "Where the k-mers that match known motifs rank.",
        )
    if "conservation" in checks:
        contents.plot(
            "conservation",
            conservation_map(checks["conservation"]),
            "Conservation of the top motifs and of controls from the middle of the ranking. The "
            "nearest species is on the left.",
        )
    if len(checks.get("gene_sets", ())):
        contents.plot(
            "gene_sets",
            gene_set_counts(checks["gene_sets"]),
            "The most enriched gene sets, and how many motifs have that enrichment (P < 0.01).",
        )
        counts = checks["gene_sets"].query("q < 0.05")["set"].value_counts()
        contents.findings.append(
            f"{counts.get('top', 0)} pairs of a top motif and a gene set are enriched (q < 0.05), "
            f"against {counts.get('middle', 0)} for the controls."
        )


def _methods(scan: FinishedScan, calibrated: bool, n_species: int) -> str:
    facts = scan.attributes
    opening = (
        "Retention coefficients were estimated with clustersel "
        f"{facts['versions']['clustersel']}, from {n_species} species aligned to "
        f"{facts['reference']}, at {facts['rate']:.3g} substitutions for each unit of branch "
        "length. "
    )
    if not calibrated:
        return opening + (
            "Following Chen et al. (2013), occurrences were counted in 30-base segments of the "
            "reference and of each other species, and s was fitted by maximum likelihood under a "
            "birth-death model."
        )
    return opening + (
        "The coefficient s (Chen et al. 2013) is the factor by which a motif's loss is slower "
        "than neutral. Ancestral bases were drawn from their posterior, and losses were counted "
        "on every branch. Neutral losses were predicted from each branch's trinucleotide rates, "
        "scaled by the rate in the 100 bases on each side. P-values are from the binomial "
        "deviance, corrected for overdispersion between occurrences, between motifs and among "
        "copies of repeats, and q-values are Benjamini and Hochberg's."
    )
