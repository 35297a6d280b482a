"""The stages that test the sites."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clustersel.engine.plan import Job, Needs, Stage
from clustersel.jit import Floats, Ints
from clustersel.selection.paper.draws import alias_table, draw_events
from clustersel.selection.paper.effects import prepare_effects, sum_effects
from clustersel.selection.paper.null import ENOUGH, FIELDS, Null, compare_with_null, event_rates
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.pairs import Pairs
from clustersel.selection.sites.size import SitesSize
from clustersel.sequence.intervals import spread
from clustersel.sequence.kmers import kmer_length
from clustersel.sequence.sequences import offsets_of
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.models import Text, Weights
from clustersel.store.layouts.selection import Selection
from clustersel.store.layouts.selection_work import Branch
from clustersel.store.texts import read_text

SITES_PER_TASK = 2048
_SAMPLE = 20_480
_DRAWS_PER_TASK = 50_000_000  # when refining
_LEAST_BUDGET = 300_000_000  # further draws, shared by the sites that no draw has equalled


@dataclass(frozen=True)
class Part:
    """The work of one task: a range of sites on one branch, or `only` some of that range."""

    branch: int
    sites: slice
    max_draws: int
    only: tuple[int, ...] = ()  # when refining, these of them
    number: int = 0

    def members(self) -> Ints:
        """The numbers of the sites to test, counted from the start of the range."""
        return np.array(self.only or range(self.sites.stop - self.sites.start))


def null_stages(settings: SelectionSettings, after: list[str], size: SitesSize) -> list[Stage]:
    """The stages "test", which gives every site `draws` draws, and "refine".

    "refine" tests again, with more draws, the sites that had few draws as extreme as themselves.
    """
    folder, branches = Folder(settings.output), 1 + settings.sister_control

    def jobs(parts: list[Part]) -> list[Job]:
        return [partial(_test_part, folder, settings, part) for part in parts]

    def needs() -> Needs:
        count = branches * -(-size.count // SITES_PER_TASK)
        return Needs(count, 8 * 4**settings.l, 100 * branches * size.count)

    def again() -> list[Job]:
        return jobs([part for part in list_parts(folder, settings) if part.only])

    def first() -> list[Job]:
        return jobs(_numbered(_first_parts(folder, settings), 0))

    return [
        Stage("test", first, after, ["draws", "regimes"], needs),
        Stage("refine", again, ["test"], ["max_draws"]),
    ]


def list_parts(folder: Folder, settings: SelectionSettings) -> list[Part]:
    """List the parts of the stage "test", which must be done, and then those of "refine"."""
    parts = _numbered(_first_parts(folder, settings), 0)
    return parts + _numbered(_refinements(folder, settings, parts), len(parts))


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
            sites = part.sites.start + part.members()
            found[sites] = store.read(Branch.TESTS.numbered(part.number))
            own = spread(firsts[sites], counts[sites])
            effects[own] = store.read(Branch.EFFECTS.numbered(part.number))
    return dict(zip(FIELDS, found.T, strict=True)), effects


def read_pairs_range(store: Store, sites: slice = slice(0, None)) -> Pairs:
    """Read the ancestral and derived sequences of a range of sites from a branch's store."""
    derived = read_text(store, sites.start, sites.stop)
    first = int(store.read(Text.OFFSETS, slice(sites.start, sites.start + 1))[0])
    return Pairs(store.read(Branch.ANCESTOR, slice(first, first + len(derived.bases))), derived)


def load_null(folder: Folder, settings: SelectionSettings, part: Part) -> Null:
    """Load the weights, the rates and the settings with which a part's draws are made."""
    weights, branch = folder.weights.read(Weights.WEIGHT), part.branch
    return Null(
        weights,
        kmer_length(len(weights)),
        1e-6 * float(max(weights.max(), -weights.min())),
        folder.branches[branch].read(Branch.RATES),
        1 + settings.exclude_adjacent,
        int(settings.draws),
        int(part.max_draws),
        bool(settings.regimes) and branch == 0,
    )


def sample_null(folder: Folder, settings: SelectionSettings, site: int) -> Floats:
    """The deltaSVM of some draws from a tested site's null, for a figure."""
    store, one = folder.branches[0], slice(site, site + 1)
    null, pairs = load_null(folder, settings, Part(0, one, 0)), read_pairs_range(store, one)
    events, totals = (
        np.empty((np.count_nonzero(pairs.changes), _SAMPLE), np.uint32),
        np.empty(_SAMPLE),
    )
    table = alias_table(event_rates(pairs.contexts, null.rates))
    draw_events(table, null.spacing, store.read(Branch.KEYS, one)[0], events)
    sum_effects(
        events, prepare_effects(pairs.ancestors, null.weights, null.l), null.weights, totals
    )
    return totals


def _numbered(parts: Iterable[Part], first: int) -> list[Part]:
    return [replace(part, number=number) for number, part in enumerate(parts, first)]


def _first_parts(folder: Folder, settings: SelectionSettings) -> Iterator[Part]:
    (n_sites,) = folder.columns.shape(Selection.SITE)
    for branch in range(1 + settings.sister_control):
        for first in range(0, n_sites, SITES_PER_TASK):
            yield Part(branch, slice(first, min(first + SITES_PER_TASK, n_sites)), settings.draws)


def _refinements(folder: Folder, settings: SelectionSettings, parts: list[Part]) -> Iterator[Part]:
    """Yield the parts of "refine": the sites with fewer than ENOUGH draws as extreme.

    A site with none has the least P that its draws allow. The more such sites there are, the
    fewer draws each needs for a small q. So they share a budget, and the time does not depend on
    how many there are.
    """
    if settings.max_draws <= settings.draws:
        return
    for branch, store in enumerate(folder.branches[: 1 + settings.sister_control]):
        own = [part for part in parts if part.branch == branch]
        hits = [
            store.read(Branch.TESTS.numbered(part.number))[:, FIELDS.index("hits")] for part in own
        ]
        tested, floored = sum(np.sum(h >= 0) for h in hits), sum(np.sum(h == 0) for h in hits)
        budget = max(_LEAST_BUDGET, settings.draws * tested)
        most = int(min(settings.max_draws, budget // max(floored, 1)))
        for part, found in zip(own, hits, strict=True):
            if (found < ENOUGH).any():
                sites = part.members()[found < ENOUGH]
                tasks = 1 + np.sum(found == 0) * most // _DRAWS_PER_TASK
                for few in np.array_split(sites, min(len(sites), tasks)):
                    yield replace(part, max_draws=most, only=tuple(few.tolist()))


def _test_part(folder: Folder, settings: SelectionSettings, part: Part) -> Written:
    store = folder.branches[part.branch]
    pairs = read_pairs_range(store, part.sites)
    found, effects = compare_with_null(
        load_null(folder, settings, part),
        part.members(),
        pairs.derived.offsets,
        (pairs.ancestors, pairs.contexts, pairs.changes),
        store.read(Branch.TESTED, part.sites),
        store.read(Branch.KEYS, part.sites),
    )
    n = part.number
    return store.put({Branch.TESTS.numbered(n): found, Branch.EFFECTS.numbered(n): effects})
