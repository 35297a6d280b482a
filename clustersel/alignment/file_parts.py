"""Sharing alignment files among tasks: a large file by ranges of bytes, small ones in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clustersel.alignment.readers import AlignmentFile, Naming
from clustersel.formats.byte_ranges import ByteRange, can_be_divided, is_plain
from clustersel.formats.files import reading

LEAST_RANGE = 1 << 25  # bytes of text, which take a task about a tenth of a second
_MOST_RANGE = 1 << 29
_RANGES = 512  # of one file, as far as those two sizes allow
_PACKING = 4  # bytes of text for each byte of a bgzipped file
_BATCHES = 64  # so many files, or fewer, get a task each


@dataclass(frozen=True)
class FilePart:
    """What one task parses: whole files, or a range of one."""

    files: dict[int, Path]  # by their places in the list of all
    span: ByteRange | None = None

    @property
    def label(self) -> str:
        return f"{min(self.files)}" + (f"-{self.span.start}" if self.span else "")


def divide_files(paths: Sequence[Path], naming: Naming) -> Iterator[FilePart]:
    """The parts, in the order of the files. Replacing one file changes only the parts near it."""
    step = -(-len(paths) // _BATCHES)
    for first in range(0, len(paths), step):
        batch, filled = dict[int, Path](), 0
        for number, path in enumerate(paths[first : first + step], first):
            with reading(path):
                size = path.stat().st_size
            if batch and filled + size > LEAST_RANGE // _PACKING:
                yield FilePart(batch)
                batch, filled = {}, 0
            if spans := _ranges(path, size, naming):
                yield from (FilePart({number: path}, span) for span in spans)
            else:
                batch[number], filled = path, filled + size
        if batch:
            yield FilePart(batch)


def _ranges(path: Path, size: int, naming: Naming) -> list[ByteRange]:
    """Those of a MAF file that is large enough to divide, and is plain or bgzipped; else none."""
    if size < 2 * LEAST_RANGE // _PACKING or not can_be_divided(path):
        return []
    packing = 1 if is_plain(path) else _PACKING
    count = size * packing // min(max(size * packing // _RANGES, LEAST_RANGE), _MOST_RANGE)
    if count < 2 or not AlignmentFile.recognise(path, naming.roster.names).is_maf:
        return []
    return [ByteRange(size * i // count, size * (i + 1) // count) for i in range(count)]
