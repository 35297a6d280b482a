"""Checks that a bgzipped file is whole, and that its index is its own.

htslib makes neither when it reads a region: it just finds no records. The layouts are those of the
SAM, tabix and CSI specifications.
"""

import gzip
import io
import re
import struct
import zlib
from pathlib import Path
from typing import Any

from clustersel.errors import InputError
from clustersel.formats.files import reading

BLOCK_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00", re.DOTALL)

_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # an empty block
_TABIX_DEPTH = 5  # levels of bins
_TABIX_SETTINGS = 28  # bytes, before the chromosomes' names


def is_whole_bgzf(path: Path) -> bool:
    return all(_looks_like_bgzf(path))


def require_whole(path: Path) -> None:
    """Refuse a bgzipped file that lacks its last block. Any other kind of file passes."""
    if _looks_like_bgzf(path) == (True, False):
        raise InputError(f"{path} is cut short: it lacks bgzip's last block. Copy it again.")


def _looks_like_bgzf(path: Path) -> tuple[bool, bool]:
    """Whether a file starts as a bgzipped one does, and whether it ends so."""
    with reading(path), path.open("rb") as stream:
        first = stream.read(len(_END))
        stream.seek(-len(first), io.SEEK_END)
        return bool(BLOCK_HEADER.match(first)), stream.read() == _END


def read_index(path: Path, index: Path) -> list[str]:
    """The chromosomes that the index of a VCF names. That of a BCF names none.

    An index is the file's own if its last record ends where the file does. Dates cannot tell,
    since copying changes them.
    """
    remedy = f"Make it again with `bcftools index -f {path.name}`, after removing it."
    with reading(index):
        packed = index.read_bytes()
    try:
        names, end = _parse_index(io.BytesIO(gzip.decompress(packed)))
    except (OSError, EOFError, ValueError, zlib.error, struct.error):
        raise InputError(f"{index} is damaged. {remedy}") from None
    if end and not _ends_at(path, *divmod(end, 1 << 16)):
        raise InputError(f"{index} is the index of another version of {path.name}. {remedy}")
    return names


def _parse_index(stream: io.BytesIO) -> tuple[list[str], int]:
    """The chromosomes' names, and the virtual offset at which the last record ends."""

    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))

    magic = stream.read(4)
    if is_tabix := magic == b"TBI\1":
        depth, (chromosomes, *_, size) = _TABIX_DEPTH, take("8i")
        names = stream.read(size)
    elif magic == b"CSI\1":
        _, depth, size = take("3i")
        names, (chromosomes,) = stream.read(size)[_TABIX_SETTINGS:], take("i")
    else:
        raise ValueError(magic)
    bins, end = (8 ** (depth + 1) - 1) // 7, 0  # a bin past these holds counts, not offsets
    for _ in range(chromosomes):
        for _ in range(*take("i")):
            number, *_, chunks = take("Ii" if is_tabix else "IQi")
            offsets = take(f"{2 * chunks}Q")
            end = max([end, *offsets]) if number < bins else end
        if is_tabix:
            take(f"{take('i')[0]}Q")  # the linear index
    return names.decode().split("\0")[:-1], end


def _ends_at(path: Path, block: int, offset: int) -> bool:
    """Whether the content ends `offset` bytes into the block that starts at byte `block`."""
    with reading(path), path.open("rb") as stream:
        stream.seek(block)
        try:
            rest = gzip.GzipFile(fileobj=stream).read(offset + (1 << 16))
        except (OSError, EOFError, zlib.error):
            return False
    return block <= path.stat().st_size and len(rest) >= offset and not rest[offset:].strip()
