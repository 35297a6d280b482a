"""MAF alignments, read as a stream of batches of whole blocks that keep the file's own bytes."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.blocks import BATCH_BYTES, BLOCK, MAX_BLOCK_BYTES, ROW, Batch, Bookmark
from clustersel.formats.byte_ranges import ByteRange, open_range
from clustersel.formats.files import PathLike, open_bytes
from clustersel.jit import Bytes, Ints, Records, lean_kernel
from clustersel.jit.bits import WINDOW, find_byte, lowest_bit, popcount

_UNKNOWN_LINE, _OUTSIDE_BLOCK, _FIELD_COUNT, _NOT_A_NUMBER, _STRAND, _RAGGED = range(1, 7)
_PROBLEMS = {
    _UNKNOWN_LINE: 'a MAF line starts with "#", or a letter such as "a" or "s". Give a MAF file.',
    _OUTSIDE_BLOCK: 'this row is in no block. Put an "a" line before it.',
    _FIELD_COUNT: "a row has seven fields: s, source, start, size, strand, source size and text. "
    "Mend it, or copy the file again if it was cut short.",
    _NOT_A_NUMBER: "the start, size and source size must be whole numbers, 0 or more.",
    _STRAND: 'the strand must be "+" or "-".',
    _RAGGED: "this row is not as long as the first row of its block. "
    "Mend it, or copy the file again if it was cut short.",
}
_TAB, _LF, _CR, _SPACE, _HASH, _PLUS, _MINUS, _ZERO = b"\t\n\r #+-0"
_A, _R, _S, _Z = b"arsz"
_TRACK = np.frombuffer(b"track", np.uint8)
_BLOCK_START = re.compile(rb"[\r\n][ \t]*a[ \t\r\n]")
_SHORTEST_ROW = len("s x 0 0 + 0 -")


class NoRowsError(InputError):
    """A MAF file has no block, as that of a scaffold to which nothing aligns."""


def read_maf(
    path: PathLike, batch_bytes: int = BATCH_BYTES, bookmark: Bookmark | None = None
) -> Iterator[Batch]:
    """The whole file; or, from a batch's `bookmark`, the very batches that followed it."""
    with open_bytes(path) as stream:
        if bookmark:
            stream.seek(bookmark.offset)
            yield from _read_batches(
                path, stream, stream.read(bookmark.ahead), bookmark, batch_bytes
            )
            return
        start, seen = stream.read(3), False
        first = start.removeprefix(codecs.BOM_UTF8)
        place = Bookmark(len(start) - len(first), 1, len(first))
        for batch in _read_batches(path, stream, first, place, batch_bytes):
            seen = True
            yield batch
    if not seen:
        raise NoRowsError(f"{path} holds no aligned rows. Give a MAF file.")


def read_maf_range(
    path: Path, span: ByteRange, first_line: int = 1, batch_bytes: int = BATCH_BYTES
) -> Iterator[Batch]:
    """The blocks whose "a" line follows a line end in the range. So ranges that tile a file share
    out its blocks. `first_line` is the number that the first block's line is given."""
    with open_range(path, span) as (stream, size):
        if span.start == 0:
            first = (start := stream.read(3)).removeprefix(codecs.BOM_UTF8)
            offset = len(start) - len(first)
        else:
            offset, first = _find_block(stream, size)
        if offset <= size:
            place = Bookmark(offset, first_line, len(first))
            yield from _read_batches(path, stream, first, place, batch_bytes, size)


def first_line_of(path: Path, span: ByteRange) -> int:
    """The number in the whole file of a range's first block's line. It reads all that is before."""
    if span.start == 0:
        return 1
    with open_range(path, span) as (stream, size):
        offset, _ = _find_block(stream, size)
    with open_range(path, ByteRange(0, span.start)) as (stream, before):
        text = io.TextIOWrapper(stream, "latin-1", newline="")
        lines, left, last = 1, before + offset, ""
        while left and (some := text.read(min(left, BATCH_BYTES))):
            lines += some.count("\n") + some.count("\r") - (last + some).count("\r\n")
            left, last = left - len(some), some[-1]
    return lines


