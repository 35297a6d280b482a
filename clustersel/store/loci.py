"""Named loci in a store."""

from clustersel.sequence.loci import Loci
from clustersel.store.arrays import Store, Written, variables
from clustersel.store.layouts.alignment import Wanted


def save_loci(store: Store, loci: Loci) -> Written:
    return store.put(dict(zip(variables(Wanted), vars(loci).values(), strict=True)))


def load_loci(store: Store) -> Loci:
    names, chroms, starts, ends, minus = map(store.read, variables(Wanted))
    return Loci.of(chroms, starts, ends, names, minus)
