"""Spools: the scratch files in which parsed pieces wait to be stitched.

A spool holds its pieces' projected columns in frames, and a table of the pieces in pages, sorted
along the line. It is of bounded size, so a task writes as many as its input fills.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from clustersel.alignment.pieces import EDGES, PIECE, UNPLACED, Cut
from clustersel.alignment.targets import renumber
from clustersel.jit import Bytes, Ints, Records, record_type
from clustersel.sequence.intervals import off_line
from clustersel.store.frames import Frame, Frames, FrameWriter

RUN = record_type("start end pieces spool page")
"""The pieces of one page that lie on one strand of one chromosome, and the points that they
span."""

FRAME_CELLS = 1 << 19
PAGE_PIECES = 1 << 12
MOST_PIECES = 1 << 17  # in a spool, which bounds a task's memory
MOST_CELLS = 1 << 30  # in a spool, which bounds the work that a kill can undo


def compress_columns(matrix: Bytes) -> list[Frame]:
    count = min(-(-matrix.size // FRAME_CELLS), matrix.shape[1])
    return list(map(Frame.of, np.array_split(matrix, count, axis=1)))


def write_pages(writer: FrameWriter, pieces: Records) -> Records:
    """Add placed pieces to a file, as pages. Returns the runs, which say what each page spans."""
    pieces = pieces[np.argsort(pieces["point"], kind="stable")]
    pages, strands = np.arange(len(pieces)) // PAGE_PIECES, off_line(pieces["point"])[0]
    firsts = np.flatnonzero(np.diff(pages, prepend=-1) | np.diff(strands, prepend=-1))
    runs = np.zeros(len(firsts), RUN)
    runs["start"], runs["page"] = pieces["point"][firsts], pages[firsts]
    runs["end"] = np.maximum.reduceat(pieces["point"] + pieces["length"], firsts)
    runs["pieces"] = np.diff(firsts, append=len(pieces))
    for page, first in enumerate(range(0, len(pieces), PAGE_PIECES)):
        writer.add(f"page {page}", pieces[first : first + PAGE_PIECES])
    return runs


class SpoolWriter:
    """Takes the cuts of batches, one after the other."""

    def __init__(self, writer: FrameWriter):
        self._writer = writer
        self._chroms: dict[str, int] = {}  # each one's number in this spool
        self._sizes: dict[str, int] = {}
        self._placed, self._listed = [np.empty(0, PIECE)], [np.empty(0, PIECE)]
        self._genes: list[str] = []  # of the listed pieces: those that are named, or unplaced
        self._edges = [0]  # the first column of each frame, and then the end
        self._pieces = self._cells = 0

    @property
    def is_full(self) -> bool:
        return self._pieces >= MOST_PIECES or self._cells >= MOST_CELLS

    def add(self, cut: Cut, frames: list[Frame]) -> None:
        self._sizes.update(zip(cut.chroms, cut.sizes, strict=True))
        numbers = np.array([self._chroms.setdefault(x, len(self._chroms)) for x in cut.chroms], int)
        pieces, placed = cut.pieces.copy(), cut.pieces["point"] != UNPLACED
        pieces["point"][placed] = renumber(pieces["point"][placed], numbers)
        pieces["column"] += self._edges[-1]
        self._placed.append(pieces[placed])
        if cut.genes or not placed.all():
            genes = np.array(cut.genes or [""] * len(pieces), object)
            self._listed.append(pieces[listed := (genes != "") | ~placed])
            self._genes += genes[listed].tolist()
        self._pieces += len(pieces)
        for frame in frames:
            self._writer.add(f"columns {len(self._edges) - 1}", frame)
            self._edges.append(self._edges[-1] + frame.shape[1])
            self._cells += frame.shape[0] * frame.shape[1]

    def finish(self) -> None:
        self._writer.add("runs", write_pages(self._writer, np.concatenate(self._placed)))
        self._writer.add("listed", np.concatenate(self._listed))
        self._writer.add("edges", np.array(self._edges))
        self._writer.facts |= {"chroms": self._sizes, "genes": self._genes}


class Spool:
    """The columns of a spool, opened for reading."""

    def __init__(self, path: Path):
        self.frames = Frames(path)
        self._edges = self.frames["edges"]
        self._frame = lru_cache(1)(lambda number: self.frames[f"columns {number}"])

    def read_pieces(self, pieces: Records) -> Iterator[tuple[slice, Bytes]]:
        """Groups of some pieces, which are in the order of their columns, each with the columns
        from its first piece's left edge on."""
        starts, stops = pieces["column"], pieces["column"] + pieces["length"] + EDGES
        last_frames: Ints = np.searchsorted(self._edges, stops)
        firsts = np.flatnonzero(np.diff(last_frames, prepend=-1)).tolist()
        for group in map(slice, firsts, [*firsts[1:], len(pieces)]):
            yield group, self.read(starts[group.start], stops[group.stop - 1])

    def read(self, start: int, stop: int) -> Bytes:
        first, end = np.searchsorted(self._edges, [start + 1, stop]).tolist()
        parts = [
            self._frame(n)[:, max(start - self._edges[n], 0) : stop - self._edges[n]]
            for n in range(first - 1, end)
        ]
        return np.concatenate(parts, axis=1)
