"""Half-open intervals on one line. Chromosomes are laid along it, far apart, by `on_line`."""

import numpy as np

from clustersel.jit import Ints

CHROM_BITS = 36
MAX_POSITION = (1 << CHROM_BITS) - 2


def chrom_key(name: str) -> str:
    """One spelling for "chr22", "Chr22", "chr_22" and "22", and for "chrM" and "MT"."""
    key = name.lower().removeprefix("chr").removeprefix("_")
    return "m" if key == "mt" else key


def on_line(chroms: Ints, positions: Ints) -> Ints:
    """Turn chromosome numbers and positions into single integers that sort in genome order."""
    return (chroms.astype(np.int64) << CHROM_BITS) + positions


def off_line(points: Ints) -> tuple[Ints, Ints]:
    """The chromosomes and positions that `on_line` was given."""
    return np.divmod(points, 1 << CHROM_BITS)


def merge(starts: Ints, ends: Ints, *, abutting: bool) -> tuple[Ints, Ints, Ints]:
    """Merge intervals that overlap, and with `abutting` also those that only touch.

    Returns the starts and the ends of the merged intervals, in order, and for each given
    interval the index of the merged one that holds it.
    """
    order = np.argsort(starts, kind="stable")
    reach = np.maximum.accumulate(ends[order])
    opens = np.ones(len(order), bool)
    opens[1:] = starts[order][1:] >= reach[:-1] + abutting
    holder = np.empty(len(order), np.int64)
    holder[order] = np.cumsum(opens) - 1
    return starts[order][opens], reach[np.roll(opens, -1)], holder


def overlapping(
    starts: Ints, ends: Ints, target_starts: Ints, target_ends: Ints
) -> tuple[Ints, Ints]:
    """The index pairs of intervals and targets that overlap. The targets must be in order."""
    first = np.searchsorted(target_ends, starts, side="right")
    counts = np.maximum(np.searchsorted(target_starts, ends, side="left") - first, 0)
    return np.repeat(np.arange(len(starts)), counts), spread(first, counts)


def spread(starts: Ints, counts: Ints) -> Ints:
    """Concatenate `arange(start, start + count)` for each start and count, without a loop."""
    before = np.cumsum(counts) - counts
    points: Ints = np.repeat(starts - before, counts) + np.arange(counts.sum())
    return points
