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
_EVENT_BITS, _THRESHOLD_BITS = 22, 19


def site_keys(seed: str, names: Iterable[str]) -> Ints:
    """A site's draws depend on the seed and its name, and not on the other sites."""
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").copy()


@kernel
def alias_table(rates: Floats) -> Ints:
    """Walker's table for drawing events by their rates: a threshold, alias and event in a word."""
    events = np.flatnonzero(rates)
    shares = rates[events] * (len(events) / rates.sum())
    table = events << _EVENT_BITS | events
    small, large = list(np.flatnonzero(shares < 1)), list(np.flatnonzero(shares > 1))
    while small and large:
        slot, donor = small.pop(), large[-1]
        threshold = int(shares[slot] * (1 << _THRESHOLD_BITS))
        table[slot] = (threshold << _EVENT_BITS | events[donor]) << _EVENT_BITS | events[slot]
        shares[donor] -= 1 - shares[slot]
        if shares[donor] < 1:
            small.append(large.pop())
    return table


@kernel
def draw_events(table: Ints, spacing: int, state: Any, events: Ints) -> Any:
    """Fill each column of `events` with events at least `spacing` apart, in order of position.

    An event whose position is taken is drawn again. The columns must be a multiple of 8. Returns
    the generator's next state.
    """
    n, width = events.shape
    words, entries = np.empty(width, np.uint64), np.empty(width, np.int64)
    taken = np.empty(width, np.bool_)
    any_taken = taken.view(np.uint64)
    for j in range(n):
        row = events[j]
        for draw in range(width):
            words[draw] = word = _mix(state + np.uint64(draw) * _STEP)
            row[draw] = _slot(word, len(table))
        state += np.uint64(width) * _STEP
        for draw in range(width):
            entries[draw] = table[row[draw]]
        for draw in range(width):
            row[draw] = _pick(entries[draw], words[draw])
        taken[:] = False
        for i in range(j):
            earlier = events[i]
            for draw in range(width):
                taken[draw] |= _too_near(row[draw], earlier[draw], spacing)
        for group in range(width // 8):
            for draw in range(8 * group, 8 * group + 8 if any_taken[group] else 0):
                while taken[draw]:
                    word = _mix(state)
                    row[draw] = _pick(table[_slot(word, len(table))], word)
                    state += _STEP
                    taken[draw] = False
                    for i in range(j):
                        taken[draw] |= _too_near(row[draw], events[i, draw], spacing)
        for i in range(j):
            earlier = events[i]
            for draw in range(width):
                a, b = earlier[draw], row[draw]
                earlier[draw], row[draw] = min(a, b), max(a, b)
    return state


@kernel
def _too_near(a: int, b: int, spacing: int) -> Any:
    return np.uint32((a >> 2) - (b >> 2) + spacing - 1) < np.uint32(2 * spacing - 1)


@kernel
def _mix(word: Any) -> Any:
    word = (word ^ word >> _30) * _MIX_1
    word = (word ^ word >> _27) * _MIX_2
    return word ^ word >> _31


@kernel
def _slot(word: Any, n_slots: int) -> Any:
    return (word >> _32) * np.uint64(np.uint32(n_slots)) >> _32


@kernel
def _pick(entry: int, word: Any) -> int:
    aliased = np.int64(word) & (1 << _THRESHOLD_BITS) - 1 >= entry >> 2 * _EVENT_BITS
    return (entry >> _EVENT_BITS if aliased else entry) & (1 << _EVENT_BITS) - 1
