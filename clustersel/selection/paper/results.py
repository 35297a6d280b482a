"""The last step of the published test: results.zarr and the tables."""

import numpy as np

from clustersel.engine.publish import publish
from clustersel.jit import Flags, Floats
from clustersel.selection.fitness import name_regimes
from clustersel.selection.paper.null_stages import gather_tests, list_parts, read_pairs_range
from clustersel.selection.paper.sets import combine_sites
from clustersel.selection.paths import BRANCHES, Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.tables import (
    Columns,
    describe_substitutions,
    format_top_kmers,
    publish_results,
    read_places,
)
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Written
from clustersel.store.layouts.models import Weights
from clustersel.store.layouts.selection import Samples, Selection, Sets
from clustersel.store.layouts.selection_work import Branch

_SCORED = ["tested", "too_few_substitutions", "too_many_substitutions"]


def write_results(folder: Folder, settings: SelectionSettings) -> Written:
    """Gather the sites' tests, and write results.zarr, its tables and kmers.tsv."""
    parts = list_parts(folder, settings)
    tests = [gather_tests(folder, parts, branch) for branch in range(1 + settings.sister_control)]
    branches = [found for found, _ in tests]
    columns = _sites(folder, settings, branches) | _substitutions(folder, tests[0][1])
    facts = folder.work.notes() | folder.examples.notes()
    written = publish_results(folder, columns | _sets(folder, branches), facts)
    best = format_top_kmers(folder.weights.read(Weights.WEIGHT))
    return [*written, publish(folder.path, "kmers.tsv", best)]


def _sites(
    folder: Folder, settings: SelectionSettings, branches: list[dict[str, Floats]]
) -> Columns:
    found = branches[0]
    scored = np.isin(folder.columns.read(Selection.STATUS), _SCORED)
    lower = np.full(len(scored), settings.tail == "lower")
    if folder.columns.has(Selection.CLASS):
        lower |= folder.columns.read(Selection.CLASS) == "loss"
    p = np.where(lower, found["p_lower"], found["p_upper"])
    columns: Columns = {
        Selection.SUBSTITUTIONS: folder.branches[0].read(Branch.SUBSTITUTIONS),
        Selection.DELTA_SVM: np.where(scored, found["delta_svm"], np.nan),
        Selection.P: p,
        Selection.Q: benjamini_hochberg(p),
        Selection.P_UPPER: found["p_upper"],
        Selection.P_LOWER: found["p_lower"],
        Selection.DRAWS: found["draws"],
    }
    if settings.regimes:
        columns[Selection.P_STABILISING] = found["p_stabilising"]
        columns[Selection.P_DIRECTIONAL] = found["p_directional"]
        columns[Selection.REGIME] = name_regimes(
            found["p_stabilising"], found["p_directional"], "neutral"
        )
    if settings.sister_control:
        columns[Selection.SISTER_SUBSTITUTIONS] = folder.branches[1].read(Branch.SUBSTITUTIONS)
        columns[Selection.SISTER_DELTA_SVM] = np.where(scored, branches[1]["delta_svm"], np.nan)
        columns[Selection.SISTER_P_UPPER] = branches[1]["p_upper"]
        columns[Selection.SISTER_P_LOWER] = branches[1]["p_lower"]
    return columns


def _substitutions(folder: Folder, effects: Floats) -> Columns:
    pairs = read_pairs_range(folder.branches[0])
    at = np.flatnonzero(pairs.changes)
    site = np.searchsorted(pairs.derived.offsets, at, side="right") - 1
    offsets, sites = at - pairs.derived.offsets[site], read_places(folder.columns)
    return describe_substitutions(
        sites, site, offsets, pairs.contexts[at], pairs.changes[at], effects
    )


def _sets(folder: Folder, branches: list[dict[str, Floats]]) -> Columns:
    results, n_sites = folder.columns, len(branches[0]["p_upper"])
    sets: list[tuple[str, Flags]] = [("all", np.ones(n_sites, bool))]
    if results.has(Selection.CLASS):
        classes = results.read(Selection.CLASS).astype(object)
        sets = [("all", classes != "loss")]
        sets += [(name, classes == name) for name in np.unique(classes)]
    if results.has(Selection.SAMPLES):
        samples = results.read(Samples.SAMPLE).tolist()
        sets += zip(samples, results.read(Samples.HELD).T, strict=True)
    rows = [
        (name, branch, *combine_sites(found["p_upper"][held], found["p_lower"][held]))
        for branch, found in zip(BRANCHES, branches, strict=False)
        for name, held in sets
    ]
    counts = Sets.NAME, Sets.BRANCH, Sets.SITES, Sets.UPPER, Sets.LOWER
    every = *counts, Sets.MEAN_Z, Sets.P_UPPER, Sets.P_LOWER
    return dict(zip(every, zip(*rows, strict=True), strict=True))
