"""How the counting is shared among tasks, by what it will cost.

The costs are rough times on one core. They decide only the sizes of tasks, and depend on nothing
but the input, so a run is cut in the same way on any machine.
"""

import math
from dataclasses import dataclass

from clustersel.alignment.size import AlignmentSize
from clustersel.retention.catalogue import Catalogue

DISCOVERY, HELD_OUT = FOLDS = 0, 1
"""Motifs are discovered in one fold of the parts, and tested in the other."""

BYTES_FOR_A_MOTIF = 72  # that a task holds for each scope

_TURNS = 3  # of which one is held out; testing a motif takes less evidence than finding it
_SECONDS_FOR_A_REGION = 6e-5
_SECONDS_FOR_A_MOTIF = 1e-7  # in each part, to write its totals and to add them up
_SHORTEST, _LONGEST = 0.5, 300  # seconds in a task
_LEAST_CHUNKS, _FEW = 4, 18  # in a part, unless that would leave fewer tasks than these
_PLENTY = 4000  # tasks; a larger scan makes them longer, as far as it may
_MOST_READ = 32  # parts, whose totals one task adds up without help
_PASS_BYTES = 1 << 30


@dataclass(frozen=True)
class Partitions:
    """Parts of equal length, which fall in the two folds by turns."""

    positions: int
    count: int
    in_a_turn: int = 1  # the parts in a row that fall in one fold

    @classmethod
    def of(cls, size: AlignmentSize, catalogue: Catalogue, divider: Catalogue) -> "Partitions":
        """Those for scanning a catalogue. The folds are the ones that the `divider` gives, so
        that all the scans of a run have the same."""
        turns = _TURNS * max(round(_tasks_for(size, divider) / _TURNS), 1)
        in_a_turn = (
            1 if catalogue is divider else max(round(_tasks_for(size, catalogue) / turns), 1)
        )
        return cls(size.positions, turns * in_a_turn, in_a_turn)

    @classmethod
    def to_follow(cls, size: AlignmentSize, catalogue: Catalogue) -> "Partitions":
        """Those for following a catalogue's copies, where folds play no part."""
        return cls(size.positions, max(round(_tasks_for(size, catalogue)), 1))

    def span(self, part: int) -> slice:
        return slice(*(-(-self.positions * edge // self.count) for edge in (part, part + 1)))

    def fold_of(self, part: int) -> int:
        return HELD_OUT if part // self.in_a_turn % _TURNS == 1 else DISCOVERY

    def of_fold(self, fold: int) -> list[int]:
        return [part for part in range(self.count) if self.fold_of(part) == fold]

    def merges(self, fold: int) -> list[list[int]]:
        """The groups of a fold's parts that are added up first; none if they are few."""
        parts = self.of_fold(fold)
        step = math.isqrt(len(parts)) + 1
        groups = [parts[first : first + step] for first in range(0, len(parts), step)]
        return groups if self.count > _MOST_READ else []


def _tasks_for(size: AlignmentSize, catalogue: Catalogue) -> float:
    """A task is long enough that handing on its totals takes a twentieth of its time, and that
    the chunks at its ends, which its neighbours unpack too, are a small part of its reading."""
    seconds = 2 * size.cells * catalogue.seconds_for_a_base + size.regions * _SECONDS_FOR_A_REGION
    reading = seconds * _LEAST_CHUNKS * size.chunking.chunk[1] / size.positions
    shortest = max(
        _SHORTEST, 20 * catalogue.size * _SECONDS_FOR_A_MOTIF, min(reading, seconds / _FEW)
    )
    return seconds / max(shortest, min(seconds / _PLENTY, _LONGEST))


def passes(n_scopes: int, catalogue: Catalogue) -> list[range]:
    """The scopes that are counted together: all, unless their totals would fill the memory."""
    step = max(_PASS_BYTES // (BYTES_FOR_A_MOTIF * catalogue.size), 1)
    return [range(first, min(first + step, n_scopes)) for first in range(0, n_scopes, step)]
