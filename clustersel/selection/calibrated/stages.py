"""The stages of the default test, in order."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from clustersel.alignment.ingest import STORED
from clustersel.engine.plan import EVERY_OPTION, Job, Needs, Stage, step
from clustersel.errors import examples
from clustersel.formats.motifs import read_motifs
from clustersel.scorers.gkm.settings import SVM_OPTIONS
from clustersel.scorers.gkm.training import Trainer
from clustersel.scorers.motif_names import pick_matrix
from clustersel.selection.calibrated import anchors, histories, learning, scoring
from clustersel.selection.calibrated.design import (
    EFFECTS,
    LEARNED,
    Design,
    choose_reported,
    family_stores,
    given_scorer,
    make_design,
)
from clustersel.selection.calibrated.judging import judge_scorer, warn_of_misfits
from clustersel.selection.calibrated.null_stages import run_part
from clustersel.selection.calibrated.results import write_branch_table, write_results
from clustersel.selection.calibrated.set_stages import declare_branches, sum_up_branch
from clustersel.selection.calibrated.top_nulls import store_top_nulls
from clustersel.selection.given_weights import given_weights_stage
from clustersel.selection.settings import SelectionSettings, warn_of_idle_options
from clustersel.selection.sites.aligned import ingest_sites, species_tree
from clustersel.selection.sites.from_peaks import Matched, peaks_stage
from clustersel.selection.sites.size import SitesSize, table_needs
from clustersel.store.arrays import Written
from clustersel.store.layouts.selection_work import FamilyWork

log = logging.getLogger("clustersel")

Designer = Callable[[], Design]
"""Gives the run's design, which is known only once the alignment is stored."""


def calibrated_stages(settings: SelectionSettings) -> list[Stage]:
    warn_of_idle_options(settings)
    if settings.motif_db:
        read_motifs(settings.motif_db)  # so that a fault in it is found before the long stages
    nodes, branches = 2, 1
    if not settings.derived:
        tree = species_tree(settings)
        nodes, branches = len(tree.names), len(choose_reported(tree, settings, str(settings.tree)))
    design, size = cache(partial(make_design, settings)), SitesSize(settings)
    given = given_weights_stage(settings)
    if settings.motif:
        uses = "motif", "motif_name", "factors", "sister_peaks"
        given.append(step("motif", partial(_store_matrices, settings), uses=uses))
    at_sites = _scorers_at_sites(settings, design)
    return [
        *given,
        *_site_stages(settings, design, size),
        *at_sites,
        *_learning_stages(settings, design, size, [stage.name for stage in given + at_sites]),
        *_testing_stages(design, size, nodes, branches, [stage.name for stage in at_sites]),
    ]


def _each(
    task: Callable[[Design, Any], Written],
    design: Designer,
    items: Callable[[Design], Sequence[Any]],
) -> Callable[[], list[Job]]:
    """A stage's tasks: one for each of the design's items, such as its families."""
    return lambda: [partial(task, design(), item) for item in items(design())]


def _site_stages(settings: SelectionSettings, design: Designer, size: SitesSize) -> list[Stage]:
    """Up to "sites", which stores each site's anchor sequence and deals the sites into parts."""
    uses = ["method", "ascertainment", "scorer"]

    def needs() -> Needs:
        return Needs(1, 12 * size.bases, size.bases / 2)

    if settings.ancestors and settings.derived:
        pairs = partial(anchors.prepare_pairs, design(), settings.ancestors, settings.derived)
        return [step("sites", pairs, uses=[*uses, "ancestors", "derived"], needs=needs)]

    def warn_of_absent_species() -> None:
        if absent := [x for x in species_tree(settings).species if x not in design().tree.species]:
            message = "%s: %d species are not aligned at any peak, and are left out: %s."
            log.warning(message, settings.tree, len(absent), examples(absent))

    def prepare() -> list[Job]:
        return [partial(anchors.prepare_peaks, design())]

    # Negatives resemble the focal sequences, so they suit no other anchor.
    with_negatives = settings.ascertainment == "present" and not settings.negatives
    with_negatives &= given_scorer(settings) != EFFECTS
    return [
        peaks_stage(settings, size, with_negatives, partial(_keep_matched, settings)),
        *ingest_sites(settings, size).stages(),
        Stage("sites", prepare, [STORED], uses, needs, light=True, then=warn_of_absent_species),
    ]


def _scorers_at_sites(settings: SelectionSettings, design: Designer) -> list[Stage]:
    """The stage that takes up a table of effects or a function, which need the sites."""
    if settings.effects:
        store = _each(anchors.store_effects, design, lambda own: [own.settings.effects])
        return [Stage("effects", store, ["sites"], ["effects"])]
    if not settings.scorer:
        return []
    probes = cache(lambda: scoring.probe_function(design()))
    note = _each(scoring.note_function, design, lambda _: [probes()])

    def confirm() -> None:
        scoring.confirm_function(design(), probes())

    return [Stage("function", note, ["sites"], light=True, then=confirm)]


