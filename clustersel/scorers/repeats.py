"""Keeping repeats out of what a model is trained on.

The copies of a repeat share many words, so a few more of them among the peaks than among the
negatives outweigh a factor's motif. Each repeat is therefore left in once, and its later copies are
shuffled where they stand. Letter case plays no part, since many files have none.
"""

import numpy as np

from clustersel.jit import Bytes, Flags, Ints, kernel, lean_kernel
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.kmers import NO_KMER, reverse_complement, window_codes
from clustersel.sequence.sequences import Sequences
from clustersel.sequence.tandem_repeats import in_tandem_repeats

SHORTEST_COPY = 48  # well over any motif's length, so that the sites themselves are left alone

_WORD = 11  # bases that two copies must share in a row, for them to be compared
_MEMORY = 1 << 19  # bases; a word that was last seen further back has mostly recurred by chance
_MISMATCH = 2  # its cost, where a match earns 1; so copies must be two-thirds alike
_DROP = 12  # a comparison stops when its score has fallen this far


def shuffle_repeats(sequences: Sequences, seed: int) -> Sequences:
    """The sequences, with tandem repeats and all but the first copy of other repeats shuffled.

    The bases must carry no flags.
    """
    bases = sequences.bases.copy()
    repeated = find_copies(bases, sequences.offsets) | in_tandem_repeats(bases, sequences.offsets)
    _shuffle(bases, sequences.offsets, repeated & (bases < UNKNOWN), np.random.default_rng(seed))
    return sequences.with_bases(bases)


@kernel
def find_copies(bases: Bytes, offsets: Ints) -> Flags:
    """Flag each long stretch that resembles one in an earlier sequence, on either strand.

    As in BLAST, a shared word is extended both ways without gaps. Only the last place of each word
    is kept, so the time is linear.
    """
    copied, last = np.zeros(len(bases), np.bool_), np.zeros(4**_WORD, np.int64)
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        codes = window_codes(bases[first:stop], _WORD)
        for i in range(len(codes)):
            if codes[i] == NO_KMER or copied[first + i]:
                continue
            for step, code in ((1, np.int64(codes[i])), (-1, reverse_complement(codes[i], _WORD))):
                if last[code] > max(first - _MEMORY, 0):
                    here, there = first + i, last[code] - (_WORD if step > 0 else 1)
                    right = _extend(bases, here, there, 1, step, stop - here, first)
                    left = _extend(bases, here - 1, there - step, -1, -step, i, first)
                    if left + right >= SHORTEST_COPY:
                        copied[here - left : here + right] = True
        for i in range(len(codes)):
            if codes[i] != NO_KMER:
                last[codes[i]] = first + i + _WORD  # the word's end, so that 0 means never
    return copied


@lean_kernel
def _extend(
    bases: Bytes, here: int, there: int, way: int, other_way: int, most: int, limit: int
) -> int:
    """Extend a match without gaps, and return the length at which it scores best.

    The two copies start at `here` and `there`, and move by `way` and `other_way`, each 1 or −1.
    The first goes at most `most` bases, and the second stays below `limit`. If the ways differ,
    the second is read on the other strand.
    """
    flip, score, best, length = 3 * (way != other_way), 0, 0, 0
    for i in range(most):
        other = there + i * other_way
        if not 0 <= other < limit or score < best - _DROP:
            break
        base = bases[here + i * way]
        score += 1 if base < UNKNOWN and base == bases[other] ^ flip else -_MISMATCH
        if score > best:
            best, length = score, i + 1
    return length


@kernel
def _shuffle(bases: Bytes, offsets: Ints, flagged: Flags, rng: np.random.Generator) -> None:
    """Permute the flagged bases of each sequence among themselves."""
    for s in range(len(offsets) - 1):
        places = offsets[s] + np.flatnonzero(flagged[offsets[s] : offsets[s + 1]])
        for i in range(len(places) - 1, 0, -1):
            here, there = places[i], places[int(rng.random() * (i + 1))]
            bases[here], bases[there] = bases[there], bases[here]
