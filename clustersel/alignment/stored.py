"""A finished alignment store, as the analyses read it."""

from collections.abc import Sequence
from dataclasses import dataclass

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
from clustersel.store.layouts import SPECIES, Alignment

_SAMPLE_CELLS = 1 << 21  # species times columns
_SAMPLE_WINDOWS = 4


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
        leaves = [leaf, self.reference] if self.mask_repeats else [leaf]
        own, *reference = (
            self.store.read(Alignment.BASES, slice(row, row + 1), slice(start, stop)).ravel()
            for row in self.rows[leaves].tolist()
        )
        own = np.where(reference[0] & REPEAT, np.uint8(UNKNOWN), own) if reference else own
        return self._hide(own, start)

    def sample(self) -> Bytes:
        """A few windows from along the store, side by side; or all of a small one."""
        width = max(_SAMPLE_CELLS // len(self.rows), 40_000) // _SAMPLE_WINDOWS
        if width * _SAMPLE_WINDOWS >= self.positions:
            return self.read(0, self.positions)
        starts = np.linspace(0, self.positions - width, _SAMPLE_WINDOWS).astype(int).tolist()
        return np.hstack([self.read(start, start + width) for start in starts])

    def _hide(self, bases: Bytes, start: int) -> Bytes:
        if self.hidden is not None:
            firsts, stops = np.clip(self.hidden - start, 0, bases.shape[-1]).T
            bases[..., spread(firsts, stops - firsts)] = UNKNOWN
        return bases

    def loci(self) -> tuple[list[str], Ints, Ints]:
        """The names, offsets and lengths of the loci, or of the regions if there are none."""
        read = self.store.read
        if names := read(Alignment.LOCUS).tolist():
            return names, read(Alignment.LOCUS_OFFSET), read(Alignment.LOCUS_LENGTH)
        offsets, lengths = self.regions()
        starts = read(Alignment.REGION_START)
        return (
            Loci.of(read(Alignment.REGION_CHROM), starts, starts + lengths).names.tolist(),
            offsets,
            lengths,
        )

    def regions(self) -> tuple[Ints, Ints]:
        """Each region's offset and length."""
        return self.store.read(Alignment.REGION_OFFSET), self.store.read(Alignment.REGION_LENGTH)

    @property
    def shard_width(self) -> int:
        return shard_width(self.store.shape(Alignment.BASES)[0])


def shard_width(n_species: int) -> int:
    """The positions in one file of the store: a power of two, with at most 128 MB of bases."""
    return 1 << min(27 - (n_species - 1).bit_length(), 21)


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
