"""Other names of chromosomes: UCSC's chromAlias files, and NCBI's assembly reports."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from clustersel.errors import InputError, examples
from clustersel.formats.files import PathLike
from clustersel.formats.rows import read_rows
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci

_REPORT_WIDTH = 10
_REPORT_NAMES = (0, 4, 6, 9)  # the submitter's, GenBank's, RefSeq's and UCSC's


@dataclass(frozen=True)
class Renaming:
    """Gives each chromosome its name in one style. A name that it does not know is kept."""

    names: Mapping[str, str] = field(default_factory=dict)  # by the key of any other name

    def __call__(self, name: str) -> str:
        return self.names.get(chrom_key(name), name) if self.names else name

    def of_loci(self, loci: Loci) -> Loci:
        return replace(loci, chroms=np.array(list(map(self, loci.chroms)), object))


SAME_NAMES = Renaming()


def renaming(path: PathLike | None, known_names: Collection[str]) -> Renaming:
    """The renaming that a file of aliases gives, to the style of `known_names`.

    Each row of the file holds the names of one chromosome, and each column is one style. Without a
    file, nothing is renamed.
    """
    if path is None:
        return SAME_NAMES
    rows = [
        [fields[i] for i in _REPORT_NAMES] if len(fields) == _REPORT_WIDTH else fields
        for _, fields in read_rows(path)
    ]
    known = {chrom_key(name): name for name in known_names}
    columns = [i for row in rows for i, name in enumerate(row) if chrom_key(name) in known]
    if not columns:
        raise InputError(
            f"{path} lists none of the chromosomes {examples(known_names, 3)}. Give the "
            "chromAlias file or the assembly report of that assembly."
        )
    column = int(np.bincount(columns).argmax())
    named = (row for row in rows if row[column : column + 1] not in ([], [""], ["na"]))
    return Renaming(
        {chrom_key(name): row[column] for row in named for name in row if name not in ("", "na")}
        | known
    )
