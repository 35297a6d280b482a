"""The stages that lead from peaks, a genome and an alignment to pairs of sequences."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.ingest import Plan, build_store
from clustersel.alignment.pairwise import assign_pairs
from clustersel.alignment.species import Roster
from clustersel.engine.run import Run
from clustersel.errors import InputError, examples, quote
from clustersel.formats.bed import read_bed
from clustersel.formats.genome import read_chromosomes
from clustersel.gkm.negatives import Matcher
from clustersel.jit import Bytes, Flags
from clustersel.selection import peaks
from clustersel.selection.ancestry import infer_pairs
from clustersel.selection.branches import save_branches
from clustersel.selection.folder import Folder
from clustersel.selection.lift import lift
from clustersel.selection.models import save_training_set
from clustersel.selection.settings import Inputs, Settings
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci, Texts
from clustersel.sequence.sequences import Sequences
from clustersel.sequence.tree import Tree
from clustersel.store.arrays import Variable, Written
from clustersel.store.layouts import Peaks, Samples, Selection, SelectionWork
from clustersel.store.texts import put_text, read_text

log = logging.getLogger("clustersel")


def prepare_peaks(run: Run, folder: Folder, inputs: Inputs, settings: Settings) -> None:
    run.stage("peaks", partial(_read_peaks, folder, inputs, settings), [inputs.genome])
    build_store(run, folder.alignment, partial(_plan, folder, inputs, settings))
    run.step("sites", partial(_call_substitutions, folder, inputs, settings))


def _read_peaks(folder: Folder, inputs: Inputs, settings: Settings, genome: Path) -> Written:
    samples = peaks.read_samples(inputs.peaks)
    sites = samples.sites
    facts: dict[str, Any] = {}
    columns = _describe_samples(samples)
    if inputs.sister_peaks:
        others, facts = _other_species(inputs, genome)
        classes, lost = peaks.classify(sites, *others)
        sites = Loci.join([sites, lost])
        columns[Selection.CLASS] = np.concatenate([classes, ["loss"] * len(lost)])
        rows = [(0, len(lost)), (0, 0)]
        for variable, blank in ((Samples.HELD, False), (Samples.SIGNAL, np.nan)):
            columns[variable] = np.pad(columns[variable], rows, constant_values=blank)
    if len(samples.names) > 1:
        names = np.array(samples.names)
        columns[Selection.SAMPLES] = [",".join(names[held]) for held in columns[Samples.HELD]]

    trains = not (inputs.model or inputs.weights)
    bound = np.arange(len(sites)) < len(samples.sites)
    to_match = bound & (trains and not inputs.negatives)
    found = _scan_genome(genome, sites, to_match, settings)
    _report_problems(found, samples, genome)
    written = put_text(folder.peaks, found.sequences)
    written += folder.peaks.put({SelectionWork.PROBLEM: found.problems})
    if trains:
        positives = found.sequences.take(np.flatnonzero(bound & (found.problems == "")))
        facts["peak_share"] = min(len(positives.bases) / found.known_bases, 0.5)
        negatives = found.matcher.negatives() if to_match.any() else None
        source = str(inputs.peaks[0])
        written += save_training_set(folder, inputs, settings, positives, source, negatives)
        if to_match.any():
            facts["matching"] = found.matcher.quality()
    columns |= {
        Selection.SITE: peaks.unique_names(sites.names.tolist()),
        Selection.CHROM: sites.chroms,
        Selection.START: sites.starts,
        Selection.END: sites.ends,
    }
    return written + folder.results.put(columns) + folder.work.note("peaks", facts)


def _describe_samples(samples: peaks.Samples) -> dict[Variable, Any]:
    loci = Loci.join([bed.loci for bed in samples.beds])
    sample_of = np.repeat(np.arange(len(samples.beds)), [len(bed.loci) for bed in samples.beds])
    signals = np.concatenate([bed.signal for bed in samples.beds])
    held = np.zeros((len(samples.sites), len(samples.names)), bool)
    held[samples.site_of, sample_of] = True
    signal = np.full(held.shape, np.nan)
    np.fmax.at(signal, (samples.site_of, sample_of), signals)
    return {
        Samples.SAMPLE: samples.names,
        Samples.HELD: held,
        Samples.SIGNAL: signal,
        Peaks.SAMPLE: np.array(samples.names, object)[sample_of],
        Peaks.NAME: loci.names,
        Peaks.CHROM: loci.chroms,
        Peaks.START: loci.starts,
        Peaks.END: loci.ends,
        Peaks.SIGNAL: signals,
        Peaks.SITE: samples.sites.names[samples.site_of],
    }


def _other_species(inputs: Inputs, genome: Path) -> tuple[list[Loci], dict[str, Any]]:
    """The sister's and the outgroup's peaks on the focal genome."""
    sizes: dict[str, int] = {}
    others, unlifted = [], {}
    for role, paths, chain in (
        ("sister", inputs.sister_peaks, inputs.sister_chain),
        ("outgroup", inputs.outgroup_peaks, inputs.outgroup_chain),
    ):
        loci = Loci.join([read_bed(path).loci for path in paths])
        if chain:
            sizes = sizes or {
                chrom_key(name): len(bases) for name, bases in read_chromosomes(genome)
            }
            loci, unlifted[role] = lift(loci, chain, sizes)
            if not len(loci):
                raise InputError(f"{chain} lifts no peak of {paths[0]}. Check their assemblies.")
            log.info("Lifted %d %s peaks; %d could not be lifted.", len(loci), role, unlifted[role])
        others.append(loci)
    return others, {"unlifted_peaks": unlifted}


@dataclass(frozen=True)
class _Found:
    sequences: Sequences
    problems: Texts
    matcher: Matcher
    chromosomes: list[str]
    known_bases: int


def _scan_genome(genome: Path, sites: Loci, to_match: Flags, settings: Settings) -> _Found:
    """One pass, which cuts out the sites and draws the negatives."""
    on_chrom = defaultdict(list)
    for site, chrom in enumerate(sites.chroms):
        on_chrom[chrom_key(chrom)].append(site)
    rows: list[Bytes] = [np.empty(0, np.uint8)] * len(sites)
    problems = np.full(len(sites), "unknown_chromosome", object)
    matcher, names, known = Matcher(settings.seed), [], 0
    for name, bases in read_chromosomes(genome):
        taken = bases & STATE >= UNKNOWN
        names.append(name)
        known += len(taken) - int(np.count_nonzero(taken))
        here = on_chrom.get(chrom_key(name), [])
        for site in here:
            span = slice(sites.starts[site], sites.ends[site])
            taken[span] = True
            problems[site] = "off_chromosome" if span.stop > len(bases) else ""
            if not problems[site]:
                rows[site] = bases[span].copy()
        if to_match.any():
            bound = Sequences.join([], [rows[site] for site in here if to_match[site]])
            usable = np.flatnonzero(bound.count_windows(settings.l)).tolist()
            matcher.offer(name, bases, [bound[i] for i in usable], taken)
    return _Found(Sequences.join(sites.names.tolist(), rows), problems, matcher, names, known)


def _report_problems(found: _Found, samples: peaks.Samples, genome: Path) -> None:
    edges = np.cumsum([len(bed.loci) for bed in samples.beds])[:-1]
    by_file = np.split(found.problems[samples.site_of], edges)
    for bed, problems in zip(samples.beds, by_file, strict=True):
        if np.all(problems == "unknown_chromosome"):
            raise InputError(
                f"{bed.path} line {bed.lines[0]}: chromosome {quote(bed.loci.chroms[0])} is not in "
                f"{genome}, which has {examples(found.chromosomes)}. Give the peaks' own genome."
            )
        if len(lines := bed.lines[problems != ""]):
            message = "%s: %d peaks are not within a chromosome of %s, the first on line %d."
            log.warning(message, bed.path, len(lines), genome, lines[0])


def _plan(folder: Folder, inputs: Inputs, settings: Settings) -> Plan:
    focal, sister, outgroup = settings.species
    parents, lengths = np.array([2, 2, 4, 4, -1]), np.array([1.0, 1, 1, 2, 0])
    tree = Tree((focal, sister, "", outgroup, ""), parents, lengths)
    genomes = {focal: inputs.genome, sister: inputs.sister_genome, outgroup: inputs.outgroup_genome}
    columns = Selection.CHROM, Selection.START, Selection.END, Selection.SITE
    sites = Loci.of(*map(folder.results.read, columns))
    return Plan(
        inputs.alignment,
        Roster(tree, focal, required=(sister, outgroup)),
        sites[read_text(folder.peaks).lengths > 0],
        assign_pairs(inputs.alignment, focal, (sister, outgroup), genomes),
    )


def _call_substitutions(folder: Folder, inputs: Inputs, settings: Settings) -> Written:
    names, focal = folder.results.read(Selection.SITE).tolist(), read_text(folder.peaks)
    pairs = infer_pairs(Sequences(names, focal.bases, focal.offsets), folder.alignment, inputs)
    problems = folder.peaks.read(SelectionWork.PROBLEM).astype(object)
    return save_branches(folder, settings, pairs[: 1 + settings.sister_control], problems)
