"""The stages that give each site its sequence at every node, and each branch its neutral rates.

An ancestor's base is drawn with a key that comes from its place in the genome. So sites that
overlap, those of different factors too, have the same ancestors.

A family is the sites that share a scorer and an anchor, the species in which they were chosen.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from clustersel.alignment.stored import open_alignment
from clustersel.ancestry.branches import Branch, hang_from
from clustersel.ancestry.context_rates import TOUCHES_CPG, adjust_rates, estimate_rates, fixed_rates
from clustersel.ancestry.nodes import draw_nodes, find_resolved, keys_of
from clustersel.jit import Bytes, Flags, Floats, Ints
from clustersel.selection.calibrated.anchors import read_anchors, read_at_sites
from clustersel.selection.calibrated.design import EFFECTS, Design, Family
from clustersel.selection.calibrated.indels import beside_indels
from clustersel.selection.calibrated.site_test import CONTEXTS, Differences, compare_ends, tally
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.aligned import locate_sites
from clustersel.selection.sites.pairs import UNCALLED
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.intervals import chrom_key, on_line, spread
from clustersel.sequence.sequences import Sequences, gather_runs
from clustersel.sequence.tandem_repeats import in_tandem_repeats
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.alignment import Wanted
from clustersel.store.layouts.models import Text
from clustersel.store.layouts.selection_work import FamilyWork, PartWork, SelectionWork


@dataclass(frozen=True)
class Part:
    """The sites of one task. All are of one family, and lie near each other in the alignment."""

    number: int
    family: Family
    store: Store


@dataclass(frozen=True)
class Histories:
    """The sequences of a part's sites at the nodes that its family needs."""

    sites: Ints
    anchors: Sequences
    nodes: dict[int, Bytes]  # a base that rests on no evidence is its neighbour's, with UNCALLED

    def differences(self, branch: Branch) -> Differences:
        """Compare the two ends of a branch, at every base of the sites."""
        ends = self.nodes[branch.near], self.nodes[branch.far]
        return compare_ends(*ends, self.anchors.bases, self.anchors.offsets)

    def sequences(self, node: int) -> Sequences:
        """The sites' sequences at one node, without flags."""
        return self.anchors.with_bases(self.nodes[node] & STATE)

    def only(self, sites: list[int]) -> "Histories":
        """The histories of some of the sites, which are given in rising order."""
        own = np.searchsorted(self.sites, sites)
        spans = self.anchors.offsets[own], self.anchors.lengths[own]
        nodes = {node: gather_runs(bases, *spans) for node, bases in self.nodes.items()}
        return Histories(self.sites[own], self.anchors.take(own), nodes)


def list_parts(design: Design) -> list[Part]:
    """List the run's parts, once each site's part has been stored."""
    folder = design.folder
    numbers, first_sites = np.unique(folder.anchors.read(SelectionWork.PART), return_index=True)
    families = folder.peaks.read(SelectionWork.FAMILY)[first_sites]
    return [
        Part(number, design.families[family], folder.part(number))
        for number, family in zip(numbers.tolist(), families.tolist(), strict=True)
    ]


def read_histories(design: Design, part: Part) -> Histories:
    """Read the sequences that `rebuild_part` stored for a part."""
    sites, rows = part.store.read(PartWork.SITES), part.store.read(PartWork.NODES)
    nodes = dict(zip(part.family.nodes, rows, strict=True))
    return Histories(sites, read_anchors(design, sites), nodes)


