"""Tests that the checks share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from clustersel.jit import Flags, Floats
from clustersel.sequence.statistics import benjamini_hochberg, never_zero

Tables = dict[str, pd.DataFrame]

PERMUTATIONS = 199
MIN_SET = 5  # members of a gene set in the run


def permutation_p(observed: float, controls: Sequence[float]) -> float:
    """The one-sided P: (1 + the controls at least as large as `observed`) ÷ (1 + all controls)."""
    return (1 + sum(control >= observed for control in controls)) / (1 + len(controls))


def compare_groups(values: Floats, selected: Flags) -> dict[str, Any]:
    """The quartiles of selected and other sites, and Wilcoxon's two-sided P. NaN is left out."""
    groups = {
        "selected": values[selected & ~np.isnan(values)],
        "other": values[~selected & ~np.isnan(values)],
    }
    row: dict[str, Any] = {}
    for name, group in groups.items():
        quartiles = np.quantile(group, [0.5, 0.25, 0.75]) if len(group) else [np.nan] * 3
        row[f"{name}_sites"] = len(group)
        row |= {f"{name}_{q}": x for q, x in zip(("median", "q1", "q3"), quartiles, strict=True)}
    comparable = all(map(len, groups.values()))
    return row | {
        "p": never_zero(stats.mannwhitneyu(*groups.values()).pvalue) if comparable else np.nan
    }


def enrich(
    chosen: Flags, genes: Sequence[str], gene_sets: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Test each row of `chosen` for enrichment in each gene set, by the hypergeometric test.

    `chosen` is an array of flags, and `genes` names the gene of each of its columns.

    The universe is the columns whose gene is in any set. Rows with P < 0.05 are returned, best
    first; q is among all the tests.
    """
    listed = [(i, gene) for i, own in enumerate(gene_sets.values()) for gene in set(own)]
    columns = pd.DataFrame({"gene": genes, "column": range(len(genes))})
    pairs = pd.DataFrame(listed, columns=["set", "gene"]).merge(columns)
    cells = np.ones(len(pairs)), (pairs["set"], pairs["column"])
    members = sparse.csr_array(cells, (len(gene_sets), len(genes)))
    universe, sizes = members.sum(axis=0) > 0, members.sum(axis=1)
    overlaps, drawn = (members @ chosen.T.astype(np.float32)).T, chosen[:, universe].sum(axis=1)
    expected = np.outer(drawn, sizes) / max(universe.sum(), 1)
    p = np.tile(np.where(sizes >= MIN_SET, 1.0, np.nan), (len(chosen), 1))
    # Within a standard deviation of its mean, an overlap is far from P < 0.05 and counts as P = 1.
    variance = expected * np.outer(*(1 - x / max(universe.sum(), 1) for x in (drawn, sizes)))
    rows, sets = np.nonzero((overlaps > expected + np.sqrt(variance)) & (sizes >= MIN_SET))
    urn = universe.sum(), sizes[sets], drawn[rows]
    p[rows, sets] = never_zero(stats.hypergeom.sf(overlaps[rows, sets] - 1, *urn))
    q, kept = benjamini_hochberg(p.ravel()).reshape(p.shape), p < 0.05
    rows, sets = np.nonzero(kept)
    table = {
        "row": rows,
        "gene_set": np.array(list(gene_sets), object)[sets],
        "overlap": overlaps[kept].astype(int),
        "expected": expected[kept],
        "p": p[kept],
        "q": q[kept],
    }
    return pd.DataFrame(table).sort_values("p", kind="stable")
