"""UCSC chain files: pairwise alignments as runs of gapless blocks, without their bases."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.blocks import parse_score
from clustersel.formats.files import PathLike, read_lines
from clustersel.jit import Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.sequences import offsets_of


@dataclass(frozen=True)
class Side:
    """Where a chain's blocks lie in one of its two genomes."""

    chrom: str
    size: int
    minus: bool
    starts: Ints  # of each block, counted on this side's strand

    def plus_starts(self, lengths: Ints) -> Ints:
        """The starts of the blocks, which have these lengths, counted on the plus strand."""
        return self.size - self.starts - lengths if self.minus else self.starts


@dataclass(frozen=True)
class Chain:
    """One chain: its header's line number, its score, its two sides and its blocks' lengths."""

    line: int
    score: int
    target: Side
    query: Side
    lengths: Ints


def read_chains(path: PathLike) -> Iterator[Chain]:
    header: tuple[int, list[str]] | None = None
    numbers: list[str] = []
    line = 0
    for line, text in read_lines(path):
        fields = text.split()
        if header is None and fields[0] == "chain" and len(fields) in (12, 13):
            header, numbers = (line, fields), []
        elif header is not None and len(fields) == 3:
            numbers += fields
        elif header is not None and len(fields) == 1:
            yield _build(path, *header, [*numbers, *fields, "0", "0"])
            header = None
        else:
            expected = "a block of one or three numbers" if header else 'a "chain" header'
            raise InputError(
                f"{path} line {line}: expected {expected}, found {quote(text)}. Give a chain file."
            )
    if header is not None or not line:
        raise InputError(f"{path} does not end with a whole chain. Copy it again.")


def _build(path: PathLike, line: int, header: list[str], numbers: list[str]) -> Chain:
    try:
        blocks = np.array(numbers, np.int64).reshape(-1, 3)
        if not 0 <= blocks.min() <= blocks.max() <= MAX_POSITION:
            raise ValueError(line)
        lengths, target_gaps, query_gaps = blocks.T
        target = _side(header[2:7], lengths + target_gaps)
        query = _side(header[7:12], lengths + query_gaps)
        return Chain(line, parse_score(header[1]), target, query, lengths)
    except (ValueError, OverflowError):
        raise InputError(
            f"{path} line {line}: this chain's numbers are malformed, or its blocks do not add up "
            "to its ends. Copy the file again."
        ) from None


def _side(fields: list[str], steps: Ints) -> Side:
    chrom, size, strand, start, end = fields
    edges = int(start) + offsets_of(steps)
    fits = 0 <= int(start) <= edges[-1] == int(end) <= int(size) <= MAX_POSITION
    if not fits or strand not in ("+", "-"):
        raise ValueError(fields)
    return Side(chrom, int(size), strand == "-", edges[:-1])
