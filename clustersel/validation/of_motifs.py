"""The checks that the evidence allows for a retention run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.alignment.stored import StoredAlignment
from clustersel.engine.dispatch import Dispatcher
from clustersel.errors import InputError
from clustersel.formats.expression import read_expression
from clustersel.formats.gene_tables import read_gene_sets, read_name_pairs
from clustersel.formats.motifs import read_motifs
from clustersel.jit import Flags, Ints
from clustersel.retention.locus_counts import count_in_loci
from clustersel.retention.open_results import FinishedScan
from clustersel.retention.strands import distinct_ranks
from clustersel.sequence.kmers import kmer_length, kmer_names
from clustersel.sequence.patterns import Pattern
from clustersel.store.layouts import Alignment, Retention
from clustersel.validation import motif_checks
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.known_motifs import check_known_motifs
from clustersel.validation.settings import Evidence
from clustersel.validation.statistics import Tables

_COMMON = 10  # occurrences, with which a motif has enough genes to be checked


def check_motifs(scan: FinishedScan, evidence: Evidence, dispatcher: Dispatcher) -> Tables:
    """Count the chosen motifs in the loci, and then run each check as a task."""
    for_sites = ["variants", "samples", "min_frequency", "signal", "genes"]
    evidence.refuse(for_sites, "is for a selection run")
    evidence.refuse(["motif_db"] if scan.patterns else [], "is for a scan of k-mers")
    evidence.require("genome", ["chip_peaks"])
    evidence.require("chip_peaks", ["genome", "chrom_aliases"])
    evidence.require("expression", ["paralogs"])
    ranks, occurrences = map(scan.results.read, (Retention.RANK, Retention.OCCURRENCES))
    sets = _choose_sets(scan, distinct_ranks(ranks, scan.attributes), occurrences, evidence.top)
    chosen, n = np.concatenate(list(sets.values())), len(sets["top"])
    if scan.patterns:
        patterns = [scan.patterns[i] for i in chosen]
    else:
        words = kmer_names(chosen, kmer_length(len(ranks)))
        patterns = [Pattern.of_iupac(word, word) for word in words]
    names = [pattern.name for pattern in patterns]
    motifs = pd.DataFrame({"set": np.repeat(list(sets), n), "motif": names, "rank": ranks[chosen]})

    alignment, jobs = scan.alignment, list[Callable[[], Tables]]()
    if evidence.motif_db:
        known = read_motifs(evidence.motif_db)
        jobs.append(
            partial(
                check_known_motifs, ranks, occurrences, sets, known, evidence.seed, evidence.threads
            )
        )
    if evidence.genome:
        jobs.append(partial(_check_chip, alignment, motifs, patterns, evidence.genome, evidence))
    by_genes = bool(evidence.expression or evidence.gene_sets)
    counted, listed = (patterns, [alignment.reference]) if by_genes else (patterns[: 2 * n], [])
    counts = count_in_loci(dispatcher, alignment, counted, scan.both_strands, listed)
    if by_genes:
        held = np.zeros((len(patterns), len(alignment.locus_spans()[0])), bool)
        held[:, counts.loci] = counts.occurrences[..., 0] > 0
        jobs.append(partial(_check_genes, alignment, motifs, held, evidence))
    tables = motif_checks.check_conservation(alignment, motifs[: 2 * n], counts)
    for found in dispatcher.gather("checks", jobs, evidence.size):
        tables |= found
    return tables


def _check_chip(
    alignment: StoredAlignment,
    motifs: pd.DataFrame,
    patterns: list[Pattern],
    genome: Path,
    evidence: Evidence,
) -> Tables:
    chroms = list(filter(None, alignment.store.read(Alignment.REGION_CHROM).tolist()))
    peaks, aliases = evidence.chip_peaks, evidence.chrom_aliases
    return motif_checks.check_chip(motifs, patterns, peaks, genome, chroms, aliases)


def _choose_sets(scan: FinishedScan, ranks: Ints, occurrences: Ints, most: int) -> dict[str, Ints]:
    order = np.argsort(ranks)
    least = np.clip(np.median(occurrences), 1, _COMMON)
    order = order[(ranks[order] > 0) & (occurrences[order] >= least)]
    if not (n := min(most, len(order) // 3)):
        raise InputError(f"{scan.folder} ranks fewer than three motifs, so there are no controls.")
    return {"top": order[:n], "middle": order[(len(order) - n) // 2 :][:n], "bottom": order[-n:]}


def _check_genes(
    alignment: StoredAlignment, motifs: pd.DataFrame, held: Flags, evidence: Evidence
) -> Tables:
    """`held` is by motif and locus."""
    names, loci = GeneNames(evidence.gene_map), alignment.locus_names()
    tables: Tables = {}
    if evidence.gene_sets:
        gene_sets = read_gene_sets(evidence.gene_sets)
        matched = names.match(loci, set().union(*gene_sets.values()), evidence.gene_sets)
        holds, genes = _by_gene(held, matched)
        tables |= motif_checks.check_gene_sets(motifs, holds, genes.tolist(), gene_sets)
    if evidence.expression:
        levels = np.log2(1 + read_expression(evidence.expression))
        varying = levels.index[levels.std(axis=1) > 1e-6].tolist()
        matched = names.match(loci, varying, evidence.expression)
        holds, genes = _by_gene(held, matched)
        firsts = alignment.store.read(Alignment.REGION_OFFSET)
        regions = np.searchsorted(firsts, alignment.locus_spans()[0], "right") - 1
        chroms = pd.Series(alignment.store.read(Alignment.REGION_CHROM)[regions].tolist())
        chroms = chroms.groupby(np.array(matched)).first()[genes]
        paralogs = None
        if evidence.paralogs:
            listed = np.array(read_name_pairs(evidence.paralogs)).ravel().tolist()
            paired = names.match(listed, genes.tolist(), evidence.paralogs)
            paralogs = genes.get_indexer(paired).reshape(-1, 2)
            paralogs = paralogs[paralogs.min(axis=1) >= 0]
        top, bottom = (holds[motifs["set"] == name] for name in ("top", "bottom"))
        numbers = pd.factorize(chroms.where(chroms != ""))[0]
        profiles = levels.loc[genes].to_numpy()
        tables |= motif_checks.check_coherence(
            top, bottom, profiles, numbers, paralogs, evidence.seed
        )
    return tables | {"names": names.table()}


def _by_gene(held: Flags, genes: list[str]) -> tuple[Flags, pd.Index]:
    """Whether any of a gene's loci holds each motif, and the genes. A locus may have none."""
    table = pd.DataFrame(held.T).groupby(np.array(genes)).any().drop("", errors="ignore")
    return table.to_numpy().T, table.index