def rebuild_part(design: Design, part: Part) -> Written:
    """Store the part's sequences at the family's nodes, and count the changes on each branch."""
    family = part.family
    sites = np.flatnonzero(design.folder.anchors.read(SelectionWork.PART) == part.number)
    anchors = read_anchors(design, sites)
    usable = (anchors.bases < UNKNOWN) & ~in_tandem_repeats(anchors.bases, anchors.offsets)
    if family.scorer == EFFECTS:
        usable &= ~np.isnan(read_at_sites(design, SelectionWork.WORTHS, sites)[:, 0])
    if design.settings.derived:
        others = read_at_sites(design, SelectionWork.OTHER_END, sites)
        nodes, resolved = (
            np.tile(others & STATE, (2, 1)),
            np.tile(usable & (others < UNKNOWN), (2, 1)),
        )
    else:
        nodes, resolved = _draw_ancestors(design, family, sites, anchors, usable)

    nodes[family.anchor] = anchors.bases
    for branch in hang_from(design.tree, family.anchor):
        np.copyto(nodes[branch.far], nodes[branch.near], where=~resolved[branch.far])
    kept = nodes[family.nodes] | np.uint8(UNCALLED) * ~resolved[family.nodes]
    histories = Histories(sites, anchors, dict(zip(family.nodes, kept, strict=True)))
    counts, adjacent = zip(*(tally(histories.differences(b)) for b in family.branches), strict=True)
    tallies = {PartWork.COUNTS: counts, PartWork.ADJACENT: adjacent}
    return part.store.put({PartWork.SITES: sites, PartWork.NODES: kept} | tallies)


def _draw_ancestors(
    design: Design, family: Family, sites: Ints, anchors: Sequences, usable: Flags
) -> tuple[Bytes, Flags]:
    """Draw every node's bases at the sites, and flag those that rest on evidence.

    Both arrays have shape (node, position).
    """
    folder, lengths = design.folder, anchors.lengths
    alignment = open_alignment(folder.alignment)
    columns = locate_sites(alignment, np.diff(folder.anchors.read(Text.OFFSETS)))[sites]
    first = int(columns[lengths > 0].min(initial=alignment.positions - 1))
    stored = alignment.read(first, int(np.max(columns + lengths, initial=first + 1)))
    leaves = np.array([gather_runs(row, np.maximum(columns - first, 0), lengths) for row in stored])
    del stored

    anchor_row = leaves[design.tree.species.index(design.tree.names[family.anchor])]
    trusted = usable & (anchor_row & STATE == anchors.bases) & (leaves & STATE < UNKNOWN)
    for own, row in zip(trusted, leaves, strict=True):
        own &= ~beside_indels(row, anchors.offsets)

    span = slice(int(sites[0]), int(sites[-1]) + 1)
    chroms, starts = (
        folder.peaks.read(v, span)[sites - span.start] for v in (Wanted.CHROM, Wanted.START)
    )
    numbers = np.array([zlib.crc32(chrom_key(name).encode()) >> 6 for name in chroms.tolist()])
    keys = keys_of(spread(on_line(numbers, starts), lengths), design.settings.seed)
    tree = replace(design.tree, lengths=folder.anchors.read(SelectionWork.LENGTHS))
    return draw_nodes(leaves, tree, keys), find_resolved(trusted, tree)


def estimate_branch_rates(
    settings: SelectionSettings, parts: list[Part], family: Family
) -> Written:
    """Store each branch's neutral rates, and its excess of adjacent substitutions.

    Both come from the branch's own substitutions at all the family's sites.
    """
    counts = np.zeros((len(family.branches), 4, CONTEXTS, 4), np.int64)
    adjacent = np.zeros((len(family.branches), 2))
    for part in parts:
        if part.family.number == family.number:
            counts += part.store.read(PartWork.COUNTS).reshape(counts.shape)
            adjacent += part.store.read(PartWork.ADJACENT)
    # A pseudocount of 2 adjacent pairs seen for 1 expected draws sparse counts toward twice
    # chance, which is what real DNA has.
    pairing = np.maximum((adjacent[:, 0] + 2) / (adjacent[:, 1] + 1) - 1, 0)
    return family.stores.work.put(
        {
            FamilyWork.RATES: [_branch_rates(own, settings) for own in counts],
            FamilyWork.PAIRING: pairing * (not settings.exclude_adjacent),
        }
    )


def _branch_rates(counts: Ints, settings: SelectionSettings) -> Floats:
    """Estimate one branch's rates, with shape (kind, change), as `site_test` defines kinds.

    `counts` has shape (4, context, change). Its first axis is the XOR of the near end's base and
    the anchor's.
    """
    if settings.transition_ratio is None:
        as_anchor = estimate_rates(counts[0])
        tables = [as_anchor, *(adjust_rates(as_anchor, unlike) for unlike in counts[1:])]
    else:
        tables = [fixed_rates(settings.transition_ratio)] * len(counts)
    return np.concatenate([table * ~(TOUCHES_CPG & settings.exclude_cpg) for table in tables])
