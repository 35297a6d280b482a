"""Short tandem repeats, such as poly-A tails and microsatellites."""

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel
from clustersel.sequence.bases import UNKNOWN

SHORTEST = (8, 12, 12, 16, 16, 18)
"""The length from which a run counts, for units of 1 to 6 bases. From about these lengths, runs on
human chromosome 22 show 1.4 times the usual substitutions, which come from slippage."""


@kernel
def in_tandem_repeats(bases: Bytes, offsets: Ints) -> Flags:
    """Flag the bases of each perfect run of a short unit, and the one base on each side of it.

    The bases must carry no flags. A run does not reach from one sequence into the next.
    """
    flagged = np.zeros(len(bases), np.bool_)
    for s in range(len(offsets) - 1):
        text, own = bases[offsets[s] : offsets[s + 1]], flagged[offsets[s] : offsets[s + 1]]
        for unit, shortest in enumerate(SHORTEST, 1):
            later, echoes = text[unit:], 0  # bases in a row that equal the one a unit before
            for i in range(len(later)):
                echoes = (echoes + 1) * ((later[i] == text[i]) & (text[i] < UNKNOWN))
                if echoes + unit >= shortest:
                    first = i - echoes if echoes + unit == shortest else i + unit
                    own[max(first, 0) : i + unit + 2] = True
    return flagged
