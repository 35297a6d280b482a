"""k-mers as integers: two bits for each base, the first base highest, so codes sort as text."""

import numpy as np
from numpy.typing import NDArray

from clustersel.jit import Bytes, Ints, kernel
from clustersel.sequence.bases import STATE, UNKNOWN

NO_KMER = -1


@kernel
def window_codes(bases: Bytes, k: int) -> Ints:
    """The code of each window of k bases, or NO_KMER where it holds a gap or an unknown base."""
    codes = np.empty(max(len(bases) - k + 1, 0), np.int32)
    mask = (1 << 2 * k) - 1
    code = known = 0
    for i in range(len(bases)):
        state = bases[i] & STATE
        code = (code << 2 | state & 3) & mask
        known = known + 1 if state < UNKNOWN else 0
        if i >= k - 1:
            codes[i - k + 1] = code if known >= k else NO_KMER
    return codes


@kernel
def reverse_complement(code: int, k: int) -> int:
    """The code of a k-mer's reverse complement, for k up to 16.

    Flipping every bit complements the bases. Swapping ever larger groups of bits reverses them.
    """
    word = code ^ 0xFFFFFFFF
    word = (word & 0x33333333) << 2 | (word >> 2) & 0x33333333
    word = (word & 0x0F0F0F0F) << 4 | (word >> 4) & 0x0F0F0F0F
    word = (word & 0x00FF00FF) << 8 | (word >> 8) & 0x00FF00FF
    word = (word & 0x0000FFFF) << 16 | word >> 16
    return word >> (32 - 2 * k)


@kernel
def reverse_complements(k: int) -> Ints:
    """The other strand's code for every k-mer."""
    other = np.empty(4**k, np.int32)
    for code in range(len(other)):
        other[code] = reverse_complement(code, k)
    return other


@kernel
def kmer_bases(codes: Ints, k: int) -> Bytes:
    """The bases of k-mers, with shape (k-mer, position)."""
    bases = np.empty((len(codes), k), np.uint8)
    for i in range(len(codes)):
        for position in range(k):
            bases[i, position] = codes[i] >> 2 * (k - 1 - position) & 3
    return bases


def kmer_letters(codes: Ints, k: int) -> NDArray[np.bytes_]:
    """The k-mers as an array of ASCII bytes, which a table can take without a string for each."""
    return np.frombuffer(kmer_bases(codes, k).tobytes().translate(b"ACGT" * 64), f"S{k}")


def kmer_names(codes: Ints, k: int) -> list[str]:
    return list(map(bytes.decode, kmer_letters(codes, k).tolist()))


def kmer_length(table_size: int) -> int:
    """The k of a table that has one entry for each of the 4^k k-mers."""
    return table_size.bit_length() // 2
