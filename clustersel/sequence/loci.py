"""Named stretches of a genome, such as peaks or promoters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import CHROM_BITS, chrom_key, off_line, on_line

Texts = NDArray[Any]


@dataclass(frozen=True)
class Loci:
    """Named intervals of a genome. Every field has shape (locus,).

    Coordinates are 0-based and half-open, and count along the plus strand even where `minus` is
    set.
    """

    names: Texts
    chroms: Texts
    starts: Ints
    ends: Ints
    minus: Flags

    @classmethod
    def of(
        cls, chroms: Any, starts: Any, ends: Any, names: Any = None, minus: Any = False
    ) -> "Loci":
        """Make loci from lists or arrays. Without `names`, each is named by its coordinates."""
        if names is None:
            names = [f"{c}:{a}-{b}" for c, a, b in zip(chroms, starts, ends, strict=True)]
        return cls(
            np.array(names, object),
            np.array(chroms, object),
            np.array(starts, np.int64),
            np.array(ends, np.int64),
            np.broadcast_to(minus, len(starts)).astype(bool),
        )

    @classmethod
    def join(cls, parts: Sequence["Loci"]) -> "Loci":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(field) for field in fields))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Ints | Flags) -> "Loci":
        return Loci(*(field[which] for field in vars(self).values()))


class Chromosomes:
    """Numbers for chromosomes, the same however a name is spelled. The first spelling is kept."""

    def __init__(self, names: Sequence[str] = ()):
        self.names: list[str] = []
        self._by_key: dict[str, int] = {}
        self._by_name: dict[str, int] = {}
        self.numbers(names)

    def __contains__(self, name: str) -> bool:
        return chrom_key(name) in self._by_key

    def numbers(self, names: Sequence[str] | Texts) -> Ints:
        """The number of each chromosome name. A chromosome that is new gets the next number."""
        for name in dict.fromkeys(names):
            if name not in self._by_name:
                self._by_name[name] = self._by_key.setdefault(chrom_key(name), len(self.names))
                if self._by_name[name] == len(self.names):
                    self.names.append(name)
        return np.array([self._by_name[name] for name in names], np.int64)

    def lay(self, loci: Loci) -> tuple[Ints, Ints]:
        """The starts and ends of loci, on the one line that `intervals` works on."""
        numbers = self.numbers(loci.chroms)
        return on_line(numbers, loci.starts), on_line(numbers, loci.ends)

    def point(self, chrom: str, position: int) -> int:
        """One position of a chromosome, as a point on the line that `lay` uses."""
        if chrom not in self._by_name:
            self.numbers([chrom])
        return (self._by_name[chrom] << CHROM_BITS) + position

    def loci(self, starts: Ints, ends: Ints) -> Loci:
        """Turn starts and ends from `lay` back into loci, which are named by their coordinates."""
        numbers, positions = off_line(starts)
        return Loci.of(np.array(self.names, object)[numbers], positions, positions + ends - starts)


def gene_starts(firsts: Ints, ends: Ints, minus: Flags) -> Ints:
    """The first base of the gene that each promoter leads to."""
    return np.where(minus, firsts - 1, ends)


def nearest_points(starts: Ints, ends: Ints, points: Ints) -> Ints:
    """For each interval of the line, the nearest of the points on its chromosome; or else −1."""
    order = np.argsort(points, kind="stable")
    following = np.searchsorted(points[order], starts)
    around = order.take([following - 1, following], mode="clip")
    nearest = np.choose(np.abs(offsets_from(points[around], starts, ends)).argmin(axis=0), around)
    return np.where(off_line(points[nearest])[0] == off_line(starts)[0], nearest, -1)


def offsets_from(points: Ints, starts: Ints, ends: Ints) -> Ints:
    """Where each interval's nearest base lies from a point: negative before it, and 0 upon it."""
    return np.asarray(np.clip(points, starts, ends - 1) - points)


def nearest_starts(sites: Loci, promoters: Loci) -> tuple[Ints, Ints]:
    """The transcript whose start is nearest to each site, and how far; -1 if there is none."""
    chroms = Chromosomes()
    (starts, ends), points = chroms.lay(sites), gene_starts(*chroms.lay(promoters), promoters.minus)
    nearest = nearest_points(starts, ends, points)
    return nearest, np.where(nearest < 0, -1, np.abs(offsets_from(points[nearest], starts, ends)))
