"""Differences between the answers of two sets: two samples, two factors or two branches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import erfc, hypot, isnan, sqrt
from typing import Any

import numpy as np

from clustersel.selection.sets.mixture import Z_95
from clustersel.sequence.statistics import SMALLEST_P, benjamini_hochberg

Row = dict[str, Any]

# For each kind of contrast: the kind of set, the column that differs, and those that are shared.
_KINDS = {
    "sample": ("sample", "name", ("branch", "factor")),
    "factor": ("all", "factor", ("branch",)),
    "branch": ("all", "branch", ("factor",)),
}


def contrast_sets(sets: Sequence[Row]) -> list[Row]:
    """The rows of contrasts.tsv, from those of sets.tsv."""
    contrasts = []
    for kind in _KINDS:
        for quantity in ("adaptive_share", "constraint"):
            rows = list(_contrast_pairs(sets, kind, quantity))
            q = benjamini_hochberg(np.array([row["p"] for row in rows]))
            contrasts += [row | {"q": own} for row, own in zip(rows, q.tolist(), strict=True)]
    return contrasts


def _contrast_pairs(sets: Sequence[Row], kind: str, quantity: str) -> Iterator[Row]:
    of_kind, differing, shared = _KINDS[kind]
    groups = defaultdict(list)
    for row in sets:
        borrowed = quantity == "constraint" and row.get("constraint_branch") != row["branch"]
        known = not isnan(row.get(quantity, np.nan))
        if row["kind"] == of_kind and known and not (borrowed and kind == "branch"):
            groups[tuple(row[name] for name in shared)].append(row)
    for common, rows in groups.items():
        for first, second in combinations(rows, 2):
            labels = {"kind": kind, "first": first[differing], "second": second[differing]}
            labels |= dict(zip(shared, common, strict=True)) | {"quantity": quantity}
            yield labels | _difference(first, second, quantity)


def _difference(first: Row, second: Row, quantity: str) -> Row:
    """The first estimate less the second, with an interval made from the two that they have.

    This is the MOVER method of Zou and Donner, which allows for lopsided intervals. It takes the
    sets as independent, so it is conservative for two samples that share sites.
    """
    (a, a_low, a_high), (b, b_low, b_high) = (
        [row[quantity + end] for end in ("", "_low", "_high")] for row in (first, second)
    )
    down, up = hypot(a - a_low, b_high - b), hypot(a_high - a, b - b_low)
    z = Z_95 * abs(a - b) / max(down if a > b else up, 1e-12)
    ends = {"difference_low": a - b - down, "difference_high": a - b + up}
    return {"difference": a - b, **ends, "p": max(erfc(z / sqrt(2)), SMALLEST_P)}
