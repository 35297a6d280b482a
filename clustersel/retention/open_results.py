"""A finished retention run, opened for queries."""

from functools import cached_property
from pathlib import Path

from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.engine.record import Record
from clustersel.formats.motifs import read_patterns
from clustersel.formats.newick import parse_newick
from clustersel.sequence.patterns import Pattern
from clustersel.store.arrays import Store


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
        return read_patterns(path, self.record.parameters["threshold"]) if path else None
