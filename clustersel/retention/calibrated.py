"""The stages of `--method calibrated`: count losses by parts, sum them, and weigh the evidence."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from clustersel.ancestry.history import History
from clustersel.engine.run import Run
from clustersel.jit import Flags, Floats
from clustersel.retention import evidence
from clustersel.retention.catalogue import Branches, Catalogue
from clustersel.retention.copies import copy_shares
from clustersel.retention.losses import GAINS, LOSSES, N_TOTALS, OCCURRENCES
from clustersel.retention.stretches import cut_stretches, read_stretches
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import RetentionWork, Tally

DISCOVERY, HELD_OUT = 0, 1  # the halves of the regions

_BLOCK = 4**9  # motifs that one task sums or fits
_CELLS_PER_PART = 3e8
_MOST_PARTS = 128
_ESTIMATES = ("s", "s_low", "s_high", "p", "expected_losses", "losses", "gains", "occurrences")


@dataclass(frozen=True)
class Scan:
    """One catalogue on some branches. Its stages are named with `label` and write to `store`."""

    history: History
    catalogue: Catalogue
    counted: Flags
    store: Store
    copies: Store  # from `find_copies`, and the same for every set of branches
    label: str = ""
    halves: tuple[int, ...] = (DISCOVERY, HELD_OUT)

    @property
    def blocks(self) -> list[slice]:
        size = self.catalogue.size
        return [slice(at, min(at + _BLOCK, size)) for at in range(0, size, _BLOCK)]

    def totals(self, block: slice, halves: slice = slice(None)) -> Floats:
        """With the share of copies as one more column."""
        totals = self.store.read(Tally.TOTALS, halves, block).sum(axis=0)
        return np.column_stack([totals, self.copies.read(Tally.COPIES, block)])

    def baseline(self) -> evidence.Baseline:
        *slopes, scatter, tau = self.store.read(Tally.BASELINE)
        return evidence.Baseline(np.array(slopes), float(scatter), float(tau))

    def estimates(self, *names: str) -> dict[str, Floats]:
        """Of the motifs, without the decoys. The default is all of _ESTIMATES, and q."""
        motifs = slice(self.catalogue.n_motifs)
        rows = {name: _ESTIMATES.index(name) for name in names or _ESTIMATES}
        found = {
            n: self.store.read(Tally.ESTIMATES, slice(i, i + 1), motifs)[0] for n, i in rows.items()
        }
        if not names:
            same = self.catalogue.distinct()
            once = np.where(same == np.arange(len(same)), found["p"], np.nan)
            found["q"] = benjamini_hochberg(once)[same]
        return found


def find_copies(run: Run, scan: Scan) -> None:
    def find() -> Written:
        return scan.copies.put({Tally.COPIES: copy_shares(scan.history.alignment, scan.catalogue)})

    run.step(f"copies{scan.label}", find)


def run_scan(run: Run, scan: Scan) -> None:
    size, block = scan.catalogue.size, scan.blocks[0].stop
    counting, summing = f"count{scan.label}", f"sum{scan.label}"

    def declare() -> Written:
        written = scan.store.declare(Tally.TOTALS, (2, size, N_TOTALS), (1, block, N_TOTALS))
        return written + scan.store.declare(
            Tally.ESTIMATES, (len(_ESTIMATES), size), (1, block), (len(_ESTIMATES), block)
        )

    run.step(f"plan-{counting}", declare)
    if not run.is_done(summing):
        scratch = Store(run.scratch / counting)
        parts = [(n, part) for n, part in enumerate(_parts(scan.history)) if n % 2 in scan.halves]
        run.stage(counting, partial(_count_part, scan, scratch), parts)
        run.stage(summing, partial(_sum_block, scan, scratch, [n for n, _ in parts]), scan.blocks)
    run.clear_scratch(counting)
    run.step(f"baseline{scan.label}", partial(_fit_baseline, scan))
    run.stage(f"fit{scan.label}", partial(_fit_block, scan), scan.blocks)


def count_parts(cells: int) -> int:
    return 2 * int(np.clip(cells / _CELLS_PER_PART / 2, 1, _MOST_PARTS // 2))


def count_blocks(n_motifs: int) -> int:
    return -(-n_motifs // _BLOCK)


def _parts(history: History) -> list[slice]:
    """An even number of runs of stretches, cut between regions where one is near. They fall in
    the two halves by turns."""
    alignment = history.alignment
    n_parts = count_parts(alignment.positions * len(alignment.tree.names))
    bounds = cut_stretches(alignment)
    edges = np.searchsorted(bounds[:, 1], np.linspace(0, alignment.positions, n_parts + 1))
    region_starts = np.append(np.flatnonzero(bounds[:, 0] == bounds[:, 1]), len(bounds))
    following = region_starts[np.searchsorted(region_starts, edges)]
    edges = np.where(following - edges <= 8, following, edges).tolist()
    return [slice(*edges[i : i + 2]) for i in range(n_parts)]


def _count_part(scan: Scan, scratch: Store, numbered: tuple[int, slice]) -> Written:
    number, part = numbered
    alignment, chances = scan.history.alignment, scan.history.work.read(RetentionWork.CHANCES)
    reference = int(alignment.tree.leaves[alignment.reference])
    branches = Branches(alignment.tree.parents, scan.counted, chances, reference)
    totals = scan.catalogue.count(read_stretches(scan.history, chances, part), branches)
    variable, chunk = Tally.PART.numbered(number), (scan.blocks[0].stop, N_TOTALS)
    written = scratch.declare(variable, totals.shape, chunk, totals.shape)
    return written + scratch.write(variable, totals)


def _sum_block(scan: Scan, scratch: Store, parts: list[int], block: slice) -> Written:
    totals = np.zeros((2, block.stop - block.start, N_TOTALS))
    for number in parts:
        totals[number % 2] += scratch.read(Tally.PART.numbered(number), block)
    return scan.store.write(Tally.TOTALS, totals, 0, block.start, 0)


def _fit_baseline(scan: Scan) -> Written:
    controls = scan.catalogue.controls()
    totals = [
        scan.totals(b)[controls[(controls >= b.start) & (controls < b.stop)] - b.start]
        for b in scan.blocks
    ]
    features = scan.catalogue.features(controls)
    baseline = evidence.fit_baseline(np.concatenate(totals), features, scan.catalogue.least_tau)
    return scan.store.put({Tally.BASELINE: [*baseline.slopes, baseline.scatter, baseline.tau]})


def _fit_block(scan: Scan, block: slice) -> Written:
    totals = scan.totals(block)
    features = scan.catalogue.features(np.arange(block.start, block.stop))
    found = evidence.estimate(totals, features, scan.baseline())
    found |= {
        "losses": totals[:, LOSSES],
        "gains": totals[:, GAINS],
        "occurrences": totals[:, OCCURRENCES],
    }
    rows = np.array([found[name] for name in _ESTIMATES])
    return scan.store.write(Tally.ESTIMATES, rows, 0, block.start)
