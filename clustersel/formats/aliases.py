"""Other names of chromosomes: UCSC's chromAlias files, and NCBI's assembly reports."""

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import read_rows
from clustersel.sequence.intervals import chrom_key

_REPORT_WIDTH = 10
_REPORT_NAMES = (0, 4, 6, 9)  # the submitter's, GenBank's, RefSeq's and UCSC's


def read_aliases(path: PathLike, example: str) -> dict[str, str]:
    """For the key of every name in the file, that chromosome's name in the style of `example`.

    Each row holds the names of one chromosome, and each column is one style.
    """
    rows = [
        [fields[i] for i in _REPORT_NAMES] if len(fields) == _REPORT_WIDTH else fields
        for _, fields in read_rows(path)
    ]
    columns = (
        i for row in rows for i, name in enumerate(row) if chrom_key(name) == chrom_key(example)
    )
    if (column := next(columns, None)) is None:
        raise InputError(
            f"{path} does not list {quote(example)}, a chromosome of the alignment. Give the "
            "chromAlias file or the assembly report of the reference's assembly."
        )
    named = (row for row in rows if row[column : column + 1] not in ([], [""], ["na"]))
    return {chrom_key(name): row[column] for row in named for name in row}
