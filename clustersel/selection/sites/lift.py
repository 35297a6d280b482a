"""Carrying another species' peaks to the focal genome, through a chain file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from clustersel.errors import InputError
from clustersel.formats.aliases import SAME_NAMES, Renaming
from clustersel.formats.chain import Side, read_chains
from clustersel.sequence.intervals import chrom_key, merge, on_line, overlapping
from clustersel.sequence.loci import Chromosomes, Loci
from clustersel.sequence.same_assembly import require_within_chromosomes

MIN_MAPPED = 0.5  # of a peak's bases, in one chain
MAX_STRETCH = 3.0  # a lifted peak may span this many times its own length


def lift(
    peaks: Loci, source: Path, path: Path, sizes: Mapping[str, int], rename: Renaming = SAME_NAMES
) -> tuple[Loci, int]:
    """Merge the peaks and lift each by its best chain. Return them, and the number that failed.

    The peaks come from the file `source`, and the chains from `path`. They may run either way.
    The focal side is the one with the focal genome's `sizes`.
    """
    import pandas as pd  # slow to load, and most runs lift nothing

    chains = list(read_chains(path))

    def is_focal(side: Side) -> bool:
        return sizes.get(chrom_key(rename(side.chrom))) == side.size

    forward = sum(is_focal(chain.query) for chain in chains)
    backward = sum(is_focal(chain.target) for chain in chains)
    if not forward + backward:
        raise InputError(
            f"{path} has no chromosome of the name and size that --genome has. Give the chain "
            "between that assembly and the other species'."
        )
    theirs = [chain.target if forward >= backward else chain.query for chain in chains]
    require_within_chromosomes(peaks, {side.chrom: side.size for side in theirs}, source, path)
    chroms = Chromosomes()
    starts, ends, _ = merge(*chroms.lay(peaks), abutting=False)
    parts = []
    for number, chain in enumerate(chains):
        old, new = (chain.target, chain.query)[:: 1 if forward >= backward else -1]
        origins = on_line(chroms.numbers([old.chrom]), old.plus_starts(chain.lengths))
        block, peak = overlapping(origins, origins + chain.lengths, starts, ends)
        first = np.maximum(starts[peak] - origins[block], 0)
        stop = np.minimum(ends[peak] - origins[block], chain.lengths[block])
        if old.minus != new.minus:
            first, stop = chain.lengths[block] - stop, chain.lengths[block] - first
        landing = on_line(
            chroms.numbers([rename(new.chrom)]), new.plus_starts(chain.lengths)[block]
        )
        parts.append(np.column_stack([peak, 0 * peak + number, landing + first, landing + stop]))

    pieces = pd.DataFrame(np.concatenate(parts), columns=["peak", "chain", "start", "end"])
    mapped = (
        pieces.assign(bases=pieces["end"] - pieces["start"])
        .groupby(["peak", "chain"], as_index=False)
        .agg({"start": "min", "end": "max", "bases": "sum"})
        .sort_values("bases", ascending=False, kind="stable")
        .drop_duplicates("peak")
    )
    lengths = (ends - starts)[mapped["peak"]]
    whole = mapped["end"] - mapped["start"] <= MAX_STRETCH * lengths
    kept = mapped[whole & (mapped["bases"] >= MIN_MAPPED * lengths)]
    return chroms.loci(kept["start"].to_numpy(), kept["end"].to_numpy()), len(starts) - len(kept)
