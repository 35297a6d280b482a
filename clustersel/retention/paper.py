"""The stages of `--method paper`: count each species against the reference, then fit by blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.substitution_rate import Survey
from clustersel.engine.run import Run
from clustersel.errors import InputError, quote
from clustersel.jit import Bytes, Floats, Ints
from clustersel.retention.birth_death import fit_retention
from clustersel.retention.segments import (
    CHANGES,
    SEGMENT,
    count_segments,
    cut_segments,
    well_aligned,
)
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import PaperRetention, Retention, RetentionWork

_BLOCK = 4**8  # motifs fitted by one task
_SPAN = 1 << 24  # positions read at a time


@dataclass(frozen=True)
class Setting:
    alignment: StoredAlignment
    screen: Store | None  # holds the segments that pass in every species, if only those count
    work: Store
    times: Floats  # λ times each species' distance from the reference
    background: Floats


def prepare(
    run: Run,
    alignment: StoredAlignment,
    work: Store,
    results: Store,
    surveyed: Survey,
    screen: bool,
) -> Setting:
    distances = _distances(alignment)
    run.step("distances", lambda: results.put({PaperRetention.DISTANCE: distances}))
    if screen:
        run.stage("screen", partial(_screen, alignment, work), _spans(alignment))
    times, background = surveyed.rate * distances, np.array(surveyed.background)
    return Setting(alignment, work if screen else None, work, times, background)


def scan_kmers(run: Run, setting: Setting, results: Store, k: int) -> None:
    """Write s, the occurrences and the counts to `results`."""
    n_species, n_motifs, block = len(setting.times), 4**k, min(_BLOCK, 4**k)

    def declare() -> Written:
        shape = (n_species, n_motifs, len(CHANGES))
        chunk, shard = (1, block, len(CHANGES)), (1, n_motifs, len(CHANGES))
        return (
            results.declare(PaperRetention.COUNTS, shape, chunk, shard)
            + results.declare(PaperRetention.SEGMENTS, (n_species,), (1,))
            + results.declare(Retention.S, (n_motifs,), (block,))
            + results.declare(Retention.OCCURRENCES, (n_motifs,), (block,))
            + results.put({PaperRetention.CHANGE: [*CHANGES]})
        )

    run.step("plan-count", declare)
    run.stage("count", partial(_count_species, setting, results, k), range(n_species))
    run.step("gather", partial(_gather_multiple, setting.work, results, n_species))
    segments = results.read(PaperRetention.SEGMENTS)
    require_segments(setting, segments)
    firsts = range(0, n_motifs + 1, block)
    edges = np.searchsorted(results.read(PaperRetention.MULTIPLE_COUNTS)[:, 0], firsts).tolist()
    blocks = [(range(at, at + block), slice(*edges[i : i + 2])) for i, at in enumerate(firsts[:-1])]
    run.stage("fit", partial(_fit_block, setting, results, k, segments), blocks)


def require_segments(setting: Setting, segments: Ints) -> None:
    if not np.delete(segments, setting.alignment.reference).any():
        raise InputError(
            f"No segment of {SEGMENT} bases is aligned well enough to count. Check the alignment"
            + (", or leave out --gap-filter all." if setting.screen else ".")
        )


def counted_segments(setting: Setting, leaf: int) -> Iterator[tuple[Bytes, Bytes, Ints]]:
    """Span by span: the reference, one species, and the starts of the segments that count."""
    alignment = setting.alignment
    for span, starts, stop in _segments_by_span(alignment, _spans(alignment)):
        reference = alignment.read_species(alignment.reference, span * _SPAN, stop)
        other = alignment.read_species(leaf, span * _SPAN, stop)
        passes = well_aligned(reference, starts) & well_aligned(other, starts)
        if setting.screen:
            passes &= setting.screen.read(RetentionWork.PASSES.numbered(span))
        yield reference, other, starts[passes]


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


def _count_species(setting: Setting, results: Store, k: int, leaf: int) -> Written:
    """The reference is counted against itself too, which gives its occurrences."""
    counts = np.zeros((4**k, len(CHANGES)), np.uint32)
    cases, totals = np.empty((2, 0), np.int64)
    n_segments = 0
    for reference, other, starts in counted_segments(setting, leaf):
        n_segments += len(starts)
        found, times = np.unique(
            count_segments(reference, other, starts, k, counts), return_counts=True
        )
        cases, case_of = np.unique(np.concatenate([cases, found]), return_inverse=True)
        totals = np.bincount(case_of, np.concatenate([totals, times])).astype(np.int64)
    multiple = np.column_stack([cases >> 4, 0 * cases + leaf, cases >> 2 & 3, cases & 3, totals])
    return (
        results.write(PaperRetention.COUNTS, counts[None], leaf, 0, 0)
        + results.write(PaperRetention.SEGMENTS, np.array([n_segments]), leaf)
        + setting.work.put({RetentionWork.MULTIPLE.numbered(leaf): multiple})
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
    setting: Setting, results: Store, k: int, segments: Ints, block: tuple[range, slice]
) -> Written:
    (motifs, entries), reference = block, setting.alignment.reference
    counts = results.read(PaperRetention.COUNTS, slice(None), slice(motifs.start, motifs.stop))
    multiple = results.read(PaperRetention.MULTIPLE_COUNTS, entries)
    multiple[:, 0] -= motifs.start

    own = multiple[:, 1] == reference
    occurrences = counts[reference].sum(axis=1, dtype=np.int64)
    np.add.at(occurrences, multiple[own, 0], multiple[own, 2] * multiple[own, 4])
    counts[reference] = 0  # against itself it is no evidence, and at time 0 it adds nothing
    s = fit_retention(
        np.array(motifs), k, counts, multiple[~own], segments, setting.times, setting.background
    )
    return results.write(Retention.S, s, motifs.start) + results.write(
        Retention.OCCURRENCES, occurrences, motifs.start
    )
