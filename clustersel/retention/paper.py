"""The stages of `--method paper`: count each species against the reference, then fit by blocks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.engine.run import Run
from clustersel.errors import InputError, quote
from clustersel.jit import Floats, Ints
from clustersel.retention.birth_death import fit_retention
from clustersel.retention.segments import (
    CHANGES,
    SEGMENT,
    count_segments,
    cut_segments,
    well_aligned,
)
from clustersel.retention.survey import survey
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import PaperRetention, Retention, RetentionWork

_BLOCK = 4**8  # motifs fitted by one task
_SPAN = 1 << 24  # positions read at a time


def scan(
    run: Run,
    alignment: StoredAlignment,
    work: Store,
    results: Store,
    k: int,
    rate: float | None,
    screen_all: bool,
) -> dict[str, Any]:
    """Write s, the occurrences and the counts to `results`, and return its attributes."""
    n_species, n_motifs = len(alignment.rows), 4**k
    distances = _distances(alignment)
    surveyed = survey(run, alignment, work)
    rate = rate or surveyed.rate
    if not rate:
        raise InputError("The alignment has no substitution, so λ is 0. Give --rate.")
    block = min(_BLOCK, n_motifs)

    def declare() -> Written:
        shape = (n_species, n_motifs, len(CHANGES))
        chunk, shard = (1, block, len(CHANGES)), (1, n_motifs, len(CHANGES))
        return (
            results.declare(PaperRetention.COUNTS, shape, chunk, shard)
            + results.declare(PaperRetention.SEGMENTS, (n_species,), (1,))
            + results.declare(Retention.S, (n_motifs,), (block,))
            + results.declare(Retention.OCCURRENCES, (n_motifs,), (block,))
            + results.put({PaperRetention.DISTANCE: distances, PaperRetention.CHANGE: [*CHANGES]})
        )

    run.step("plan-count", declare)
    if screen_all:
        run.stage("screen", partial(_screen, alignment, work), _spans(alignment))
    count = partial(_count_species, alignment, work, results, k, screen_all)
    run.stage("count", count, range(n_species))
    run.step("gather", partial(_gather_multiple, work, results, n_species))

    segments = results.read(PaperRetention.SEGMENTS)
    if not np.delete(segments, alignment.reference).any():
        raise InputError(
            f"No segment of {SEGMENT} bases is aligned well enough to count. Check the alignment"
            + (", or leave out --gap-filter all." if screen_all else ".")
        )
    edges = np.searchsorted(
        results.read(PaperRetention.MULTIPLE_COUNTS)[:, 0], np.arange(0, n_motifs + 1, block)
    ).tolist()
    model = k, segments, rate * distances, surveyed.background
    blocks = [
        (range(i * block, (i + 1) * block), slice(*edges[i : i + 2])) for i in range(len(edges) - 1)
    ]
    run.stage("fit", partial(_fit_block, results, alignment.reference, *model), blocks)
    return {
        "rate": rate,
        "substitutions": surveyed.substitutions,
        "opportunity": surveyed.opportunity,
        "background": surveyed.background.tolist(),
    }


def _distances(alignment: StoredAlignment) -> Floats:
    species = alignment.tree.species
    distances = alignment.tree.distances_from(species[alignment.reference])
    for leaf in np.setdiff1d(np.flatnonzero(distances == 0), alignment.reference):
        raise InputError(
            f"The tree puts {quote(species[leaf])} at no distance from the reference, where the "
            "model allows no change. Lengthen its branch, or leave it out with --species."
        )
    return distances


def _spans(alignment: StoredAlignment) -> range:
    return range(-(-alignment.positions // _SPAN))


def _segments_by_span(alignment: StoredAlignment, spans: range) -> Iterator[tuple[int, Ints, int]]:
    """Each span's number, the starts of its segments within it, and where the last one ends."""
    offsets, lengths = alignment.regions()
    for span in spans:
        start = span * _SPAN
        passed = -(-np.maximum(start - offsets, 0) // SEGMENT) * SEGMENT
        ends = np.minimum(offsets + lengths, start + _SPAN + SEGMENT - 1)
        starts = cut_segments(offsets + passed, np.maximum(ends - offsets - passed, 0)) - start
        yield span, starts, start + int(starts.max(initial=0)) + SEGMENT


def _screen(alignment: StoredAlignment, work: Store, span: int) -> Written:
    ((_, starts, stop),) = _segments_by_span(alignment, range(span, span + 1))
    passes = np.ones(len(starts), bool)
    for leaf in range(len(alignment.rows)):
        passes &= well_aligned(alignment.read_species(leaf, span * _SPAN, stop), starts)
    return work.put({RetentionWork.PASSES.numbered(span): passes})


def _count_species(
    alignment: StoredAlignment, work: Store, results: Store, k: int, screened: bool, leaf: int
) -> Written:
    """The reference is counted against itself too, which gives its occurrences."""
    counts = np.zeros((4**k, len(CHANGES)), np.uint32)
    cases, totals = np.empty((2, 0), np.int64)
    n_segments = 0
    for span, starts, stop in _segments_by_span(alignment, _spans(alignment)):
        reference = alignment.read_species(alignment.reference, span * _SPAN, stop)
        other = alignment.read_species(leaf, span * _SPAN, stop)
        passes = well_aligned(reference, starts) & well_aligned(other, starts)
        if screened:
            passes &= work.read(RetentionWork.PASSES.numbered(span))
        n_segments += int(passes.sum())
        found, times = np.unique(
            count_segments(reference, other, starts[passes], k, counts), return_counts=True
        )
        cases, case_of = np.unique(np.concatenate([cases, found]), return_inverse=True)
        totals = np.bincount(case_of, np.concatenate([totals, times])).astype(np.int64)
    multiple = np.column_stack([cases >> 4, 0 * cases + leaf, cases >> 2 & 3, cases & 3, totals])
    return (
        results.write(PaperRetention.COUNTS, counts[None], leaf, 0, 0)
        + results.write(PaperRetention.SEGMENTS, np.array([n_segments]), leaf)
        + work.put({RetentionWork.MULTIPLE.numbered(leaf): multiple})
    )


def _gather_multiple(work: Store, results: Store, n_species: int) -> Written:
    parts = [work.read(RetentionWork.MULTIPLE.numbered(leaf)) for leaf in range(n_species)]
    entries = np.concatenate(parts)
    return results.put(
        {
            PaperRetention.MULTIPLE_COUNTS: entries[np.argsort(entries[:, 0], kind="stable")],
            PaperRetention.FIELD: ["motif", "species", "in_reference", "in_species", "segments"],
        }
    )


def _fit_block(
    results: Store,
    reference: int,
    k: int,
    segments: Ints,
    times: Floats,
    background: Floats,
    block: tuple[range, slice],
) -> Written:
    motifs, entries = block
    counts = results.read(PaperRetention.COUNTS, slice(None), slice(motifs.start, motifs.stop))
    multiple = results.read(PaperRetention.MULTIPLE_COUNTS, entries)
    multiple[:, 0] -= motifs.start

    own = multiple[:, 1] == reference
    occurrences = counts[reference].sum(axis=1, dtype=np.int64)
    np.add.at(occurrences, multiple[own, 0], multiple[own, 2] * multiple[own, 4])
    counts[reference] = 0  # against itself it is no evidence, and at time 0 it adds nothing
    s = fit_retention(np.array(motifs), k, counts, multiple[~own], segments, times, background)
    return results.write(Retention.S, s, motifs.start) + results.write(
        Retention.OCCURRENCES, occurrences, motifs.start
    )
