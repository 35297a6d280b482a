"""A scorer that sums a weight for each window, as deltaSVM does with a gkm-SVM's weights."""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.sequence.kmers import NO_KMER, kmer_length, reverse_complements, window_codes
from clustersel.sequence.sequences import Sequences


@dataclass(frozen=True)
class KmerWeights:
    """The weight of every k-mer, in alphabetical order, as float32."""

    weights: Floats

    @property
    def width(self) -> int:
        return kmer_length(len(self.weights))

    def score(self, sequences: Sequences) -> Floats:
        """Sum each sequence's weights, less the mean weight for each window.

        Without that, a sequence could score higher only by being longer.
        """
        sums = self.summed(sequences)
        return sums - float(self.weights.mean(dtype=np.float64)) * sequences.count_windows(
            self.width
        )

    def summed(self, sequences: Sequences) -> Floats:
        """The sum of the weights of each sequence's windows. deltaSVM is a difference of two."""
        return _sum_weights(sequences.bases, sequences.offsets, self.weights, self.width)

    def effects(self, sequences: Sequences) -> Floats:
        gains = single_effects(sequences.bases, sequences.offsets, self.weights, self.width)
        return gains.reshape(-1, 4)

    def best_kmers(self, count: int) -> Ints:
        """The codes of the `count` k-mers with the highest weights, best first.

        Where a k-mer and its reverse complement weigh the same, only one is listed.
        """
        weights, codes = self.weights, np.arange(len(self.weights))
        cut = min(2 * count, len(weights))
        codes = codes[weights >= np.partition(weights, -cut)[-cut]]
        others = reverse_complements(self.width)[codes]
        codes = codes[(codes <= others) | (weights[codes] != weights[others])]
        return np.take(codes, np.argsort(-weights[codes], kind="stable")[:count])


@kernel
def pad_windows(bases: Bytes, weights: Floats, l: int, spare: int) -> tuple[Ints, Ints, Floats]:
    """Each window's code, mask and weight, by the position of its last base.

    `spare` more entries let a loop run past the end. The mask has every bit of a code, or none
    for a window that overhangs the sequence or holds an unknown base; such a window weighs 0.
    """
    n = len(bases) + l + spare
    codes, masks, old = np.zeros(n, np.uint32), np.zeros(n, np.uint32), np.zeros(n)
    for at, code in enumerate(window_codes(bases, l), l - 1):
        if code != NO_KMER:
            codes[at], masks[at], old[at] = code, 4**l - 1, weights[code]
    return codes, masks, old


@lean_kernel
def add_window(
    codes: Ints, masks: Ints, unit: int, weights: Floats, before: Floats, after: Floats
) -> None:
    """Add, for every substitution, the change in weight of one of the windows that hold it.

    `after` becomes `before` plus that change; both are indexed by 4·position + change. The
    window of a position is the one at the same index of `codes`. `unit` is the place value of
    the position's base in that code, so the variant's code is `code ^ change * unit`.
    """
    for position in range(len(after) // 4):
        code, step = codes[position], np.uint32(unit & masks[position])
        old = np.float64(weights[code])
        for change in range(1, 4):
            event = 4 * position + change
            after[event] = before[event] + (weights[np.uint32(code ^ change * step)] - old)


@kernel
def single_effects(bases: Bytes, offsets: Ints, weights: Floats, l: int) -> Floats:
    """Compute what each substitution adds to its sequence's summed weights.

    The result is indexed by 4·position + change, where a change is the XOR of the old and the
    new base. It equals scoring every variant afresh, but looks up only the l windows that a
    variant alters.
    """
    gains = np.zeros(4 * len(bases))
    for s in range(len(offsets) - 1):
        codes, masks, _ = pad_windows(bases[offsets[s] : offsets[s + 1]], weights, l, 0)
        own = gains[4 * offsets[s] : 4 * offsets[s + 1]]
        for from_end in range(l):
            add_window(codes[from_end:], masks[from_end:], 1 << 2 * from_end, weights, own, own)
    return gains


@kernel
def _sum_weights(bases: Bytes, offsets: Ints, weights: Floats, l: int) -> Floats:
    sums = np.zeros(len(offsets) - 1)
    for s in range(len(sums)):
        total = 0.0
        for code in window_codes(bases[offsets[s] : offsets[s + 1]], l):
            if code != NO_KMER:
                total += weights[np.uint32(code)]
        sums[s] = total
    return sums
