"""Sites from peak files: merged across samples, and classed by the other species' peaks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clustersel.errors import InputError
from clustersel.formats.bed import Bed, read_bed
from clustersel.formats.fasta import MAX_SITE
from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.loci import Chromosomes, Loci, Texts
from clustersel.sequence.sequences import offsets_of

_EXTENSIONS = re.compile(
    r"(\.(bed|narrowPeak|broadPeak|regionPeak|tsv|csv|txt|gz|bgz|bz2|xz))+$", re.I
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


def read_samples(factors: Sequence[Sequence[Path]]) -> Samples:
    """Read each factor's files. The sites of two factors stay apart, though they may overlap."""
    beds = [[_read_peaks(path) for path in paths] for paths in factors]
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


def _read_peaks(path: Path) -> Bed:
    bed = read_bed(path)
    for line in bed.lines[bed.loci.ends - bed.loci.starts > MAX_SITE][:1]:
        raise InputError(
            f"{bed.path} line {line}: the peak is over {MAX_SITE:,} bases, the limit for a "
            "site. Give the peaks of a transcription factor."
        )
    return bed


def _merge_samples(beds: Sequence[Bed]) -> tuple[Loci, Ints]:
    """One factor's sites, and the site of each of its peaks.

    One file's peaks are the sites, in its order. Several files' merge on 1 bp of overlap.
    """
    peaks = Loci.join([bed.loci for bed in beds])
    if len(beds) == 1:
        return Loci.of(peaks.chroms, peaks.starts, peaks.ends, peaks.names), np.arange(len(peaks))
    chroms = Chromosomes()
    starts, ends, site_of = merge(*chroms.lay(peaks), abutting=False)
    return chroms.loci(starts, ends), site_of


def unique_names(names: Sequence[str]) -> list[str]:
    """A name that comes again gets "#2", "#3" and so on."""
    copies: Counter[str] = Counter()
    taken, unique = set(names), []
    for name in names:
        copies[name] += 1
        while copies[name] > 1 and f"{name}#{copies[name]}" in taken:
            copies[name] += 1
        unique.append(name if copies[name] == 1 else f"{name}#{copies[name]}")
    return unique


def classify(sites: Loci, sister: Loci, outgroup: Loci) -> tuple[Texts, Loci, Loci]:
    """The class of each site, and the sister's peaks that the outgroup shares: first those that
    the focal species has lost, and then those that it keeps. All are on the focal genome."""
    chroms = Chromosomes(sites.chroms.tolist())
    focal, near, far = (chroms.lay(loci) for loci in (sites, sister, outgroup))
    in_sister, in_outgroup = _touches(focal, near), _touches(focal, far)
    classes = np.select([in_sister != in_outgroup, in_sister], ["ambiguous", "conserved"], "gain")
    near = merge(*near, abutting=False)[:2]
    shared, kept = _touches(near, far), _touches(near, focal)
    lost_loci, kept_loci = (
        chroms.loci(near[0][x], near[1][x]) for x in (shared & ~kept, shared & kept)
    )
    return classes.astype(object), lost_loci, kept_loci


def _touches(intervals: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Flags:
    which, _ = overlapping(*intervals, *merge(*others, abutting=False)[:2])
    return np.bincount(which, minlength=len(intervals[0])) > 0
