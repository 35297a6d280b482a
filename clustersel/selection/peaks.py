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

_EXTENSIONS = re.compile(
    r"(\.(bed|narrowPeak|broadPeak|regionPeak|tsv|csv|txt|gz|bgz|bz2|xz))+$", re.I
)


@dataclass(frozen=True)
class Samples:
    names: list[str]
    beds: list[Bed]
    sites: Loci
    site_of: Ints  # of each peak, file after file


def read_samples(paths: Sequence[Path]) -> Samples:
    """One file's peaks are the sites, in its order. Several files' merge on 1 bp of overlap."""
    beds = [read_bed(path) for path in paths]
    for bed in beds:
        for line in bed.lines[bed.loci.ends - bed.loci.starts > MAX_SITE][:1]:
            raise InputError(
                f"{bed.path} line {line}: the peak is over {MAX_SITE:,} bases, the limit for a "
                "site. Give the peaks of a transcription factor."
            )
    names = unique_names([_EXTENSIONS.sub("", path.name) for path in paths])
    peaks = Loci.join([bed.loci for bed in beds])
    if len(beds) == 1:
        sites = Loci.of(peaks.chroms, peaks.starts, peaks.ends, unique_names(peaks.names.tolist()))
        return Samples(names, beds, sites, np.arange(len(sites)))
    chroms = Chromosomes()
    starts, ends, site_of = merge(*chroms.lay(peaks), abutting=False)
    sites = chroms.loci(starts, ends)
    named = np.array(unique_names(sites.names.tolist()), object)  # empty peaks may coincide
    return Samples(names, beds, replace(sites, names=named), site_of)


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


def classify(sites: Loci, sister: Loci, outgroup: Loci) -> tuple[Texts, Loci]:
    """The class of each site, and the lost sites: the sister's peaks that the outgroup shares and
    the focal species does not. All are in the focal genome's coordinates."""
    chroms = Chromosomes(sites.chroms.tolist())
    focal, near, far = (chroms.lay(loci) for loci in (sites, sister, outgroup))
    in_sister, in_outgroup = _touches(focal, near), _touches(focal, far)
    classes = np.select([in_sister != in_outgroup, in_sister], ["ambiguous", "conserved"], "gain")
    near = merge(*near, abutting=False)[:2]
    lost = _touches(near, far) & ~_touches(near, focal)
    return classes.astype(object), chroms.loci(near[0][lost], near[1][lost])


def _touches(intervals: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Flags:
    which, _ = overlapping(*intervals, *merge(*others, abutting=False)[:2])
    return np.bincount(which, minlength=len(intervals[0])) > 0
