"""Binding sites, each as an ancestral and a derived sequence of one length."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.fasta import read_fasta
from clustersel.formats.files import PathLike
from clustersel.jit import Bytes, Flags, Ints
from clustersel.sequence.bases import GAP, STATE, UNKNOWN
from clustersel.sequence.contexts import contexts_within
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Variable
from clustersel.store.layouts.selection import Selection

UNCALLED = 8  # on an ancestor's base: a substitution there could not have been seen
MIN_SUBSTITUTIONS = 2  # for a site to be tested on its own
MAX_SUBSTITUTIONS = 1000

_COORDINATES = re.compile(r"(.+):(\d{1,12})-(\d{1,12})(?!\d)|(.+?)_(\d{1,12})_(\d{1,12})(?:_\D|$)")


@dataclass(frozen=True)
class Pairs:
    """The ancestral and the derived sequence of each site, base against base.

    A base is unknown in both sequences or in neither, and has no flag but UNCALLED.
    """

    ancestors: Bytes  # laid out as the derived bases are
    derived: Sequences

    @cached_property
    def changes(self) -> Bytes:
        """The XOR of each old and new base."""
        return (self.ancestors ^ self.derived.bases) & 3

    @cached_property
    def contexts(self) -> Bytes:
        """Each base's context in the ancestor; NO_CONTEXT where no substitution can be called."""
        return contexts_within(self.ancestors, self.derived.offsets)


def read_pairs(ancestors_path: PathLike, derived_path: PathLike) -> tuple[Pairs, Flags]:
    """The pairs, and where either has a gap. Records are paired by name, in the derived order."""
    ancestors, derived = read_sites(ancestors_path), read_sites(derived_path)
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
    gaps = (old == GAP) | (new == GAP)
    old[unknown] = new[unknown] = UNKNOWN
    return Pairs(old, derived.with_bases(new)), gaps


def read_sites(path: PathLike) -> Sequences:
    """Read a FASTA file of sites, and refuse it if two records have one name."""
    sites = read_fasta(path)
    name, copies = Counter(sites.names).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{path}: {copies} records are named {quote(name)}. Name each site once.")
    return sites


def site_columns(sites: Sequences) -> dict[Variable, Any]:
    """The names and the coordinates of pairs, as results.zarr holds them."""
    variables = Selection.SITE, Selection.CHROM, Selection.START, Selection.END
    columns = dict(zip(variables, (sites.names, *_coordinates_in_names(sites)), strict=True))
    strands = ["-" if name.endswith("(-)") else "+" for name in sites.names]  # as bedtools has it
    return columns | ({Selection.STRAND: strands} if "-" in strands else {})


def are_adjacent(changed: Ints, offsets: Ints) -> Flags:
    """Which of some positions, given in order, are next to another of them in the same site."""
    pairs = (np.diff(changed) == 1) & ~np.isin(changed[1:], offsets)
    adjacent = np.zeros(len(changed), bool)
    adjacent[1:] |= pairs
    adjacent[:-1] |= pairs
    return adjacent


def _coordinates_in_names(sites: Sequences) -> tuple[list[str], Ints, Ints]:
    """Read each site's chromosome, start and end from its name, or give "", -1 and -1.

    A name may be like chr1:100-200, x::chr1:100-200 or chr1_101_200_x, and its span must agree
    with the site's length.

    The lengths also tell whether the file counts from 0 or from 1.
    """
    chroms = np.full(len(sites), "", object)
    starts, ends = np.full((2, len(sites)), -1)
    for i, name in enumerate(sites.names):
        if match := _COORDINATES.match(name.rpartition("::")[2]):
            chroms[i], starts[i], ends[i] = filter(None, match.groups())
    excess = np.where(ends < 0, -1, sites.lengths - (ends - starts))
    origin = int(np.sum(excess == 1) > np.sum(excess == 0))
    known = (excess == origin) & (starts >= origin)
    chroms[~known] = ""
    return chroms.tolist(), np.where(known, starts - origin, -1), np.where(known, ends, -1)
