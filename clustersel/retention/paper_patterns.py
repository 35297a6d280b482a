"""`--method paper` for composite motifs."""

from functools import partial

import numpy as np

from clustersel.engine.run import Run
from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.retention.birth_death import fit_cells
from clustersel.retention.paper import Setting, counted_segments, require_segments
from clustersel.retention.segments import MOST, SEGMENT
from clustersel.sequence.patterns import Index, Pattern, find_hits, index_patterns
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import PaperRetention, Retention

_SEGMENTS_AT_ONCE = 2048


def scan_patterns(run: Run, setting: Setting, results: Store, patterns: list[Pattern]) -> None:
    n_species = len(setting.alignment.rows)
    shape = (n_species, len(patterns), MOST + 1, MOST + 1)
    run.step("plan-count", lambda: results.declare(PaperRetention.CELLS, shape, (1, *shape[1:])))
    run.stage("count", partial(_count_species, setting, results, patterns), range(n_species))
    run.step("fit", partial(_fit, setting, results, patterns))


def edge_fractions(pattern: Pattern, background: Floats) -> tuple[float, float]:
    """r01 and r10. Words that differ only at one position are nested by that base's cost."""
    words, k = pattern.words_by_base(), len(pattern)
    surplus = np.maximum(
        words[:, :, None] - words[:, None, :], 0
    )  # in with a base, out with another
    from_motif = np.sum(words * (1 - background))
    entering, leaving = np.sum(surplus * background[:, None]), np.sum(surplus * background)
    return float(entering / max(0.75 * k * 4.0**k - from_motif, 1e-9)), float(leaving / from_motif)


def _count_species(setting: Setting, results: Store, patterns: list[Pattern], leaf: int) -> Written:
    index, cells = index_patterns(patterns), np.zeros((len(patterns), MOST + 1, MOST + 1), np.int64)
    n_segments = 0
    for reference, other, starts in counted_segments(setting, leaf):
        n_segments += len(starts)
        for first in range(0, len(starts), _SEGMENTS_AT_ONCE):
            columns = (starts[first : first + _SEGMENTS_AT_ONCE, None] + np.arange(SEGMENT)).ravel()
            _add_cells(
                _occurrences(reference[columns], index), _occurrences(other[columns], index), cells
            )
    cells[:, 0, 0] += n_segments - cells.sum(axis=(1, 2))
    return results.write(PaperRetention.CELLS, cells[None], leaf, 0, 0, 0)


@kernel
def _occurrences(segments: Bytes, index: Index) -> Bytes:
    """By segment and motif: from the left, without overlap, up to MOST."""
    counts = np.zeros((len(segments) // SEGMENT, len(index.widths)), np.uint8)
    free = np.zeros(len(index.widths), np.int64)
    hits = find_hits(segments, index)
    for hit in range(len(hits)):
        start, motif = hits[hit, 0], hits[hit, 1]
        if start >= free[motif] and start % SEGMENT + index.widths[motif] <= SEGMENT:
            free[motif] = start + index.widths[motif]
            counts[start // SEGMENT, motif] = min(counts[start // SEGMENT, motif] + 1, MOST)
    return counts


@kernel
def _add_cells(reference: Bytes, other: Bytes, cells: Ints) -> None:
    for segment in range(len(reference)):
        for motif in range(len(cells)):
            if reference[segment, motif] | other[segment, motif]:
                cells[motif, reference[segment, motif], other[segment, motif]] += 1


def _fit(setting: Setting, results: Store, patterns: list[Pattern]) -> Written:
    cells, reference = results.read(PaperRetention.CELLS), setting.alignment.reference
    segments, others = cells[:, 0].sum(axis=(1, 2)), np.arange(len(cells)) != reference
    require_segments(setting, segments)
    s = [
        fit_cells(
            len(pattern),
            *edge_fractions(pattern, setting.background),
            setting.times[others],
            cells[others, i],
        )
        for i, pattern in enumerate(patterns)
    ]
    occurrences = cells[reference].sum(axis=2) @ np.arange(MOST + 1)
    return results.put(
        {Retention.S: s, Retention.OCCURRENCES: occurrences, PaperRetention.SEGMENTS: segments}
    )
