"""The last stages of the default test: results.zarr, and the tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.engine.publish import publish
from clustersel.formats.motifs import format_meme
from clustersel.formats.table import format_table
from clustersel.jit import Floats, Ints
from clustersel.scorers.matrix import Matrix
from clustersel.selection.calibrated.design import LEARNED, Design, Family
from clustersel.selection.calibrated.histories import Part
from clustersel.selection.calibrated.null_stages import (
    DELTA_SVM,
    P_DIRECTIONAL,
    P_STABILISING,
    Changes,
    gather_tests,
    read_changes,
)
from clustersel.selection.calibrated.scoring import load_svm
from clustersel.selection.fitness import name_regimes
from clustersel.selection.sets.contrasts import contrast_sets
from clustersel.selection.tables import (
    Columns,
    describe_substitutions,
    format_top_kmers,
    publish_results,
    read_places,
)
from clustersel.store.arrays import Written, variables
from clustersel.store.layouts.selection import SELECTION_TABLES, Branches, Selection
from clustersel.store.layouts.selection_work import FamilyWork, SelectionWork

_OF_FOCAL = {
    Selection.STATUS: Branches.STATUS,
    Selection.SUBSTITUTIONS: Branches.SUBSTITUTIONS,
    Selection.EFFECT: Branches.EFFECT,
    Selection.P: Branches.P,
    Selection.Q: Branches.Q,
    Selection.P_UPPER: Branches.P_UPPER,
    Selection.P_LOWER: Branches.P_LOWER,
    Selection.DIRECTION: Branches.DIRECTION,
}
_OF_SISTER = {
    Selection.SISTER_SUBSTITUTIONS: Branches.SUBSTITUTIONS,
    Selection.SISTER_EFFECT: Branches.EFFECT,
    Selection.SISTER_P: Branches.P,
    Selection.SISTER_Q: Branches.Q,
    Selection.SISTER_P_UPPER: Branches.P_UPPER,
    Selection.SISTER_P_LOWER: Branches.P_LOWER,
}


def write_results(design: Design, parts: list[Part]) -> Written:
    """Gather all that the run found, and write results.zarr, its tables and the scorers' files."""
    folder, rows = design.folder, range(len(design.reported))
    sets = [row for branch in rows for row in folder.answers(branch).notes()["rows"]]
    scorers = [row for family in design.families for row in family.stores.work.notes()["rows"]]
    columns = _site_columns(design, parts) | _focal_substitutions(design, parts)
    for name, table in {"sets": sets, "scorers": scorers, "contrasts": contrast_sets(sets)}.items():
        columns |= _columns_of(name, table)
    facts = folder.work.notes() | {"scorer": scorers[0]["kind"]}
    if not design.settings.factors:
        notes = design.families[0].stores.work.notes()
        shown = ("positives", "negatives", "shuffled", "matching")
        facts |= {
            name: notes[name] for name in shown if name in notes and _learns(design.families[0])
        }
        facts |= {"roc_area": scorers[0]["roc_area"]} if scorers[0]["roc_area"] >= 0 else {}
    own = (part for part in parts if not part.family.of_others)
    contexts = sum(part.store.read(SelectionWork.CONTEXTS) for part in own)
    written = folder.work.put({SelectionWork.CONTEXTS: contexts})
    for family in design.families:
        written += _publish_scorer(folder.path, family)
    return written + publish_results(folder, columns, facts)


def write_branch_table(design: Design, parts: list[Part], name: str) -> Written:
    """Write branches.tsv or branch_substitutions.tsv, which are too long to hold in memory."""
    tables = _branch_rows(design) if name == "branches.tsv" else _substitution_rows(design, parts)
    texts = (text for i, table in enumerate(tables) for text in format_table(table, header=i == 0))
    return [publish(design.folder.path, name, texts)]


def _learns(family: Family) -> bool:
    return family.scorer == LEARNED and family.stores.work.has(FamilyWork.ODDS)


