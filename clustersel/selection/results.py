"""The last step of a selection run: results.zarr and the tables."""

from typing import Any

import numpy as np

from clustersel.engine.run import Run
from clustersel.formats.table import format_table
from clustersel.jit import Flags, Floats
from clustersel.selection.folder import BRANCHES, Folder
from clustersel.selection.regimes import name_regimes
from clustersel.selection.sets import combine_sites
from clustersel.selection.settings import Settings
from clustersel.selection.testing import Part, gather_tests, read_pairs_range
from clustersel.sequence.bases import STATE
from clustersel.sequence.contexts import TRIPLETS
from clustersel.sequence.kmers import kmer_length, kmer_names, reverse_complements
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Variable, Written
from clustersel.store.layouts import (
    Branch,
    Peaks,
    Samples,
    Selection,
    SelectionWork,
    Sets,
    Substitutions,
    Weights,
    variables,
)

Columns = dict[Variable, Any]

TOP_KMERS = 100
_SCORED = ["tested", "too_few_substitutions", "too_many_substitutions"]
_TABLES = {"sites": Selection, "substitutions": Substitutions, "sets": Sets, "peaks": Peaks}
_PREFIXES = {"substitutions": "substitution_", "sets": "set_", "peaks": "peak_"}


def write_results(run: Run, folder: Folder, settings: Settings, parts: list[Part]) -> Written:
    results = folder.results
    tests = [gather_tests(folder, parts, branch) for branch in range(1 + settings.sister_control)]
    branches = [found for found, _ in tests]
    written = results.put(
        _sites(folder, settings, branches)
        | _substitutions(folder, tests[0][1])
        | _sets(folder, branches)
    )
    if results.has(Peaks.SITE):
        status = dict(
            zip(results.read(Selection.SITE), results.read(Selection.STATUS), strict=True)
        )
        written += results.put({Peaks.STATUS: [status[site] for site in results.read(Peaks.SITE)]})

    attributes = {"kind": "selection"} | folder.work.notes() | folder.examples.notes()
    if settings.calibrated:
        attributes["roc_area"] = folder.model.attributes("model")["roc_area"]
    layout = [variable for table in (*_TABLES.values(), Samples) for variable in variables(table)]
    written += results.seal(layout, attributes | run.provenance())
    for name, table in _TABLES.items():
        if columns := results.table(variables(table), _PREFIXES.get(name, "")):
            written += run.publish(f"{name}.tsv", format_table(columns))
    return written + run.publish(
        "kmers.tsv", format_table(top_kmers(folder.weights.read(Weights.WEIGHT)))
    )


def top_kmers(weights: Floats) -> dict[str, Any]:
    """The highest weights. Where a k-mer's other strand weighs the same, it is listed once."""
    l, codes = kmer_length(len(weights)), np.arange(len(weights))
    others = reverse_complements(l)
    codes = codes[(codes <= others) | (weights != weights[others])]
    codes = codes[weights[codes] >= np.sort(weights[codes])[-TOP_KMERS:][0]]
    codes = codes[np.argsort(-weights[codes], kind="stable")[:TOP_KMERS]]
    return {"kmer": kmer_names(codes, l), "weight": weights[codes]}


def _sites(folder: Folder, settings: Settings, branches: list[dict[str, Floats]]) -> Columns:
    found = branches[0]
    scored = np.isin(folder.results.read(Selection.STATUS), _SCORED)
    lower = np.full(len(scored), settings.tail == "lower")
    if folder.results.has(Selection.CLASS):
        lower |= folder.results.read(Selection.CLASS) == "loss"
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
    if settings.calibrated:
        columns[Selection.P_RAW] = np.where(lower, found["raw_lower"], found["raw_upper"])
    if settings.regimes:
        columns[Selection.P_STABILISING] = found["p_stabilising"]
        columns[Selection.P_DIRECTIONAL] = found["p_directional"]
        columns[Selection.REGIME] = name_regimes(found["p_stabilising"], found["p_directional"])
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
    offsets, starts = at - pairs.derived.offsets[site], folder.results.read(Selection.START)[site]
    letters = np.array(list("ACGTN"), object)
    return {
        Substitutions.SITE: folder.results.read(Selection.SITE)[site],
        Substitutions.CHROM: folder.results.read(Selection.CHROM)[site],
        Substitutions.POSITION: np.where(starts < 0, -1, starts + offsets),
        Substitutions.OFFSET: offsets,
        Substitutions.ANCESTRAL: letters[pairs.ancestors[at] & STATE],
        Substitutions.DERIVED: letters[pairs.derived.bases[at]],
        Substitutions.CONTEXT: np.array(TRIPLETS, object)[pairs.contexts[at]],
        Substitutions.EFFECT: effects,
    }


def _sets(folder: Folder, branches: list[dict[str, Floats]]) -> Columns:
    results, n_sites = folder.results, len(branches[0]["p_upper"])
    sets: list[tuple[str, Flags]] = [("all", np.ones(n_sites, bool))]
    if results.has(Selection.CLASS):
        classes = results.read(Selection.CLASS).astype(object)
        sets = [("all", classes != "loss")]
        sets += [(name, classes == name) for name in np.unique(classes)]
    if results.has(Selection.SAMPLES):
        samples = results.read(Samples.SAMPLE).tolist()
        sets += zip(samples, results.read(Samples.HELD).T, strict=True)
    grouped = folder.work.has(SelectionWork.GROUP)
    groups = folder.work.read(SelectionWork.GROUP) if grouped else np.arange(n_sites)
    rows = [
        (name, branch, *combine_sites({field: found[field][held] for field in found}, groups[held]))
        for branch, found in zip(BRANCHES, branches, strict=False)
        for name, held in sets
    ]
    return dict(zip(variables(Sets), zip(*rows, strict=True), strict=True))
