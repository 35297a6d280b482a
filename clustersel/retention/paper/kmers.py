"""The tasks of `--method paper` for k-mers."""

import numpy as np

from clustersel.jit import Ints
from clustersel.retention.estimates import block_name, blocks_of
from clustersel.retention.paper.birth_death import fit_retention
from clustersel.retention.paper.segments import CHANGES, count_segments
from clustersel.retention.paper.species_pairs import counted_segments, distances, read_counts
from clustersel.retention.study import Study
from clustersel.store.arrays import Written
from clustersel.store.frames import Frames, write_frames
from clustersel.store.layouts.retention import PaperRetention

_FIELDS = ("motif", "species", "in_reference", "in_species", "segments")  # of a multiple count
_MOTIF, _SPECIES, _IN_REFERENCE, _IN_SPECIES, _SEGMENTS = range(len(_FIELDS))


def declare_counts(study: Study) -> Written:
    """Make room in results.zarr for each species' counts."""
    n_motifs, cells = study.catalogue.n_motifs, len(CHANGES)
    shape, chunk = (len(study.alignment.rows), n_motifs, cells), blocks_of(n_motifs)[0].stop
    written = study.results.declare(
        PaperRetention.COUNTS, shape, (1, chunk, cells), (1, *shape[1:])
    )
    return written + study.results.put(
        {PaperRetention.CHANGE: [*CHANGES], PaperRetention.DISTANCE: distances(study.alignment)}
    )


def count_species(study: Study, leaf: int) -> Written:
    """Count the segments by each k-mer's occurrences in the reference and in one species.

    The reference is counted against itself too, which gives its occurrences.
    """
    k = study.settings.k
    counts = np.zeros((4**k, len(CHANGES)), np.uint32)
    cases, totals = np.empty((2, 0), np.int64)
    n_segments = 0
    for reference, other, starts in counted_segments(study, leaf):
        n_segments += len(starts)
        found, times = np.unique(
            count_segments(reference, other, starts, k, counts), return_counts=True
        )
        cases, case_of = np.unique(np.concatenate([cases, found]), return_inverse=True)
        totals = np.bincount(case_of, np.concatenate([totals, times])).astype(np.int64)
    multiple = np.column_stack([cases >> 4, 0 * cases + leaf, cases >> 2 & 3, cases & 3, totals])
    arrays: dict[str, Ints] = {}
    for block in blocks_of(4**k):
        own = slice(*np.searchsorted(multiple[:, _MOTIF], [block.start, block.stop]))
        arrays |= {f"counts {block.start}": counts[block], f"multiple {block.start}": multiple[own]}
    written = write_frames(study.scratch("count", leaf), arrays, segments=n_segments)
    return written + study.results.write(PaperRetention.COUNTS, counts[None], leaf, 0, 0)


def gather_counts(study: Study) -> Written:
    """Write the counts that span all species into results.zarr."""
    (counted, segments), blocks = read_counts(study), blocks_of(study.catalogue.n_motifs)
    return study.results.put(
        {
            PaperRetention.MULTIPLE_COUNTS: np.vstack([_multiple(counted, own) for own in blocks]),
            PaperRetention.FIELD: _FIELDS,
            PaperRetention.SEGMENTS: segments,
        }
    )


def fit_block(study: Study, block: slice) -> Written:
    """Estimate s for some k-mers, from the counts of all species."""
    (counted, segments), reference = read_counts(study), study.alignment.reference
    counts = np.array([own[f"counts {block.start}"] for own in counted])
    multiple = _multiple(counted, block)
    multiple[:, _MOTIF] -= block.start

    is_own = multiple[:, _SPECIES] == reference
    own, occurrences = multiple[is_own], counts[reference].sum(axis=1, dtype=np.int64)
    np.add.at(occurrences, own[:, _MOTIF], own[:, _IN_REFERENCE] * own[:, _SEGMENTS])
    counts[reference] = 0  # against itself it is no evidence, and at time 0 it adds nothing
    model = study.survey.rate * distances(study.alignment), np.array(study.survey.background)
    motifs = np.arange(block.start, block.stop)
    s = fit_retention(motifs, study.settings.k, counts, multiple[~is_own], segments, *model)
    return write_frames(
        study.work("fit", block_name(0, block)), {"s": s, "occurrences": occurrences}
    )


def _multiple(counted: list[Frames], block: slice) -> Ints:
    """The block's segments with several occurrences, as rows of _FIELDS, sorted by motif."""
    entries = np.vstack([own[f"multiple {block.start}"] for own in counted])
    return entries[np.argsort(entries[:, _MOTIF], kind="stable")]