def _publish_scorer(folder: Path, family: Family) -> Written:
    """Write kmers.tsv if the family has k-mer weights, and motif.meme if it learned a matrix."""
    place, written = family.stores.place + "/" * bool(family.stores.place), Written()
    if svm := load_svm(family):
        written.append(publish(folder, f"{place}kmers.tsv", format_top_kmers(svm.weights)))
    if _learns(family):
        matrix = Matrix(family.stores.work.read(FamilyWork.ODDS))
        text = format_meme({family.factor or matrix.consensus: matrix.odds})
        written.append(publish(folder, f"{place}motif.meme", text))
    return written


def _columns_of(name: str, rows: Sequence[dict[str, Any]]) -> Columns:
    """The arrays of a table, from its rows. A run without factors has no column for them."""
    layout, prefix = SELECTION_TABLES[name]
    columns = {
        variable: [row.get(variable.name.removeprefix(prefix), blank) for row in rows]
        for variable in variables(layout)
        for blank in ["" if variable.dtype is str else np.nan]
    }
    return {v: x for v, x in columns.items() if rows and (v.name != f"{prefix}factor" or any(x))}


def _site_columns(design: Design, parts: list[Part]) -> Columns:
    results, columns = design.folder.columns, Columns()
    (listed,) = results.shape(Selection.SITE)
    shown = [(_OF_FOCAL, Selection.DELTA_SVM), (_OF_SISTER, Selection.SISTER_DELTA_SVM)]
    for row, (copied, delta_svm) in enumerate(shown[: 1 + design.settings.sister_control]):
        found = gather_tests(design, parts, design.reported[row])[:listed]
        columns |= {own: results.read(v, slice(row, row + 1))[0] for own, v in copied.items()}
        columns[delta_svm] = found[:, DELTA_SVM]
        if design.settings.regimes and row == 0:
            p_values = found[:, P_STABILISING], found[:, P_DIRECTIONAL]
            columns[Selection.P_STABILISING], columns[Selection.P_DIRECTIONAL] = p_values
            columns[Selection.REGIME] = name_regimes(*p_values, "undecided")
    return columns


def _focal_substitutions(design: Design, parts: list[Part]) -> Columns:
    sites, kept, effects = read_places(design.folder.columns), [], []
    for changes, own in map(read_changes, parts):
        shown = (changes.branches == design.reported[0]) & (changes.sites < len(sites[0]))
        kept.append(np.array(changes)[:, shown])
        effects.append(own[shown])
    changes = Changes(*np.hstack(kept))
    order = np.argsort(changes.sites, kind="stable")
    return _describe(sites, changes, np.hstack(effects), order)


def _describe(sites: Sequence[Any], changes: Changes, effects: Floats, which: Ints) -> Columns:
    own = Changes(*(field[which] for field in changes))
    return describe_substitutions(
        sites, own.sites, own.offsets, own.contexts, own.changes, effects[which]
    )


def _branch_rows(design: Design) -> Iterator[dict[str, Any]]:
    results = design.folder.columns
    sites = results.table([Selection.SITE, Selection.FACTOR])
    cells = [variable for variable in variables(Branches) if variable != Branches.BRANCH]
    for row, child in enumerate(design.reported):
        table = {"site": sites["site"], "branch": [design.names[child]] * len(sites["site"])}
        for variable in cells:
            table[variable.name.removeprefix("branch_")] = results.read(
                variable, slice(row, row + 1)
            )[0]
        yield table | sites


def _substitution_rows(design: Design, parts: list[Part]) -> Iterator[dict[str, Any]]:
    sites, names = read_places(design.folder.columns), np.array(design.names, object)
    for changes, effects in map(read_changes, parts):
        shown = np.flatnonzero(changes.sites < len(sites[0]))
        columns = _describe(sites, changes, effects, shown)
        table = {variable.name.removeprefix("substitution_"): x for variable, x in columns.items()}
        yield {"site": table["site"], "branch": names[changes.branches[shown]]} | table
