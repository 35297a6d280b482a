"""Occurrences as a table, a BED file and a bigWig file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustersel.formats.bigwig import format_bigwig
from clustersel.formats.table import Coded, format_table
from clustersel.jit import Records
from clustersel.retention.occurrences.places import Places
from clustersel.sequence.intervals import off_line, on_line, spread


@dataclass(frozen=True)
class Names:
    """The names that the numbers in rows of the types ROW and TARGET stand for."""

    motifs: Sequence[str]
    places: Places

    def columns(self, rows: Records) -> dict[str, Any]:
        """The rows as columns for `format_table`."""
        names = {
            "motif": self.motifs,
            "chrom": [*self.places.chroms, ""],
            "strand": ".+-",
            "gene": [*self.places.genes, ""],
        }
        return {
            field: Coded(list(names[field]), rows[field]) if field in names else rows[field]
            for field in rows.dtype.names or ()
        }

    def arrays(self, rows: Records) -> dict[str, Any]:
        """The same columns, with their names spelled out."""
        columns = self.columns(rows).items()
        return {name: own.spelled() if isinstance(own, Coded) else own for name, own in columns}

    def bed(self, rows: Records) -> Iterator[str]:
        """The text of a sorted BED file, whose score is 1,000 times the posterior."""
        rows = self._sorted(rows)
        columns, motifs = self.columns(rows), [re.sub(r'[\s"]+', "_", x) for x in self.motifs]
        bed = {name: columns[name] for name in ("chrom", "start", "end")}
        bed |= {
            "name": Coded(motifs, rows["motif"]),
            "score": np.rint(1000 * rows["retained"]).astype(int),
        }
        return format_table(bed | {"strand": columns["strand"]}, header=False)

    def bigwig(self, rows: Records) -> bytes:
        """A bigWig file, in which each base has the highest posterior of the copies that hold
        it."""
        rows, ranks = rows[rows["chrom"] >= 0], self._chrom_ranks()
        firsts, lasts = (on_line(ranks[rows["chrom"]], rows[end]) for end in ("start", "end"))
        edges = np.unique([firsts, lasts])
        first, stop = edges.searchsorted(firsts), edges.searchsorted(lasts)
        highest = np.full(len(edges), -1, np.float32)
        np.maximum.at(highest, spread(first, stop - first), rows["retained"].repeat(stop - first))
        covered = np.flatnonzero(highest >= 0)
        (numbers, starts), ends = off_line(edges[covered]), off_line(edges[covered + 1])[1]
        chroms = np.array(sorted(self.places.chroms), object)[numbers]
        return format_bigwig(self.places.sizes(), chroms, starts, ends, highest[covered])

    def _sorted(self, rows: Records) -> Records:
        """The rows that have coordinates, as `sort -k1,1 -k2,2n` would order them."""
        rows = rows[rows["chrom"] >= 0]
        return rows[
            np.argsort(on_line(self._chrom_ranks()[rows["chrom"]], rows["start"]), kind="stable")
        ]

    def _chrom_ranks(self) -> Any:
        return np.argsort(np.argsort(np.array(self.places.chroms, object)))
