"""From many seeds to a short list of motifs, in which each is listed once.

The best seed is refined, and its motif's copies are erased. Every other seed must then stand on the
copies that are left. So a word that only overlaps a stronger motif falls away, while a near
relative with sites of its own keeps them. A motif that differs from an earlier one by a single base
is erased, but not listed.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.engine.publish import publish
from clustersel.formats.motifs import format_meme
from clustersel.jit import Bytes
from clustersel.retention.calibrated.scan import Scan
from clustersel.retention.discovery.refinement import Motif, refine
from clustersel.retention.discovery.sample import Sample, other_strand
from clustersel.retention.discovery.seeds import LEAST_Z, Noise, Shape, kmer_seeds, spaced_seeds
from clustersel.sequence.patterns import ANY_BASE, bits_of, letters_of, masks_of
from clustersel.store.arrays import Written
from clustersel.store.frames import write_frames

MOST_MOTIFS = 500

_LEAST_FINAL_Z = 4.0  # of a motif that is worth a test
_STALE = 0.5  # in z; a seed that has lost more to erasing waits for its turn again
_RARE_BITS = 15  # a word so specific is no part of a longer motif by chance
_FITTING_BITS = 10  # of a motif, which a k-mer must overlap to count as one of its words


def assemble(
    scan: Scan, spaced: Sequence[Path], shapes: Sequence[Shape], tracks: Sequence[Path]
) -> Written:
    """Find the motifs of the discovery fold, and write assembled.meme.

    `spaced` has the files of `sum_spaced_words`, and `tracks` the track of each of the fold's
    parts.
    """
    study, both_strands = scan.study, scan.study.settings.both_strands
    (seeds, noise), kmers = spaced_seeds(spaced, shapes, both_strands), kmer_seeds(scan)
    rows: list[dict[str, Any]] = []
    matrices, unexplained = {}, list(map(masks_of, kmers))
    for seed, motif in _discover(kmers | seeds, Sample(tracks, both_strands), noise):
        letters, matrix = letters_of(motif.masks), motif.matrix
        best = np.where(motif.masks == ANY_BASE, ANY_BASE, 1 << matrix.argmax(axis=1))
        left = _not_fitting(unexplained, motif.masks)
        explained, unexplained = len(unexplained) - len(left), left
        rows.append({"motif": letters, "block": letters_of(best), "seed": seed, "kmers": explained})
        matrices[letters] = matrix
    written = write_frames(study.work("assemble", "motifs"), matrices, rows=rows)
    return [*written, publish(study.settings.output, "assembled.meme", format_meme(matrices))]


def _discover(
    seeds: Mapping[str, float], sample: Sample, noise: Noise
) -> Iterator[tuple[str, Motif]]:
    """Yield each motif after its seed, the strongest first. `seeds` has each word's z."""
    waiting, listed = [(-z, word) for word, z in seeds.items()], list[Bytes]()
    heapq.heapify(waiting)
    while waiting and len(listed) < MOST_MOTIFS:
        before, word = heapq.heappop(waiting)
        z = Motif.weigh(masks_of(word), sample, noise, whole=False).z
        if z < LEAST_Z:
            continue
        if z < -before - _STALE:
            heapq.heappush(waiting, (-z, word))
        elif (motif := refine(masks_of(word), sample, noise)).z >= _LEAST_FINAL_Z:
            sample.erase([motif.masks, *motif.variants()])
            if not any(_is_variant(motif.masks, earlier) for earlier in listed):
                listed.append(motif.masks)
                yield word, motif


def _is_variant(masks: Bytes, earlier: Bytes) -> bool:
    """Whether a motif is an earlier one again, at some offset on either strand.

    It is if they differ in under half as many bits as they share, or if it is a long part of it.
    """
    ours = np.pad(masks, len(earlier), constant_values=ANY_BASE)
    for strand in (earlier, other_strand(earlier)):
        theirs = _at_every_offset(strand, len(ours))
        alike = (ours & theirs > 0) & (ours != ANY_BASE) & (theirs != ANY_BASE)
        shared, matched = (np.sum(alike * bits_of(own), axis=1) for own in (ours, theirs))
        new, lacking = bits_of(masks).sum() - shared, bits_of(earlier).sum() - matched
        if np.any((2 * (new + lacking) < shared) | (4 * new < shared) & (shared >= _RARE_BITS)):
            return True
    return False


def _at_every_offset(masks: Bytes, width: int) -> Bytes:
    """What a window of this width sees of a motif, with shape (offset, position)."""
    padded = np.pad(masks, width, constant_values=ANY_BASE)
    return np.lib.stride_tricks.sliding_window_view(padded, width)


def _not_fitting(kmers: list[Bytes], masks: Bytes) -> list[Bytes]:
    """The k-mers that are no part of a motif's words, at any offset on either strand."""
    if not kmers:
        return kmers
    words, fitting = np.array(kmers), np.zeros(len(kmers), bool)
    k = words.shape[1]
    least = min(_FITTING_BITS, 2 * k, bits_of(masks).sum())
    for strand in (masks, other_strand(masks)):
        for window in _at_every_offset(strand, k):
            if bits_of(window).sum() >= least - 1e-9:
                fitting |= np.all(words & window, axis=1)
    return list(words[~fitting])
