"""Sites from peak files: merged across samples, and classed by the other species' peaks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clustersel.errors import InputError, examples
from clustersel.formats.aliases import SAME_NAMES, Renaming, renaming
from clustersel.formats.bed import Bed, read_bed
from clustersel.jit import Ints
from clustersel.limits import MAX_SITE
from clustersel.selection.settings import SelectionSettings
from clustersel.sequence.chance_overlap import chance_overlap, touches
from clustersel.sequence.intervals import chrom_key, merge
from clustersel.sequence.loci import Chromosomes, Loci, Texts
from clustersel.sequence.sequences import offsets_of

_EXTENSIONS = re.compile(
    r"(\.((big)?(bed|narrowPeak)|bb|broadPeak|regionPeak|xls|tsv|csv|txt|gz|bgz|bz2|xz))+$", re.I
)


@dataclass(frozen=True)
class Samples:
    """The peak files of all factors, and the sites that they make, factor after factor."""

    names: list[str]
    beds: list[Bed]
    sites: Loci
    site_of: Ints  # of each peak, file after file
    factor_of_sample: Ints
    factor_of_site: Ints


def focal_renaming(settings: SelectionSettings) -> Renaming:
    """The renaming of the focal genome's chromosomes to the names in the first file of peaks."""
    if settings.chrom_aliases is None:
        return SAME_NAMES
    names = dict.fromkeys(read_bed(settings.first_peaks).loci.chroms)
    return renaming(settings.chrom_aliases, names)


def read_samples(settings: SelectionSettings, rename: Renaming = SAME_NAMES) -> Samples:
    """Read each factor's files. The sites of two factors stay apart, though they may overlap."""
    factors, width = list(settings.peaks_by_factor.values()), settings.peak_width
    beds = [[read_peak_file(path, width, rename) for path in paths] for paths in factors]
    sites, site_of = zip(*map(_merge_samples, beds), strict=True)
    counts, every = [len(own) for own in sites], Loci.join(sites)
    firsts, numbers = offsets_of(counts), np.arange(len(factors))
    return Samples(
        unique_names([_EXTENSIONS.sub("", path.name) for paths in factors for path in paths]),
        [bed for own in beds for bed in own],
        replace(every, names=np.array(unique_names(every.names.tolist()), object)),
        np.concatenate([own + firsts[factor] for factor, own in enumerate(site_of)]),
        np.repeat(numbers, [len(own) for own in beds]),
        np.repeat(numbers, counts),
    )


def read_peak_file(path: Path, width: int | None, rename: Renaming = SAME_NAMES) -> Bed:
    """Read a file of peaks, and refuse one of bare summits or with an overlong peak.

    With a `width`, each peak becomes that many bases around its summit, or around its middle.
    """
    bed = read_bed(path)
    bed = replace(bed, loci=rename.of_loci(bed.loci))
    if width:
        starts = np.maximum(bed.summits - width // 2, 0)
        return replace(bed, loci=replace(bed.loci, starts=starts, ends=starts + width))
    if np.all(bed.loci.ends - bed.loci.starts == 1):
        raise InputError(
            f"{path}: every peak is 1 base long, as summits are. Widen them with --peak-width 200."
        )
    for line in bed.lines[bed.loci.ends - bed.loci.starts > MAX_SITE][:1]:
        raise InputError(
            f"{bed.path} line {line}: the peak is over {MAX_SITE:,} bases, the limit for a "
            "site. Give the peaks of a transcription factor."
        )
    return bed


def _merge_samples(beds: Sequence[Bed]) -> tuple[Loci, Ints]:
    """One factor's sites, and the site of each of its peaks.

    One file's peaks are the sites, in its order; a peak that it lists again for another summit is
    one site. Several files' peaks merge on 1 bp of overlap.
    """
    peaks = Loci.join([bed.loci for bed in beds])
    chroms = Chromosomes()
    if len(beds) == 1:
        spans = np.column_stack(chroms.lay(peaks))
        _, firsts, span_of = np.unique(spans, axis=0, return_index=True, return_inverse=True)
        own = peaks[np.sort(firsts)]
        numbers = np.searchsorted(np.sort(firsts), firsts[span_of.ravel()])
        return Loci.of(own.chroms, own.starts, own.ends, own.names), numbers
    starts, ends, site_of = merge(*chroms.lay(peaks), abutting=False)
    return chroms.loci(starts, ends), site_of


def unique_names(names: Sequence[str]) -> list[str]:
    """Make names unique, by adding "#2", "#3" and so on to one that comes again."""
    copies: Counter[str] = Counter()
    taken, unique = set(names), []
    for name in names:
        copies[name] += 1
        while copies[name] > 1 and f"{name}#{copies[name]}" in taken:
            copies[name] += 1
        unique.append(name if copies[name] == 1 else f"{name}#{copies[name]}")
    return unique


def classify(sites: Loci, sister: Loci, outgroup: Loci) -> tuple[Texts, Loci, Loci]:
    """Class each site as "conserved", "gain" or "ambiguous", by the other species' peaks.

    Also returns the sister's peaks that the outgroup shares: first those that the focal species
    has lost, and then those that it keeps. All loci are on the focal genome.
    """
    chroms = Chromosomes(sites.chroms.tolist())
    focal, near, far = (chroms.lay(loci) for loci in (sites, sister, outgroup))
    in_sister, in_outgroup = touches(focal, near), touches(focal, far)
    classes = np.select([in_sister != in_outgroup, in_sister], ["ambiguous", "conserved"], "gain")
    near = merge(*near, abutting=False)[:2]
    shared, kept = touches(near, far), touches(near, focal)
    lost_loci, kept_loci = (
        chroms.loci(near[0][x], near[1][x]) for x in (shared & ~kept, shared & kept)
    )
    return classes.astype(object), lost_loci, kept_loci


def require_shared_peaks(sites: Loci, others: Loci, path: Path, role: str) -> None:
    """Refuse another species' peaks that meet the focal ones no more often than chance would."""
    remedy = f"Give them on the focal genome, with its names, or give --{role}-chain."
    own, theirs = dict.fromkeys(sites.chroms), dict.fromkeys(others.chroms)
    if set(map(chrom_key, own)).isdisjoint(map(chrom_key, theirs)):
        raise InputError(
            f"{path} has peaks on {examples(theirs, 3)}, and the focal species has none there, but "
            f"on {examples(own, 3)}. {remedy}"
        )
    if (overlap := chance_overlap(sites, others)).is_chance:
        raise InputError(
            f"{path}: {overlap.met:,} of its {len(others):,} peaks overlap a focal one, and chance "
            f"would give {overlap.chance:,.0f}. They seem to be on another assembly. {remedy}"
        )
