"""Alignment blocks in batches: a text, and tables of where each row's fields lie in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.jit import Bytes, Ints, Records, record_type
from clustersel.jit.bits import WINDOW

BATCH_BYTES = 1 << 22  # small enough to stay in the processor's cache, and to reuse its memory
MAX_BLOCK_BYTES = 1 << 30

ROW = record_type("line source source_end start length minus source_size text columns")
"""`source` and `text` are offsets into the batch. `start` counts on the row's strand."""

BLOCK = record_type("line offset row rows gene gene_end")
"""`gene` is the offset of the name of its gene, as on a MAF `r` line, where there is one."""


class Bookmark(NamedTuple):
    """A place between two blocks in a file's text, from which reading can go on."""

    offset: int
    line: int
    ahead: int  # the bytes after it that had been read, which decide where the next batch ends


@dataclass(frozen=True)
class Batch:
    """Whole blocks of an alignment file, each with at least one row."""

    path: PathLike
    text: Bytes  # with WINDOW spare bytes at its end
    blocks: Records  # of BLOCK
    rows: Records  # of ROW
    scores: Ints | None = None  # of the blocks, where the format ranks overlapping ones by score
    bookmark: Bookmark | None = None  # just after the batch, where the format allows one

    def words(self, starts: Ints, ends: Ints) -> list[str]:
        text = self.text.data
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        return [str(text[start:end], "utf-8", "replace") for start, end in bounds]

    def sources(self, rows: Ints) -> list[str]:
        return self.words(self.rows["source"][rows], self.rows["source_end"][rows])

    def refuse(self, row: int, problem: str) -> InputError:
        source = self.sources(np.array([row]))[0]
        return InputError(
            f"{self.path} line {self.rows['line'][row]}, row {quote(source)}: {problem}"
        )


@dataclass
class Row:
    line: int
    source: str
    start: int
    length: int
    minus: bool
    source_size: int
    text: str


@dataclass(frozen=True)
class Block:
    score: int
    rows: list[Row]
    gene: str = ""


def parse_score(text: str) -> int:
    if not abs(score := float(text)) < 2**62:
        raise ValueError(text)
    return round(score)


def batch_blocks(path: PathLike, blocks: Iterable[Block]) -> Iterator[Batch]:
    """Batches of the blocks of a format that is read in Python."""
    blocks = iter(blocks)
    while True:
        text, heads, scores = bytearray(), [], []
        rows: list[tuple[int, ...]] = []
        for block in blocks:
            start = len(text)
            text += block.gene.encode()
            gene = (start, len(text)) if block.gene else (0, 0)
            heads.append((block.rows[0].line, start, len(rows), len(block.rows), *gene))
            scores.append(block.score)
            for row in block.rows:
                source = len(text)
                text += row.source.encode()
                place = row.start, row.length, row.minus, row.source_size
                rows.append((row.line, source, len(text), *place, len(text), len(row.text)))
                text += row.text.encode("ascii", "replace")
            if len(text) > BATCH_BYTES:
                break
        if not heads:
            return
        tables = np.array(heads, BLOCK), np.array(rows, ROW), np.array(scores)
        yield Batch(path, np.frombuffer(text + bytes(WINDOW), np.uint8), *tables)