def _learning_stages(
    settings: SelectionSettings, design: Designer, size: SitesSize, scorers: list[str]
) -> list[Stage]:
    """Up to "judge", after which each family has its scorer. `scorers` store the user's own."""
    kind, factors = given_scorer(settings), len(settings.peaks_by_factor)

    def example_needs() -> Needs:
        return Needs(factors, 40 * size.bases / factors, 1.5 * size.bases)

    def training_needs() -> Needs:
        models = factors * (1 + learning.HALVES) * (kind == LEARNED)
        own = Trainer.of(settings).needs(2 * size.bases / factors, models)
        return Needs(models, own.memory, factors * (own.disk + 4 * 4**settings.l) * bool(models))

    return [
        Stage(
            "examples",
            _each(learning.store_examples, design, lambda own: own.families),
            ["sites"],
            ["positives", "negatives", "l", "seed"],
            example_needs,
            detail=kind,
        ),
        Stage(
            "train",
            lambda: learning.training_jobs(design()),
            ["examples"],
            SVM_OPTIONS,
            training_needs,
        ),
        Stage(
            "judge",
            _each(judge_scorer, design, lambda own: own.families),
            ["train", *scorers],
            ["min_roc_area", "motif_db", "learn"],
            lambda: Needs(factors),
            then=lambda: warn_of_misfits(design()),
        ),
    ]


def _testing_stages(
    design: Designer, size: SitesSize, nodes: int, branches: int, scorers: list[str]
) -> list[Stage]:
    """From the ancestors to the tables. `nodes` and `branches` are for a forecast."""
    parts = cache(lambda: histories.list_parts(design()))

    def with_parts(task: Callable[..., Written], *more: Any) -> Job:
        return partial(task, design(), parts(), *more)

    def part_needs(bytes_for_a_base: float, stored: float) -> Needs:
        each = anchors.bases_per_part(size.bases, nodes)
        return Needs(-(-size.bases // each), bytes_for_a_base * each, stored)

    def rates() -> list[Job]:
        estimate = partial(histories.estimate_branch_rates, design().settings, parts())
        return [partial(estimate, family) for family in design().families]

    def sets() -> list[Job]:
        return [with_parts(sum_up_branch, row) for row in range(len(design().reported))]

    def branch_tables() -> list[Job]:
        names = ["branch_substitutions.tsv"] * (len(design().reported) > 1) + ["branches.tsv"]
        return [with_parts(write_branch_table, name) for name in names]

    return [
        Stage(
            "ancestors",
            _each(histories.rebuild_part, design, lambda _: parts()),
            ["sites", *scorers],
            ["branches", "sister_control", "seed"],
            lambda: part_needs(8 * nodes, 0.3 * (branches + 2) * size.bases),
        ),
        Stage(
            "rates", rates, ["ancestors"], ["exclude_cpg", "exclude_adjacent", "transition_ratio"]
        ),
        Stage(
            "test",
            _each(run_part, design, lambda _: parts()),
            ["judge", "rates"],
            ["regimes", "tail"],
            lambda: part_needs(200, 300 * (branches + 1) * size.count),
        ),
        Stage(
            "declare-branches", lambda: [partial(declare_branches, design())], ["test"], light=True
        ),
        Stage("sets", sets, ["declare-branches"], needs=lambda: Needs(branches, 2000 * size.count)),
        Stage("top-nulls", lambda: [partial(store_top_nulls, design())], ["sets"], light=True),
        Stage("branch-tables", branch_tables, ["sets"], needs=lambda: Needs(1 + (branches > 1))),
        Stage(
            "results",
            lambda: [with_parts(write_results)],
            ["top-nulls", "branch-tables"],
            [EVERY_OPTION],
            partial(table_needs, size, branches + (branches > 1)),
            light=True,
        ),
    ]


def _keep_matched(settings: SelectionSettings, found: Matched) -> Written:
    return learning.keep_matched(family_stores(settings, found.factor), found)


def _store_matrices(settings: SelectionSettings) -> Written:
    """Each family's matrix: its factor's, or the one of --motif-name."""
    path, written = settings.motif or "", Written()
    motifs = read_motifs(path)
    names = [name or settings.motif_name for name in settings.peaks_by_factor]
    for number, name in enumerate(names * (1 + bool(settings.sister_peaks))):
        stores = family_stores(settings, number)
        written += stores.work.put({FamilyWork.ODDS: pick_matrix(motifs, name, path).odds})
    return written
