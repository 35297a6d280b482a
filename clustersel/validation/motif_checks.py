"""The other checks of Chen et al. (2013). Each sets the top motifs beside control motifs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from clustersel.alignment.stored import StoredAlignment
from clustersel.errors import InputError
from clustersel.formats.aliases import renaming
from clustersel.formats.bed import read_bed
from clustersel.formats.expression import read_expression
from clustersel.formats.genome import read_chromosomes
from clustersel.jit import Bytes, Flags, Floats, Ints
from clustersel.retention.locus_counts import LocusCounts
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import chrom_key, merge
from clustersel.sequence.loci import Loci
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.search import index_patterns, locate
from clustersel.sequence.shared_chromosomes import require_shared_chromosomes
from clustersel.sequence.statistics import never_zero, roc_area
from clustersel.validation.agreement import require_within
from clustersel.validation.statistics import PERMUTATIONS, Tables, enrich, permutation_p

CHIP_LEVEL = 1e-20  # the paper's
_PAIRS = 20_000  # of genes, sampled for each set of motifs


def check_conservation(
    alignment: StoredAlignment, motifs: pd.DataFrame, counts: LocusCounts
) -> Tables:
    """Tabulate how often other species keep each motif, with the nearest species first.

    A species' column is P(a promoter holds the motif there | it does in the reference).
    `repeat_share` is the share of the reference's occurrences that start in a repeat. `motifs`
    must be the first of those in `counts`.
    """
    tree, own = alignment.tree, slice(len(motifs))
    nearest = np.argsort(tree.distances_from(tree.species[alignment.reference]), kind="stable")
    others = nearest[nearest != alignment.reference]
    by_species = pd.DataFrame(
        counts.conservation[own, others], None, np.array(tree.species)[others]
    )
    shares = motifs.assign(
        repeat_share=(counts.in_repeats / np.maximum(counts.in_reference, 1))[own]
    )
    return {"conservation": pd.concat([shares, by_species], axis=1)}


def check_chip(
    motifs: pd.DataFrame,
    patterns: list[Pattern],
    peaks: Sequence[Path],
    genome: Path,
    run_chroms: Sequence[str] = (),
    aliases: Path | None = None,
) -> Tables:
    """Test each motif for enrichment in each file of ChIP-seq peaks, against the whole genome.

    Both strands are counted, and `p` is Poisson's. Occurrences cluster, so `p_control` also
    ranks the fold among those of the motifs from the middle of the ranking. A file's name starts
    with its protein. `run_chroms` has the chromosome of each of the run's regions, if they are
    known.
    """
    listed = [read_bed(path).loci for path in peaks]
    rename = renaming(aliases, dict.fromkeys(run_chroms or listed[0].chroms))
    listed = list(map(rename.of_loci, listed))
    chromosomes = read_chromosomes(genome, rename)
    counts, lengths, sizes = _count_in_peaks(patterns, listed, chromosomes)
    require_shared_chromosomes(genome, sizes, run_chroms, "regions of the run")
    for path, loci, length in zip(peaks, listed, lengths, strict=False):
        require_shared_chromosomes(genome, sizes, loci.chroms, f"peaks of {path}")
        require_within(path, loci, "peaks", genome, sizes)
        if not length:
            raise InputError(f"{path} has no peak on known bases of {genome}. Give its own genome.")
    tables = []
    for path, seen, length in zip(peaks, counts, lengths, strict=False):
        expected = counts[-1] * length / lengths[-1]
        fold = (seen + 1) / (expected + 1)
        controls = fold[motifs["set"] == "middle"].tolist()
        columns = {
            "protein": re.split(r"[._]", path.name)[0],
            "file": path.name,
            "in_peaks": seen,
            "expected": expected,
            "p": never_zero(stats.poisson.sf(seen - 1, expected)),
            "p_control": [permutation_p(x, controls) for x in fold],
        }
        tables.append(motifs.assign(**columns))
    table = pd.concat(tables, ignore_index=True)
    marked = table.assign(enriched=table["p"] <= CHIP_LEVEL)
    agreed = marked.groupby(["protein", "set", "motif"], sort=False)["enriched"].mean() >= 0.8
    proteins = agreed.groupby(["protein", "set"], sort=False).agg(motifs="size", enriched="sum")
    return {"chip_seq": table, "chip_seq_proteins": proteins.reset_index()}


def _count_in_peaks(
    patterns: list[Pattern], peaks: Sequence[Loci], chromosomes: Iterable[tuple[str, Bytes]]
) -> tuple[Ints, Floats, dict[str, int]]:
    """Count the motifs' occurrences and the known bases, in each file's peaks and in the genome.

    The occurrences have shape (file + 1, motif) and the bases (file + 1,), with the genome last.
    The third result is each chromosome's size.
    """
    spans: dict[str, dict[int, tuple[Ints, Ints]]] = defaultdict(dict)
    for number, loci in enumerate(peaks):
        by_chrom = pd.Series(loci.chroms).groupby([chrom_key(c) for c in loci.chroms])
        for chrom, rows in by_chrom.indices.items():
            spans[chrom][number] = merge(loci.starts[rows], loci.ends[rows], abutting=True)[:2]
    index, sizes = index_patterns(patterns, both_strands=True), {}
    counts, lengths = np.zeros((len(peaks) + 1, len(patterns)), np.int64), np.zeros(len(peaks) + 1)
    for name, bases in chromosomes:
        sizes[name] = len(bases)
        (starts, which), known = locate(bases, index), bases & STATE < UNKNOWN
        everything = {len(peaks): (np.array([0]), np.array([len(bases)]))}
        for number, (firsts, ends) in (spans.get(chrom_key(name), {}) | everything).items():
            inside = firsts.searchsorted(starts, "right") > ends.searchsorted(starts, "right")
            counts[number] += np.bincount(which[inside], minlength=len(patterns))
            lengths[number] += sum(np.count_nonzero(known[at]) for at in map(slice, firsts, ends))
    return counts, lengths, sizes


def check_coherence(
    top: Flags, bottom: Flags, levels: Floats, chroms: Ints, paralogs: Ints | None, seed: int
) -> Tables:
    """Test whether genes that share a top motif are expressed more alike than for a bottom one.

    A pair's divergence is 1 − r between its rows of `levels`, which has shape (gene, sample).

    `top` and `bottom` are by motif and gene. Pairs share genes, so Wilcoxon's statistic, as the
    chance that a top pair is the closer, is compared with that under shuffled expression.
    """
    rng, units = np.random.default_rng(seed), unit_profiles(levels)
    sampled = [_sample_pairs(held, rng) for held in (top, bottom)]
    a, b = np.concatenate(sampled).T
    is_top = np.arange(len(a)) < len(sampled[0])
    kinds = {
        "all": np.ones(len(a), bool),
        "different chromosomes": (chroms[a] != chroms[b]) & (np.minimum(chroms[a], chroms[b]) >= 0),
    }
    if paralogs is not None:
        listed = np.concatenate([paralogs, paralogs[:, ::-1]]) @ [len(units), 1]
        kinds["not paralogous"] = ~np.isin(a * len(units) + b, listed)
    orders = [np.arange(len(units)), *(rng.permutation(len(units)) for _ in range(PERMUTATIONS))]
    correlations = [np.einsum("ij,ij->i", units[order[a]], units[order[b]]) for order in orders]
    rows = []
    for kind, kept in kinds.items():
        row: dict[str, object] = {
            "pairs": kind,
            "top_pairs": np.sum(kept & is_top),
            "bottom_pairs": np.sum(kept & ~is_top),
        }
        if row["top_pairs"] and row["bottom_pairs"]:
            area, *controls = (roc_area(r[kept], is_top[kept]) for r in correlations)
            row["top_divergence"], row["bottom_divergence"] = (
                float(1 - np.median(correlations[0][kept & x])) for x in (is_top, ~is_top)
            )
            row |= {"wilcoxon_area": area, "p": permutation_p(area, controls)}
        rows.append(row)
    columns = ["pairs", "top_pairs", "bottom_pairs", "top_divergence", "bottom_divergence"]
    table = pd.DataFrame(rows, columns=[*columns, "wilcoxon_area", "p"])
    return {"expression_coherence": table}


def _sample_pairs(held: Flags, rng: np.random.Generator) -> Ints:
    pairs = [
        rng.choice(np.flatnonzero(row), (_PAIRS // len(held) + 1, 2)) for row in held if row.any()
    ]
    found = np.unique(np.sort(np.concatenate([np.empty((0, 2), int), *pairs]), axis=1), axis=0)
    return np.asarray(found[found[:, 0] != found[:, 1]])


def check_gene_sets(
    motifs: pd.DataFrame, held: Flags, genes: Sequence[str], gene_sets: Mapping[str, list[str]]
) -> Tables:
    """Test the genes of each top and middle motif for enrichment. `held` is (motif, gene)."""
    tables = []
    for name in ("top", "middle"):
        rows = np.flatnonzero(motifs["set"] == name)
        found = enrich(held[rows], genes, gene_sets)
        described = motifs.iloc[rows[found.pop("row")]].reset_index(drop=True)
        tables.append(pd.concat([described, found.reset_index(drop=True)], axis=1))
    return {"gene_sets": pd.concat(tables, ignore_index=True)}


def by_gene(held: Flags, genes: list[str]) -> tuple[Flags, pd.Index]:
    """Whether any of a gene's loci holds each motif, and the genes. A locus may have none."""
    table = pd.DataFrame(held.T).groupby(np.array(genes)).any().drop("", errors="ignore")
    return table.to_numpy().T, table.index


def varying_levels(path: Path) -> pd.DataFrame:
    """The log expression of the genes that vary, by gene and sample."""
    levels = np.log2(1 + read_expression(path))
    return levels[levels.std(axis=1) > 1e-6]


def unit_profiles(levels: Floats) -> Floats:
    """Centre and scale each gene's levels, so that the product of two is their correlation."""
    centred = levels - levels.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True), np.float32)
