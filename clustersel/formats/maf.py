"""MAF alignments, read as a stream of batches of whole blocks.

A batch keeps the file's own bytes, and a table that says where each row's fields lie in them.
"""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, open_bytes
from clustersel.jit import Bytes, Ints, kernel

BATCH_BYTES = 1 << 25
MAX_BLOCK_BYTES = 1 << 30

Records = NDArray[Any]

# An `s` line. `source` and `text` are offsets into the batch; `start` counts on the row's strand.
ROW = np.dtype(
    [
        (field, np.int64)
        for field in (
            *("line", "source", "source_end", "start", "length", "minus", "source_size"),
            *("text", "columns"),
        )
    ]
)
# An `a` line and what follows it. `gene` is the name on an `r` line, where there is one.
BLOCK = np.dtype(
    [(field, np.int64) for field in ("line", "offset", "row", "rows", "gene", "gene_end")]
)

_UNKNOWN_LINE, _OUTSIDE_BLOCK, _FIELD_COUNT, _NOT_A_NUMBER, _STRAND, _RAGGED = range(1, 7)
_PROBLEMS = {
    _UNKNOWN_LINE: 'a MAF line starts with "a", "s", "i", "e", "q", "r" or "#". Give a MAF file.',
    _OUTSIDE_BLOCK: 'this row is in no block. Put an "a" line before it.',
    _FIELD_COUNT: "a row has seven fields: s, source, start, size, strand, source size and text. "
    "Mend it, or copy the file again if it was cut short.",
    _NOT_A_NUMBER: "the start, size and source size must be whole numbers, 0 or more.",
    _STRAND: 'the strand must be "+" or "-".',
    _RAGGED: "this row is not as long as the first row of its block. "
    "Mend it, or copy the file again if it was cut short.",
}
_TAB, _LF, _CR, _SPACE, _HASH, _PLUS, _MINUS, _ZERO = b"\t\n\r #+-0"
_A, _E, _I, _Q, _R, _S = b"aeiqrs"
_TRACK = np.frombuffer(b"track", np.uint8)


@dataclass(frozen=True)
class Batch:
    """Whole blocks of an alignment file, each with at least one row."""

    path: PathLike
    text: Bytes
    blocks: Records  # of BLOCK
    rows: Records  # of ROW
    scores: Ints | None = None  # of the blocks, where the format ranks overlapping ones by score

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


def batch_blocks(path: PathLike, blocks: Iterable[Block]) -> Iterator[Batch]:
    """Batches of the blocks of another alignment format."""
    blocks = iter(blocks)
    while True:
        text, heads, scores = bytearray(), [], []
        rows: list[tuple[int, ...]] = []
        for block in blocks:
            heads.append((block.rows[0].line, len(text), len(rows), len(block.rows), 0, 0))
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
        yield Batch(path, np.frombuffer(text, np.uint8), *tables)


def read_maf(path: PathLike, batch_bytes: int = BATCH_BYTES) -> Iterator[Batch]:
    with open_bytes(path) as stream:
        rest = np.frombuffer(stream.read(3).removeprefix(codecs.BOM_UTF8), np.uint8)
        line, at_end, seen = 1, False, False
        while not at_end:
            if len(rest) >= MAX_BLOCK_BYTES:
                raise InputError(
                    f"{path} line {line}: this block is over {MAX_BLOCK_BYTES:,} bytes, the "
                    "limit. Split it into shorter blocks."
                )
            text = np.empty(len(rest) + max(batch_bytes, len(rest)), np.uint8)
            text[: len(rest)] = rest
            filled = len(rest) + stream.readinto(text.data[len(rest) :])  # type: ignore[attr-defined]
            at_end = filled < len(text)
            text = text[:filled]
            blocks, rows, used, line, problem = _scan(text, line, at_end)
            if problem:
                shown = bytes(text[used : used + 80]).decode(errors="replace").splitlines()[0]
                raise InputError(f"{path} line {line}, {quote(shown)}: {_PROBLEMS[problem]}")
            rest = text[used:]
            if len(rows):
                seen = True
                yield Batch(path, text, blocks[blocks["rows"] > 0], rows)
    if not seen:
        raise InputError(f"{path} holds no aligned rows. Give a MAF file.")


