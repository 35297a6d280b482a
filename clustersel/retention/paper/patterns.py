"""The tasks of `--method paper` for composite motifs."""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.retention.estimates import block_name
from clustersel.retention.paper.birth_death import fit_cells
from clustersel.retention.paper.segments import MOST, SEGMENT
from clustersel.retention.paper.species_pairs import counted_segments, distances, read_counts
from clustersel.retention.study import Study
from clustersel.sequence.patterns import Pattern
from clustersel.sequence.search import Index, find_hits, index_patterns
from clustersel.store.arrays import Written
from clustersel.store.frames import write_frames
from clustersel.store.layouts.retention import PaperRetention

_SEGMENTS_AT_ONCE = 2048


def declare_counts(study: Study) -> Written:
    """Make room in results.zarr for each species' counts."""
    shape = (len(study.alignment.rows), study.catalogue.n_motifs, MOST + 1, MOST + 1)
    written = study.results.declare(PaperRetention.CELLS, shape, (1, *shape[1:]))
    return written + study.results.put({PaperRetention.DISTANCE: distances(study.alignment)})


def gather_counts(study: Study) -> Written:
    return study.results.put({PaperRetention.SEGMENTS: read_counts(study)[1]})


def edge_fractions(pattern: Pattern, background: Floats) -> tuple[float, float]:
    """r01 and r10. Words that differ only at one position are nested by that base's cost."""
    words, k = pattern.words_by_base(), len(pattern)
    surplus = np.maximum(
        words[:, :, None] - words[:, None, :], 0
    )  # in with a base, out with another
    from_motif = np.sum(words * (1 - background))
    entering, leaving = np.sum(surplus * background[:, None]), np.sum(surplus * background)
    return float(entering / max(0.75 * k * 4.0**k - from_motif, 1e-9)), float(leaving / from_motif)


def count_species(study: Study, leaf: int) -> Written:
    """Count the segments by each motif's occurrences in the reference and in one species."""
    patterns = study.patterns
    index, cells = index_patterns(patterns), np.zeros((len(patterns), MOST + 1, MOST + 1), np.int64)
    n_segments = 0
    for reference, other, starts in counted_segments(study, leaf):
        n_segments += len(starts)
        for first in range(0, len(starts), _SEGMENTS_AT_ONCE):
            columns = (starts[first : first + _SEGMENTS_AT_ONCE, None] + np.arange(SEGMENT)).ravel()
            _add_cells(
                _occurrences(reference[columns], index), _occurrences(other[columns], index), cells
            )
    cells[:, 0, 0] += n_segments - cells.sum(axis=(1, 2))
    written = write_frames(study.scratch("count", leaf), {"cells": cells}, segments=n_segments)
    return written + study.results.write(PaperRetention.CELLS, cells[None], leaf, 0, 0, 0)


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


def fit_block(study: Study, block: slice) -> Written:
    """Estimate s for the motifs, which are too few to fill more than one block."""
    cells = np.array([own["cells"] for own in read_counts(study)[0]])
    reference, background = study.alignment.reference, np.array(study.survey.background)
    others = np.arange(len(cells)) != reference
    times = study.survey.rate * distances(study.alignment)[others]
    s = [
        fit_cells(len(pattern), *edge_fractions(pattern, background), times, cells[others, i])
        for i, pattern in enumerate(study.patterns)
    ]
    found = {"s": np.array(s), "occurrences": cells[reference].sum(axis=2) @ np.arange(MOST + 1)}
    return write_frames(study.work("fit", block_name(0, block)), found)
