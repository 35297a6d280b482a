"""Binding sites, each as an ancestral and a derived sequence of one length."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.fasta import read_fasta
from clustersel.formats.files import PathLike
from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import fill_contexts
from clustersel.sequence.sequences import Sequences

UNCALLED = 8  # on an ancestor's base: a substitution there could not have been seen

_COORDINATES = re.compile(r"(.+):(\d{1,12})-(\d{1,12})(?!\d)|(.+?)_(\d{1,12})_(\d{1,12})(?:_\D|$)")


@dataclass(frozen=True)
class Pairs:
    """A base is unknown in both sequences or in neither, and has no flag but UNCALLED."""

    ancestors: Bytes  # laid out as the derived bases are
    derived: Sequences

    @cached_property
    def changes(self) -> Bytes:
        """The XOR of each old and new base."""
        return (self.ancestors ^ self.derived.bases) & 3

    @cached_property
    def contexts(self) -> Bytes:
        """In the ancestor; NO_CONTEXT where nothing can be called."""
        return _contexts(self.ancestors, self.derived.offsets)


@kernel
def _contexts(ancestors: Bytes, offsets: Ints) -> Bytes:
    contexts = np.empty_like(ancestors)
    for site in range(len(offsets) - 1):
        span = slice(offsets[site], offsets[site + 1])
        fill_contexts(ancestors[span], contexts[span])
    return contexts


def read_pairs(ancestors_path: PathLike, derived_path: PathLike) -> Pairs:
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
    return Pairs(old, derived.with_bases(new))


def _read_sites(path: PathLike) -> Sequences:
    sites = read_fasta(path)
    name, copies = Counter(sites.names).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{path}: {copies} records are named {quote(name)}. Name each site once.")
    return sites


def coordinates_in_names(sites: Sequences) -> tuple[list[str], Ints, Ints]:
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
