"""Hypothesis strategies that several test modules use."""

import numpy as np
from hypothesis import strategies as st

from clustersel.sequence.bases import encode
from clustersel.sequence.sequences import Sequences


@st.composite
def mutated_sites(draw, texts):
    """An ancestor, its descendant, and the events between them as a column."""
    ancestor = encode(draw(texts) + "A")
    known = st.sampled_from(np.flatnonzero(ancestor < 4).tolist())
    changes = draw(st.dictionaries(known, st.integers(1, 3), min_size=1))
    derived = ancestor.copy()
    derived[list(changes)] ^= np.array(list(changes.values()), np.uint8)
    events = np.array([[4 * at + change] for at, change in sorted(changes.items())], np.uint32)
    return ancestor, derived, events


def sequences_of(texts):
    return Sequences.join([f"s{i}" for i in range(len(texts))], list(map(encode, texts)))
