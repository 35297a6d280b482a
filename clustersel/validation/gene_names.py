"""Matching a run's names of transcripts or genes with those of the evidence."""

import logging
import re
from collections.abc import Collection, Sequence

import pandas as pd

from clustersel.errors import InputError, examples
from clustersel.formats.files import PathLike
from clustersel.formats.gene_tables import read_name_pairs

log = logging.getLogger("clustersel")


class GeneNames:
    """Matches names of genes across files, and keeps count of how many matched in each.

    Versions, as in ENST01.2, are ignored.
    """

    def __init__(self, gene_map: PathLike | None):
        self._genes = {_plain(a): b for a, b in read_name_pairs(gene_map)} if gene_map else {}
        self._counts: list[tuple[str, int, int]] = []

    def gene_of(self, name: str) -> str:
        """The gene that --gene-map gives for a name, or else the name."""
        return self._genes.get(_plain(name), name)

    def match(self, names: Sequence[str], known: Collection[str], source: PathLike) -> list[str]:
        """Each name's gene as the evidence spells it, or "" where that lacks it."""
        spelled = {_plain(name): name for name in known} | {name: name for name in known}
        genes = list(map(self.gene_of, names))
        matched = [spelled.get(gene) or spelled.get(_plain(gene), "") for gene in genes]
        distinct = dict(zip(names, matched, strict=True))
        count = sum(map(bool, distinct.values()))
        if not count:
            raise InputError(
                f"{source} has none of the run's genes, such as {examples(genes, 3)}; it has "
                f"{examples(known, 3)}. Give --gene-map, a table from the first names to the "
                "second."
            )
        log.info("%s: %d of the run's %d names matched.", source, count, len(distinct))
        self._counts.append((str(source), len(distinct), count))
        return matched

    def table(self) -> pd.DataFrame:
        """For each file that was matched, the number of names and how many of them it had."""
        return pd.DataFrame(self._counts, columns=["evidence", "names", "matched"])


def _plain(name: str) -> str:
    return re.sub(r"^((?:ENS|[NX][MR]_)\w+)\.\d+$", r"\1", name)
