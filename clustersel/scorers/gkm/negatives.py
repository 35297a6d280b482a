"""Negative examples: stretches of the genome that look like the peaks, or shuffles of them."""

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.sequence.bases import REPEAT, STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences

TOLERANCE = np.array([0.02, 0.05])  # of the GC content, and of the repeat fraction

_TRIES = 5000  # on one chromosome


class Matcher:
    """Finds each peak a negative of its length, chromosome by chromosome.

    A peak is matched on its own chromosome, or failing that on a later one. Where nothing is
    within TOLERANCE, it keeps the closest that was seen.
    """

    def __init__(self, seed: int):
        self._rng = np.random.default_rng(seed)
        self._lengths = np.empty(0, np.int64)
        self._wanted, self._found = np.empty((0, 2)), np.empty((0, 2))
        self._negatives: dict[int, tuple[str, Bytes]] = {}

    def offer(self, chrom: str, bases: Bytes, peaks: list[Bytes], taken: Flags) -> None:
        """Add this chromosome's peaks, and search it where it is not `taken`."""
        self._lengths = np.append(self._lengths, np.array([len(peak) for peak in peaks], np.int64))
        self._wanted = np.vstack([self._wanted, *map(composition, peaks)])
        self._found = np.vstack([self._found, np.full((len(peaks), 2), np.inf)])
        pending = np.flatnonzero(~self._matched())
        tries = min(_TRIES, len(bases) // 50)
        wishes = self._lengths, self._wanted, self._found
        starts = _search(bases, taken, pending, *wishes, tries, self._rng)
        for peak, start in zip(pending[starts >= 0].tolist(), starts[starts >= 0], strict=True):
            end = start + self._lengths[peak]
            self._negatives[peak] = f"{chrom}:{start}-{end}", bases[start:end].copy()

    def matched_peaks(self) -> list[int]:
        """The peaks that have a negative, numbered in the order in which they were offered."""
        return sorted(self._negatives)

    def negatives(self) -> Sequences:
        """The negatives, named by their coordinates, in the order of `matched_peaks`."""
        found = [self._negatives[peak] for peak in self.matched_peaks()]
        return Sequences.join([name for name, _ in found], [bases for _, bases in found])

    def quality(self) -> dict[str, float]:
        """Count the peaks and the negatives, and say how closely their compositions match."""
        differences = np.abs(self._found - self._wanted)[self.matched_peaks()]
        gc, repeats = differences.sum(axis=0) / max(len(differences), 1)
        return {
            "peaks": len(self._lengths),
            "negatives": len(self._negatives),
            "within_tolerance": int(self._matched().sum()),
            "mean_gc_difference": gc,
            "mean_repeat_difference": repeats,
        }

    def _matched(self) -> Flags:
        return np.asarray(np.all(np.abs(self._found - self._wanted) <= TOLERANCE, axis=1))


@kernel
def composition(bases: Bytes) -> tuple[float, float]:
    """The GC content and the repeat fraction of the known bases."""
    known = strong = repeats = np.int32(0)
    for i in range(len(bases)):
        state = np.uint8(bases[i] & STATE)
        known = np.int32(known + (state < UNKNOWN))
        strong = np.int32(strong + ((state == 1) | (state == 2)))
        repeats = np.int32(repeats + ((bases[i] & REPEAT > 0) & (state < UNKNOWN)))
    return float(strong / known), float(repeats / known)


@kernel
def _search(
    bases: Bytes,
    taken: Flags,
    peaks: Ints,
    lengths: Ints,
    wanted: Floats,
    found: Floats,
    tries: int,
    rng: np.random.Generator,
) -> Ints:
    """Try random places for each of `peaks`, and return the start of a better match, or -1.

    `wanted` and `found` have shape (peak, 2): the GC content and the repeat fraction of the
    peak, and of its best match so far. `found` and `taken` are updated in place.
    """
    starts = np.full(len(peaks), -1)
    for i, peak in enumerate(peaks):
        length, best = lengths[peak], _mismatch(found[peak, 0], found[peak, 1], wanted[peak])
        for _ in range(tries if length <= len(bases) else 0):
            start = int(rng.random() * (len(bases) - length + 1))
            gc, repeats = composition(bases[start : start + length])
            mismatch = _mismatch(gc, repeats, wanted[peak])
            if mismatch < best and not taken[start : start + length].any():
                best, starts[i], found[peak, 0], found[peak, 1] = mismatch, start, gc, repeats
                if best <= 1:
                    break
        if starts[i] >= 0:
            taken[starts[i] : starts[i] + length] = True
    return starts


@kernel
def _mismatch(gc: float, repeats: float, wanted: Floats) -> float:
    """The larger of the two differences from `wanted`, in units of its TOLERANCE."""
    return float(max(abs(gc - wanted[0]) / TOLERANCE[0], abs(repeats - wanted[1]) / TOLERANCE[1]))


def shuffle_dinucleotides(sequences: Sequences, seed: int) -> Sequences:
    """Each sequence, shuffled so that it keeps its ends and its count of every dinucleotide."""
    bases = np.minimum(sequences.bases & STATE, UNKNOWN)
    _shuffle(bases, sequences.offsets, np.random.default_rng(seed))
    return Sequences([f"{name}_shuffled" for name in sequences.names], bases, sequences.offsets)


@kernel
def _shuffle(bases: Bytes, offsets: Ints, rng: np.random.Generator) -> None:
    """Shuffle each sequence in place, keeping its ends and its count of every dinucleotide.

    The shuffle is a uniform Eulerian walk (Kandel et al. 1996) on the graph whose nodes are
    letters and whose edges are dinucleotides. The last exits from the letters must form a tree
    toward the final letter; Wilson's loop-erased walks draw that tree.
    """
    for s in range(len(offsets) - 1):
        text = bases[offsets[s] : offsets[s + 1]]
        if len(text) < 3:
            continue
        exits = np.zeros((UNKNOWN + 1, UNKNOWN + 1), np.int64)
        for i in range(len(text) - 1):
            exits[text[i], text[i + 1]] += 1
        last_exit, in_tree = np.zeros(UNKNOWN + 1, np.int64), np.zeros(UNKNOWN + 1, np.bool_)
        in_tree[text[-1]] = True
        for first in range(UNKNOWN + 1):
            if exits[first].sum() == 0:
                continue
            letter = first
            while not in_tree[letter]:
                last_exit[letter] = _choose(exits[letter], rng)
                letter = last_exit[letter]
            letter = first
            while not in_tree[letter]:
                in_tree[letter] = True
                exits[letter, last_exit[letter]] -= 1
                letter = last_exit[letter]
        for i in range(1, len(text)):
            letter = text[i - 1]
            text[i] = _choose(exits[letter], rng) if exits[letter].max() > 0 else last_exit[letter]
            exits[letter, text[i]] = max(exits[letter, text[i]] - 1, 0)


@kernel
def _choose(counts: Ints, rng: np.random.Generator) -> int:
    """Draw an index, with a chance in proportion to its count."""
    choice, left = 0, int(rng.random() * counts.sum()) - counts[0]
    while left >= 0:
        choice += 1
        left -= counts[choice]
    return choice
