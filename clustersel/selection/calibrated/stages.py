"""The stages of the default test, in order."""

import logging
from functools import partial

from clustersel.alignment.targets import load_loci
from clustersel.engine.run import Run
from clustersel.errors import examples
from clustersel.formats.motifs import read_motifs
from clustersel.scorers.function import ScoringFunction
from clustersel.scorers.motif_names import pick_matrix
from clustersel.selection.calibrated import anchors, scoring
from clustersel.selection.calibrated.design import (
    EFFECTS,
    Design,
    choose_reported,
    family_stores,
    given_scorer,
    make_design,
)
from clustersel.selection.calibrated.histories import list_parts, rebuild_histories
from clustersel.selection.calibrated.judging import judge_scorer, warn_of_misfits
from clustersel.selection.calibrated.learning import keep_matched, learn_scorers
from clustersel.selection.calibrated.null_stages import run_part
from clustersel.selection.calibrated.results import write_branch_table, write_results
from clustersel.selection.calibrated.set_stages import declare_branches, sum_up_branch
from clustersel.selection.calibrated.top_nulls import store_top_nulls
from clustersel.selection.given_weights import load_weights
from clustersel.selection.paths import Folder
from clustersel.selection.settings import Inputs, Settings, warn_of_idle_options
from clustersel.selection.sites.aligned import species_tree, store_alignment
from clustersel.selection.sites.from_peaks import Matched, read_peaks
from clustersel.store.arrays import Written
from clustersel.store.layouts import FamilyWork

log = logging.getLogger("clustersel")


def run_calibrated(
    run: Run, inputs: Inputs, settings: Settings, function: ScoringFunction | None
) -> None:
    warn_of_idle_options(settings)
    if inputs.motif_db:
        read_motifs(inputs.motif_db)  # so that a fault in it is found before the long stages
    if inputs.motif:
        run.step("motif", partial(_store_matrices, run, inputs, settings))
    if inputs.model or inputs.weights:
        run.step("weights", partial(load_weights, run, inputs))
    design = _prepare_sites(run, inputs, settings, function)
    if inputs.effects:
        run.stage("effects", partial(anchors.store_effects, design), [inputs.effects])
    if function:
        scores = scoring.probe_function(design)
        run.step("function", partial(scoring.note_function, design, scores))
        scoring.confirm_function(design, scores)
    learn_scorers(run, design)
    run.stage("judge", partial(judge_scorer, design), design.families)
    warn_of_misfits(design)

    parts = list_parts(design)
    rebuild_histories(run, design, parts)
    run.stage("test", partial(run_part, design), parts)
    run.step("plan-branches", partial(declare_branches, design))
    run.stage("sets", partial(sum_up_branch, design, parts), range(len(design.reported)))
    run.step("top-nulls", partial(store_top_nulls, design, parts))
    tables = ["branch_substitutions.tsv"] * (len(design.reported) > 1) + ["branches.tsv"]
    run.stage("branch-tables", partial(write_branch_table, design, parts), tables)
    run.step("results", partial(write_results, run, design, parts))


def _prepare_sites(
    run: Run, inputs: Inputs, settings: Settings, function: ScoringFunction | None
) -> Design:
    if inputs.ancestors and inputs.derived:
        design = make_design(run.folder, inputs, settings, function)
        run.step("sites", partial(anchors.prepare_pairs, design, inputs.ancestors, inputs.derived))
        return design

    folder, tree = Folder(run.folder), species_tree(inputs, settings)
    choose_reported(tree, settings, str(inputs.tree))  # a wrong name need not wait for the ingest
    # Negatives resemble the focal sequences, so they suit no other anchor.
    with_negatives = settings.ascertainment == "present" and not inputs.negatives
    with_negatives &= given_scorer(inputs, settings) != EFFECTS
    keep = partial(_keep_matched, folder, inputs)
    run.stage(
        "peaks",
        partial(read_peaks, folder, inputs, settings, with_negatives, keep),
        [inputs.genome],
    )
    store_alignment(run, inputs, settings, load_loci(folder.peaks))
    design = make_design(run.folder, inputs, settings, function)
    if absent := [name for name in tree.species if name not in design.tree.species]:
        message = "%s: %d species are not aligned at any peak, and are left out: %s."
        log.warning(message, inputs.tree, len(absent), examples(absent))
    run.step("sites", partial(anchors.prepare_peaks, design))
    return design


def _keep_matched(folder: Folder, inputs: Inputs, found: Matched) -> Written:
    return keep_matched(family_stores(folder.path, inputs, found.factor), found)


def _store_matrices(run: Run, inputs: Inputs, settings: Settings) -> Written:
    """Each family's matrix: its factor's, or the one of --motif-name."""
    path, written = inputs.motif or "", Written()
    motifs, names = (
        read_motifs(path),
        [name or settings.motif_name for name in inputs.peaks_by_factor],
    )
    for number, name in enumerate(names * (1 + bool(inputs.sister_peaks))):
        odds = pick_matrix(motifs, name, path).odds
        written += family_stores(run.folder, inputs, number).work.put({FamilyWork.ODDS: odds})
    return written
