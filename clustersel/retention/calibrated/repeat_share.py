"""How far a motif's occurrences are copies of one repeat, found from the reference's bases alone.

Copies share their surroundings, their CpGs and their misalignments, and so the errors of the
neutral model. Those do not average out, however many copies there are.
"""

import numpy as np

from clustersel.alignment.stored import StoredAlignment, sample_windows
from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.jit.bits import popcount
from clustersel.retention.catalogue import Catalogue
from clustersel.sequence.bases import UNKNOWN

SKIPPED = 8  # bases next to an occurrence, which may belong to the same binding site
COMPARED = 32  # bases beyond those, on each side
ALIKE = 22  # of them, on either side, make two occurrences copies

_SAMPLE_BITS = 24  # for positions, and for occurrences
_HASH_BITS = 15
_ENOUGH = 2048  # occurrences of the average motif
_WINDOWS = 64
SAMPLED_POSITIONS = 1 << _SAMPLE_BITS


def copy_shares(alignment: StoredAlignment, catalogue: Catalogue) -> Floats:
    """For each motif, the chance that two of its occurrences are copies."""
    bases, opens = _sample(alignment)
    words, unbroken = _words(bases, opens)
    widths = catalogue.widths()
    keys: list[Ints] = [np.empty(0, np.int64)]
    for starts, motifs in catalogue.locate(bases):
        keys.append(_keys(starts, motifs, widths, words, unbroken))
        if sum(map(len, keys)) >= min(SAMPLED_POSITIONS, _ENOUGH * catalogue.size):
            break
    return catalogue.pooled(_shares(np.sort(np.concatenate(keys)), widths, words))


def _sample(alignment: StoredAlignment) -> tuple[Bytes, Flags]:
    """The reference's bases in windows from the whole store, and where a region or window opens.

    The windows are shuffled, since motifs with very many occurrences use only the first.
    """
    whole = SAMPLED_POSITIONS
    windows = sample_windows(alignment.positions, whole, whole, _WINDOWS)
    bases, opens = [], []
    for number in np.random.default_rng(0).permutation(len(windows)):
        start, stop = windows[number].start, windows[number].stop
        bases.append(alignment.read_species(alignment.reference, start, stop))
        opens.append(np.zeros(stop - start, bool))
        opens[-1][np.maximum(alignment.region_edges(start, stop)[:-1] - start, 0)] = True
    return np.concatenate(bases), np.concatenate(opens)


@kernel
def _words(bases: Bytes, opens: Flags) -> tuple[Ints, Ints]:
    """The code of the COMPARED bases up to each, and how many known bases of a region end there."""
    words, unbroken = np.empty(len(bases), np.int64), np.empty(len(bases), np.uint8)
    word = run = 0
    for at in range(len(bases)):
        word = word << 2 | bases[at] & 3
        run = 0 if bases[at] & UNKNOWN else 1 if opens[at] else min(run + 1, 255)
        words[at], unbroken[at] = word, run
    return words, unbroken


@kernel
def _flanks(start: int, width: int) -> tuple[int, int]:
    """Where the words on the two sides end."""
    return start - SKIPPED - 1, start + width + SKIPPED + COMPARED - 1


@kernel
def _keys(starts: Ints, motifs: Ints, widths: Bytes, words: Ints, unbroken: Bytes) -> Ints:
    """A motif, a hash of the flanks and a start. Sorted, they shuffle each motif's occurrences in a
    way that does not depend on the order of the regions."""
    keys, n = np.empty(len(starts), np.int64), 0
    for i in range(len(starts)):
        left, right = _flanks(starts[i], widths[motifs[i]])
        if right < len(words) and unbroken[right] >= right - left + COMPARED:
            mixed = (words[left] ^ words[left] >> 29 ^ 3 * words[right]) * 0x5851F42D4C957F2D
            hashed = mixed >> 64 - _HASH_BITS & (1 << _HASH_BITS) - 1
            keys[n] = (motifs[i] << _HASH_BITS | hashed) << _SAMPLE_BITS | starts[i]
            n += 1
    return keys[:n]


@kernel
def _shares(keys: Ints, widths: Bytes, words: Ints) -> Floats:
    """Each occurrence in the first half of its motif's is compared with one in the second."""
    shares, first = np.zeros(len(widths), np.float32), 0
    while first < len(keys):
        motif, stop = keys[first] >> _HASH_BITS + _SAMPLE_BITS, first
        while stop < len(keys) and keys[stop] >> _HASH_BITS + _SAMPLE_BITS == motif:
            stop += 1
        pairs = (stop - first) // 2
        for i in range(first, first + pairs):
            a, b = _flanks(keys[i] & (1 << _SAMPLE_BITS) - 1, widths[motif])
            c, d = _flanks(keys[i + pairs] & (1 << _SAMPLE_BITS) - 1, widths[motif])
            alike = max(_matches(words[a], words[c]), _matches(words[b], words[d])) >= ALIKE
            shares[motif] += alike / pairs
        first = stop
    return shares


@kernel
def _matches(a: int, b: int) -> int:
    return int(COMPARED - popcount((a ^ b | (a ^ b) >> 1) & 0x5555555555555555))
