"""The checks that the evidence allows for a retention run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.alignment.stored import StoredAlignment
from clustersel.engine.dispatch import Dispatcher
from clustersel.errors import InputError
from clustersel.formats.gene_tables import read_gene_sets, read_name_pairs
from clustersel.formats.motifs import read_motifs
from clustersel.jit import Flags, Ints
from clustersel.retention.locus_counts import count_in_loci
from clustersel.retention.open_results import FinishedScan, assembled_matrices
from clustersel.retention.strands import distinct_ranks
from clustersel.scorers.motif_names import Motifs, name_motifs
from clustersel.sequence.kmers import kmer_length, kmer_names
from clustersel.sequence.patterns import Pattern
from clustersel.store.layouts.alignment import Alignment
from clustersel.store.layouts.retention import GENE, Assembled, Retention
from clustersel.validation import motif_checks
from clustersel.validation.gene_names import GeneNames
from clustersel.validation.known_motifs import check_known_motifs
from clustersel.validation.settings import Evidence
from clustersel.validation.statistics import Tables
from clustersel.validation.target_checks import check_targets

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
    if evidence.motif_db and scan.results.has(Assembled.MOTIF):
        jobs.append(partial(_name_assembled, scan.folder, known, evidence.seed))
    if evidence.genome:
        jobs.append(partial(_check_chip, alignment, motifs, patterns, evidence.genome, evidence))
    has_genes = bool(evidence.expression or evidence.gene_sets)
    by_genes = has_genes and "annotation" not in scan.attributes["inputs"]  # the loci are the genes
    counted, listed = (patterns, [alignment.reference]) if by_genes else (patterns[: 2 * n], [])
    counts = count_in_loci(dispatcher, alignment, counted, scan.both_strands, listed)
    if by_genes:
        held = np.zeros((len(patterns), len(alignment.locus_spans()[0])), bool)
        held[:, counts.loci] = counts.occurrences[..., 0] > 0
        jobs.append(partial(_check_genes, alignment, motifs, held, evidence))
    if has_genes and scan.results.has(GENE):
        jobs.append(partial(check_targets, scan.results, evidence))
    tables = motif_checks.check_conservation(alignment, motifs[: 2 * n], counts)
    for found in dispatcher.gather("checks", jobs, evidence.size):
        tables |= found
    return tables


def _name_assembled(folder: Path, known: Motifs, seed: int) -> Tables:
    matrices = assembled_matrices(folder)
    rows = name_motifs(list(matrices.values()), known, seed)
    table = pd.DataFrame(rows, list(matrices), ["known_motif", "similarity", "known_p"])
    return {"assembled_names": table.reset_index(names="motif")}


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
        holds, genes = motif_checks.by_gene(held, matched)
        tables |= motif_checks.check_gene_sets(motifs, holds, genes.tolist(), gene_sets)
    if evidence.expression:
        levels = motif_checks.varying_levels(evidence.expression)
        matched = names.match(loci, levels.index.tolist(), evidence.expression)
        holds, genes = motif_checks.by_gene(held, matched)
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
