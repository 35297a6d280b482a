"""The stores in the folder of a selection run."""

from pathlib import Path

from clustersel.engine.receipts import WORK
from clustersel.store.arrays import Store

BRANCHES = ("focal", "sister")  # the names of a trio's branches, and of a pair's only one
PRODUCTS = (
    *("alignment.zarr", "model.zarr", "weights.zarr", "results.zarr"),
    *("report.html", "sites.bed"),
    *("sites.tsv", "substitutions.tsv", "sets.tsv", "peaks.tsv", "kmers.tsv"),
)
CALIBRATED_PRODUCTS = (
    *("branches.tsv", "branch_substitutions.tsv", "contrasts.tsv", "scorers.tsv"),
    *("motif.meme", "factors", "losses"),
)


class Folder:
    """The Zarr stores of one run: those that users read, and the working ones under WORK."""

    def __init__(self, path: Path):
        self.path = path
        self.alignment = Store(path / "alignment.zarr")
        self.model = Store(path / "model.zarr")
        self.weights = Store(path / "weights.zarr")
        self.results = Store(path / "results.zarr")
        self.work = Store(path / WORK)
        self.columns = Store(path / WORK / "columns")  # of results.zarr, until the last stage
        self.peaks = Store(path / WORK / "peaks")
        self.anchors = Store(path / WORK / "anchors")
        self.examples = Store(path / WORK / "examples")
        self.branches = [Store(path / WORK / name) for name in BRANCHES]

    def part(self, number: int) -> Store:
        """What the default test keeps for the sites of one task."""
        return Store(self.path / WORK / "parts" / str(number))

    def answers(self, branch: int) -> Store:
        """The answers for the sets on one branch."""
        return Store(self.path / WORK / "sets" / str(branch))


class FamilyFolder:
    """The stores of one family, which is the sites that share a scorer.

    The stores that users read are in the subfolder `place`.
    """

    def __init__(self, path: Path, number: int, place: str = ""):
        self.place = place
        self.model = Store(path / place / "model.zarr")
        self.weights = Store(path / place / "weights.zarr")
        self.work = Store(path / WORK / "families" / str(number))
        self.matched = Store(self.work.path / "matched")
        self.judged = Store(self.work.path / "judged")
        self.training = Store(self.work.path / "training")
