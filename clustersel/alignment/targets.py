"""The regions of the reference that a store is to hold, when they are known beforehand."""

from dataclasses import dataclass

import numpy as np

from clustersel.formats.aliases import Renaming
from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import merge, on_line, overlapping
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Wanted


@dataclass(frozen=True)
class Targets:
    """The union of some loci on each strand."""

    chroms: Chromosomes
    starts: Ints  # as `on_strand` lays them
    ends: Ints
    rename: Renaming  # gives the alignment's chromosomes the names that the loci use

    @classmethod
    def of(cls, loci: Loci, rename: Renaming) -> "Targets":
        chroms = Chromosomes()
        starts = on_strand(chroms.numbers(loci.chroms), loci.minus, loci.starts)
        return cls(
            chroms, *merge(starts, starts + loci.ends - loci.starts, abutting=True)[:2], rename
        )

    def clip(
        self, chroms: Ints, starts: Ints, lengths: Ints, minus: Ints | bool
    ) -> tuple[Ints, Ints, Ints, Ints]:
        """Each overlap of an interval with a target: the interval, whether the target is on the
        minus strand, and the overlap's range in the interval, read on the interval's strand."""
        strands = np.tile([0, 1], len(starts))
        firsts = on_strand(chroms.repeat(2), strands, starts.repeat(2))
        both, target = overlapping(firsts, firsts + lengths.repeat(2), self.starts, self.ends)
        which = both // 2
        first = np.maximum(self.starts[target] - firsts[both], 0)
        stop = np.minimum(self.ends[target] - firsts[both], lengths[which])
        backwards = np.broadcast_to(minus, len(starts))[which]
        first, stop = np.where(backwards, lengths[which] - [stop, first], [first, stop])
        return which, strands[both], first, stop


def on_strand(chroms: Ints, minus: Ints | Flags, positions: Ints) -> Ints:
    """Lay the two strands of each chromosome apart, so that their intervals never meet."""
    return on_line(2 * chroms + minus, positions)


def save_loci(store: Store, loci: Loci) -> Written:
    return store.put(dict(zip(Wanted.ALL, vars(loci).values(), strict=True)))


def load_loci(store: Store) -> Loci:
    names, chroms, starts, ends, minus = map(store.read, Wanted.ALL)
    return Loci.of(chroms, starts, ends, names, minus)
