"""The step that stores each site's anchor sequence, fits the tree, and makes the parts.

The anchor is the species in which a site was chosen, and a part is the sites of one task. A
family is the sites that share an anchor and a scorer.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustersel.alignment.stored import open_alignment
from clustersel.ancestry.nodes import share_misplaced
from clustersel.ancestry.tree_check import fit_and_confirm, warn_of_nearer_outgroup
from clustersel.jit import Flags, Ints
from clustersel.scorers.effect_table import read_worths
from clustersel.selection.calibrated.design import FUNCTION, Design
from clustersel.selection.calibrated.indels import beside_indels
from clustersel.selection.sites.aligned import confirm_genome, locate_sites, read_species
from clustersel.selection.sites.pairs import UNCALLED, read_pairs, site_columns
from clustersel.sequence.bases import GAP, STATE, UNKNOWN
from clustersel.sequence.intervals import spread
from clustersel.sequence.loci import Loci
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Variable, Written
from clustersel.store.layouts.alignment import Wanted
from clustersel.store.layouts.models import Text
from clustersel.store.layouts.selection_work import SelectionWork
from clustersel.store.loci import load_loci, save_loci
from clustersel.store.texts import put_text, read_text

_BASES_FOR_A_FUNCTION = 1 << 14  # the most in a part, since each base has 3 variants to score


def prepare_pairs(design: Design, ancestors: Path, derived: Path) -> Written:
    """Store the sites of a run on pairs of ancestral and derived sequences, one for each pair.

    For a table of effects, each site lies on a chromosome of its own name.
    """
    (pairs, gaps), folder = read_pairs(ancestors, derived), design.folder
    sites, count = pairs.derived, len(pairs.derived)
    anchors, others = (sites.bases, pairs.ancestors)[:: 1 - 2 * design.families[0].anchor]
    flags = np.uint8(UNCALLED) * beside_indels(np.uint8(GAP) * gaps, sites.offsets)
    family, problems = np.zeros(count, np.int64), np.full(count, "", object)
    return (
        folder.columns.put(site_columns(sites))
        + save_loci(folder.peaks, Loci.of(sites.names, family, sites.lengths, sites.names))
        + folder.peaks.put({SelectionWork.FAMILY: family, SelectionWork.PROBLEM: problems})
        + put_text(folder.anchors, sites.with_bases(anchors))
        + folder.anchors.put(
            {
                SelectionWork.OTHER_END: others | flags,
                SelectionWork.PART: _cut_parts(
                    design, sites.lengths, np.arange(count), family == 1
                ),
                SelectionWork.MISPLACED: np.zeros(2),
            }
        )
    )


def prepare_peaks(design: Design) -> Written:
    """Store the anchor sequences and the parts of a run on peaks, and the fitted branch lengths.

    The focal species' sequences come from its genome, and another anchor's from the alignment.
    """
    folder, tree, seed = design.folder, design.tree, design.settings.seed
    alignment, text = open_alignment(folder.alignment), read_text(folder.peaks)
    sites = Sequences(folder.peaks.read(Wanted.NAME).tolist(), text.bases, text.offsets)
    focal = read_species(alignment, str(design.settings.focal), sites.lengths)
    confirm_genome(sites, focal, design.settings)
    anchors, families = (
        np.minimum(sites.bases & STATE, UNKNOWN),
        folder.peaks.read(SelectionWork.FAMILY),
    )
    for family in design.families:
        if family.anchor != design.reported[0]:
            other = read_species(alignment, tree.names[family.anchor], sites.lengths)
            np.copyto(anchors, other, where=np.repeat(families == family.number, sites.lengths))

    columns = locate_sites(alignment, sites.lengths)
    order = np.lexsort((columns, families))
    shards = columns[order] // alignment.shard_width
    moves = (np.diff(families[order], prepend=0) != 0) | (np.diff(shards, prepend=0) != 0)
    sample, source = alignment.sample(), str(design.settings.tree or "The trio")
    fitted = fit_and_confirm(sample, tree, source, seed)
    warn_of_nearer_outgroup(sample, tree, tree.species.index(str(design.settings.focal)), source)
    return put_text(folder.anchors, sites.with_bases(anchors)) + folder.anchors.put(
        {
            SelectionWork.PART: _cut_parts(design, sites.lengths, order, moves),
            SelectionWork.LENGTHS: fitted.lengths,
            SelectionWork.MISPLACED: share_misplaced(sample, fitted, seed),
        }
    )


def store_effects(design: Design, path: Path) -> Written:
    """Read the user's table of effects, and store its entries for the first family's sites.

    Those sites come first in the run, so the entries line up with the anchors' bases.
    """
    members = design.members(design.families[0])
    loci = load_loci(design.folder.peaks)[members]
    worths = read_worths(path, read_anchors(design, members), loci)
    return design.folder.anchors.put({SelectionWork.WORTHS: worths})


def read_anchors(design: Design, sites: Ints) -> Sequences:
    """The anchor's sequences at some sites, which are given in rising order, with their names."""
    if not len(sites):
        return Sequences.join([], [])
    first, stop = int(sites[0]), int(sites[-1]) + 1
    text = read_text(design.folder.anchors, first, stop)
    names = design.folder.peaks.read(Wanted.NAME, slice(first, stop)).tolist()
    return Sequences(names, text.bases, text.offsets).take(sites - first)


def read_at_sites(design: Design, variable: Variable, sites: Ints) -> NDArray[Any]:
    """Read some sites' entries from an array that has one for each base of the anchors."""
    offsets = design.folder.anchors.read(Text.OFFSETS)
    first, stop = int(offsets[sites[0]]), int(offsets[sites[-1] + 1])
    values = design.folder.anchors.read(variable, slice(first, stop))
    return values[spread(offsets[sites] - first, np.diff(offsets)[sites])]


def bases_per_part(bases: int, nodes: int) -> int:
    """The size of a task: about an eighth of a small run, and less if it must hold many nodes."""
    return min(max(bases // 8, 1 << 17), 1 << 19, (1 << 26) // nodes)


def _cut_parts(design: Design, lengths: Ints, order: Ints, moves: Flags) -> Ints:
    """Each site's part. Taken in `order`, a part starts when the last is full, or at `moves`."""
    most = bases_per_part(int(lengths.sum()), len(design.names))
    if design.families[0].scorer == FUNCTION:
        most = min(most, _BASES_FOR_A_FUNCTION)
    filled = (np.cumsum(lengths[order]) - lengths[order]) // most
    parts = np.empty(len(order), np.int64)
    parts[order] = np.cumsum(moves | (np.diff(filled, prepend=0) > 0))
    return np.asarray(parts - parts.min())
