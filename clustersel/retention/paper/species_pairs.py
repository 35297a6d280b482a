"""Each species beside the reference, as the published method reads them."""

from collections.abc import Iterator

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.errors import InputError, quote
from clustersel.jit import Bytes, Floats, Ints
from clustersel.retention.paper.segments import SEGMENT, cut_segments, well_aligned
from clustersel.retention.study import Study
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames

SPAN = 1 << 24  # positions read at a time


def spans_of(positions: int) -> range:
    return range(-(-positions // SPAN))


def screen_span(study: Study, span: int) -> Written:
    """Store which of a span's segments are aligned well enough in every species."""
    alignment = study.alignment
    starts, stop = _segments_of(alignment, span)
    passes = np.ones(len(starts), bool)
    for leaf in range(len(alignment.rows)):
        passes &= well_aligned(alignment.read_species(leaf, span * SPAN, stop), starts)
    return write_frames(study.scratch("screen", span), {"passes": passes})


def counted_segments(study: Study, leaf: int) -> Iterator[tuple[Bytes, Bytes, Ints]]:
    """Span by span: the reference, one species, and the starts of the segments that count."""
    alignment = study.alignment
    for span in spans_of(alignment.positions):
        starts, stop = _segments_of(alignment, span)
        reference = alignment.read_species(alignment.reference, span * SPAN, stop)
        other = alignment.read_species(leaf, span * SPAN, stop)
        passes = well_aligned(reference, starts) & well_aligned(other, starts)
        if study.settings.gap_filter == "all":
            passes &= Frames(study.scratch("screen", span))["passes"]
        yield reference, other, starts[passes]


def read_counts(study: Study) -> tuple[list[Frames], Ints]:
    """What each species' task counted, and in how many segments. Some species must have one."""
    counted = [Frames(study.scratch("count", leaf)) for leaf in range(len(study.alignment.rows))]
    segments = np.array([own.facts["segments"] for own in counted])
    if not np.delete(segments, study.alignment.reference).any():
        raise InputError(
            f"No segment of {SEGMENT} bases is aligned well enough to count. Check the alignment"
            + (", or leave out --gap-filter all." if study.settings.gap_filter == "all" else ".")
        )
    return counted, segments


def distances(alignment: StoredAlignment) -> Floats:
    """Each species' distance from the reference, on the tree."""
    species = alignment.tree.species
    found = alignment.tree.distances_from(species[alignment.reference])
    for leaf in np.setdiff1d(np.flatnonzero(found == 0), alignment.reference):
        raise InputError(
            f"The tree puts {quote(species[leaf])} at no distance from the reference, where the "
            "model allows no change. Lengthen its branch, or leave it out with --species."
        )
    return found


def _segments_of(alignment: StoredAlignment, span: int) -> tuple[Ints, int]:
    """The starts of a span's segments within it, and where the last one ends in the store."""
    start = span * SPAN
    edges = alignment.region_edges(start, start + SPAN)
    firsts = edges[:-1] + -(-np.maximum(start - edges[:-1], 0) // SEGMENT) * SEGMENT
    ends = np.minimum(edges[1:], start + SPAN + SEGMENT - 1)
    starts = cut_segments(firsts, np.maximum(ends - firsts, 0)) - start
    return starts, start + int(starts.max(initial=0)) + SEGMENT
