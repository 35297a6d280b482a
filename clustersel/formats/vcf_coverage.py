"""Which sites a file of variants covers, judged by its records near each site.

A VCF does not say where it looked. A site with no record in it may hold no polymorphism, or may lie
between the exons of an exome.
"""

import numpy as np

from clustersel.jit import Flags, Ints
from clustersel.sequence.intervals import merge

CLOSE = 1000  # bases; a gap between records up to this is always bridged
REACH = 10_000  # bases on either side of a site, beyond which records have no say
_FEWEST_GAPS = 8  # within reach, to tell how far apart the records usually are
_WIDEST_GAP = 10  # times their median; 1% of bases lie in a wider gap if records fall at random


def covered(starts: Ints, ends: Ints, spans: Ints, *, sparse: bool) -> Flags:
    """Whether each site has records on both sides of it, and no wide gap between those.

    `spans` has the start and end of each record. A gap is wide if it is over `CLOSE`. With `sparse`
    it must also be unusual among those within `REACH`, which lets one genome's few SNPs cover it.
    """
    firsts, lasts, _ = merge(spans[:, 0], spans[:, 1], abutting=False)
    gaps = firsts[1:] - lasts[:-1]
    before = np.searchsorted(firsts, starts, "right") - 1
    after = np.searchsorted(lasts, ends, "left")
    lowest = np.searchsorted(lasts, starts - REACH, "right")
    highest = np.searchsorted(firsts, ends + REACH, "left") - 1
    found = np.zeros(len(starts), bool)
    for site in np.flatnonzero((lowest <= before) & (after <= highest)):
        widest, near = (
            gaps[before[site] : after[site]].max(initial=0),
            gaps[lowest[site] : highest[site]],
        )
        found[site] = widest <= CLOSE or (
            sparse and len(near) >= _FEWEST_GAPS and widest <= _WIDEST_GAP * np.median(near)
        )
    return found
