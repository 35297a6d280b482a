"""Random sets of substitutions, drawn many at a time so that most loops are SIMD.

Random numbers are SplitMix64 outputs of a counter that starts at the site's key.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from clustersel.jit import Floats, Ints, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_27, _30, _31, _32 = (np.uint64(shift) for shift in (27, 30, 31, 32))


def site_keys(seed: int, names: Iterable[str]) -> Ints:
    """A site's draws depend on the seed and its name, and not on the other sites."""
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").copy()


@kernel
def alias_table(rates: Floats) -> Ints:
    """Walker's table for drawing events by their rates: an event, its alias and a threshold."""
    events = np.flatnonzero(rates)
    shares = rates[events] * (len(events) / rates.sum())
    table = np.empty((len(events), 4), np.uint32)
    for slot, event in enumerate(events):
        table[slot, 0] = table[slot, 1] = event
        table[slot, 2] = 0
    small, large = list(np.flatnonzero(shares < 1)), list(np.flatnonzero(shares > 1))
    while small and large:
        slot, donor = small.pop(), large[-1]
        table[slot, 1], table[slot, 2] = events[donor], shares[slot] * 2.0**32
        shares[donor] -= 1 - shares[slot]
        if shares[donor] < 1:
            small.append(large.pop())
    return table


@kernel
def draw_events(table: Ints, state: Any, events: Ints) -> Any:
    """Fill each column of `events` with events at distinct positions, in order of position.

    An event whose position is taken is drawn again. Returns the generator's next state.
    """
    n, width = events.shape
    words = np.empty(width, np.uint64)
    taken = np.empty(width, np.bool_)
    for j in range(n):
        row = events[j]
        for draw in range(width):
            words[draw] = _mix(state + np.uint64(draw) * _STEP)
        state += np.uint64(width) * _STEP
        for draw in range(width):
            row[draw] = _pick(table, words[draw])
        taken[:] = False
        for i in range(j):
            earlier = events[i]
            for draw in range(width):
                taken[draw] |= np.uint32(row[draw] ^ earlier[draw]) < 4
        for draw in range(width if j else 0):
            while taken[draw]:
                row[draw] = _pick(table, _mix(state))
                state += _STEP
                taken[draw] = False
                for i in range(j):
                    taken[draw] |= np.uint32(row[draw] ^ events[i, draw]) < 4
        for i in range(j):
            earlier = events[i]
            for draw in range(width):
                a, b = earlier[draw], row[draw]
                earlier[draw], row[draw] = min(a, b), max(a, b)
    return state


@kernel
def _mix(word: Any) -> Any:
    word = (word ^ word >> _30) * _MIX_1
    word = (word ^ word >> _27) * _MIX_2
    return word ^ word >> _31


@kernel
def _pick(table: Ints, word: Any) -> Any:
    slot = (word >> _32) * np.uint64(len(table)) >> _32
    return table[slot, np.uint64(np.uint32(word) >= table[slot, 2])]
