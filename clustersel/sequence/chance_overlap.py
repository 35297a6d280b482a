"""Whether two sets of intervals meet more often than chance would have them."""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import merge, overlapping
from clustersel.sequence.loci import Chromosomes, Loci

_SHIFTS = 2003 * np.array([-7, -5, -3, 3, 5, 7])
_FEWEST_COMPARED = 50  # intervals in each set


class Overlap(NamedTuple):
    """How many intervals overlap a set of loci, beside the number that chance would give."""

    met: int  # of the others, those that overlap one of the loci
    chance: float  # how many would, if the two sets were unrelated
    is_chance: bool  # whether the sets are large enough to tell, and meet no more often than that


def chance_overlap(loci: Loci, others: Loci) -> Overlap:
    """Count the `others` that overlap one of the `loci`, and compare that with chance.

    Chance is how often they overlap once they are shifted by some kilobases, which keeps the
    clustering of both. Sets on different assemblies overlap about that often.
    """
    chroms = Chromosomes()
    own, (starts, ends) = chroms.lay(loci), chroms.lay(others)
    met = int(touches((starts, ends), own).sum())
    chance = float(np.mean([touches((starts + x, ends + x), own).sum() for x in _SHIFTS]))
    fewer = min(len(loci), len(others))
    few = met < fewer / 4 and met <= chance + 3 * np.sqrt(chance + 1)
    return Overlap(met, chance, bool(fewer >= _FEWEST_COMPARED and few))


def touches(intervals: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Flags:
    """Whether each interval overlaps any of the others. Both are given as starts and ends."""
    which, _ = overlapping(*intervals, *merge(*others, abutting=False)[:2])
    return np.bincount(which, minlength=len(intervals[0])) > 0
