"""Binding sites, each as an ancestral and a derived sequence of one length."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.fasta import read_fasta
from clustersel.formats.files import PathLike
from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences

MIN_SUBSTITUTIONS = 2
MAX_SUBSTITUTIONS = 1000
MAX_LENGTH = 1_000_000

_COORDINATES = re.compile(r"(.+):(\d{1,12})-(\d{1,12})(?!\d)|(.+?)_(\d{1,12})_(\d{1,12})(?:_\D|$)")


@dataclass(frozen=True)
class Sites:
    """Bases are states without flags, and unknown in both sequences where they are in either."""

    ancestors: Sequences
    derived: Sequences
    chroms: list[str]
    starts: Ints
    ends: Ints

    def classify(self, l: int) -> tuple[list[str], Ints]:
        """Each site's status, and its number of substitutions."""
        substitutions, windows = _measure(
            self.ancestors.bases, self.derived.bases, self.derived.offsets, l
        )
        reasons = {
            "too_short": self.derived.lengths < l,
            "unknown_bases": windows == 0,
            "too_few_substitutions": substitutions < MIN_SUBSTITUTIONS,
            "too_many_substitutions": substitutions > MAX_SUBSTITUTIONS,
        }
        return np.select(list(reasons.values()), list(reasons), "tested").tolist(), substitutions


@kernel
def _measure(ancestors: Bytes, derived: Bytes, offsets: Ints, l: int) -> tuple[Ints, Ints]:
    substitutions, windows = np.zeros((2, len(offsets) - 1), np.int64)
    for site in range(len(windows)):
        known = 0
        for at in range(offsets[site], offsets[site + 1]):
            known = known + 1 if derived[at] < UNKNOWN else 0
            substitutions[site] += ancestors[at] != derived[at]
            windows[site] += known >= l
    return substitutions, windows


def read_pairs(ancestors_path: PathLike, derived_path: PathLike) -> Sites:
    """Records are paired by name, and keep the order of the derived file."""
    ancestors, derived = _read_sites(ancestors_path), _read_sites(derived_path)
    for has, lacks, names, others in (
        (derived_path, ancestors_path, derived.names, set(ancestors.names)),
        (ancestors_path, derived_path, ancestors.names, set(derived.names)),
    ):
        for number, name in enumerate(names, 1):
            if name not in others:
                strays = (f" It has {quote(other)}." for other in sorted(others - set(names)))
                raise InputError(
                    f"{has} record {number}, {quote(name)}: {lacks} has no record of that name."
                    f"{next(strays, '')} Give each site the same name in both files."
                )
    if ancestors.names != derived.names:
        index = {name: i for i, name in enumerate(ancestors.names)}
        ancestors = ancestors.take([index[name] for name in derived.names])
    for i in np.flatnonzero(ancestors.lengths != derived.lengths)[:1]:
        raise InputError(
            f"{derived_path} record {i + 1}, {quote(derived.names[i])}: it has "
            f"{len(derived[i]):,} bases, and {len(ancestors[i]):,} in {ancestors_path}. Align "
            'the two, with "-" for gaps.'
        )
    old, new = ancestors.bases & STATE, derived.bases & STATE
    unknown = np.maximum(old, new) >= UNKNOWN
    old[unknown] = new[unknown] = UNKNOWN
    return Sites(
        Sequences(derived.names, old, derived.offsets),
        Sequences(derived.names, new, derived.offsets),
        *_coordinates_in_names(derived),
    )


def _read_sites(path: PathLike) -> Sequences:
    sites = read_fasta(path)
    name, copies = Counter(sites.names).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{path}: {copies} records are named {quote(name)}. Name each site once.")
    for i in np.flatnonzero(sites.lengths > MAX_LENGTH)[:1]:
        raise InputError(
            f"{path} record {i + 1}, {quote(sites.names[i])}: it is over {MAX_LENGTH:,} bases, "
            "the limit for a site. Give one record for each binding site."
        )
    return sites


def _coordinates_in_names(sites: Sequences) -> tuple[list[str], Ints, Ints]:
    """From names like chr1:100-200 or chr1_101_200_x, where the sequence's length bears them out.

    The lengths also tell whether the file counts from 0 or from 1.
    """
    chroms = np.full(len(sites), "", object)
    starts, ends = np.full((2, len(sites)), -1)
    for i, name in enumerate(sites.names):
        if match := _COORDINATES.match(name):
            chroms[i], starts[i], ends[i] = filter(None, match.groups())
    excess = np.where(ends < 0, -1, sites.lengths - (ends - starts))
    origin = int(np.sum(excess == 1) > np.sum(excess == 0))
    known = (excess == origin) & (starts >= origin)
    chroms[~known] = ""
    return chroms.tolist(), np.where(known, starts - origin, -1), np.where(known, ends, -1)
