"""From a position in the store to a place on the genome, and to the genes that it belongs to."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustersel.errors import InputError
from clustersel.formats.aliases import renaming
from clustersel.formats.genes import read_promoters
from clustersel.jit import Flags, Floats, Ints
from clustersel.sequence.intervals import CHROM_BITS, off_line, on_line, overlapping
from clustersel.sequence.loci import Chromosomes, Loci, gene_starts, nearest_points, offsets_from
from clustersel.sequence.shared_chromosomes import require_shared_chromosomes
from clustersel.store.arrays import Store
from clustersel.store.layouts.alignment import Alignment


class Links(NamedTuple):
    """Pairs of a copy and a gene. They come by copy, with the nearest start first."""

    copies: Ints
    genes: Ints
    distances: Floats  # along the gene's strand from its start; NaN if it has no start
    minus: Flags  # whether the gene is on the minus strand


class Places:
    """The regions of a store, laid on the line of `intervals`, with the genes.

    The genes are those of an `annotation`, or else the store's own loci. A region without
    coordinates is laid on a chromosome of its own, whose number is past those of `chroms`.
    """

    def __init__(self, store: Store, annotation: Path | None = None, aliases: Path | None = None):
        names = store.read(Alignment.REGION_CHROM).tolist()
        known = Chromosomes(list(filter(None, names)))
        self.chroms = list(known.names)
        placed, numbers = np.array(list(map(bool, names))), len(self.chroms) + np.arange(len(names))
        numbers[placed] = known.numbers(list(filter(None, names)))
        self._offsets, self._minus = (
            store.read(Alignment.REGION_OFFSET),
            store.read(Alignment.REGION_STRAND) < 0,
        )
        self._starts = on_line(numbers, store.read(Alignment.REGION_START))
        self._ends = self._starts + store.read(Alignment.REGION_LENGTH)

        self._by_nearness = annotation is not None
        if annotation:
            loci = _read_genes(annotation, aliases, known, names)
            genes, minus, (firsts, ends) = loci.names, loci.minus, known.lay(loci)
        else:
            genes, lengths = store.read(Alignment.LOCUS), store.read(Alignment.LOCUS_LENGTH)
            firsts, minus = self.on_genome(store.read(Alignment.LOCUS_OFFSET), lengths)
            ends = firsts + lengths
        self.genes: list[str] = list(dict.fromkeys(genes.tolist()))
        number = {name: i for i, name in enumerate(self.genes)}
        self._loci = firsts, ends, minus, np.array([number[name] for name in genes.tolist()], int)
        are_regions = "regions" in store.attributes("alignment")["inputs"]
        self._have_starts = self._by_nearness or not are_regions or bool(minus.any())

    def on_genome(self, positions: Ints, widths: Ints | int) -> tuple[Ints, Flags]:
        """Where windows of the store start on the line, and whether it reads them backward."""
        regions = np.searchsorted(self._offsets, positions, "right") - 1
        into, minus = positions - self._offsets[regions], self._minus[regions]
        return np.where(
            minus, self._ends[regions] - into - widths, self._starts[regions] + into
        ), minus

    def link(self, starts: Ints, width: int, only_minus: Flags | None) -> Links:
        """Pair copies, which must be in order on the line, with their genes.

        A copy gets the annotation's gene whose start is nearest, or else each of the store's loci
        that it overlaps. `only_minus` may give the strand that each copy's loci must have.
        """
        firsts, ends, minus, genes = self._loci
        origins = gene_starts(firsts, ends, minus)
        loci: Ints
        copies: Ints
        if self._by_nearness:
            loci = nearest_points(starts, starts + width, origins)
            loci, copies = loci[loci >= 0], np.flatnonzero(loci >= 0)
        else:
            loci, copies = overlapping(firsts, ends, starts, starts + width)
            if only_minus is not None:
                loci, copies = np.compress(
                    minus[loci] == only_minus[copies], [loci, copies], axis=1
                )
        offsets = offsets_from(origins[loci], starts[copies], starts[copies] + width)
        order = np.argsort(copies << CHROM_BITS | np.abs(offsets), kind="stable")
        distances = np.where(minus[loci], -offsets, offsets) * (
            1.0 if self._have_starts else np.nan
        )
        return Links(copies[order], genes[loci[order]], distances[order], minus[loci[order]])

    def sizes(self) -> dict[str, int]:
        """How far the regions reach on each chromosome."""
        numbers, ends = off_line(self._ends)
        np.maximum.at(sizes := np.zeros(numbers.max() + 1, np.int64), numbers, ends)
        return dict(zip(self.chroms, sizes.tolist(), strict=False))


def _read_genes(path: Path, aliases: Path | None, known: Chromosomes, own: list[str]) -> Loci:
    """The base before each transcript's start, on those of the chromosomes that are `known`."""
    if not known.names:
        raise InputError(
            f"The alignment gives no coordinates, so {path} is of no use. Leave it out."
        )
    loci = renaming(aliases, known.names).of_loci(read_promoters(path, 1))
    placed = list(filter(None, own))
    require_shared_chromosomes(path, loci.chroms, placed, "regions", "Their copies get no gene")
    return loci[np.array([name in known for name in loci.chroms])]
