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
        self.arguments = Record.load(folder).arguments()
        self.both_strands: bool = self.arguments["both_strands"]

    @cached_property
    def alignment(self) -> StoredAlignment:
        own, tree = (
            self.folder / "alignment.zarr",
            parse_newick(self.attributes["tree"], str(self.folder)),
        )
        store = Store(own if own.exists() else Path(self.arguments["alignment"][0]))
        return open_alignment(store, tree.species, None, tree, self.arguments["mask_repeats"])

    @cached_property
    def patterns(self) -> list[Pattern] | None:
        path = self.arguments.get("motifs")
        return read_patterns(path, self.arguments["threshold"]) if path else None
