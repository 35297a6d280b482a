"""A run's answers in words, for the terminal and the report."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

from clustersel.store.arrays import Store
from clustersel.store.layouts import SELECTION_TABLES, variables

LEVEL = 0.025  # of each one-sided P, to match the 95% intervals

_SCORERS = {
    "matrix": "a matrix",
    "kmer_weights": "k-mer weights",
    "effects": "the table of effects",
    "function": "your function",
}


def read_rows(results: Store, name: str) -> list[dict[str, Any]]:
    """The rows of a short table of results.zarr: "sets" or "scorers"."""
    layout, prefix = SELECTION_TABLES[name]
    columns = results.table(variables(layout), prefix)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def describe_scorer(row: Mapping[str, Any]) -> str:
    """A sentence on one row of scorers.tsv."""
    label = f"{row['factor']}: " if row.get("factor") else ""
    area = "" if isnan(row["roc_area"]) else f"ROC area {row['roc_area']:.3f}"
    if row["sample"] != "all":
        verdict = row["status"].replace("_", " ")
        return f"{label}Sample {row['sample']}: {', '.join(filter(None, [area, verdict]))}."
    text = f"{label}The effects come from {_SCORERS[row['kind']]}" + (
        f" ({area})." if area else "."
    )
    if not isnan(row["svm_roc_area"]):
        text += (
            f" On held-out sites, the learned gkm-SVM had {row['svm_roc_area']:.3f} and the "
            f"learned matrix, {row['consensus']}, had {row['matrix_roc_area']:.3f}."
        )
    if not isnan(row["similarity"]):
        known = row["known_motif"] or "no known motif"
        text += f" The matrix resembles {known} (similarity {row['similarity']:.2f})."
    return text


def describe_sets(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Sentences on the focal branch: on all of each factor's sites, and on the other species'."""
    wholes = [row for row in rows if row.get("kind") in ("all", "other_species")] or rows[:1]
    for row in wholes:
        label = f"{row['factor']}: " if row.get("factor") else ""
        if row.get("kind") == "other_species":
            label = "The other species' peaks, in the focal species: "
        if row["branch"] == rows[0]["branch"] and (text := " ".join(_describe_set(row))):
            yield label + text


def _describe_set(row: Mapping[str, Any]) -> Iterator[str]:
    """Sentences on one row of sets.tsv: what it shows, how large that is, and what it rules out."""
    if "adaptive_share" not in row:
        yield from _describe_mean(row)
        return
    if not isnan(row["adaptive_share"]):
        yield _describe_share(row)
    if not isnan(row["constraint"]):
        yield _describe_constraint(row)


def _describe_mean(row: Mapping[str, Any]) -> Iterator[str]:
    """The published test has only the mean of the sites' scores."""
    gain, loss, verdict = row["p_upper"], row["p_lower"], "show no more change in affinity"
    if min(gain, loss) < LEVEL:
        verdict = f"have {'gained' if gain < loss else 'lost'} more affinity"
    if row["sites"]:
        yield (
            f"As a set, the sites {verdict} than chance explains (P = {gain:.2g} for a gain, "
            f"{loss:.2g} for a loss)."
        )


def _describe_share(row: Mapping[str, Any]) -> str:
    change, p = "gain" if row["tail"] == "upper" else "loss", row[f"p_{row['tail']}"]
    share, low, high = (row[f"adaptive_share{end}"] for end in ("", "_low", "_high"))
    if p < LEVEL:
        return (
            f"As a set, the sites show selection for a {change} of affinity (P = {p:.2g}). The "
            f"adaptive share is {share:.1%} of {row['scored_sites']:,} sites (95% interval "
            f"{low:.1%} to {high:.1%}). It counts only the excess over neutral evolution, so it is "
            "a lower bound."
        )
    return (
        f"As a set, the sites show no sign of selection for a {change} of affinity (P = {p:.2g}; "
        f"the threshold is {LEVEL}). That rules out a strong selected {change} in more than "
        f"{high:.1%} of the {row['scored_sites']:,} sites."
    )


def _describe_constraint(row: Mapping[str, Any]) -> str:
    value, low, high = (row[f"constraint{end}"] for end in ("", "_low", "_high"))
    figures = f"{value:.2f} (95% interval {low:.2f} to {high:.2f})"
    borrowed = row["constraint_branch"] != row["branch"]
    where = f" on the {row['constraint_branch']} branch" if borrowed else ""
    if high < 0:
        return f"Their affinity changed more than by chance{where}, so constraint is {figures}."
    if low <= 0:
        return f"They show no sign of constraint{where}: it is {figures}, where 1 is complete."
    if row["direction"] == "backward" and not borrowed:
        return (
            f"Their affinity changed less than by chance, by a share of {figures}. That is an "
            "upper bound on constraint, since old sites that decayed are not among them."
        )
    return f"Constraint removed a share of {figures} of the changes in their affinity{where}."
