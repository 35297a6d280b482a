"""The tasks that count the losses of one catalogue of motifs, and weigh the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from clustersel.ancestry.history import History
from clustersel.jit import Floats
from clustersel.retention.calibrated import evidence
from clustersel.retention.calibrated.local_rates import read_stretches
from clustersel.retention.calibrated.losses import GAINS, LOSSES, N_TOTALS, OCCURRENCES
from clustersel.retention.calibrated.partitions import Partitions
from clustersel.retention.calibrated.repeat_share import copy_shares
from clustersel.retention.catalogue import Branches, Catalogue
from clustersel.retention.estimates import block_name, blocks_of
from clustersel.retention.study import Study
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames, writing_frames

DISCOVERY, HELD_OUT = 0, 1  # the halves of the regions


@dataclass(frozen=True)
class Scan:
    """Its stages are named with its `label`."""

    study: Study
    catalogue: Catalogue
    label: str = ""

    @cached_property
    def blocks(self) -> list[slice]:
        return blocks_of(self.catalogue.size)

    def work(self, stage: str, name: object) -> Path:
        return self.study.work(stage + self.label, name)

    def scratch(self, stage: str, name: object) -> Path:
        return self.study.scratch(stage + self.label, name)

    def totals(self, scope: int, block: slice, halves: Sequence[int] = (0, 1)) -> Floats:
        """The block's totals in these halves, with the share of copies as one more column."""
        summed = Frames(self.scratch("sum", block_name(scope, block)))
        copies = Frames(self.work("copies", "shares"))[block_name(0, block)]
        return np.column_stack([sum(summed[str(half)] for half in halves), copies])

    def baseline(self, scope: int = 0) -> evidence.Baseline:
        stored = Frames(self.work("baseline", scope))
        return evidence.Baseline(stored["slopes"], **stored.facts)


def history_of(study: Study) -> History:
    return History(study.alignment, study.survey.rate, study.settings.seed)


def find_copies(scan: Scan) -> Written:
    shares = copy_shares(scan.study.unsettled, scan.catalogue)
    blocks = {block_name(0, block): shares[block] for block in scan.blocks}
    return write_frames(scan.work("copies", "shares"), blocks)


def count_part(scan: Scan, partitions: Partitions, part: int, roots: dict[int, int]) -> Written:
    """Count in one part of the alignment. `roots` gives each scope's top node, and all of those
    are counted in one pass."""
    history, path = history_of(scan.study), scan.scratch("count", f"{part}.{min(roots)}")
    alignment, chances = history.alignment, Frames(scan.study.work("chances", "all"))["chances"]
    scopes = [Branches.below(root, alignment, chances) for root in roots.values()]
    stretches = read_stretches(history, chances, partitions.span(part))
    with writing_frames(path) as writer:
        for scope, totals in zip(roots, scan.catalogue.count(stretches, scopes), strict=True):
            for block in scan.blocks:
                writer.add(block_name(scope, block), totals[block].astype(np.float32))
    return [path]


def merge_parts(path: Path, parts: Sequence[Path]) -> Written:
    """Add up the totals of some parts, so that no task has to read all of them."""
    counted = list(map(Frames, parts))
    with writing_frames(path) as writer:
        for name in counted[0].index:
            writer.add(name, _add_up(counted, name))
    return [path]


def sum_block(scan: Scan, scope: int, block: slice, halves: Sequence[Sequence[Path]]) -> Written:
    """Add up one block's totals in each half, from the files of its parts or of their merges."""
    name, nothing = block_name(scope, block), np.zeros((block.stop - block.start, N_TOTALS))
    totals = {
        str(half): _add_up(list(map(Frames, files)), name) if files else nothing
        for half, files in enumerate(halves)
    }
    return write_frames(scan.scratch("sum", name), totals)


def fit_baseline(scan: Scan, scope: int) -> Written:
    controls = scan.catalogue.controls()
    totals = [
        scan.totals(scope, b)[controls[(controls >= b.start) & (controls < b.stop)] - b.start]
        for b in scan.blocks
    ]
    features = scan.catalogue.features(controls)
    found = evidence.fit_baseline(np.concatenate(totals), features, scan.catalogue.least_tau)
    path = scan.work("baseline", scope)
    return write_frames(path, {"slopes": found.slopes}, scatter=found.scatter, tau=found.tau)


def fit_block(scan: Scan, scope: int, block: slice) -> Written:
    totals = scan.totals(scope, block)
    features = scan.catalogue.features(np.arange(block.start, block.stop))
    found = evidence.estimate(totals, features, scan.baseline(scope))
    counts = {"losses": LOSSES, "gains": GAINS, "occurrences": OCCURRENCES}
    found |= {name: totals[:, column] for name, column in counts.items()}
    return write_frames(scan.work("fit", block_name(scope, block)), found)


def _add_up(files: Sequence[Frames], name: str) -> Floats:
    total = files[0][name].astype(np.float64)
    for file in files[1:]:
        total += file[name]
    return total
