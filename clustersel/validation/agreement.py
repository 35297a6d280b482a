"""Checks that the evidence is of the run's own assembly, with its names for chromosomes."""

import logging
from collections.abc import Collection, Mapping

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike
from clustersel.sequence.chance_overlap import chance_overlap
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci

log = logging.getLogger("clustersel")


def require_shared_chromosomes(
    path: PathLike, listed: Collection[str], own: Collection[str], what: str
) -> None:
    """Warn of the things that lie on chromosomes which a file lacks, or refuse the file.

    `listed` has the chromosome of each of the file's records, and `own` that of each of `what`,
    such as "tested sites". Either may be a part of the other's genome. But where most of both find
    no partner, the names differ, even though a stray one such as chrM may match.
    """
    listed_keys, own_keys = ([chrom_key(name) for name in names] for names in (listed, own))
    shared = {*listed_keys} & {*own_keys}
    absent = [name for name, key in zip(own, own_keys, strict=True) if key not in shared]
    foreign = [name for name, key in zip(listed, listed_keys, strict=True) if key not in shared]
    if not absent:
        return
    problem = (
        f"{path} has nothing on the chromosomes of {len(absent):,} of the {len(own):,} {what}, "
        f"such as {examples(dict.fromkeys(absent), 3)}"
    )
    if 2 * len(absent) > len(own) and 2 * len(foreign) > len(listed):
        raise InputError(
            f"{problem}; it has {examples(dict.fromkeys(foreign), 3)}. Give a file of the same "
            "assembly, or --chrom-aliases if only the names differ."
        )
    log.warning("%s. They are left out of its check.", problem)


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
