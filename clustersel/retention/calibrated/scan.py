"""The tasks that count the losses of one catalogue of motifs, and weigh the evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from clustersel.ancestry.history import History
from clustersel.jit import Floats, Ints
from clustersel.retention.calibrated import evidence
from clustersel.retention.calibrated.abundance import Abundance
from clustersel.retention.calibrated.local_rates import read_stretches
from clustersel.retention.calibrated.losses import (
    EXPECTED,
    GAINS,
    HAZARD,
    LOSSES,
    N_TOTALS,
    OCCURRENCES,
    SCATTER,
)
from clustersel.retention.calibrated.partitions import DISCOVERY, FOLDS, Partitions
from clustersel.retention.calibrated.repeat_share import copy_shares
from clustersel.retention.calibrated.shrinkage import fit_peers
from clustersel.retention.catalogue import Branches, Catalogue, Kmers
from clustersel.retention.discovery.track import TrackWriter
from clustersel.retention.estimates import block_name, blocks_of
from clustersel.retention.study import Study
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames, writing_frames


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

    def track(self, part: int) -> Path:
        return self.scratch("count", f"{part}.track")

    def totals(self, scope: int, block: slice, folds: Sequence[int] = FOLDS) -> Floats:
        """The block's totals in these folds, with the share of copies as one more column."""
        summed = Frames(self.scratch("sum", block_name(scope, block)))
        copies = Frames(self.work("copies", "shares"))[block_name(0, block)]
        return np.column_stack([sum(summed[str(fold)] for fold in folds), copies])

    def features(self, motifs: Ints) -> Floats:
        """What the baseline knows of some motifs, whose numbers must rise: (feature, motif)."""
        stored = Frames(self.work("baseline", 0))
        return Abundance(stored["slopes"], stored["bounds"]).bounded(self.describe(motifs))

    def describe(self, motifs: Ints) -> Floats:
        """The motifs' composition, and last the log of how much commoner they are in the reference
        than in random DNA. `features` is made from this."""
        blocks = [x for x in self.blocks if np.any((motifs >= x.start) & (motifs < x.stop))]
        seen = _totals_of(motifs, blocks, partial(self.totals, 0))[:, OCCURRENCES]
        chance = self.catalogue.chances(motifs) * self.study.unsettled.positions
        return np.vstack([self.catalogue.features(motifs), np.log((seen + 1) / (chance + 1))])

    def rest_totals(self, scope: int, block: slice) -> Floats:
        """The same for the branches outside a clade, as the whole tree's less the clade's."""
        whole, within = self.totals(0, block), self.totals(scope, block)
        rest = whole.copy()
        rest[:, :N_TOTALS] = np.maximum(whole - within, 0)[:, :N_TOTALS]
        rest[:, SCATTER] = whole[:, SCATTER] * rest[:, EXPECTED] / (whole[:, EXPECTED] + 1e-30)
        rest[rest[:, EXPECTED] <= 1e-4 * whole[:, EXPECTED], HAZARD] = 0  # only rounding is left
        return rest

    def baseline(self, scope: int = 0, side: str = "own") -> evidence.Baseline:
        """That of a scope's "own" branches, or of the "rest" of the tree."""
        stored = Frames(self.work("baseline", scope))
        return evidence.Baseline(stored[side], **stored.facts[side])


def history_of(study: Study) -> History:
    return History(study.alignment, study.survey.rate, study.settings.seed)


def chances_of(study: Study) -> Floats:
    """The neutral chance of each change, as `change_chances` gives them."""
    return Frames(study.work("chances", "all"))["chances"]


def find_copies(scan: Scan) -> Written:
    shares = copy_shares(scan.study.unsettled, scan.catalogue)
    blocks = {block_name(0, block): shares[block] for block in scan.blocks}
    return write_frames(scan.work("copies", "shares"), blocks)


