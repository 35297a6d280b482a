"""Storing the sites of a branch for its test tasks: what is tested, and under which null."""

import numpy as np

from clustersel.ancestry.context_rates import TOUCHES_CPG, fixed_rates
from clustersel.jit import Flags, Ints
from clustersel.selection.paper.draws import site_keys
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.pairs import (
    MAX_SUBSTITUTIONS,
    MIN_SUBSTITUTIONS,
    Pairs,
    are_adjacent,
)
from clustersel.sequence.bases import STATE
from clustersel.sequence.contexts import NO_CONTEXT
from clustersel.sequence.kmers import kmer_length
from clustersel.sequence.loci import Texts
from clustersel.store.arrays import Written
from clustersel.store.layouts.models import Examples, Weights
from clustersel.store.layouts.selection import Selection
from clustersel.store.layouts.selection_work import Branch
from clustersel.store.texts import put_text


def save_branches(
    folder: Folder, settings: SelectionSettings, branches: list[Pairs], problems: Texts
) -> Written:
    """Store each branch's pairs of sequences, its rates, and which of its sites are tested.

    The first branch is the focal one. `problems` are the sites' statuses that are already known.
    """
    trained = folder.examples.has(Examples.LABEL)
    l = settings.l if trained else kmer_length(folder.weights.shape(Weights.WEIGHT)[0])
    written = []
    for number, (store, pairs) in enumerate(zip(folder.branches, branches, strict=False)):
        table = fixed_rates(settings.transition_ratio or 1.0)
        if settings.exclude_cpg:
            table[TOUCHES_CPG] = 0
        pairs = _exclude(pairs, settings)
        mutable = table.max(axis=1) > 0
        status, substitutions = _classify(pairs, l, mutable, settings.exclude_adjacent)
        status = np.where(problems != "", problems, status)
        written += put_text(store, pairs.derived) + store.put(
            {
                Branch.ANCESTOR: pairs.ancestors,
                Branch.TESTED: status == "tested",
                Branch.SUBSTITUTIONS: substitutions,
                Branch.KEYS: site_keys(f"{settings.seed}:{number}", pairs.derived.names),
                Branch.RATES: table,
            }
        )
        if number == 0:
            written += folder.columns.put({Selection.STATUS: status})
    return written


def _exclude(pairs: Pairs, settings: SelectionSettings) -> Pairs:
    """Undo the substitutions that the robustness options leave out."""
    if not (settings.exclude_cpg or settings.exclude_adjacent):
        return pairs
    changed = np.flatnonzero(pairs.changes)
    at_cpg = TOUCHES_CPG[pairs.contexts[changed], pairs.changes[changed]]
    excluded = at_cpg & settings.exclude_cpg
    if settings.exclude_adjacent:
        excluded |= are_adjacent(changed, pairs.derived.offsets)
    derived = pairs.derived.bases.copy()
    derived[changed[excluded]] = pairs.ancestors[changed[excluded]] & STATE
    return Pairs(pairs.ancestors, pairs.derived.with_bases(derived))


def _classify(pairs: Pairs, l: int, mutable: Flags, apart: bool) -> tuple[Texts, Ints]:
    """Each site's status, and its number of substitutions."""
    sites, contexts = pairs.derived, pairs.contexts
    substitutions, room = sites.count(pairs.changes > 0), sites.count(mutable[contexts])
    if apart:  # a substitution may then block three positions
        room = (room + 2) // 3
    reasons = {
        "too_short": sites.lengths < l,
        "unknown_bases": sites.count_windows(l) == 0,
        "unaligned": sites.count(contexts != NO_CONTEXT) == 0,
        "too_few_substitutions": substitutions < MIN_SUBSTITUTIONS,
        "too_many_substitutions": substitutions > np.minimum(room, MAX_SUBSTITUTIONS),
    }
    return np.select(list(reasons.values()), list(reasons), "tested").astype(object), substitutions
