"""Makes every size at which work is divided so small that a test's input gets all the stages of a
whole genome's. `python shrunk.py ARGUMENTS...` runs clustersel so."""

import sys

from clustersel.alignment import chunks, file_parts, ingest, layout, piece_index, spools
from clustersel.cli import main
from clustersel.retention.calibrated import partitions
from clustersel.store import provenance

SIZES = [
    (file_parts, "LEAST_RANGE", 1 << 17),
    (spools, "FRAME_CELLS", 20_000),
    (spools, "PAGE_PIECES", 7),
    (spools, "MOST_PIECES", 40),
    (piece_index, "TILE_PIECES", 50),
    (layout, "REGIONS_IN_A_CHUNK", 64),
    (ingest, "REGIONS_IN_A_CHUNK", 64),
    (chunks, "_FEW_SPECIES", 2),
    (chunks, "_ROWS", 2),
    (chunks, "_COLUMNS", 1 << 12),
    (chunks, "_LEAST_SHARD_BITS", 16),
    (partitions, "_SHORTEST", 0.002),
    (partitions, "_SECONDS_FOR_A_MOTIF", 0),
    (partitions, "_MOST_READ", 4),
    (provenance, "HASHED_WHOLE", 1 << 18),
    (provenance, "HASHED_PART", 1 << 17),
]


def shrink(set_attribute=setattr):
    for module, name, size in SIZES:
        assert hasattr(module, name)
        set_attribute(module, name, size)


if __name__ == "__main__":
    shrink()
    main(sys.argv[1:])
