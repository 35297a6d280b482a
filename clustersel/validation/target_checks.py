"""Do the genes with a retained copy of a motif share a function, or a pattern of expression?"""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.formats.gene_tables import read_gene_sets
from clustersel.jit import Flags, Floats
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Store
from clustersel.store.layouts.retention import GENE, Mapped, TargetGenes
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.motif_checks import by_gene, unit_profiles, varying_levels
from clustersel.validation.settings import Evidence
from clustersel.validation.statistics import Tables, enrich

_DRAWS = 999  # random sets of genes


def check_targets(results: Store, evidence: Evidence) -> Tables:
    """Test each mapped motif's target genes against the gene sets and the expression."""
    motifs, genes = (pd.Index(results.read(own).tolist()) for own in (Mapped.MOTIF, GENE))
    if not len(motifs) or not len(genes):
        return {}
    held = np.zeros((len(motifs), len(genes)), bool)
    rows, columns = (results.read(own).tolist() for own in (TargetGenes.MOTIF, TargetGenes.GENE))
    held[motifs.get_indexer(rows), genes.get_indexer(columns)] = True

    def matched(known: Collection[str], path: Path) -> tuple[Flags, pd.Index]:
        return by_gene(held, GeneNames(evidence.gene_map).match(genes.tolist(), known, path))

    tables: Tables = {}
    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        targets, names = matched(set().union(*gene_sets.values()), evidence.gene_sets)
        found = enrich(targets, names.tolist(), gene_sets)
        found.insert(0, "motif", motifs[found.pop("row")])
        tables["target_gene_sets"] = found.reset_index(drop=True)
    if evidence.expression:
        levels = varying_levels(evidence.expression)
        targets, names = matched(levels.index.tolist(), evidence.expression)
        found = _coherence(targets, unit_profiles(levels.loc[names].to_numpy()), evidence.seed)
        tables["target_coherence"] = found.set_axis(motifs).reset_index(names="motif")
    return tables


def _coherence(targets: Flags, profiles: Floats, seed: int) -> pd.DataFrame:
    """Compare the mean correlation among each motif's targets with that among as many random genes.

    `targets` is by motif and gene. The correlations within a set follow from the sum of its unit
    profiles, so one random order of the genes gives a control for every size.
    """
    rng, sizes = np.random.default_rng(seed), targets.sum(axis=1)
    pairs = np.where(sizes > 1, sizes * (sizes - 1), np.nan)

    def mean_correlation(sums: Floats) -> Floats:
        return np.asarray((np.sum(sums.astype(float) ** 2, axis=1) - sizes) / pairs)

    observed = mean_correlation(np.array([profiles[own].sum(axis=0) for own in targets]))
    orders = (rng.permutation(len(profiles))[: sizes.max() + 1] for _ in range(_DRAWS))
    controls = np.array([mean_correlation(profiles[x].cumsum(axis=0)[sizes - 1]) for x in orders])
    p = np.where(sizes > 1, (1 + np.sum(controls >= observed, axis=0)) / (1 + _DRAWS), np.nan)
    low, middle, high = np.quantile(controls, [0.025, 0.5, 0.975], axis=0)
    chance = {"chance": middle, "chance_low": low, "chance_high": high}
    return pd.DataFrame(
        {"genes": sizes, "correlation": observed, **chance, "p": p, "q": benjamini_hochberg(p)}
    )
