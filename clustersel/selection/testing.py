"""The stages that test the sites."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clustersel.engine.run import Run
from clustersel.jit import Floats, Ints
from clustersel.selection.folder import Folder
from clustersel.selection.models import FOLDS
from clustersel.selection.null import ENOUGH, FIELDS, Null, compare_with_null
from clustersel.selection.pairs import Pairs
from clustersel.selection.settings import Settings
from clustersel.sequence.intervals import spread
from clustersel.sequence.kmers import kmer_length
from clustersel.sequence.sequences import offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Branch, Selection, SelectionWork, Text, Weights
from clustersel.store.texts import read_text

SITES_PER_TASK = 2048
_DRAWS_PER_TASK = 50_000_000  # when refining
_LEAST_BUDGET = 300_000_000  # further draws, shared by the sites at the floor


@dataclass(frozen=True)
class Part:
    """Sites of one branch and fold, within a range."""

    branch: int
    fold: int | None
    sites: slice
    max_draws: int
    only: tuple[int, ...] = ()  # when refining, these of them
    number: int = 0

    def members(self, folder: Folder) -> Ints:
        """Counted from the start of the range."""
        if self.only:
            return np.array(self.only)
        if self.fold is None:
            return np.arange(self.sites.stop - self.sites.start)
        return np.flatnonzero(folder.results.read(Selection.FOLD, self.sites) == self.fold)


def run_tests(run: Run, folder: Folder, settings: Settings) -> list[Part]:
    """Every site gets `draws`. Those with few as extreme as themselves are then tested again."""
    task = partial(_test_part, folder, settings)
    parts = _numbered(_first_parts(folder, settings), 0)
    run.stage("test", task, parts)
    again = _numbered(_refinements(folder, settings, parts), len(parts))
    if again:
        run.stage("refine", task, again)
    return parts + again


def gather_tests(
    folder: Folder, parts: list[Part], branch: int
) -> tuple[dict[str, Floats], Floats]:
    """Each of FIELDS for every site, and the effect of every substitution, in order."""
    store = folder.branches[branch]
    counts = store.read(Branch.SUBSTITUTIONS)
    firsts = offsets_of(counts)
    found, effects = np.empty((len(counts), len(FIELDS))), np.empty(firsts[-1])
    for part in parts:
        if part.branch == branch:
            sites = part.sites.start + part.members(folder)
            found[sites] = store.read(Branch.TESTS.numbered(part.number))
            own = spread(firsts[sites], counts[sites])
            effects[own] = store.read(Branch.EFFECTS.numbered(part.number))
    return dict(zip(FIELDS, found.T, strict=True)), effects


def read_pairs_range(store: Store, sites: slice = slice(0, None)) -> Pairs:
    derived = read_text(store, sites.start, sites.stop)
    first = int(store.read(Text.OFFSETS, slice(sites.start, sites.start + 1))[0])
    return Pairs(store.read(Branch.ANCESTOR, slice(first, first + len(derived.bases))), derived)


def load_null(folder: Folder, settings: Settings, part: Part) -> Null:
    fold, branch = part.fold, part.branch
    if fold is None:
        weights, peak_model = folder.weights.read(Weights.WEIGHT), np.zeros(0)
    else:
        weights = folder.weights.read(Weights.FOLD_WEIGHT, slice(fold, fold + 1))[0]
        peak_model = folder.work.read(SelectionWork.PEAK_MODEL)
    return Null(
        weights,
        kmer_length(len(weights)),
        1e-6 * float(max(weights.max(), -weights.min())),
        folder.branches[branch].read(Branch.RATES),
        1 + settings.exclude_adjacent,
        peak_model,
        int(settings.draws),
        int(part.max_draws),
        bool(settings.regimes) and branch == 0,
    )


def _numbered(parts: Iterable[Part], first: int) -> list[Part]:
    return [replace(part, number=number) for number, part in enumerate(parts, first)]


def _first_parts(folder: Folder, settings: Settings) -> Iterator[Part]:
    (n_sites,) = folder.results.shape(Selection.SITE)
    folds = range(FOLDS) if settings.calibrated else [None]
    step = SITES_PER_TASK * (1 + settings.calibrated)
    for branch in range(1 + settings.sister_control):
        for first in range(0, n_sites, step):
            for fold in folds:
                yield Part(branch, fold, slice(first, min(first + step, n_sites)), settings.draws)


def _refinements(folder: Folder, settings: Settings, parts: list[Part]) -> Iterator[Part]:
    """The more sites stand at the floor, the fewer draws each needs for a small q. So they share
    a budget, and the time does not depend on how many there are."""
    if settings.max_draws <= settings.draws:
        return
    for branch, store in enumerate(folder.branches[: 1 + settings.sister_control]):
        own = [part for part in parts if part.branch == branch]
        hits = [store.read(Branch.TESTS.numbered(p.number))[:, FIELDS.index("hits")] for p in own]
        tested, floored = sum(np.sum(h >= 0) for h in hits), sum(np.sum(h == 0) for h in hits)
        budget = max(_LEAST_BUDGET, settings.draws * tested)
        most = int(min(settings.max_draws, budget // max(floored, 1)))
        for part, found in zip(own, hits, strict=True):
            if (found < ENOUGH).any():
                sites = part.members(folder)[found < ENOUGH]
                tasks = 1 + np.sum(found == 0) * most // _DRAWS_PER_TASK
                for few in np.array_split(sites, min(len(sites), tasks)):
                    yield replace(part, max_draws=most, only=tuple(few.tolist()))


def _test_part(folder: Folder, settings: Settings, part: Part) -> Written:
    store = folder.branches[part.branch]
    pairs = read_pairs_range(store, part.sites)
    found, effects = compare_with_null(
        load_null(folder, settings, part),
        part.members(folder),
        pairs.derived.offsets,
        (pairs.ancestors, pairs.contexts, pairs.changes),
        store.read(Branch.TESTED, part.sites),
        store.read(Branch.KEYS, part.sites),
        store.read(Branch.CHOSEN, part.sites),
    )
    n = part.number
    return store.put({Branch.TESTS.numbered(n): found, Branch.EFFECTS.numbered(n): effects})
