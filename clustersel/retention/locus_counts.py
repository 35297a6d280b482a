"""Counting motifs in each locus and species of an alignment, as tasks over groups of loci."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.engine.dispatch import Dispatcher
from clustersel.jit import Floats, Ints
from clustersel.sequence.bases import REPEAT, STATE, UNALIGNED, UNKNOWN
from clustersel.sequence.intervals import overlapping
from clustersel.sequence.patterns import MAX_WIDTH, Pattern
from clustersel.sequence.search import index_patterns, locate
from clustersel.sequence.sequences import offsets_of

_MOST_COUNTS = 1 << 24  # motifs times loci times species, in one task


class LocusCounts(NamedTuple):
    loci: Ints  # the numbers of those that hold any motif in a listed species, in rising order
    occurrences: Ints  # by motif, by those loci, and by listed species
    kept: Ints  # by motif and species: the loci that hold it there and in the reference
    known: Ints  # those, and the others where the species is aligned at a copy in the reference
    in_reference: Ints  # each motif's occurrences in the whole reference
    in_repeats: Ints  # those of them that start in a repeat

    @property
    def conservation(self) -> Floats:
        """Of the loci that hold each motif in the reference, the share that hold it in each
        species. A locus counts as lost only if the species is aligned there."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.kept / self.known)


@dataclass(frozen=True)
class _Question:
    alignment: StoredAlignment
    patterns: list[Pattern]
    both_strands: bool
    listed: list[int]  # the leaves whose occurrences are returned


def count_in_loci(
    dispatcher: Dispatcher,
    alignment: StoredAlignment,
    patterns: list[Pattern],
    both_strands: bool,
    listed: list[int],
) -> LocusCounts:
    """Count in every species. Only the occurrences in the `listed` leaves are returned."""
    (offsets, lengths), n_species = alignment.locus_spans(), len(alignment.rows)
    order = np.argsort(offsets, kind="stable")
    most = max(_MOST_COUNTS // (len(patterns) * n_species), 1)
    shards, fills = offsets[order] // alignment.shard_width, np.arange(len(order)) // most
    groups = np.split(order, np.flatnonzero(np.diff(shards) | np.diff(fills)) + 1)
    edges = [0, *(int(offsets[group[0]]) for group in groups[1:]), alignment.positions]
    count = partial(_count_group, _Question(alignment, patterns, both_strands, listed))
    jobs = [
        partial(
            count, group, offsets[group], offsets[group] + lengths[group], slice(*edges[i : i + 2])
        )
        for i, group in enumerate(groups)
    ]
    loci, occurrences, *sums = zip(
        *dispatcher.gather("loci", jobs, n_species * edges[-1]), strict=True
    )
    rising = np.argsort(numbers := np.concatenate(loci))
    every = np.concatenate(occurrences, axis=1)[:, rising]
    return LocusCounts(numbers[rising], every, *(np.sum(own, axis=0) for own in sums))


def _count_group(
    question: _Question, loci: Ints, starts: Ints, ends: Ints, share: slice
) -> LocusCounts:
    """Count in some loci. The reference's own totals are those of this task's `share` of it."""
    alignment, patterns = question.alignment, question.patterns
    index, widths = index_patterns(patterns, question.both_strands), np.array([*map(len, patterns)])
    counts = np.zeros((len(patterns), len(loci), len(alignment.rows)), np.int32)
    is_aligned, totals = np.zeros(counts.shape, bool), np.zeros((2, len(patterns)), np.int64)
    step, stop = alignment.shard_width * 9 // 8, max(int(ends.max()), share.stop)
    for first in range(share.start, stop, step):
        last = min(first + step, stop)
        bases = alignment.read(first, last + MAX_WIDTH)
        for leaf, row in enumerate(bases):
            at, motifs = locate(row, index)
            at, motifs = at[at < last - first], motifs[at < last - first]
            locus, hit = overlapping(starts - first, ends - first, at, at + 1)
            inside = at[hit] + widths[motifs[hit]] <= ends[locus] - first
            locus, hit = locus[inside], hit[inside]
            np.add.at(counts[..., leaf], (motifs[hit], locus), 1)
            if leaf == alignment.reference:
                shared = at < share.stop - first
                for total, own in zip(
                    totals, (shared, shared & (row[at] & REPEAT > 0)), strict=True
                ):
                    total += np.bincount(motifs[own], minlength=len(patterns))
                for other, states in enumerate(bases & STATE):
                    missing = offsets_of((states == UNALIGNED) | (states == UNKNOWN))
                    whole = missing[at[hit] + widths[motifs[hit]]] == missing[at[hit]]
                    is_aligned[motifs[hit[whole]], locus[whole], other] = True
    kept = (counts > 0) & (counts[..., alignment.reference, None] > 0)
    listed = counts[..., question.listed]
    holding = listed.any(axis=(0, 2))
    known = np.sum(kept | is_aligned, axis=1)
    return LocusCounts(loci[holding], listed[:, holding], kept.sum(axis=1), known, *totals)
