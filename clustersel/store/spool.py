"""Scratch for a matrix of bytes whose width is not known until it has been written.

It is one file of compressed frames, each a run of columns. A Zarr array would have to be resized
for each, and would pay more for its bookkeeping than for the bytes.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from isal.isal_zlib import crc32
from numcodecs import blosc

from clustersel.jit import Bytes, Ints
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Frames

FRAME_CELLS = 1 << 20

_FILE = "spool"

blosc.use_threads = False  # as Zarr has it: tasks are threads already


class Frame(NamedTuple):
    columns: int
    content: bytes


def compress(matrix: Bytes) -> list[Frame]:
    parts = np.array_split(matrix, min(-(-matrix.size // FRAME_CELLS), matrix.shape[1]), axis=1)
    return [
        Frame(part.shape[1], blosc.compress(part.ravel(), b"lz4", 5, blosc.BITSHUFFLE))
        for part in parts
    ]


def write_spool(store: Store, frames: Iterable[Frame]) -> Written:
    store.path.mkdir(parents=True, exist_ok=True)
    edges = [(0, 0, 0)]
    with (store.path / _FILE).open("wb") as file:
        for columns, content in frames:
            file.write(content)
            edges.append((edges[-1][0] + columns, file.tell(), crc32(content)))
    return [store.path / _FILE, *store.put({Frames.EDGES: edges})]


class Spool:
    def __init__(self, store: Store):
        self._store = store
        self._columns, self._offsets, self._checksums = store.read(Frames.EDGES).T.copy()
        self._frame = lru_cache(1)(self._load)

    def runs(self, starts: Ints, widths: Ints) -> Iterator[slice]:
        """Groups of some ranges of columns, which are in order, to read at one time each."""
        last_frames = np.searchsorted(self._columns, starts + widths)
        firsts = np.flatnonzero(np.diff(last_frames, prepend=-1)).tolist()
        return map(slice, firsts, [*firsts[1:], len(starts)])

    def read(self, start: int, stop: int) -> Bytes:
        first, end = np.searchsorted(self._columns, [start + 1, stop]).tolist()
        parts = [
            self._frame(n)[:, max(start - self._columns[n], 0) : stop - self._columns[n]]
            for n in range(first - 1, end)
        ]
        return np.concatenate(parts, axis=1)

    def _load(self, number: int) -> Bytes:
        with (self._store.path / _FILE).open("rb") as file:
            file.seek(self._offsets[number])
            content = file.read(self._offsets[number + 1] - self._offsets[number])
        if crc32(content) != self._checksums[number + 1]:
            raise self._store.damaged(f"{_FILE} cannot be read")
        width = self._columns[number + 1] - self._columns[number]
        return np.frombuffer(blosc.decompress(content), np.uint8).reshape(-1, width)
