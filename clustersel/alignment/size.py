"""How large an alignment is: exactly from its store, or roughly from a few samples of its files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numcodecs import Zstd

from clustersel.alignment.chunks import Chunking, choose_chunking
from clustersel.alignment.file_parts import FilePart
from clustersel.alignment.parse_blocks import parse_batches
from clustersel.alignment.pieces import EDGES, Cut, project_pieces
from clustersel.alignment.readers import CHAIN, Naming
from clustersel.alignment.stored import StoredAlignment
from clustersel.formats.byte_ranges import text_size
from clustersel.formats.maf import NoRowsError
from clustersel.jit import Bytes
from clustersel.sequence.bases import UNALIGNED
from clustersel.sequence.intervals import merge
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.store.frames import Frame
from clustersel.store.layouts.alignment import Alignment

_SAMPLES = 6  # batches of a few megabytes each
_USUAL_BYTES = 0.3  # on the disk, for each base of a species


@dataclass(frozen=True)
class AlignmentSize:
    species: int
    positions: int
    regions: int = 1
    pieces: int = 0
    text_bytes: float = 0
    spool_bytes: float = 0
    store_bytes: float = 0

    @classmethod
    def of(cls, alignment: StoredAlignment) -> "AlignmentSize":
        (regions,) = alignment.store.shape(Alignment.REGION_OFFSET)
        return cls(len(alignment.rows), alignment.positions, regions)

    @property
    def cells(self) -> int:
        return self.species * self.positions

    @property
    def chunking(self) -> Chunking:
        return choose_chunking(self.species, self.positions)

    @property
    def shards(self) -> int:
        return -(-self.positions // self.chunking.shard_width)

    @property
    def shard_cells(self) -> int:
        return self.species * self.chunking.shard_width


def estimate_size(
    parts: Sequence[FilePart], naming: Naming, loci: Loci | None, positions: int | None = None
) -> AlignmentSize:
    """Parse the first batches of a few parts, and scale what they hold to all the files.

    With `loci` the store has their positions, or `positions` if only their number is known.
    """
    paths = list({path: None for part in parts for path in part.files.values()})
    few = paths[:: -(-len(paths) // _SAMPLES)]
    packing = sum(map(text_size, few)) / max(sum(path.stat().st_size for path in few), 1)
    text = packing * sum(path.stat().st_size for path in paths)
    n_species, sampled = len(naming.roster.species), np.zeros(6)
    seen = np.zeros(n_species, bool)
    for cut in _sample_cuts(parts, naming):
        for matrix in project_pieces(cut, n_species):
            seen |= (matrix[:, 1:-1] != UNALIGNED).any(axis=1)
            sampled[:2] += len(Frame.of(matrix).content), _packed_by_neighbours(matrix)
        points, lengths = cut.pieces["point"], cut.pieces["length"]
        starts, ends, _ = merge(points[points >= 0], (points + lengths)[points >= 0], abutting=True)
        own = np.sum(ends - starts) + lengths[points < 0].sum(), len(starts) + np.sum(points < 0)
        sampled[2:] += np.array([*own, len(lengths), cut.blocks.size])
    spool, by_neighbours, aligned, regions, pieces = sampled[:5] * text / max(sampled[5], 1)

    if loci is not None:
        starts, ends, _ = merge(*Chromosomes().lay(loci), abutting=True)
        positions, regions = int(np.sum(ends - starts)), len(starts)
    species, kept = max(int(seen.sum()), 2), max(positions or int(aligned), 1)
    if not aligned:  # chain files were not sampled
        species, aligned = n_species, kept
        spool = by_neighbours = _USUAL_BYTES * n_species * kept
    share = min(kept / aligned, 1)
    stored = by_neighbours if choose_chunking(species, kept).joins_species else spool
    stored *= aligned / (aligned + 2 * EDGES * pieces)  # edges are not stored, and pack badly
    return AlignmentSize(
        species, kept, int(regions), int(pieces * share), text, spool * share, stored * share
    )


def _sample_cuts(parts: Sequence[FilePart], naming: Naming) -> Iterator[Cut]:
    chosen = parts[:: -(-len(parts) // _SAMPLES)]
    for part in chosen:
        number, path = min(part.files.items())
        with suppress(NoRowsError):
            if naming.open(path, number).format != CHAIN:
                batches = islice(parse_batches(part, naming, None), -(-_SAMPLES // len(chosen)))
                yield from (parsed.cut for parsed in batches if parsed.cut)


def _packed_by_neighbours(matrix: Bytes) -> int:
    rows, columns = choose_chunking(1 << 10, 1 << 30).chunk
    chunks = (
        matrix[row : row + rows, column : column + columns].tobytes()
        for row in range(0, len(matrix), rows)
        for column in range(0, matrix.shape[1], columns)
    )
    return sum(len(Zstd(1).encode(chunk)) for chunk in chunks)