def _find_block(stream: BinaryIO, size: int) -> tuple[int, bytes]:
    """The offset of the first "a" line after a line end, and what has been read from there on.

    The offset is over `size` if no such line end comes before that.
    """
    offset, text = 0, b""
    while offset <= size and (more := stream.read(1 << 16)):
        if found := _BLOCK_START.search(text := text + more):
            return offset + found.start() + 1, text[found.start() + 1 :]
        offset, text = offset + max(len(text) - WINDOW, 0), text[-WINDOW:]
    return size + 1, b""


def _read_batches(
    path: PathLike,
    stream: BinaryIO,
    first: bytes,
    place: Bookmark,
    batch_bytes: int,
    last_offset: int = 1 << 62,
) -> Iterator[Batch]:
    """Batches from the text that starts with `first` and goes on in `stream`, and which lies at
    `place`. They end with the last block that starts at or before `last_offset`."""
    rest, (offset, line, _), at_end = np.frombuffer(first, np.uint8), place, False
    while not at_end and offset <= last_offset:
        if len(rest) >= MAX_BLOCK_BYTES:
            raise InputError(
                f"{path} line {line}: this block is over {MAX_BLOCK_BYTES:,} bytes, the "
                "limit. Split it into shorter blocks."
            )
        wanted = min(batch_bytes, last_offset - offset + (1 << 16))
        room = min(len(rest) + max(wanted, len(rest)), MAX_BLOCK_BYTES)
        text = np.empty(room + WINDOW, np.uint8)
        text[: len(rest)] = rest
        size = len(rest) + stream.readinto(text.data[len(rest) : room])  # type: ignore[attr-defined]
        text[size : size + WINDOW], at_end = _LF, size < room  # the kernels read past the end
        blocks, rows, used, line, problem = _index(text[:size], line, at_end)
        if problem:
            shown = bytes(text[used:size][:80]).decode(errors="replace").splitlines()[0]
            raise InputError(f"{path} line {line}, {quote(shown)}: {_PROBLEMS[problem]}")
        blocks = blocks[(blocks["rows"] > 0) & (blocks["offset"] <= last_offset - offset)]
        rest, offset = text[used:size], offset + int(used)
        if len(blocks):
            rows = rows[: blocks["row"][-1] + blocks["rows"][-1]]
            yield Batch(path, text, blocks, rows, None, Bookmark(offset, int(line), len(rest)))


