"""Checks that the evidence is of the run's own assembly, with its names for chromosomes."""

from collections.abc import Mapping

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.sequence.chance_overlap import chance_overlap
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci


def require_within(
    path: PathLike, loci: Loci, what: str, genome: PathLike, sizes: Mapping[str, int]
) -> None:
    """Refuse loci that start past the end of their chromosome. `sizes` is by name.

    The mitochondrion is let off: it is a circle, and one assembly may have two versions of it.
    """
    by_key = {chrom_key(name): size for name, size in sizes.items() if chrom_key(name) != "m"}
    limits = np.array([by_key.get(chrom_key(name), np.inf) for name in loci.chroms])
    if len(past := np.flatnonzero(loci.starts > limits)):
        first = past[0]
        raise InputError(
            f"{path}: {len(past):,} {what} start past the end of their chromosome, such as "
            f"{quote(loci.names[first])} at {loci.starts[first]:,} on {loci.chroms[first]}, which "
            f"has {limits[first]:,.0f} bases in {genome}. Give a file of that assembly."
        )


def require_overlap(path: PathLike, peaks: Loci, sites: Loci) -> None:
    """Refuse peaks that meet the sites no more often than chance would have them."""
    if (overlap := chance_overlap(sites, peaks)).is_chance:
        raise InputError(
            f"{path}: {overlap.met:,} of its {len(peaks):,} peaks overlap a site, and chance would "
            f"give {overlap.chance:,.0f}. Give peaks of the same protein, on the sites' assembly."
        )
