"""What the selection test asks of anything that predicts affinity."""

from typing import Protocol

from clustersel.jit import Floats
from clustersel.sequence.sequences import Sequences


class Scorer(Protocol):
    """Predicts affinity. The sequences that it is given hold only A, C, G, T and UNKNOWN."""

    @property
    def width(self) -> int:
        """The fewest known bases in a row that a sequence needs to have a score."""

    def score(self, sequences: Sequences) -> Floats:
        """The affinity of each sequence, on any scale on which more means tighter binding."""

    def effects(self, sequences: Sequences) -> Floats:
        """What each single substitution adds to its sequence's score, with shape (base, change).

        A change is the XOR of the old and the new base, so column 0 is always 0 and column 2 is
        the transition.
        """
