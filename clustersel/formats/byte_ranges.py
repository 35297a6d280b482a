"""Reading a plain or a bgzipped file from any place in it, so that tasks can share one file."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from isal import igzip
from xopen import xopen

from clustersel.formats.bgzf import BLOCK_HEADER, is_whole_bgzf
from clustersel.formats.files import open_bytes, reading

_LARGEST_BLOCK = 1 << 16  # of bgzip's, in bytes
_PACKED_SAMPLE = 1 << 21


class ByteRange(NamedTuple):
    """Bytes of a file as it lies on the disk. Its text is that of the bgzip blocks that start in
    it, if the file has such blocks."""

    start: int
    stop: int


def is_plain(path: Path) -> bool:
    """Whether the file is not compressed."""
    with open_bytes(path) as text, path.open("rb") as raw:
        return text.read(64) == raw.read(64)


def can_be_divided(path: Path) -> bool:
    return is_plain(path) or is_whole_bgzf(path)


def text_size(path: Path) -> float:
    """About how many bytes of text a file holds, from how its start is packed."""
    if is_plain(path):
        return path.stat().st_size
    with reading(path), path.open("rb") as raw:
        packed, size = raw.read(_PACKED_SAMPLE), 0
    with suppress(EOFError), xopen(io.BytesIO(packed), "rb", threads=0) as text:
        while some := text.read(1 << 16):
            size += len(some)
    return size * path.stat().st_size / len(packed)


@contextmanager
def open_range(path: Path, span: ByteRange) -> Iterator[tuple[BinaryIO, int]]:
    """The file's text from the start of a range to its very end, and how much of it is the
    range's own."""
    with reading(path), path.open("rb") as raw:
        if not is_whole_bgzf(path):
            raw.seek(span.start)
            yield raw, span.stop - span.start
            return
        raw.seek(span.start)
        found = re.search(BLOCK_HEADER, raw.read(2 * _LARGEST_BLOCK))
        first = at = span.start + found.start() if found else raw.tell()
        size = 0
        while found and at < span.stop:  # each block states its own size, and that of its text
            raw.seek(at + 16)
            at += 1 + int.from_bytes(raw.read(2), "little")
            raw.seek(at - 4)
            size += int.from_bytes(raw.read(4), "little")
        raw.seek(first)
        yield cast(BinaryIO, igzip.IGzipFile(fileobj=raw)), size
