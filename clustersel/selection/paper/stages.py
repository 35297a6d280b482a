"""The stages of the published test, in order."""

from functools import partial
from pathlib import Path

import numpy as np

from clustersel.alignment.ingest import STORED
from clustersel.engine.plan import EVERY_OPTION, Stage, step
from clustersel.selection.given_weights import given_weights_stage
from clustersel.selection.paper import models
from clustersel.selection.paper.branches import save_branches
from clustersel.selection.paper.null_stages import null_stages
from clustersel.selection.paper.parsimony_pairs import infer_pairs
from clustersel.selection.paper.results import write_results
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.aligned import ingest_sites
from clustersel.selection.sites.from_peaks import Matched, peaks_stage
from clustersel.selection.sites.pairs import read_pairs, site_columns
from clustersel.selection.sites.size import SitesSize, table_needs
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written
from clustersel.store.layouts.selection import Selection
from clustersel.store.layouts.selection_work import SelectionWork
from clustersel.store.texts import read_text


def paper_stages(settings: SelectionSettings) -> list[Stage]:
    folder, size = Folder(settings.output), SitesSize(settings)
    stages = given_weights_stage(settings)
    trains, given = not stages, [stage.name for stage in stages]
    uses = ["method", "exclude_cpg", "exclude_adjacent", "transition_ratio", "sister_control"]
    uses += ["seed", "l", "positives", "negatives"]
    if settings.ancestors and settings.derived:
        pairs = partial(
            _prepare_pairs, folder, settings, settings.ancestors, settings.derived, trains
        )
        stages.append(step("sites", pairs, after=given, uses=[*uses, "ancestors", "derived"]))
    else:
        keep, with_negatives = (
            partial(_keep_examples, folder, settings, trains),
            not settings.negatives,
        )
        examples = ["positives", "negatives", *["model", "weights"] * trains]
        stages.append(peaks_stage(settings, size, trains and with_negatives, keep, examples))
        stages += ingest_sites(settings, size).stages()
        call = partial(_call_substitutions, folder, settings)
        stages.append(step("sites", call, after=[STORED, *given], uses=uses))
    if trains:
        stages += models.model_stages(settings, "sites" if settings.derived else "peaks", size)
    stages += null_stages(settings, ["sites", "weights"], size)
    needs = partial(table_needs, size, 1)
    last = ["refine", *["model"] * trains]
    write = partial(write_results, folder, settings)
    return [*stages, step("results", write, after=last, uses=[EVERY_OPTION, "tail"], needs=needs)]


def _prepare_pairs(
    folder: Folder, settings: SelectionSettings, ancestors: Path, derived: Path, trains: bool
) -> Written:
    pairs = read_pairs(ancestors, derived)[0]
    sites = pairs.derived
    written = folder.columns.put(site_columns(sites))
    if trains:
        written += models.save_training_set(folder, settings, sites, str(derived))
    return written + save_branches(folder, settings, [pairs], np.full(len(sites), "", object))


def _keep_examples(
    folder: Folder, settings: SelectionSettings, trains: bool, found: Matched
) -> Written:
    if not trains:
        return []
    examples = found.positives, settings.describe_sites(), found.negatives
    written = models.save_training_set(folder, settings, *examples)
    return written + folder.work.note(
        "matching", {"matching": found.quality} if found.quality else {}
    )


def _call_substitutions(folder: Folder, settings: SelectionSettings) -> Written:
    names, focal = folder.columns.read(Selection.SITE).tolist(), read_text(folder.peaks)
    pairs = infer_pairs(Sequences(names, focal.bases, focal.offsets), folder, settings)
    problems = folder.peaks.read(SelectionWork.PROBLEM).astype(object)
    return save_branches(folder, settings, pairs[: 1 + settings.sister_control], problems)
