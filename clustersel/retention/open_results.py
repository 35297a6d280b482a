"""A finished retention run, opened for queries."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.engine.record import Record
from clustersel.errors import InputError, examples, quote
from clustersel.formats.motifs import parse_iupac, read_motifs, read_patterns
from clustersel.formats.newick import parse_newick
from clustersel.jit import Floats
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import Store, rows_of, variables
from clustersel.store.layouts.retention import Assembled, AssembledNames, Retention

Row = Mapping[Any, Any]


class FinishedScan:
    def __init__(self, folder: Path):
        self.folder, self.results = folder, Store(folder / "results.zarr")
        self.attributes = self.results.attributes("retention")
        self.record = Record.load(folder)
        self.both_strands: bool = self.record.parameters["both_strands"]

    @cached_property
    def alignment(self) -> StoredAlignment:
        tree = parse_newick(self.attributes["tree"], str(self.folder))
        path = self.folder / "alignment.zarr"
        if not path.exists():
            path = self.record.unchanged_input("alignment") or path
        masked = self.record.parameters["mask_repeats"]
        return open_alignment(Store(path), tree.species, None, tree, masked)

    @cached_property
    def patterns(self) -> list[Pattern] | None:
        path = self.record.unchanged_input("motifs")
        given = self.record.parameters
        return read_patterns(path, given["threshold"], given.get("threshold_p")) if path else None

    def pattern(self, text: str) -> Pattern:
        """The motif that a user names: one of the run's file of motifs, IUPAC letters, or the
        assembled motif that resembles a known one.

        A word of a motif's name is enough, such as its ID, if no other motif has that word.
        """
        given = self.patterns or []
        named = [x for x in given if x.name == text]
        named = named or [x for x in given if text.lower() in x.name.lower().split()]
        if len(named) > 1:
            fitting = examples(x.name for x in named)
            raise InputError(f"{quote(text)} could be any of {fitting}. Give a whole name.")
        if named:
            return named[0]
        try:
            return Pattern.of_iupac(text, parse_iupac(text, "MOTIF"))
        except InputError:
            if row := named_after(text, self._assembled()):
                return self.pattern(row["motif"])
            raise

    def _assembled(self) -> list[Row]:
        """The rows of assembled.tsv, the least P first."""
        columns = self.results.table(variables(Assembled) + variables(AssembledNames), "assembled_")
        return sorted(rows_of(columns), key=lambda row: row["p"])

    def significant(self) -> list[str]:
        """The names of the given or assembled motifs with q < 0.05, the least P first."""
        layout = Retention if self.patterns else Assembled
        table = self.results.table([layout.MOTIF, layout.P, layout.Q], "assembled_")
        if "q" not in table or not np.any(table["q"] < SIGNIFICANT):
            raise InputError(
                f"{self.folder} has no assembled or given motif with q < {SIGNIFICANT}. Name the "
                "motifs that you want."
            )
        order = np.argsort(table["p"], kind="stable")
        return list(table["motif"][order[table["q"][order] < SIGNIFICANT]])


def known_name(row: Row) -> str:
    """The known motif that a motif resembles more than chance explains, or an empty text."""
    name = row.get("known_motif", row.get("matches"))
    return name if isinstance(name, str) and row.get("known_p", 0) < SIGNIFICANT else ""


def named_after(text: str, assembled: Sequence[Row]) -> Row | None:
    """The first assembled motif that resembles the known one with this name, or word of a name.

    It is an error if the only likeness is one that chance would explain.
    """
    nearest = []
    for row in assembled:
        name = str(row.get("known_motif", row.get("matches", ""))).lower()
        if name and text.lower() in [name, *name.split()]:
            if known_name(row):
                return row
            nearest.append(row)
    if nearest and "known_p" in (row := nearest[0]):
        raise InputError(
            f"{row['motif']} is nearest to {quote(text)}, but no nearer than chance would explain "
            f"(P = {row['known_p']:.2g}). Give these letters if it is the motif that you mean."
        )
    return None


def assembled_matrices(folder: Path) -> dict[str, Floats]:
    """Each assembled motif's shares of the bases, with shape (position, base)."""
    if not Store(folder / "results.zarr").shape(Assembled.MOTIF)[0]:
        return {}
    return {name: np.asarray(own) for name, own in read_motifs(folder / "assembled.meme").items()}
