"""The stage that reads the peaks, cuts them out of the genome, and draws their negatives."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.engine.plan import Needs, Stage
from clustersel.errors import InputError, examples, quote
from clustersel.formats.aliases import SAME_NAMES, Renaming
from clustersel.formats.genome import read_chromosomes
from clustersel.jit import Bytes, Flags, Ints
from clustersel.scorers.gkm.negatives import Matcher
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites import peaks
from clustersel.selection.sites.lift import lift
from clustersel.selection.sites.size import SitesSize
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci, Texts
from clustersel.sequence.same_assembly import require_within_chromosomes
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Variable, Written
from clustersel.store.layouts.selection import Peaks, Samples, Selection
from clustersel.store.layouts.selection_work import SelectionWork
from clustersel.store.loci import save_loci
from clustersel.store.texts import put_text

log = logging.getLogger("clustersel")


@dataclass(frozen=True)
class Matched:
    """One factor's peaks that lie in the genome, and the negatives that were drawn for them."""

    factor: int
    positives: Sequences
    negatives: Sequences | None  # None if none were asked for
    partners: Ints  # the site that each negative resembles
    quality: dict[str, float]


def peaks_stage(
    settings: SelectionSettings,
    size: SitesSize,
    with_negatives: bool,
    keep: Callable[[Matched], Written],
    kept_uses: Sequence[str] = (),
) -> Stage:
    """Make the stage "peaks".

    `keep` is called to store each factor's negatives, and `kept_uses` names the settings that it
    reads.
    """
    assert settings.genome
    folder = Folder(settings.output)
    read = partial(_read_peaks, folder, settings, with_negatives, keep, settings.genome)
    uses = ["peaks", "factors", "peak_width", "genome", "chrom_aliases", "method", *kept_uses]
    uses += ["sister_peaks", "outgroup_peaks", "sister_chain", "outgroup_chain", "seed", "l"]

    def needs() -> Needs:
        return Needs(1, 7 * size.chromosome + 10 * size.bases, size.bases + 60 * size.count)

    return Stage("peaks", lambda: [read], (), uses, needs, detail=with_negatives)


def _read_peaks(
    folder: Folder,
    settings: SelectionSettings,
    with_negatives: bool,
    keep: Callable[[Matched], Written],
    genome: Path,
) -> Written:
    """Store the sites, their sequences and their samples. `keep` stores each factor's negatives.

    The sites are each factor's in turn, and then those that only the other species hold. Under the
    default method, the other species' peaks that the focal one shares come last. They are tested
    beside the lost ones, but are not listed, since the focal species' own peaks stand for them.
    """
    rename = peaks.focal_renaming(settings)
    samples = peaks.read_samples(settings, rename)
    sites, columns, facts = samples.sites, _describe_samples(samples), dict[str, Any]()
    listed = len(sites)
    if settings.sister_peaks:
        others, facts = _other_species(settings, sites, genome, rename)
        classes, lost, shared = peaks.classify(sites, *others)
        sites, listed = (
            Loci.join([sites, lost, shared][: 2 + settings.calibrated]),
            listed + len(lost),
        )
        columns[Selection.CLASS] = np.concatenate([classes, ["loss"] * len(lost)])
        rows = [(0, len(lost)), (0, 0)]
        for variable, blank in ((Samples.HELD, False), (Samples.SIGNAL, np.nan)):
            columns[variable] = np.pad(columns[variable], rows, constant_values=blank)
    if len(samples.names) > 1:
        names = np.array(samples.names)
        columns[Selection.SAMPLES] = [",".join(names[held]) for held in columns[Samples.HELD]]
    if settings.factors:
        factors = np.array(list(settings.factors), object)
        columns[Selection.FACTOR] = factors[samples.factor_of_site]
        columns[Samples.FACTOR] = factors[samples.factor_of_sample]

    n_factors, extra = len(settings.peaks_by_factor), len(sites) - len(samples.sites)
    family = np.pad(samples.factor_of_site, (0, extra), constant_values=n_factors)
    matchers = [_Negatives(family, i, n_factors, settings) for i in range(n_factors)]
    sequences, problems, chromosomes = _scan_genome(
        genome, rename, sites, matchers * with_negatives
    )
    _report_problems(problems, chromosomes, samples, genome)
    written = put_text(folder.peaks, sequences)
    for factor, matcher in enumerate(matchers):
        positives = sequences.take(np.flatnonzero((family == factor) & (problems == "")))
        written += keep(matcher.finish(factor, positives, with_negatives))

    sites = replace(sites, names=np.array(peaks.unique_names(sites.names.tolist()), object))
    written += save_loci(folder.peaks, sites)
    written += folder.peaks.put({SelectionWork.PROBLEM: problems, SelectionWork.FAMILY: family})
    shown = sites[np.arange(listed)]
    columns |= {Selection.SITE: shown.names, Selection.CHROM: shown.chroms}
    columns |= {Selection.START: shown.starts, Selection.END: shown.ends}
    return written + folder.columns.put(columns) + folder.work.note("peaks", facts)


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


