"""The checks that the evidence allows for a selection run."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.engine.dispatch import Dispatcher
from clustersel.errors import InputError
from clustersel.formats.aliases import Renaming, renaming
from clustersel.formats.bed import read_bed
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_gene_sets
from clustersel.jit import Flags, Floats, Ints
from clustersel.selection.calibrated.design import Design
from clustersel.selection.calibrated.set_stages import answer_sets
from clustersel.selection.open_results import FinishedTest
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.loci import Chromosomes
from clustersel.sequence.shared_chromosomes import require_shared_chromosomes
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.layouts.selection import Samples
from clustersel.validation import site_checks
from clustersel.validation.agreement import require_overlap
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.polymorphisms import count_changes
from clustersel.validation.settings import Evidence
from clustersel.validation.site_rows import loci_of
from clustersel.validation.statistics import MIN_SET, Tables, compare_groups, enrich
from clustersel.validation.target_genes import find_targets


def check_sites(test: FinishedTest, evidence: Evidence, dispatcher: Dispatcher) -> Tables:
    """The checks that read a large file of evidence run as tasks."""
    evidence.refuse(["motif_db", "chip_peaks", "genome", "paralogs"], "is for a retention run")
    evidence.require("genes", ["expression", "gene_sets"])
    evidence.require("variants", ["samples", "min_frequency"])
    tested, results = (test.sites["status"] == "tested").to_numpy(), test.results
    if (sites := test.sites[tested]).empty:
        evidence.refuse(["variants", "signal", "genes"], "needs tested sites")
    if not (evidence.variants or evidence.signal or evidence.genes):
        evidence.refuse(["chrom_aliases"], "needs --variants, --signal or --genes")
    rename = renaming(evidence.chrom_aliases, dict.fromkeys(filter(None, test.sites["chrom"])))
    tables = site_checks.check_substitution_types(test.callable_contexts(), test.substitutions)

    groups, signals = {"all": np.ones(len(sites), bool)}, {}
    if results.has(Samples.SAMPLE):
        samples, held = results.read(Samples.SAMPLE).tolist(), results.read(Samples.HELD)[tested]
        signals = dict(zip(samples, results.read(Samples.SIGNAL)[tested].T, strict=True))
        if len(samples) > 1:
            tables |= site_checks.check_tissues(sites["selected"].to_numpy(), held, samples)
            groups |= dict(zip(samples, held.T, strict=True))
    if evidence.signal:
        signals[evidence.signal.name] = _signal_at(test, sites, evidence.signal, rename)
    tables |= site_checks.check_intensity(sites, signals)
    jobs: list[Callable[[], Tables]] = []
    if evidence.variants:
        jobs.append(partial(_polymorphisms, test, groups, evidence.variants, evidence, rename))
    if evidence.genes:
        jobs.append(partial(_check_genes, test, evidence.genes, evidence, rename))
    for found in dispatcher.gather("checks", jobs, evidence.size):
        tables |= found
    return tables


def _check_genes(test: FinishedTest, path: Path, evidence: Evidence, rename: Renaming) -> Tables:
    sites = test.sites[test.sites["status"] == "tested"]
    targets = find_targets(test, sites, path, rename)
    tables = _target_genes(sites.join(targets).reset_index(drop=True), evidence)
    return tables | (
        _gene_answers(test, test.design, targets["gene"], evidence) if test.design else {}
    )


def _gene_answers(
    test: FinishedTest, design: Design, genes: "pd.Series[str]", evidence: Evidence
) -> Tables:
    """The adaptive share and the constraint of the sites of each gene, and of each set.

    A transcript stands for its gene where --gene-map gives one. Each P gets a q within its branch.
    """
    targets = genes[(genes != "") & (test.sites["site_class"] != "loss")]
    numbers, names = targets.index.to_numpy(), GeneNames(evidence.gene_map)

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


def _signal_at(test: FinishedTest, sites: pd.DataFrame, path: Path, rename: Renaming) -> Floats:
    """The highest signal of the file's peaks that overlap each of `sites`, or NaN."""
    bed, loci, chroms = read_bed(path), loci_of(sites, "--signal"), Chromosomes()
    peaks = rename.of_loci(bed.loci)
    require_shared_chromosomes(path, peaks.chroms, loci.chroms, "tested sites")
    require_overlap(path, peaks, loci_of(test.sites, "--signal"))
    (starts, ends), (firsts, lasts) = chroms.lay(loci), chroms.lay(peaks)
    lows, highs, cluster_of = merge(starts, ends, abutting=False)
    peak, cluster = overlapping(firsts, lasts, lows, highs)
    near = pd.DataFrame({"peak": peak, "cluster": cluster})
    pairs = near.merge(pd.DataFrame({"cluster": cluster_of, "site": range(len(loci))}))
    peak, site = pairs["peak"].to_numpy(), pairs["site"].to_numpy()
    meet = (firsts[peak] < ends[site]) & (starts[site] < lasts[peak])  # sites may overlap others
    signal = np.full(len(loci), np.nan)
    np.fmax.at(signal, site[meet], bed.signal[peak[meet]])
    if np.isnan(signal).all():
        raise InputError(
            f"{path} has no score at any tested site. Check its assembly and its fifth column."
        )
    return signal


def _polymorphisms(
    test: FinishedTest, groups: dict[str, Flags], path: Path, evidence: Evidence, rename: Renaming
) -> Tables:
    """The test in each group of the tested sites, among those whose polymorphisms are known."""
    sites = test.sites[test.sites["status"] == "tested"]
    sites = sites[["selected"]].join(count_changes(test, sites, path, evidence, rename))
    known = sites["polymorphisms"].notna().to_numpy()
    columns = [sites[name].to_numpy() for name in ("selected", "substitutions", "polymorphisms")]
    rows = [
        {"sample": name, **site_checks.mcdonald_kreitman(*(x[own & known] for x in columns))}
        for name, own in groups.items()
    ]
    return {"polymorphisms": pd.DataFrame(rows)}


def _target_genes(sites: pd.DataFrame, evidence: Evidence) -> Tables:
    """The tests count sites, not genes, since a gene with many sites has more chances."""
    names, targets = GeneNames(evidence.gene_map), sites["gene"].tolist()
    selected = sites["selected"].to_numpy()
    table = sites.filter(["site", "p", "gene", "distance"])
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
