"""A finished alignment store, as the analyses read it."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from clustersel.alignment.species import choose_species
from clustersel.errors import InputError, quote
from clustersel.formats.newick import parse_newick
from clustersel.jit import Bytes, Ints
from clustersel.sequence.bases import REPEAT, UNKNOWN
from clustersel.sequence.intervals import spread
from clustersel.sequence.loci import Loci
from clustersel.sequence.tree import Tree
from clustersel.store.arrays import Store
from clustersel.store.layouts.alignment import SPECIES, Alignment

_SAMPLE_CELLS = 1 << 21  # species times columns
_SAMPLE_WINDOWS = 4
_OFFSETS = Alignment.REGION_OFFSET


@dataclass(frozen=True)
class StoredAlignment:
    store: Store
    tree: Tree  # of the species in use
    rows: Ints  # the store's row for each leaf
    reference: int  # as an index into the leaves
    positions: int
    mask_repeats: bool  # every species reads as unknown where the reference is lower case
    hidden: Ints | None = None  # rows of a first and a stop position that read as unknown too

    def read(self, start: int, stop: int) -> Bytes:
        """Every species' bases, with shape (leaf, position)."""
        first, last = int(self.rows.min()), int(self.rows.max())
        bases = self.store.read(Alignment.BASES, slice(first, last + 1), slice(start, stop))
        in_order = np.array_equal(self.rows, np.arange(first, last + 1))
        bases = bases if in_order else bases[self.rows - first]
        if self.mask_repeats:
            np.copyto(bases, np.uint8(UNKNOWN), where=bases[self.reference] & REPEAT > 0)
        return self._hide(bases, start)

    def read_species(self, leaf: int, start: int, stop: int) -> Bytes:
        """One species' bases."""
        leaves = [leaf, self.reference] if self.mask_repeats else [leaf]
        own, *reference = (
            self.store.read(Alignment.BASES, slice(row, row + 1), slice(start, stop)).ravel()
            for row in self.rows[leaves].tolist()
        )
        own = np.where(reference[0] & REPEAT, np.uint8(UNKNOWN), own) if reference else own
        return self._hide(own, start)

    def sample(self) -> Bytes:
        """Evenly spaced columns from a few chunks along the store; or all of a small store."""
        wanted = max(_SAMPLE_CELLS // len(self.rows), 40_000)
        if wanted >= self.positions:
            return self.read(0, self.positions)
        most = _SAMPLE_WINDOWS * max(self.chunk_width, wanted // _SAMPLE_WINDOWS)
        windows = sample_windows(self.positions, self.chunk_width, most, _SAMPLE_WINDOWS)
        step, width = max(min(most, self.positions) // wanted, 1), self.chunk_width
        starts = dict.fromkeys(window.start // width * width for window in windows)
        return np.hstack([self.read(start, start + width)[:, ::step].copy() for start in starts])

    def _hide(self, bases: Bytes, start: int) -> Bytes:
        if self.hidden is not None:
            firsts, stops = np.clip(self.hidden - start, 0, bases.shape[-1]).T
            bases[..., spread(firsts, stops - firsts)] = UNKNOWN
        return bases

    def locus_spans(self) -> tuple[Ints, Ints]:
        """The offsets and lengths of the loci, or of the regions if there are none."""
        if self.store.shape(Alignment.LOCUS)[0]:
            return self.store.read(Alignment.LOCUS_OFFSET), self.store.read(Alignment.LOCUS_LENGTH)
        return self.store.read(_OFFSETS), self.store.read(Alignment.REGION_LENGTH)

    def locus_names(self, which: Ints | slice = slice(None)) -> list[str]:
        """The names of those loci. A region is named by its coordinates."""
        if self.store.shape(Alignment.LOCUS)[0]:
            return list(self.store.read(Alignment.LOCUS)[which].tolist())
        places = Alignment.REGION_CHROM, Alignment.REGION_START, Alignment.REGION_LENGTH
        chroms, starts, lengths = (self.store.read(variable)[which] for variable in places)
        return list(Loci.of(chroms, starts, starts + lengths).names)

    def region_edges(self, start: int, stop: int) -> Ints:
        """Where the regions start that hold the positions from `start` to `stop`, and where the
        last of them ends. Only the chunks of the table that hold those regions are read."""
        (count,), (step,) = self.store.shape(_OFFSETS), self.store.steps(_OFFSETS)[1]
        chunk = cache(lambda n: self.store.read(_OFFSETS, slice(n * step, (n + 1) * step)))
        numbers = range(-(-count // step))
        first = bisect.bisect_right(numbers, start, key=lambda n: chunk(n)[0]) - 1
        last = bisect.bisect_left(numbers, stop, first, key=lambda n: chunk(n)[0])
        edges = np.concatenate([*map(chunk, numbers[first : last + 1]), [self.positions]])
        low, high = np.searchsorted(edges, [start + 1, min(stop, self.positions)])
        return edges[low - 1 : high + 1]

    @cached_property
    def reference_node(self) -> int:
        """The reference's number among the nodes of the tree."""
        return int(self.tree.leaves[self.reference])

    @cached_property
    def shard_width(self) -> int:
        """The positions in one file of the store."""
        return self.store.steps(Alignment.BASES)[0][1]

    @cached_property
    def chunk_width(self) -> int:
        """The positions that are unpacked together, however few of them are asked for."""
        return self.store.steps(Alignment.BASES)[1][1]


def sample_windows(positions: int, width: int, most_positions: int, count: int) -> list[slice]:
    """All the positions, in windows of `width`; or, if they are more than `most_positions`, that
    many in windows from end to end, of which there are at least `count`."""
    if positions <= most_positions:
        return [slice(at, min(at + width, positions)) for at in range(0, positions, width)]
    width = min(width, most_positions // count)
    starts = np.linspace(0, positions - width, most_positions // width).astype(np.int64)
    return [slice(start, start + width) for start in starts.tolist()]


def open_alignment(
    store: Store,
    species: Sequence[str] | None = None,
    reference: str | None = None,
    tree: Tree | None = None,
    mask_repeats: bool = False,
) -> StoredAlignment:
    """`species` narrows the store's species, and `tree` replaces its tree."""
    attributes = store.attributes("alignment")
    if reference not in (None, attributes["reference"]):
        raise InputError(
            f"{store.path} is aligned to {quote(attributes['reference'])}. To use another "
            "--reference, start from the alignment files."
        )
    reference = attributes["reference"]
    stored_tree = parse_newick(attributes["tree"], str(store.path))
    chosen = choose_species(stored_tree, store.path, species, reference)
    if tree is not None:
        choose_species(tree, "--tree", chosen, None)
    if len(chosen) < 2:
        raise InputError("--species must name at least one species besides the reference.")
    tree = (tree or stored_tree).prune(chosen)
    names = store.read(SPECIES).tolist()
    rows = np.array([names.index(name) for name in tree.species])
    positions = store.shape(Alignment.BASES)[1]
    return StoredAlignment(
        store, tree, rows, tree.species.index(reference), positions, mask_repeats
    )
