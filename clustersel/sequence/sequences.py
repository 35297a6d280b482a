"""Many named sequences in one array, the form that kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Ints


def offsets_of(lengths: Ints | Sequence[int]) -> Ints:
    """Where each of several runs starts when they are laid end to end, then where the last ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


@dataclass(frozen=True)
class Sequences:
    """Sequence i is `bases[offsets[i]:offsets[i + 1]]`."""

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
        return Sequences.join([self.names[i] for i in indices], [self[i] for i in indices])
