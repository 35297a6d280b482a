"""axt pairwise alignments: a summary line, the target's text and the query's."""

from collections.abc import Iterator

from clustersel.errors import InputError, quote
from clustersel.formats.blocks import MAX_BLOCK_BYTES, Block, Row
from clustersel.formats.files import PathLike, read_lines
from clustersel.sequence.intervals import MAX_POSITION


def read_axt(path: PathLike, target: str, query: str) -> Iterator[Block]:
    """The file names no species, so the caller does. It counts from 1, and gives no sizes."""
    lines = read_lines(path, MAX_BLOCK_BYTES)
    for line, summary in lines:
        texts = [next(lines, (line, "")) for _ in range(2)]
        try:
            _, *fields, strand, score = summary.split()
            sides = zip(
                (target, query), (fields[:3], fields[3:]), ("+", strand), texts, strict=True
            )
            rows = [
                Row(
                    at,
                    f"{species}.{chrom}",
                    int(a) - 1,
                    int(b) - int(a) + 1,
                    sign == "-",
                    MAX_POSITION,
                    text,
                )
                for species, (chrom, a, b), sign, (at, text) in sides
            ]
            if strand not in ("+", "-") or not all(
                0 <= r.start <= r.start + r.length < r.source_size for r in rows
            ):
                raise ValueError(summary)
            block = Block(round(float(score)), rows)
        except (ValueError, OverflowError):
            raise InputError(
                f"{path} line {line}: expected an axt summary of nine fields, found "
                f"{quote(summary)}. Mend the line."
            ) from None
        if not 0 < len(rows[0].text) == len(rows[1].text):
            raise InputError(
                f"{path} line {line}: two texts of one length must follow this summary. Copy the "
                "file again if it was cut short."
            )
        yield block
