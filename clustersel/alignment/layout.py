"""Laying out the store: pieces that touch on a strand join into regions, each position once.

With wanted loci, the regions are the union of those. One task lays out each tile of the line, and
the tiles then follow each other in the store.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustersel.alignment.piece_index import PieceIndex
from clustersel.alignment.targets import Targets, off_strand
from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.sequences import offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.frames import Frames, write_frames
from clustersel.store.layouts.alignment import Alignment

REGIONS_IN_A_CHUNK = 1 << 17
REGION_VARIABLES = (
    *(Alignment.REGION_CHROM, Alignment.REGION_START, Alignment.REGION_STRAND),
    *(Alignment.REGION_OFFSET, Alignment.REGION_LENGTH),
)


def lay_out_tile(path: Path, index_path: Path, targets_path: Path | None, tile: int) -> Written:
    """Store the stretches of the tile that the store will hold, and the loci that pieces cover."""
    index = PieceIndex(index_path)
    first, stop = index.facts["tiles"][tile : tile + 2]
    pieces = index.pieces_between(first, stop)
    starts, ends, _ = merge(pieces["point"], pieces["point"] + pieces["length"], abutting=True)
    covered = np.empty(0, np.int64)
    if targets_path:
        targets = Targets.load(targets_path)
        covered = np.unique(overlapping(targets.locus_starts, targets.locus_ends, starts, ends)[0])
        starts, ends = targets.starts, targets.ends
    inside = (starts < stop) & (ends > first)
    opens, ends = starts[inside] >= first, np.minimum(ends[inside], stop)
    starts = np.maximum(starts[inside], first)
    arrays = {"starts": starts, "ends": ends, "opens": opens, "covered": covered}
    return write_frames(
        path, arrays, regions=int(opens.sum()), positions=int(np.sum(ends - starts))
    )


class Stretches(NamedTuple):
    """Regions, or their parts within tiles, in the order of the line and of the store."""

    starts: Ints  # on the line
    ends: Ints
    offsets: Ints  # in the store
    opens: Flags  # whether each starts a region, or else goes on from the one before

    def offsets_of(self, points: Ints) -> Ints:
        """The places in the store of points that lie in the same regions as these stretches."""
        own = np.maximum(np.searchsorted(self.starts, points, "right") - 1, 0)
        return np.asarray(self.offsets[own] + points - self.starts[own])


@dataclass(frozen=True)
class Layout:
    """The tiles that were laid out in `folder`, and where each starts in the store."""

    folder: Path
    first_positions: list[int]  # of each tile, and then the end
    first_regions: list[int]

    @classmethod
    def of_tiles(cls, folder: Path, count: int) -> "Layout":
        facts = [Frames(folder / str(tile)).facts for tile in range(count)]
        counts = ([own[name] for own in facts] for name in ("positions", "regions"))
        return cls(folder, *(offsets_of(own).tolist() for own in counts))

    def tile(self, tile: int) -> Stretches:
        stored = Frames(self.folder / str(tile))
        starts, ends = stored["starts"], stored["ends"]
        offsets = self.first_positions[tile] + offsets_of(ends - starts)[:-1]
        return Stretches(starts, ends, offsets, stored["opens"])

    def at_positions(self, start: int, stop: int) -> Stretches:
        """The stretches that hold the store's positions from `start` to `stop`."""
        found = self._tiles(self.first_positions, start, stop)
        kept = (found.offsets < stop) & (found.offsets + found.ends - found.starts > start)
        return Stretches._make(own[kept] for own in found)

    def regions(self, first: int, stop: int) -> tuple[Ints, Ints]:
        """The points and offsets at which some regions start."""
        found = self._tiles(self.first_regions, first, stop)
        skipped = first - self.first_regions[self._range(self.first_regions, first, stop)[0]]
        own = np.flatnonzero(found.opens)[skipped : skipped + stop - first]
        return found.starts[own], found.offsets[own]

    @cached_property
    def n_tiles(self) -> int:
        return len(self.first_positions) - 1

    def _range(self, firsts: list[int], start: int, stop: int) -> range:
        first, last = np.searchsorted(firsts, [start, stop - 1], "right") - 1
        return range(first, min(last + 1, self.n_tiles))

    def _tiles(self, firsts: list[int], start: int, stop: int) -> Stretches:
        tiles = map(self.tile, self._range(firsts, start, stop))
        return Stretches(*map(np.concatenate, zip(*tiles, strict=True)))


def write_regions(store: Store, layout: Layout, index_path: Path, first: int) -> Written:
    """Write one chunk of each of the store's arrays of regions, from the region `first` on."""
    count = min(REGIONS_IN_A_CHUNK, layout.first_regions[-1] - first)
    points, offsets = layout.regions(first, first + count + 1)
    lengths = np.diff(offsets, append=layout.first_positions[-1])[:count]
    chroms, minus, starts = off_strand(points[:count], lengths)
    names = np.array([*PieceIndex(index_path).facts["chroms"], ""], object)
    columns = names[np.minimum(chroms, len(names) - 1)], starts, 1 - 2 * minus, offsets, lengths
    return [
        file
        for variable, values in zip(REGION_VARIABLES, columns, strict=True)
        for file in store.write(variable, values[:count], first)
    ]


def write_loci(
    store: Store, layout: Layout, index_path: Path, targets_path: Path | None
) -> Written:
    """Write the store's loci: the wanted ones, or else the genes of upstream windows."""
    index = PieceIndex(index_path)
    names: Any = index.facts["genes"]
    starts, ends = index.stored["gene starts"], index.stored["gene ends"]
    if targets_path:
        targets = Targets.load(targets_path)
        names, starts, ends = targets.loci().names, targets.locus_starts, targets.locus_ends
    offsets, tiles = np.empty_like(starts), np.searchsorted(index.facts["tiles"], starts, "right")
    for tile in np.unique(tiles).tolist():
        offsets[tiles == tile] = layout.tile(tile - 1).offsets_of(starts[tiles == tile])
    return store.put(
        {
            Alignment.LOCUS: names,
            Alignment.LOCUS_OFFSET: offsets,
            Alignment.LOCUS_LENGTH: ends - starts,
        }
    )


def count_uncovered(layout: Layout, targets_path: Path | None) -> int:
    """The wanted loci that no piece overlaps."""
    if not targets_path:
        return 0
    covered = [Frames(layout.folder / str(tile))["covered"] for tile in range(layout.n_tiles)]
    return len(Frames(targets_path)["starts"]) - len(np.unique(np.concatenate(covered)))
