"""One byte for each base: three bits of state, and flags above them."""

import numpy as np

from clustersel.jit import Bytes

# States 0 to 3 are A, C, G and T, so that a complement is `3 - base`.
UNKNOWN = 4  # N or another IUPAC ambiguity code
GAP = 5
UNALIGNED = 6
STATE = 7  # the mask that leaves the state alone

INSERTION = 8  # this species has bases between the previous reference position and this one
REPEAT = 16  # lower case

INVALID = 255

LETTERS = "ACGTN-."


def _encoding() -> Bytes:
    table = np.full(256, INVALID, np.uint8)
    states = dict.fromkeys("RYSWKMBDHVX", UNKNOWN) | {c: i for i, c in enumerate(LETTERS)}
    for letter, state in states.items():
        table[ord(letter.lower())] = state | REPEAT
        table[ord(letter)] = state
    return table


ENCODING = _encoding()
"""The code of each ASCII character, or INVALID."""


def encode(text: str) -> Bytes:
    """One code for each character; INVALID where it is not a nucleotide code or a gap."""
    raw = text.encode("ascii", "replace").translate(ENCODING.data)
    return np.frombuffer(raw, np.uint8)


def other_strand(codes: Bytes) -> Bytes:
    """The reverse complement of base codes. Gaps and unknown bases stay what they are."""
    return np.where(codes & STATE < UNKNOWN, codes ^ 3, codes)[::-1]


def decode(codes: Bytes) -> str:
    """The letters of base codes, in upper case."""
    return bytes(np.frombuffer(LETTERS.encode(), np.uint8)[codes & STATE]).decode()
