"""The outside evidence, and the checks that it allows for each kind of run."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustersel.errors import InputError
from clustersel.formats.bed import read_bed
from clustersel.formats.gene_tables import read_expression, read_gene_sets, read_name_pairs
from clustersel.formats.genes import read_promoters
from clustersel.formats.motifs import read_motifs
from clustersel.formats.vcf import read_snps
from clustersel.jit import Flags, Floats
from clustersel.retention.finished import FinishedScan
from clustersel.retention.genes import count_in_loci
from clustersel.selection.finished import FinishedTest
from clustersel.selection.testing import read_pairs_range
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.kmers import kmer_length, kmer_names
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.patterns import Pattern
from clustersel.store.layouts import Alignment, Retention, Samples
from clustersel.validation import motif_checks, site_checks
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.known_motifs import check_known_motifs
from clustersel.validation.statistics import Tables, compare_groups, enrich

_COMMON = 10  # occurrences, with which a motif has enough genes to be checked


@dataclass(frozen=True)
class Evidence:
    """`validate` describes these."""

    motif_db: Path | None
    chip_peaks: Sequence[Path]
    genome: Path | None
    paralogs: Path | None
    variants: Path | None
    samples: Sequence[str] | None
    min_frequency: float
    signal: Path | None
    genes: Path | None
    expression: Path | None
    gene_sets: Path | None
    gene_map: Path | None
    top: int
    seed: int

    def refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} {reason}.")


def check_scan(scan: FinishedScan, evidence: Evidence) -> Tables:
    evidence.refuse(
        ["variants", "samples", "min_frequency", "signal", "genes"], "is for a selection run"
    )
    evidence.refuse(["motif_db"] if scan.patterns else [], "is for a scan of k-mers")
    evidence.refuse([] if evidence.genome else ["chip_peaks"], "needs --genome")
    evidence.refuse([] if evidence.expression else ["paralogs"], "needs --expression")
    ranks, alignment = scan.results.read(Retention.RANK), scan.alignment
    order, occurrences = np.argsort(ranks), scan.results.read(Retention.OCCURRENCES)
    least = np.clip(np.median(occurrences), 1, _COMMON)
    order = order[(ranks[order] > 0) & (occurrences[order] >= least)]
    if not (n := min(evidence.top, len(order) // 3)):
        raise InputError(f"{scan.folder} ranks fewer than three motifs, so there are no controls.")
    sets = {"top": order[:n], "middle": order[(len(order) - n) // 2 :][:n], "bottom": order[-n:]}
    chosen = np.concatenate(list(sets.values()))
    if scan.patterns:
        patterns = [scan.patterns[i] for i in chosen]
    else:
        patterns = [
            Pattern.of_iupac(word, word) for word in kmer_names(chosen, kmer_length(len(ranks)))
        ]
    motifs = pd.DataFrame(
        {
            "set": np.repeat(list(sets), n),
            "motif": [p.name for p in patterns],
            "rank": ranks[chosen],
        }
    )

    tables = motif_checks.check_conservation(
        alignment, motifs[: 2 * n], patterns[: 2 * n], scan.both_strands
    )
    if evidence.motif_db:
        tables |= check_known_motifs(
            ranks, occurrences, sets, read_motifs(evidence.motif_db), evidence.seed
        )
    if evidence.genome and evidence.chip_peaks:
        tables |= motif_checks.check_chip(motifs, patterns, evidence.chip_peaks, evidence.genome)
    if not (evidence.expression or evidence.gene_sets):
        return tables

    names, (loci, offsets, _) = GeneNames(evidence.gene_map), alignment.loci()
    held = count_in_loci(alignment, alignment.reference, patterns, scan.both_strands) > 0

    def by_gene(genes: list[str]) -> tuple[Flags, pd.Index]:
        table = pd.DataFrame(held.T).groupby(np.array(genes)).any().drop("", errors="ignore")
        return table.to_numpy().T, table.index

    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        holds, genes = by_gene(
            names.match(loci, set().union(*gene_sets.values()), evidence.gene_sets)
        )
        tables |= motif_checks.check_gene_sets(motifs, holds, genes.tolist(), gene_sets)
    if evidence.expression:
        levels = np.log2(1 + read_expression(evidence.expression))
        matched = names.match(
            loci, levels.index[levels.std(axis=1) > 1e-6].tolist(), evidence.expression
        )
        holds, genes = by_gene(matched)
        region = np.searchsorted(alignment.regions()[0], offsets, "right") - 1
        chroms = (
            pd.Series(alignment.store.read(Alignment.REGION_CHROM)[region].tolist())
            .groupby(np.array(matched))
            .first()
        )
        paralogs = None
        if evidence.paralogs:
            listed = np.array(read_name_pairs(evidence.paralogs)).ravel().tolist()
            paralogs = genes.get_indexer(
                names.match(listed, genes.tolist(), evidence.paralogs)
            ).reshape(-1, 2)
            paralogs = paralogs[paralogs.min(axis=1) >= 0]
        numbers = pd.factorize(chroms[genes].where(chroms[genes] != ""))[0]
        profiles = levels.loc[genes].to_numpy()
        tables |= motif_checks.check_coherence(
            holds[:n], holds[-n:], profiles, numbers, paralogs, evidence.seed
        )
    return tables | {"names": names.table()}


def check_test(test: FinishedTest, evidence: Evidence) -> Tables:
    evidence.refuse(["motif_db", "chip_peaks", "genome", "paralogs"], "is for a retention run")
    evidence.refuse(
        [] if evidence.genes else ["expression", "gene_sets"],
        "needs --genes, to find each site's nearest gene",
    )
    evidence.refuse([] if evidence.variants else ["samples", "min_frequency"], "needs --variants")
    tested, results = (test.sites["status"] == "tested").to_numpy(), test.results
    sites = test.sites[tested].reset_index(drop=True)
    if sites["start"].max() < 0 or sites.empty:
        evidence.refuse(["variants", "signal", "genes"], "needs tested sites with coordinates")
    loci = Loci.of(sites["chrom"], sites["start"].clip(0), sites["end"].clip(0), sites["site"])
    tables = site_checks.check_substitution_types(
        read_pairs_range(test.stores.branches[0]), test.substitutions
    )

    groups, signals = {"all": np.ones(len(sites), bool)}, {}
    if results.has(Samples.SAMPLE):
        samples, held = results.read(Samples.SAMPLE).tolist(), results.read(Samples.HELD)[tested]
        signals = dict(zip(samples, results.read(Samples.SIGNAL)[tested].T, strict=True))
        if len(samples) > 1:
            tables |= site_checks.check_tissues(sites["selected"].to_numpy(), held, samples)
            groups |= dict(zip(samples, held.T, strict=True))
    if evidence.signal:
        signals[evidence.signal.name] = _signal_at(loci, evidence.signal)
    tables |= site_checks.check_intensity(sites, signals)
    if evidence.variants:
        tables |= _polymorphisms(sites, loci, groups, evidence.variants, evidence)
    if evidence.genes:
        tables |= _target_genes(sites, loci, evidence.genes, evidence)
    return tables


def _signal_at(sites: Loci, path: Path) -> Floats:
    bed, chroms = read_bed(path), Chromosomes()
    starts, ends, cluster = merge(*chroms.lay(sites), abutting=False)
    peak, under = overlapping(*chroms.lay(bed.loci), starts, ends)
    signal = np.full(len(starts), np.nan)
    np.fmax.at(signal, under, bed.signal[peak])
    if np.isnan(signal).all():
        raise InputError(
            f"{path} has no score at any tested site. Check its assembly and its fifth column."
        )
    return signal[cluster]


def _polymorphisms(
    sites: pd.DataFrame, loci: Loci, groups: dict[str, Flags], path: Path, evidence: Evidence
) -> Tables:
    chroms = Chromosomes()
    starts, ends = chroms.lay(loci)
    edges = np.column_stack(merge(starts, ends, abutting=True)[:2]).ravel().tolist()
    variants = read_snps(
        path,
        lambda chrom, at: bisect.bisect(edges, chroms.point(chrom, at)) % 2 == 1,
        evidence.samples,
        evidence.min_frequency,
    )
    snps = np.sort(chroms.lay(variants.snps)[0])
    counts, covered = (
        np.searchsorted(snps, ends) - np.searchsorted(snps, starts),
        np.zeros(len(sites), bool),
    )
    for first, last in zip(*chroms.lay(variants.covered), strict=True):
        covered |= (first <= starts) & (ends <= last)
    if not covered.any():
        raise InputError(
            f"{path} covers no tested site. Check its assembly and its chromosomes' names."
        )
    columns: Sequence[Any] = sites["selected"].to_numpy(), sites["substitutions"].to_numpy(), counts
    rows = [
        {"sample": name, **site_checks.mcdonald_kreitman(*(x[own & covered] for x in columns))}
        for name, own in groups.items()
    ]
    return {"polymorphisms": pd.DataFrame(rows)}


def _target_genes(sites: pd.DataFrame, loci: Loci, path: Path, evidence: Evidence) -> Tables:
    """The tests count sites, not genes, since a gene with many sites has more chances."""
    promoters, names = read_promoters(path, 1), GeneNames(evidence.gene_map)
    nearest, distances = site_checks.nearest_starts(loci, promoters)
    if nearest.max() < 0:
        raise InputError(f"{path} has no gene on the sites' chromosomes. Check its assembly.")
    targets, selected = (
        np.where(nearest < 0, "", promoters.names[nearest]).tolist(),
        sites["selected"].to_numpy(),
    )
    table = sites[["site", "p"]].assign(gene=targets, distance=distances)
    tables = {"target_genes": table}
    if evidence.expression:
        levels = np.log2(1 + read_expression(evidence.expression))
        adjusted = pd.Series(site_checks.adjusted_variance(levels.to_numpy()), levels.index)
        table["adjusted_variance"] = adjusted.reindex(
            names.match(targets, levels.index.tolist(), evidence.expression)
        ).to_numpy()
        tables["expression_variance"] = pd.DataFrame(
            [compare_groups(table["adjusted_variance"].to_numpy(), selected)]
        )
    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        genes = names.match(targets, set().union(*gene_sets.values()), evidence.gene_sets)
        tables["gene_sets"] = enrich(selected[None], genes, gene_sets).drop(columns="row")
    return tables | ({"names": names.table()} if evidence.expression or evidence.gene_sets else {})
