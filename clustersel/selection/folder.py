"""The stores in the folder of a selection run."""

from pathlib import Path

from clustersel.engine.receipts import WORK
from clustersel.store.arrays import Store

BRANCHES = ("focal", "sister")
PRODUCTS = (
    *("alignment.zarr", "model.zarr", "weights.zarr", "results.zarr"),
    *("report.html", "sites.bed"),
    *("sites.tsv", "substitutions.tsv", "sets.tsv", "peaks.tsv", "kmers.tsv"),
)


class Folder:
    def __init__(self, path: Path):
        self.alignment = Store(path / "alignment.zarr")
        self.model = Store(path / "model.zarr")
        self.weights = Store(path / "weights.zarr")
        self.results = Store(path / "results.zarr")
        self.work = Store(path / WORK)
        self.peaks = Store(path / WORK / "peaks")
        self.examples = Store(path / WORK / "examples")
        self.branches = [Store(path / WORK / name) for name in BRANCHES]
