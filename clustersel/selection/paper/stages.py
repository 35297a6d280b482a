"""The stages of the published test, in order."""

from functools import partial
from pathlib import Path

import numpy as np

from clustersel.engine.run import Run
from clustersel.selection.given_weights import load_weights
from clustersel.selection.paper import models
from clustersel.selection.paper.branches import save_branches
from clustersel.selection.paper.null_stages import run_tests
from clustersel.selection.paper.parsimony_pairs import infer_pairs
from clustersel.selection.paper.results import write_results
from clustersel.selection.paths import Folder
from clustersel.selection.settings import Inputs, Settings
from clustersel.selection.sites.aligned import store_alignment
from clustersel.selection.sites.from_peaks import Matched, read_peaks
from clustersel.selection.sites.pairs import read_pairs, site_columns
from clustersel.sequence.loci import Loci
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written
from clustersel.store.layouts import Selection, SelectionWork
from clustersel.store.texts import read_text


def run_paper(run: Run, inputs: Inputs, settings: Settings) -> None:
    folder, trains = Folder(run.folder), not (inputs.model or inputs.weights)
    if not trains:
        run.step("weights", partial(load_weights, run, inputs))
    if inputs.ancestors and inputs.derived:
        pair = inputs.ancestors, inputs.derived
        run.step("sites", partial(_prepare_pairs, folder, inputs, settings, *pair, trains))
    else:
        keep = partial(_keep_examples, folder, inputs, settings, trains)
        read = partial(read_peaks, folder, inputs, settings, trains and not inputs.negatives, keep)
        run.stage("peaks", read, [inputs.genome])
        columns = Selection.CHROM, Selection.START, Selection.END, Selection.SITE
        store_alignment(run, inputs, settings, Loci.of(*map(folder.results.read, columns)))
        run.step("sites", partial(_call_substitutions, folder, inputs, settings))
    if trains:
        models.train_weights(run, folder, settings)
    parts = run_tests(run, folder, settings)
    run.step("results", partial(write_results, run, folder, settings, parts))


def _prepare_pairs(
    folder: Folder, inputs: Inputs, settings: Settings, ancestors: Path, derived: Path, trains: bool
) -> Written:
    pairs = read_pairs(ancestors, derived)[0]
    sites = pairs.derived
    written = folder.results.put(site_columns(sites))
    if trains:
        written += models.save_training_set(folder, inputs, settings, sites, str(derived))
    return written + save_branches(folder, settings, [pairs], np.full(len(sites), "", object))


def _keep_examples(
    folder: Folder, inputs: Inputs, settings: Settings, trains: bool, found: Matched
) -> Written:
    if not trains:
        return []
    examples = found.positives, str(inputs.peaks[0]), found.negatives
    written = models.save_training_set(folder, inputs, settings, *examples)
    return written + folder.work.note(
        "matching", {"matching": found.quality} if found.quality else {}
    )


def _call_substitutions(folder: Folder, inputs: Inputs, settings: Settings) -> Written:
    names, focal = folder.results.read(Selection.SITE).tolist(), read_text(folder.peaks)
    pairs = infer_pairs(Sequences(names, focal.bases, focal.offsets), folder, inputs, settings)
    problems = folder.peaks.read(SelectionWork.PROBLEM).astype(object)
    return save_branches(folder, settings, pairs[: 1 + settings.sister_control], problems)