def _other_species(
    settings: SelectionSettings, sites: Loci, genome: Path, rename: Renaming
) -> tuple[list[Loci], dict[str, Any]]:
    """The sister's and the outgroup's peaks on the focal genome."""
    sizes: dict[str, int] = {}
    others, unlifted = [], {}
    for role, paths, chain in (
        ("sister", settings.sister_peaks, settings.sister_chain),
        ("outgroup", settings.outgroup_peaks, settings.outgroup_chain),
    ):
        own = SAME_NAMES if chain else rename
        loci = Loci.join([peaks.read_peak_file(x, settings.peak_width, own).loci for x in paths])
        if chain:
            sizes = sizes or {
                chrom_key(name): len(bases) for name, bases in read_chromosomes(genome, rename)
            }
            loci, unlifted[role] = lift(loci, paths[0], chain, sizes, rename)
            if not len(loci):
                raise InputError(f"{chain} lifts no peak of {paths[0]}. Check their assemblies.")
            log.info("Lifted %d %s peaks; %d could not be lifted.", len(loci), role, unlifted[role])
        peaks.require_shared_peaks(sites, loci, paths[0], role)
        others.append(loci)
    return others, {"unlifted_peaks": unlifted}


class _Negatives:
    """Draws one factor's negatives. They avoid its own sites and those of the other species."""

    def __init__(self, family: Ints, factor: int, n_factors: int, settings: SelectionSettings):
        self._own, self._avoided = family == factor, np.isin(family, (factor, n_factors))
        self._matcher, self._l = Matcher(settings.seed), settings.l
        self._offered: list[int] = []

    def search(self, chrom: str, bases: Bytes, spans: dict[int, slice], rows: list[Bytes]) -> None:
        """Match the peaks of one chromosome. `spans` places its sites, and `rows` holds all."""
        taken: Flags = bases & STATE >= UNKNOWN
        for site, span in spans.items():
            taken[span] |= self._avoided[site]
        own = np.array([site for site in spans if self._own[site]], np.int64)
        windows = Sequences.join([], [rows[site] for site in own]).count_windows(self._l)
        self._offered += own[windows > 0].tolist()
        self._matcher.offer(chrom, bases, [rows[site] for site in own[windows > 0]], taken)

    def finish(self, factor: int, positives: Sequences, searched: bool) -> Matched:
        partners = np.array(self._offered, np.int64)[self._matcher.matched_peaks()]
        if not searched:
            return Matched(factor, positives, None, partners, {})
        return Matched(
            factor, positives, self._matcher.negatives(), partners, self._matcher.quality()
        )


def _scan_genome(
    genome: Path, rename: Renaming, sites: Loci, matchers: Sequence[_Negatives]
) -> tuple[Sequences, Texts, dict[str, int]]:
    """Cut the sites out of the genome and let `matchers` search it, in one pass.

    Returns each site's sequence, the reason why it has none (or ""), and each chromosome's size.
    """
    on_chrom: dict[str, dict[int, slice]] = defaultdict(dict)
    for site, chrom in enumerate(sites.chroms):
        on_chrom[chrom_key(chrom)][site] = slice(sites.starts[site], sites.ends[site])
    rows: list[Bytes] = [np.empty(0, np.uint8)] * len(sites)
    problems, sizes = np.full(len(sites), "unknown_chromosome", object), {}
    for name, bases in read_chromosomes(genome, rename):
        sizes[name] = len(bases)
        spans = on_chrom[chrom_key(name)]
        for site, span in spans.items():
            problems[site] = "off_chromosome" if span.stop > len(bases) else ""
            if not problems[site]:
                rows[site] = bases[span].copy()
        for matcher in matchers:
            matcher.search(name, bases, spans, rows)
    return Sequences.join(sites.names.tolist(), rows), problems, sizes


def _report_problems(
    problems: Texts, chromosomes: dict[str, int], samples: peaks.Samples, genome: Path
) -> None:
    edges = np.cumsum([len(bed.loci) for bed in samples.beds])[:-1]
    for bed, own in zip(samples.beds, np.split(problems[samples.site_of], edges), strict=True):
        if np.all(own == "unknown_chromosome"):
            raise InputError(
                f"{bed.path} line {bed.lines[0]}: chromosome {quote(bed.loci.chroms[0])} is not in "
                f"{genome}, which has {examples(chromosomes)}. Give the peaks' own genome, or "
                "--chrom-aliases."
            )
        require_within_chromosomes(bed.loci, chromosomes, bed.path, genome)
        if len(lines := bed.lines[own != ""]):
            message = "%s: %d peaks are not within a chromosome of %s, the first on line %d."
            log.warning(message, bed.path, len(lines), genome, lines[0])
