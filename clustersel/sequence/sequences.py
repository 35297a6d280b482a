"""Many named sequences in one array, the form that kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel
from clustersel.sequence.bases import STATE, UNKNOWN


def offsets_of(lengths: Ints | Sequence[int]) -> Ints:
    """Where each of several runs starts when they are laid end to end, then where the last ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


@dataclass(frozen=True)
class Sequences:
    """Named sequences, laid end to end. Sequence i is `bases[offsets[i]:offsets[i + 1]]`."""

    names: list[str]
    bases: Bytes
    offsets: Ints

    @classmethod
    def join(cls, names: Sequence[str], rows: Sequence[Bytes]) -> "Sequences":
        bases = np.concatenate([np.empty(0, np.uint8), *rows])
        return cls(list(names), bases, offsets_of([len(row) for row in rows]))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Bytes:
        return self.bases[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, indices: Ints | Sequence[int]) -> "Sequences":
        chosen = np.asarray(indices, np.int64)
        lengths = self.lengths[chosen]
        bases = gather_runs(self.bases, self.offsets[chosen], lengths)
        return Sequences([self.names[i] for i in chosen.tolist()], bases, offsets_of(lengths))

    def sample(self, most_bases: int) -> "Sequences":
        """Evenly spaced sequences that hold about `most_bases` bases, or all if they hold fewer."""
        count = int(np.clip(len(self) * most_bases // max(len(self.bases), 1), 1, len(self)))
        return self.take(np.arange(count) * len(self) // count)

    def __add__(self, other: "Sequences") -> "Sequences":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Sequences(
            self.names + other.names, np.concatenate([self.bases, other.bases]), offsets
        )

    def with_bases(self, bases: Bytes) -> "Sequences":
        """A copy with the same names and lengths, and with these bases."""
        return Sequences(self.names, bases, self.offsets)

    def count(self, flags: Flags) -> Ints:
        """How many of each sequence's bases are flagged."""
        return _count(flags, self.offsets)

    def count_windows(self, length: int) -> Ints:
        """How many of each sequence's windows hold only known bases."""
        return _count_windows(self.bases, self.offsets, length)


@kernel
def gather_runs(values: Bytes, starts: Ints, lengths: Ints) -> Bytes:
    """The runs `values[start : start + length]`, end to end."""
    gathered, done = np.empty(lengths.sum(), values.dtype), 0
    for s in range(len(starts)):
        source, target = values[starts[s] :], gathered[done : done + lengths[s]]
        for i in range(len(target)):
            target[i] = source[i]
        done += lengths[s]
    return gathered


@kernel
def _count(flags: Flags, offsets: Ints) -> Ints:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for s in range(len(counts)):
        counts[s] = flags[offsets[s] : offsets[s + 1]].sum()
    return counts


@kernel
def _count_windows(bases: Bytes, offsets: Ints, length: int) -> Ints:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for s in range(len(counts)):
        known = 0
        for base in bases[offsets[s] : offsets[s + 1]]:
            known = known + 1 if base & STATE < UNKNOWN else 0
            counts[s] += known >= length
    return counts