@kernel
def _scan(text: Bytes, line: int, at_end: bool) -> tuple[Records, Records, int, int, int]:
    """Index the blocks that end within `text`, whose first line has the number `line`.

    Returns them and their rows; the offset and number of the first line left unread; and, if that
    line is malformed, its problem.
    """
    blocks, rows = np.zeros(256, BLOCK), np.zeros(1024, ROW)
    n_blocks = n_rows = at = problem = 0
    in_block = False
    fields = np.zeros((8, 2), np.int64)
    while at < len(text):
        n_fields, end = _split_line(text, at, fields)
        kind = text[fields[0, 0]] if n_fields else 0
        word = text[fields[0, 0] : fields[0, 1]]
        if kind == _HASH or not n_fields:
            known = True
        elif len(word) == 1:
            known = kind in (_A, _S, _R, _I, _E, _Q)
        else:
            known, kind = np.array_equal(word, _TRACK), _HASH
        if end >= len(text) - 1 and not at_end and (known or fields[0, 1] == len(text)):
            break  # the line, or its CR LF, may go on in the next batch
        if not known:
            problem = _UNKNOWN_LINE
        elif kind == _A:
            if n_blocks == len(blocks):
                blocks = np.concatenate((blocks, np.zeros(len(blocks), BLOCK)))
            block = blocks[n_blocks]
            block.line, block.offset, block.row = line, at, n_rows
            n_blocks += 1
            in_block = True
        elif kind == _R and in_block:
            block = blocks[n_blocks - 1]
            block.gene, block.gene_end = fields[min(n_fields, 4) - 1]
        elif kind == _S and not in_block:
            problem = _OUTSIDE_BLOCK
        elif kind == _S:
            if n_rows == len(rows):
                rows = np.concatenate((rows, np.zeros(len(rows), ROW)))
            block = blocks[n_blocks - 1]
            problem = _fill_row(text, fields, rows[n_rows]) if n_fields == 7 else _FIELD_COUNT
            if not problem and rows[n_rows].columns != rows[block.row].columns:
                problem = _RAGGED
            rows[n_rows].line = line
            block.rows += 1
            n_rows += 1
        if problem:
            return blocks[:0], rows[:0], at, line, problem
        crlf = end + 1 < len(text) and text[end] == _CR and text[end + 1] == _LF
        at = end + 1 + crlf
        line += 1
    if at_end or not n_blocks:
        return blocks[:n_blocks], rows[:n_rows], at, line, 0
    last = blocks[n_blocks - 1]
    return blocks[: n_blocks - 1], rows[: last.row], last.offset, last.line, 0


@kernel
def _split_line(text: Bytes, at: int, fields: Ints) -> tuple[int, int]:
    """Note where the line's first fields start and end. Returns their count and the line's end."""
    n_fields = 0
    while at < len(text) and text[at] != _LF and text[at] != _CR:
        if text[at] == _SPACE or text[at] == _TAB:
            at += 1
            continue
        start = at
        at += 1
        if n_fields == 6:  # the aligned text is long, so it is skipped with SIMD
            while at + 64 <= len(text) and _is_printable(text[at : at + 64]):
                at += 64
        while at < len(text) and text[at] > _SPACE:
            at += 1
        if n_fields < len(fields):
            fields[n_fields, 0], fields[n_fields, 1] = start, at
        n_fields += 1
    return n_fields, at


@kernel
def _is_printable(text: Bytes) -> bool:
    lowest = np.uint8(255)
    for i in range(64):
        lowest = min(lowest, text[i])
    return bool(lowest > _SPACE)


@kernel
def _fill_row(text: Bytes, fields: Ints, row: Any) -> int:
    row.source, row.source_end = fields[1, 0], fields[1, 1]
    row.start = _whole_number(text, fields[2, 0], fields[2, 1])
    row.length = _whole_number(text, fields[3, 0], fields[3, 1])
    row.source_size = _whole_number(text, fields[5, 0], fields[5, 1])
    row.text, row.columns = fields[6, 0], fields[6, 1] - fields[6, 0]
    strand = text[fields[4, 0]]
    row.minus = strand == _MINUS
    if min(row.start, row.length, row.source_size) < 0:
        return _NOT_A_NUMBER
    if fields[4, 1] - fields[4, 0] != 1 or (strand != _PLUS and strand != _MINUS):
        return _STRAND
    return 0


@kernel
def _whole_number(text: Bytes, start: int, end: int) -> int:
    """The number that these digits spell, or -1."""
    number = 0
    for at in range(start, end):
        digit = text[at] - _ZERO
        if not 0 <= digit <= 9 or end - start > 15:
            return -1
        number = 10 * number + digit
    return number
