"""The checks that the evidence allows for a selection run."""

import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustersel.errors import InputError
from clustersel.formats.bed import read_bed
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_gene_sets
from clustersel.formats.genes import read_promoters
from clustersel.formats.vcf import read_snps
from clustersel.jit import Flags, Floats, Ints
from clustersel.selection.calibrated.design import Design
from clustersel.selection.calibrated.set_stages import answer_sets
from clustersel.selection.open_results import FinishedTest
from clustersel.sequence.bases import STATE, UNKNOWN, encode
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.layouts import Samples, Text
from clustersel.store.texts import read_text
from clustersel.validation import site_checks
from clustersel.validation.evidence import Evidence
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.statistics import MIN_SET, Tables, compare_groups, enrich


def check_sites(test: FinishedTest, evidence: Evidence) -> Tables:
    evidence.refuse(["motif_db", "chip_peaks", "genome", "paralogs"], "is for a retention run")
    evidence.require("genes", ["expression", "gene_sets"])
    evidence.require("variants", ["samples", "min_frequency"])
    tested, results = (test.sites["status"] == "tested").to_numpy(), test.results
    sites = test.sites[tested].reset_index(drop=True)
    if sites["start"].max() < 0 or sites.empty:
        evidence.refuse(["variants", "signal", "genes"], "needs tested sites with coordinates")
    loci = Loci.of(sites["chrom"], sites["start"].clip(0), sites["end"].clip(0), sites["site"])
    tables = site_checks.check_substitution_types(test.callable_contexts(), test.substitutions)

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
        tables |= _polymorphisms(test, sites, loci, groups, evidence.variants, evidence)
    if evidence.genes:
        tables |= _target_genes(sites, loci, evidence.genes, evidence)
    if evidence.genes and test.design:
        tables |= _gene_answers(test, test.design, evidence.genes, evidence)
    return tables


def _gene_answers(test: FinishedTest, design: Design, path: Path, evidence: Evidence) -> Tables:
    """The adaptive share and the constraint of the sites nearest to each gene, and to each set.

    A transcript stands for its gene where --gene-map gives one. Each P gets a q within its branch.
    """
    sites = test.sites[(test.sites["start"] >= 0) & (test.sites["site_class"] != "loss")]
    promoters, names = read_promoters(path, 1), GeneNames(evidence.gene_map)
    loci = Loci.of(sites["chrom"], sites["start"], sites["end"], sites["site"])
    nearest, _ = site_checks.nearest_starts(loci, promoters)
    numbers, targets = sites.index.to_numpy()[nearest >= 0], promoters.names[nearest[nearest >= 0]]

    def sites_of(genes: Sequence[str]) -> dict[str, Ints]:
        return {gene: numbers[own] for gene, own in pd.Series(genes).groupby(genes).indices.items()}

    sets = {"gene": sites_of(list(map(names.gene_of, targets)))}
    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        known = set().union(*gene_sets.values())
        by_gene = sites_of(names.match(targets.tolist(), known, evidence.gene_sets))
        members = {name: sorted(by_gene.keys() & set(own)) for name, own in gene_sets.items()}
        sets["gene_set"] = {
            name: np.concatenate([by_gene[gene] for gene in own])
            for name, own in members.items()
            if len(own) >= MIN_SET
        }
    tables = {}
    for kind, own in sets.items():
        if len(table := pd.DataFrame(answer_sets(design, own, kind))):
            p = table["p_upper"].where(table["tail"] == "upper", table["p_lower"])
            q = p.groupby(table["branch"]).transform(lambda x: benjamini_hochberg(x.to_numpy()))
            tables[f"{kind}_answers"] = table.assign(q=q)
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
    test: FinishedTest,
    sites: pd.DataFrame,
    loci: Loci,
    groups: dict[str, Flags],
    path: Path,
    evidence: Evidence,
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
    _confirm_reference_bases(test, variants.snps, path)
    snps = np.sort(chroms.lay(variants.snps)[0])
    counts = np.searchsorted(snps, ends) - np.searchsorted(snps, starts)
    firsts, lasts = map(np.sort, chroms.lay(variants.covered))
    stretch = np.searchsorted(firsts, starts, "right") - 1
    covered = (stretch >= 0) & (ends <= lasts[stretch])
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


def _confirm_reference_bases(test: FinishedTest, snps: Loci, path: Path) -> None:
    """Refuse a VCF whose REF is often not the genome's base. A run of pairs has no genome."""
    if not test.stores.peaks.has(Text.BASES):
        return
    text, chroms, sites = read_text(test.stores.peaks), Chromosomes(), test.sites
    starts = chroms.lay(Loci.of(sites["chrom"], sites["start"], sites["end"], sites["site"]))[0]
    points = chroms.lay(snps)[0]
    order = np.argsort(points)
    site, snp = overlapping(
        starts, starts + text.lengths[: len(starts)], points[order], points[order] + 1
    )
    genome = text.bases[text.offsets[site] + points[order[snp]] - starts[site]] & STATE
    listed = encode("".join(snps.names[order[snp]])) & STATE
    compared = np.maximum(genome, listed) < UNKNOWN
    wrong = np.flatnonzero(compared & (genome != listed))
    if len(wrong) > max(compared.sum() / 10, 2):
        first = order[snp[wrong[0]]]
        raise InputError(
            f"{path}: REF is not the genome's base at {len(wrong):,} of {compared.sum():,} SNPs in "
            f"the sites, such as {snps.chroms[first]}:{snps.ends[first]}. Give a VCF of the "
            "peaks' own assembly."
        )


def _target_genes(sites: pd.DataFrame, loci: Loci, path: Path, evidence: Evidence) -> Tables:
    """The tests count sites, not genes, since a gene with many sites has more chances."""
    promoters, names = read_promoters(path, 1), GeneNames(evidence.gene_map)
    nearest, distances = site_checks.nearest_starts(loci, promoters)
    if nearest.max() < 0:
        raise InputError(f"{path} has no gene on the sites' chromosomes. Check its assembly.")
    targets = np.where(nearest < 0, "", promoters.names[nearest]).tolist()
    selected = sites["selected"].to_numpy()
    table = sites[["site", "p"]].assign(gene=targets, distance=distances)
    tables = {"target_genes": table}
    if evidence.expression:
        levels = np.log2(1 + read_expression(evidence.expression))
        adjusted = pd.Series(site_checks.adjusted_variance(levels.to_numpy()), levels.index)
        genes = names.match(targets, levels.index.tolist(), evidence.expression)
        table["adjusted_variance"] = variances = adjusted.reindex(genes).to_numpy()
        tables["expression_variance"] = pd.DataFrame([compare_groups(variances, selected)])
    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        genes = names.match(targets, set().union(*gene_sets.values()), evidence.gene_sets)
        tables["gene_sets"] = enrich(selected[None], genes, gene_sets).drop(columns="row")
    return tables | ({"names": names.table()} if evidence.expression or evidence.gene_sets else {})
