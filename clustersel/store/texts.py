"""Sequences in a store."""

from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.models import Text


def put_text(store: Store, sequences: Sequences) -> Written:
    return store.put({Text.BASES: sequences.bases, Text.OFFSETS: sequences.offsets})


def read_text(store: Store, first: int = 0, stop: int | None = None) -> Sequences:
    """A range of a store's sequences, without their names."""
    offsets = store.read(Text.OFFSETS, slice(first, stop and stop + 1))
    bases = store.read(Text.BASES, slice(offsets[0], offsets[-1]))
    return Sequences([""] * (len(offsets) - 1), bases, offsets - offsets[0])
