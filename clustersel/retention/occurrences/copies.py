"""Finding the copies of motifs in the reference, and following each one's fate over the tree.

The tree is hung from the reference, and a copy is followed outward for as long as it is kept. The
branches of the reference's own lineage are then run backward, where a gain shows as a loss. Those
tell the copy's age. The other branches tell how well it is retained.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustersel.alignment.divergent import second_copies
from clustersel.ancestry.branches import hang_from
from clustersel.ancestry.history import History
from clustersel.jit import Flags, Floats, Ints, Records, inline_kernel, kernel
from clustersel.retention.calibrated.local_rates import (
    Stretch,
    local_rate,
    owned_span,
    read_stretches,
)
from clustersel.retention.calibrated.losses import loss_chance
from clustersel.retention.calibrated.pattern_losses import (
    branch_hazard,
    calm_runs,
    exit_hazards,
    find_exits,
    is_lost,
)
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.contexts import fill_contexts
from clustersel.sequence.kmers import kmer_names
from clustersel.sequence.patterns import MAX_WIDTH, Pattern
from clustersel.sequence.search import Index, cost_at, index_patterns, locate

COPY = np.dtype(
    [
        ("position", "i8"),  # of its first base in the store
        ("motif", "i4"),
        ("strand", "i2"),  # 1 as the store reads it, −1 on the other strand, and 0 if it fits both
        ("gained", "i2"),  # 1 if it arose on the reference's lineage
        ("age", "f4"),  # the losses that a neutral copy would have had on that lineage
        ("losses", "i4"),  # on the other branches
        ("expected_losses", "f4"),
        ("branch_length", "f4"),  # the share of the tree that joins the species that hold it
    ]
)

_CONTROL_K, _CONTROL_WORDS = 8, 1024
_CONTROL_COPIES = 20_000  # for which enough evenly spaced blocks of the alignment are taken
_CONTROL_BLOCK = 8192  # positions


class Followed(NamedTuple):
    copies: Records  # of the type COPY, by motif and then by position
    controls: Records  # the copies of random words, which show what a neutral copy's fate is
    branches: Floats  # by motif, by losses and expected losses, and by the node below the branch


@dataclass(frozen=True)
class Follower:
    """Follows some motifs in any part of an alignment. It is small, and travels to the tasks."""

    history: History  # of an alignment that hides nothing
    patterns: Sequence[Pattern]
    both_strands: bool

    @cached_property
    def _with_controls(self) -> list[Pattern]:
        """The motifs, and then the random words."""
        codes = np.random.default_rng(self.history.seed).permutation(4**_CONTROL_K)
        words = kmer_names(codes[:_CONTROL_WORDS], _CONTROL_K)
        return [*self.patterns, *(Pattern.of_iupac("", word) for word in words)]

    @cached_property
    def _index(self) -> Index:
        return index_patterns(self._with_controls, self.both_strands)

    def follow(self, chances: Floats, part: slice) -> Followed:
        """Follow the copies of one part. `chances` comes from `change_chances`."""
        alignment, index = self.history.alignment, self._index
        copies, tree = self._find(index, owned_span(alignment, part)), alignment.tree
        outward = np.array([(x.near, x.far) for x in hang_from(tree, alignment.reference_node)])
        shares, hazards = tree.lengths / tree.lengths.sum(), exit_hazards(chances)
        positions, branches = (
            copies["position"].copy(),
            np.zeros((len(self._with_controls), 2, len(shares))),
        )
        for stretch in read_stretches(self.history, chances, part, positions):
            first, stop = positions.searchsorted(
                np.add(stretch.origin, [stretch.first, stretch.stop])
            )
            _follow(
                stretch, tree.parents, outward, shares, hazards, index, copies[first:stop], branches
            )
        copies, n = copies[np.argsort(copies["motif"], kind="stable")], len(self.patterns)
        return Followed(copies[copies["motif"] < n], copies[copies["motif"] >= n], branches[:n])

    def _find(self, index: Index, span: slice) -> Records:
        """The copies that start in a span, in order. One that two regions share is listed once."""
        alignment = self.history.alignment
        if span.start == span.stop:
            return np.zeros(0, COPY)
        bases = alignment.read_species(alignment.reference, span.start, span.stop + MAX_WIDTH)
        starts, motifs = locate(bases, index)
        starts += span.start
        ends = starts + np.array(list(map(len, self._with_controls)))[motifs]
        edges = alignment.region_edges(span.start, span.stop)
        region_ends = edges.take(edges.searchsorted(starts, "right"), mode="clip")
        every = max(alignment.positions * _CONTROL_WORDS // 4**_CONTROL_K // _CONTROL_COPIES, 1)
        kept = (motifs < len(self.patterns)) | (starts // _CONTROL_BLOCK % every == 0)
        kept &= (starts < span.stop) & (ends <= region_ends)
        if self.both_strands and len(shared := np.sort(second_copies(alignment.store, 1), axis=0)):
            nearest = shared[:, 0].searchsorted(starts, "right") - 1
            kept &= (nearest < 0) | (ends > shared[nearest, 1])
        copies = np.zeros(kept.sum(), COPY)
        copies["position"], copies["motif"] = starts[kept], motifs[kept]
        return copies


@kernel
def _follow(
    stretch: Stretch,
    parents: Ints,
    outward: Ints,
    shares: Floats,
    hazards: Floats,
    index: Index,
    copies: Records,
    branches: Floats,
) -> None:
    """Fill in the `copies` of one stretch, and add their trials to `branches`.

    `outward` has the near and the far end of each branch, going away from the reference, and
    `shares` each branch's share of the tree's length.
    """
    bases, contexts, calm = stretch.bases, stretch.contexts, calm_runs(stretch.bases, parents)
    costs, reference, n = index.costs, outward[0, 0], len(parents)
    strands = len(index.motifs) // len(branches)
    fill_contexts(
        np.minimum(bases[reference] & np.uint8(STATE), np.uint8(UNKNOWN)), contexts[reference]
    )
    holds, kept, below = np.empty(n, np.bool_), np.empty(n, np.bool_), np.empty(n, np.int64)
    words, rows = np.empty(n, np.int64), np.empty((n, MAX_WIDTH), np.uint32)
    for number in range(len(copies)):
        copy = copies[number]
        start, pattern = copy["position"] - stretch.origin, strands * copy["motif"]
        width, budget = index.widths[pattern], index.budgets[pattern]
        for strand in range(strands):
            fits = cost_at(bases[reference], start, costs, pattern + strand, width)[0] <= budget
            copy["strand"] += fits * (1 - 2 * strand)
        pattern += copy["strand"] < 0
        rate = np.float32(local_rate(stretch.observed, stretch.expected, start, start + width))
        holds[reference], kept[reference], words[reference] = True, True, reference
        find_exits(
            bases[reference],
            contexts[reference],
            start,
            costs,
            pattern,
            width,
            budget,
            rows[reference],
        )
        for branch in range(len(outward)):
            near, far = np.uint64(outward[branch, 0]), np.uint64(outward[branch, 1])
            child, lost, whole = min(near, far), False, True
            holds[far], words[far] = holds[near], words[near]  # the node whose `rows` are its own
            if calm[child, np.uint64(start)] < width + 2:
                cost, whole = cost_at(bases[far], start, costs, pattern, width)
                holds[far], words[far] = cost <= budget, far
                if kept[near]:
                    lost = is_lost(bases[near], bases[far], start, width, rows[words[near]])[0]
                    if holds[far] & (far > 0) & (parents[far - np.uint64(1)] == far):  # no leaf
                        find_exits(
                            bases[far],
                            contexts[far],
                            start,
                            costs,
                            pattern,
                            width,
                            budget,
                            rows[far],
                        )
            kept[far] = kept[near] & holds[far] & ~lost
            if kept[near] & whole:
                hazard = branch_hazard(hazards, child, rows[words[near]], width, rate)
                branches[copy["motif"], 0, child] += lost
                branches[copy["motif"], 1, child] += loss_chance(hazard)
                exposure = _until_the_loss(hazard) if lost else hazard
                if child == near:
                    copy["age"] += exposure
                    copy["gained"] += lost
                else:
                    copy["expected_losses"] += exposure
                    copy["losses"] += lost
        copy["branch_length"] = _joining_share(holds, parents, shares, below)


@kernel
def _until_the_loss(hazard: np.float32) -> np.float32:
    """The part of a branch's hazard that a copy which is lost there has lived through, on
    average."""
    return np.float32(1 - hazard / np.expm1(np.float64(hazard))) if hazard > 0 else hazard


@inline_kernel
def _joining_share(holds: Flags, parents: Ints, shares: Floats, below: Ints) -> float:
    """The branch length score: the share of the tree that joins the leaves that `holds` flags.

    `below` is scratch space, which counts those leaves in each clade.
    """
    below[:] = -1
    for node in range(len(parents) - 1):
        below[node] = holds[node] if below[node] < 0 else below[node]
        below[parents[node]] = max(below[parents[node]], 0) + below[node]
    total = 0.0
    for node in range(len(parents) - 1):
        total += shares[node] * (0 < below[node] < below[-1])
    return total
