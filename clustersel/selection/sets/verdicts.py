"""A run's answers in words, for the terminal and the report."""

from collections.abc import Iterator, Mapping
from math import isnan
from typing import Any

import numpy as np

from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import Store, rows_of, variables
from clustersel.store.layouts.selection import SELECTION_TABLES, Branches, Selection

LEVEL = 0.025  # of each one-sided P, to match the 95% intervals

_MOST_LISTED = 5  # contrasts in a paragraph

Row = Mapping[str, Any]

_SCORERS = {
    "matrix": "a matrix",
    "kmer_weights": "k-mer weights",
    "effects": "the table of effects",
    "function": "your function",
}


def read_rows(results: Store, name: str) -> list[dict[str, Any]]:
    """The rows of a short table of results.zarr: "sets", "contrasts" or "scorers"."""
    layout, prefix = SELECTION_TABLES[name]
    return rows_of(results.table(variables(layout), prefix))


def describe_scorer(row: Row) -> str:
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
    elif area and row["kind"] in ("kmer_weights", "function"):
        text += " That area is too high if the scorer was trained on these sites."
    if not isnan(row["similarity"]):
        known = row["known_motif"] or "no known motif"
        text += f" The matrix resembles {known} (similarity {row['similarity']:.2f})."
    return text


def describe_sets(results: Store) -> list[list[str]]:
    """The answers on the focal branch: for all of each factor's sites, and the other species'.

    Each is a list of paragraphs, of which the first is its verdict.
    """
    rows, answers = read_rows(results, "sets"), []
    sites = results.table([Selection.Q, Selection.FACTOR, Selection.CLASS])
    wholes = [row for row in rows if row.get("kind") in ("all", "other_species")] or rows[:1]
    for row in (row for row in wholes if row["branch"] == rows[0]["branch"]):
        label = f"{row['factor']}: " if row.get("factor") else ""
        if of_others := row.get("kind") == "other_species":
            label = "The other species' peaks, in the focal species: "
        own = (sites["q"] < SIGNIFICANT) & (sites.get("factor", "") == row.get("factor", ""))
        calls = np.sum(own & ((sites.get("site_class", "") == "loss") == of_others))
        if paragraphs := list(_describe_set(row, int(calls))):
            answers.append([label + paragraphs[0], *paragraphs[1:]])
    if answers and "adaptive_share" not in rows[0] and _is_published(results):
        answers[0].append(
            "This is the published test. It calls too many sites selected when the model was "
            "trained on them, or they were chosen for binding."
        )
    return answers


def describe_sites(results: Store) -> str:
    """A paragraph on the tests of single sites, on the focal branch."""
    status, p, q = map(results.read, (Selection.STATUS, Selection.P, Selection.Q))
    opening = f"{np.sum(status == 'tested'):,} of {len(p):,} sites could be tested one by one"
    if not (with_p := int(np.sum(~np.isnan(p)))):
        backward = ", but a loss has no P backward in time" * bool(np.any(status == "tested"))
        return f"{opening}{backward}."
    return (
        f"{opening}, and {np.sum(q < SIGNIFICANT):,} of them pass the threshold of q < "
        f"{SIGNIFICANT}. Before that correction for their number, {np.sum(p < 0.01):,} have P < "
        f"0.01, where chance would give about {with_p / 100:,.0f}."
    )


def describe_branches(results: Store) -> Iterator[str]:
    """A paragraph on the other branches, if there are any."""
    if not results.has(Branches.BRANCH) or len(names := results.read(Branches.BRANCH)) < 2:
        return
    rows = [row for row in read_rows(results, "sets") if row["kind"] == "all"]
    others = [row for row in rows if row["branch"] != names[0]]
    told = {row["constraint_branch"] for row in rows if row["branch"] == names[0]}

    def listed(chosen: list[dict[str, Any]]) -> str:
        factors = (f" ({row['factor']})" if row.get("factor") else "" for row in chosen)
        return ", ".join(row["branch"] + own for row, own in zip(chosen, factors, strict=True))

    selected = listed([row for row in others if row[f"p_{row['tail']}"] < LEVEL])
    measured = [row for row in others if row["constraint_branch"] == row["branch"]]
    forward = [row for row in measured if row["direction"] == "forward"]
    kept = listed([r for r in forward if r["constraint_low"] > 0 and r["branch"] not in told])
    calls = {
        names[i]: np.sum(results.read(Branches.Q, slice(i, i + 1)) < SIGNIFICANT)
        for i in range(1, len(names))
    }
    counts = ", ".join(f"{n:,} on {name}" for name, n in calls.items() if n)
    sentences = [
        f"The above is for the branch {names[0]}.",
        f"Other branches whose sites show selection as a set (P < {LEVEL}): {selected or 'none'}.",
        f"Single sites with q < {SIGNIFICANT} on other branches: {counts or 'none'}.",
        f"Constraint is shown on {kept}, where its interval lies above 0." * bool(kept),
        "This is not corrected for the number of branches." * bool(selected or kept or counts),
    ]
    yield " ".join(filter(None, sentences))