def _index(text: Bytes, line: int, at_end: bool) -> tuple[Records, Records, int, int, int]:
    """Index the blocks that end within `text`, whose first line has the number `line`.

    Returns them and their rows; the offset and number of the first line left unread; and, if that
    line is malformed, its problem.
    """
    most = min(_count_line_ends(text), len(text) // _SHORTEST_ROW) + 2
    blocks, rows, edges = np.empty(most, BLOCK), np.empty(most, ROW), np.empty(16, np.int64)
    n_blocks, n_rows, used, line, problem = _scan(text, line, at_end, blocks, rows, edges)
    if n_blocks and not (at_end or problem):  # the last block may go on in the next batch
        n_blocks -= 1
        n_rows, used, line = blocks[n_blocks][["row", "offset", "line"]].tolist()
    return blocks[:n_blocks], rows[:n_rows], used, line, problem


@lean_kernel
def _count_line_ends(text: Bytes) -> int:
    count = 0
    for at in range(0, len(text), WINDOW):
        count += popcount(find_byte(text, at, _LF) | find_byte(text, at, _CR))
    return count


@lean_kernel
def _scan(
    text: Bytes, line: int, at_end: bool, blocks: Records, rows: Records, edges: Ints
) -> tuple[int, int, int, int, int]:
    n_blocks = n_rows = at = problem = 0
    while at < len(text):
        n_fields, end = _split_line(text, at, edges)
        kind = _kind_of(text[edges[0] : edges[1]]) if n_fields else _HASH
        if end >= len(text) - 1 and not at_end and (kind or edges[1] == len(text)):
            break  # the line, or its CR LF, may go on in the next batch
        if kind == _A:
            n_blocks += n_blocks == 0 or blocks[n_blocks - 1].rows > 0
            block = blocks[n_blocks - 1]
            block.line, block.offset, block.row = line, at, n_rows
            block.rows = block.gene = block.gene_end = 0
        elif kind == _R and n_blocks:
            block, name = blocks[n_blocks - 1], 2 * min(n_fields - 1, 3)
            block.gene, block.gene_end = edges[name], edges[name + 1]
        elif kind == _S and n_blocks:
            block, row = blocks[n_blocks - 1], rows[n_rows]
            problem = _fill_row(text, edges, row) if n_fields == 7 else _FIELD_COUNT
            if not problem and row.columns != rows[block.row].columns:
                problem = _RAGGED
            row.line = line
            block.rows += 1
            n_rows += 1
        elif kind == _S or not kind:
            problem = _OUTSIDE_BLOCK if kind else _UNKNOWN_LINE
        if problem:
            break
        at = end + 1 + (end + 1 < len(text) and text[end] == _CR and text[end + 1] == _LF)
        line += 1
    return n_blocks, n_rows, at, line, problem


@lean_kernel
def _split_line(text: Bytes, at: int, edges: Ints) -> tuple[int, int]:
    """Note where each of the line's first fields starts and ends. Returns the count of fields,
    and the line's end."""
    n_edges, after_blank = 0, 1
    while True:
        ends = find_byte(text, at, _LF) | find_byte(text, at, _CR)
        blanks = ends | find_byte(text, at, _SPACE) | find_byte(text, at, _TAB)
        changes = (blanks ^ (blanks << 1 | after_blank)) & (ends ^ ends - 1)
        while changes:
            edges[np.uint64(min(n_edges, len(edges) - 1))] = at + lowest_bit(changes)
            n_edges, changes = n_edges + 1, changes & changes - 1
        if ends:
            return n_edges // 2, at + lowest_bit(ends)
        at, after_blank = at + WINDOW, blanks >> WINDOW - 1 & 1


@lean_kernel
def _kind_of(word: Bytes) -> int:
    """A line's letter, from its first word; "#" if it is to be passed over; 0 if it is not MAF.

    The specification lets a reader ignore the letters that it does not know, such as LAST's "p".
    """
    if len(word) == 1 and _A <= word[0] <= _Z:
        return int(word[0])
    is_track = len(word) == len(_TRACK)
    for i in range(len(_TRACK) if is_track else 0):
        is_track &= word[i] == _TRACK[i]
    return _HASH if is_track or word[0] == _HASH else 0


@lean_kernel
def _fill_row(text: Bytes, edges: Ints, row: Any) -> int:
    row.source, row.source_end = edges[2], edges[3]
    row.start = _whole_number(text, edges[4], edges[5])
    row.length = _whole_number(text, edges[6], edges[7])
    row.source_size = _whole_number(text, edges[10], edges[11])
    row.text, row.columns = edges[12], edges[13] - edges[12]
    strand = text[edges[8]]
    row.minus = strand == _MINUS
    if min(row.start, row.length, row.source_size) < 0:
        return _NOT_A_NUMBER
    if edges[9] - edges[8] != 1 or (strand != _PLUS) & (strand != _MINUS):
        return _STRAND
    return 0


@lean_kernel
def _whole_number(text: Bytes, start: int, end: int) -> int:
    """The number that these digits spell, or -1."""
    number = 0
    for at in range(np.uint64(start), np.uint64(end)):
        digit = text[at] - _ZERO
        if not 0 <= digit <= 9 or end - start > 15:
            return -1
        number = 10 * number + digit
    return number
