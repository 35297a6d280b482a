"""axt pairwise alignments: a summary line, the target's text and the query's."""

from collections.abc import Iterator

from clustersel.errors import InputError, quote
from clustersel.formats.blocks import MAX_BLOCK_BYTES, Block, Row, parse_score
from clustersel.formats.files import Line, PathLike, read_lines
from clustersel.sequence.intervals import MAX_POSITION


def read_axt(path: PathLike, target: str, query: str) -> Iterator[Block]:
    """Yield the blocks of an axt file, between the species `target` and `query`.

    The file itself names no species. It counts from 1, and gives no sizes of chromosomes.
    """
    lines, line = read_lines(path, MAX_BLOCK_BYTES), 0
    for line, summary in lines:
        upper, lower = (next(lines, (line, "")) for _ in range(2))
        try:
            _, *places, strand, score = summary.split()
            rows = [
                _row(target, places[:3], "+", upper),
                _row(query, places[3:], strand, lower),
            ]
            block = Block(parse_score(score), rows)
        except ValueError:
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
    if not line:
        raise InputError(f"{path} holds no aligned blocks. Give an axt file.")


def _row(species: str, place: list[str], strand: str, text: Line) -> Row:
    chrom, first, last = place
    start, end = int(first) - 1, int(last)
    if strand not in ("+", "-") or not 0 <= start <= end < MAX_POSITION:
        raise ValueError(place)
    source = f"{species}.{chrom}"
    return Row(text[0], source, start, end - start, strand == "-", MAX_POSITION, text[1])
