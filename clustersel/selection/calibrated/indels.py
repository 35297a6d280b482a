"""The positions beside an insertion or a deletion, where a mismatch is often a misalignment."""

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel
from clustersel.sequence.bases import GAP, INSERTION, STATE

REACH = 3
"""Bases on each side. Among the apes on chromosome 22, substitutions are 1.9 times as frequent next
to an indel as elsewhere, and 1.5 times at this distance. Further on they fall only slowly."""


@kernel
def beside_indels(row: Bytes, offsets: Ints) -> Flags:
    """Flag one species' gaps, and the bases within REACH of a gap or an insertion in their site."""
    flagged = np.zeros(len(row), np.bool_)
    for s in range(len(offsets) - 1):
        text, own = row[offsets[s] : offsets[s + 1]], flagged[offsets[s] : offsets[s + 1]]
        for i in range(len(text)):
            is_gap = text[i] & STATE == GAP
            if is_gap or text[i] & INSERTION:  # which lies just before position i
                own[max(i - REACH, 0) : i + REACH + is_gap] = True
    return flagged