def describe_samples(results: Store) -> Iterator[str]:
    """A paragraph on how a factor's samples differ on the focal branch, if there are several."""
    rows = [row for row in read_rows(results, "contrasts") if row["kind"] == "sample"]
    if rows := [row for row in rows if row["branch"] == results.read(Branches.BRANCH)[0]]:
        differing = [
            f"{row['first']} and {row['second']} in {row['quantity'].replace('_', ' ')}, by "
            f"{row['difference']:.2g} (95% interval {row['difference_low']:.2g} to "
            f"{row['difference_high']:.2g})"
            for row in sorted(rows, key=lambda row: row["p"])
            if row["q"] < SIGNIFICANT
        ]
        more = f"; and {len(differing) - _MOST_LISTED} more" * (len(differing) > _MOST_LISTED)
        yield (
            f"Samples that differ in adaptive share or constraint (q < {SIGNIFICANT}): "
            f"{'; '.join(differing[:_MOST_LISTED]) or 'none'}{more}."
        )


def _is_published(results: Store) -> bool:
    return bool(results.attributes()["parameters"]["method"] == "paper")


def _describe_set(row: Row, calls: int) -> Iterator[str]:
    """Paragraphs on one row of sets.tsv, in which `calls` sites are significant on their own."""
    if "adaptive_share" not in row:
        yield from _describe_mean(row)
        return
    if not isnan(row["adaptive_share"]):
        verdict, *sizes = _describe_share(row, calls)
        yield from (verdict, " ".join(sizes))
    if not isnan(row["constraint"]):
        yield _describe_constraint(row)


def _describe_mean(row: Row) -> Iterator[str]:
    """The published test has only the mean of the sites' scores."""
    gain, loss, verdict = row["p_upper"], row["p_lower"], "show no more change in affinity"
    if min(gain, loss) < LEVEL:
        verdict = f"have {'gained' if gain < loss else 'lost'} more affinity"
    if row["sites"]:
        yield (
            f"As a set, the sites {verdict} than the test's null explains (P = {gain:.2g} for a "
            f"gain, {loss:.2g} for a loss; the threshold is {LEVEL})."
        )


def _describe_share(row: Row, calls: int) -> Iterator[str]:
    """What the set's test shows and rules out, and how that fits the `calls` of single sites."""
    change, p = "gain" if row["tail"] == "upper" else "loss", row[f"p_{row['tail']}"]
    share, low, high = (100 * row[f"adaptive_share{end}"] for end in ("", "_low", "_high"))
    test = (
        f"for a {change} of predicted affinity (P = {_beside_level(p)}; the threshold is {LEVEL})"
    )
    whole = f"the {row['scored_sites']:,} sites that could be scored"
    if row["scored_sites"] > row["sites"]:
        whole += f" (the {row['sites']:,} tested, and those with under two substitutions)"
    if p < LEVEL:
        yield f"As a set, the sites show selection {test}."
        yield (
            f"It acted on an estimated {_percent(share)} (95% interval {_percent(low)} to "
            f"{_percent(high)}) of {whole}. This adaptive share counts only the excess over "
            "neutral evolution, so it is a lower bound."
        )
        if not calls:
            yield "The evidence is spread over the sites, and none is significant on its own."
        return
    yield f"As a set, the sites give no significant evidence of selection {test}."
    if high < 99:
        yield (
            f"With 95% confidence, a strong selected {change} is in at most {_percent(high)} of "
            f"{whole}. Weaker or rarer selection is not ruled out."
        )
    else:
        yield f"That rules nothing out, since {whole} say too little."
    if calls:
        yield (
            f"On their own, {calls:,} of them have q < {SIGNIFICANT}. The set's test does not "
            "confirm these, so take them as candidates."
        )


def _describe_constraint(row: Row) -> str:
    value, low, high = (row[f"constraint{end}"] for end in ("", "_low", "_high"))
    figures = f"{value:.2f} (95% interval {low:.2f} to {high:.2f})"
    borrowed = row["constraint_branch"] != row["branch"]
    where = f" on the {row['constraint_branch']} branch" if borrowed else ""
    opening = f"Constraint, the share of the expected change in affinity that is missing{where}, is"
    if high < 0:
        verdict = "It is below 0: affinity changed more than by chance, which may hide constraint."
    elif low <= 0:
        verdict = "The interval includes 0, so it does not show constraint."
    elif row["direction"] == "backward" and not borrowed:
        verdict = "That is an upper bound, since old sites that decayed are not among these."
    else:
        verdict = "So affinity changed less than by chance, as when selection preserves it."
    reason = " That branch stands in for the focal one, whose decayed sites are not seen."
    return f"{opening} {figures}. {verdict}{reason * borrowed}"


def _beside_level(p: float) -> str:
    """A P with two digits, or with as many more as tell it from LEVEL."""
    return next((text for n in range(2, 9) if float(text := f"{p:.{n}g}") != LEVEL), str(LEVEL))


def _percent(value: float) -> str:
    return f"{value:.1g}%" if 0 < value < 0.1 else f"{value:.1f}%"
