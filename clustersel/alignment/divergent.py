"""The places that a store holds twice, once on each strand, as divergent promoters share them."""

import numpy as np

from clustersel.jit import Ints
from clustersel.sequence.intervals import on_line, overlapping
from clustersel.sequence.loci import Chromosomes
from clustersel.store.arrays import Store
from clustersel.store.layouts.alignment import Alignment


def second_copies(store: Store, width: int) -> Ints:
    """Find the ranges of the store to hide, so that each window of `width` bases counts once.

    Returns rows of a first and a stop position, which lie in the regions of the minus strand. A
    window that reaches out of the shared part is only on that strand, so it is spared.
    """
    if not (minus := store.read(Alignment.REGION_STRAND) < 0).any():
        return np.empty((0, 2), np.int64)
    chroms = store.read(Alignment.REGION_CHROM).tolist()
    starts = on_line(Chromosomes().numbers(chroms), store.read(Alignment.REGION_START))
    ends = starts + store.read(Alignment.REGION_LENGTH)
    placed = np.array(list(map(bool, chroms)), bool)
    own, others = np.flatnonzero(minus & placed), np.flatnonzero(~minus & placed)
    others = others[np.argsort(starts[others])]
    which, other = overlapping(starts[own], ends[own], starts[others], ends[others])
    own, others = own[which], others[other]
    low = np.where(starts[others] > starts[own], starts[others] + width - 1, starts[own])
    high = np.where(ends[others] < ends[own], ends[others] - width + 1, ends[own])
    last = store.read(Alignment.REGION_OFFSET)[own] + ends[own]  # the store reads these backward
    return np.compress(low < high, np.column_stack([last - high, last - low]), axis=0)
