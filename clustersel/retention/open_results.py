"""A finished retention run, opened for queries."""

from functools import cached_property
from pathlib import Path

import numpy as np

from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.engine.record import Record
from clustersel.errors import InputError, examples, quote
from clustersel.formats.motifs import parse_iupac, read_motifs, read_patterns
from clustersel.formats.newick import parse_newick
from clustersel.jit import Floats
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import Store
from clustersel.store.layouts.retention import Assembled, Retention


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
        """The motif that a user names: one of the run's file of motifs, or IUPAC letters.

        A word of a motif's name is enough, such as its ID, if no other motif has that word.
        """
        given = self.patterns or []
        named = [x for x in given if x.name == text]
        named = named or [x for x in given if text.lower() in x.name.lower().split()]
        if len(named) > 1:
            fitting = examples(x.name for x in named)
            raise InputError(f"{quote(text)} could be any of {fitting}. Give a whole name.")
        return named[0] if named else Pattern.of_iupac(text, parse_iupac(text, "MOTIF"))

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


def assembled_matrices(folder: Path) -> dict[str, Floats]:
    """Each assembled motif's shares of the bases, with shape (position, base)."""
    if not Store(folder / "results.zarr").shape(Assembled.MOTIF)[0]:
        return {}
    return {name: np.asarray(own) for name, own in read_motifs(folder / "assembled.meme").items()}
