"""How the store's bases are cut into files, and into chunks that are read whole."""

from typing import NamedTuple

_FEW_SPECIES = 64
_ROWS, _COLUMNS = 16, 1 << 15  # in a chunk of a store with more species than that
_LEAST_SHARD_BITS, _MOST_SHARD_BITS = 24, 27  # of the bases in a file
_SHARDS = 512  # of a store, as far as those sizes allow


class Chunking(NamedTuple):
    shard_width: int  # the positions in one file, which one task stitches
    chunk: tuple[int, int]  # species and positions

    @property
    def joins_species(self) -> bool:
        return self.chunk[0] > 1


def choose_chunking(n_species: int, positions: int) -> Chunking:
    """Among many species, most bases repeat a neighbour's on the tree. Neighbours then share a
    chunk, so that the codec stores only how they differ. A few species get a chunk each, which is
    quicker to write and to read."""
    species_bits = (n_species - 1).bit_length()
    widest = 1 << min(_MOST_SHARD_BITS - species_bits, 21)
    if n_species <= _FEW_SPECIES:
        return Chunking(width := min(widest, positions), (1, width))
    narrowest = 1 << _LEAST_SHARD_BITS + 1 - species_bits
    width = min(max(1 << (positions // _SHARDS).bit_length(), narrowest), widest)
    if positions <= width:
        return Chunking(positions, (_ROWS, positions))
    return Chunking(width, (_ROWS, min(_COLUMNS, width)))
