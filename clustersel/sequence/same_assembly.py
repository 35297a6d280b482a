"""Telling from their coordinates alone that intervals belong to another assembly."""

from collections.abc import Mapping

import numpy as np

from clustersel.errors import InputError
from clustersel.sequence.intervals import MAX_POSITION, chrom_key
from clustersel.sequence.loci import Loci

_MOST_STRAYS = 5  # a few may be slips, or genes across the origin of a circular chromosome


def require_within_chromosomes(
    loci: Loci, sizes: Mapping[str, int], source: object, assembly: object
) -> None:
    """Refuse loci of which more than a few start beyond the ends of their chromosomes.

    `sizes` are those that the file `assembly` states, and `source` is the file of the loci.
    """
    by_key = {chrom_key(name): size for name, size in sizes.items()}
    own = {name: by_key.get(chrom_key(name), MAX_POSITION) for name in set(loci.chroms)}
    beyond = loci[loci.starts > np.array([own[name] for name in loci.chroms], np.int64)]
    if (count := len(set(beyond.starts.tolist()))) > _MOST_STRAYS:
        chrom = beyond.chroms[0]
        raise InputError(
            f"{source} has {count:,} places beyond the ends of the chromosomes of {assembly}, such "
            f"as {chrom}:{beyond.starts[0]:,}, where {chrom} has {own[chrom]:,} bases. Give files "
            "of one assembly."
        )