def count_part(scan: Scan, partitions: Partitions, part: int, roots: dict[int, int]) -> Written:
    """Count in one part of the alignment. `roots` gives each scope's top node, and all of those
    are counted in one pass. A scan of k-mers also leaves the track that discovery reads."""
    history, path = history_of(scan.study), scan.scratch("count", f"{part}.{min(roots)}")
    alignment, chances = history.alignment, chances_of(scan.study)
    scopes = [Branches.below(root, alignment, chances) for root in roots.values()]
    stretches = read_stretches(history, chances, partitions.span(part))
    track = TrackWriter(alignment.reference_node)
    tracked = isinstance(scan.catalogue, Kmers) and partitions.fold_of(part) == DISCOVERY
    if tracked := tracked and 0 in roots:
        stretches = map(track.add, stretches)
    with writing_frames(path) as writer:
        for scope, totals in zip(roots, scan.catalogue.count(stretches, scopes), strict=True):
            for block in scan.blocks:
                writer.add(block_name(scope, block), totals[block].astype(np.float32))
    return [path, *(track.write(scan.track(part)) if tracked else [])]


def merge_parts(path: Path, parts: Sequence[Path]) -> Written:
    """Add up the totals of some parts, so that no task has to read all of them."""
    counted = list(map(Frames, parts))
    with writing_frames(path) as writer:
        for name in counted[0].index:
            writer.add(name, _add_up(counted, name))
    return [path]


def sum_block(scan: Scan, scope: int, block: slice, folds: Sequence[Sequence[Path]]) -> Written:
    """Add up one block's totals in each fold, from the files of its parts or of their merges."""
    name, nothing = block_name(scope, block), np.zeros((block.stop - block.start, N_TOTALS))
    totals = {
        str(fold): _add_up(list(map(Frames, files)), name) if files else nothing
        for fold, files in enumerate(folds)
    }
    return write_frames(scan.scratch("sum", name), totals)


def fit_baseline(scan: Scan, scope: int) -> Written:
    """Fit a scope's baseline and its peers. A clade also gets a baseline for the rest of the
    tree."""
    catalogue, controls = scan.catalogue, scan.catalogue.controls()
    sides = {"own": partial(scan.totals, scope)}
    if scope:
        sides["rest"] = partial(scan.rest_totals, scope)

    abundance = Abundance.among(features := scan.describe(controls))
    features = abundance.bounded(features)
    totals = {side: _totals_of(controls, scan.blocks, read) for side, read in sides.items()}
    baselines = {x: evidence.fit_baseline(totals[x], features, catalogue.least_tau) for x in sides}

    if not np.array_equal(peers := catalogue.peers(), controls):
        totals["own"] = _totals_of(peers, scan.blocks, sides["own"])
        features = abundance.bounded(scan.describe(peers))
    trials = evidence.Trials.of_known(totals["own"], features, baselines["own"])
    arrays = {side: found.slopes for side, found in baselines.items()} | abundance._asdict()
    arrays["peers"] = fit_peers(*trials.as_counts(baselines["own"].tau))
    facts = {side: {"scatter": x.scatter, "tau": x.tau} for side, x in baselines.items()}
    return write_frames(scan.work("baseline", scope), arrays, **facts)


def _totals_of(motifs: Ints, blocks: Sequence[slice], totals: Callable[[slice], Floats]) -> Floats:
    """The totals of some motifs, whose numbers must rise."""
    return np.concatenate(
        [totals(b)[motifs[(motifs >= b.start) & (motifs < b.stop)] - b.start] for b in blocks]
    )


def fit_block(scan: Scan, scope: int, block: slice) -> Written:
    totals, peers = scan.totals(scope, block), Frames(scan.work("baseline", scope))["peers"]
    features = scan.features(np.arange(block.start, block.stop))
    found = evidence.estimate(totals, features, scan.baseline(scope), peers)
    counts = {"losses": LOSSES, "gains": GAINS, "occurrences": OCCURRENCES}
    found |= {name: totals[:, column] for name, column in counts.items()}
    if scope:
        sides = {"own": totals, "rest": scan.rest_totals(scope, block)}
        known, events = evidence.has_trials(totals) & evidence.has_trials(sides["rest"]), []
        for side, own in sides.items():
            baseline = scan.baseline(scope, side)
            trials = evidence.Trials.of_known(own[known], features[:, known], baseline)
            events.append(trials.as_counts(baseline.tau))
        found |= {x: evidence.spread_over(known, y) for x, y in evidence.contrast(*events).items()}
    return write_frames(scan.work("fit", block_name(scope, block)), found)


def _add_up(files: Sequence[Frames], name: str) -> Floats:
    total = files[0][name].astype(np.float64)
    for file in files[1:]:
        total += file[name]
    return total
