"""Drawing random sets of substitutions, many at a time so that most loops vectorise.

An event is one substitution, numbered 4·position + the XOR of the old and the new base. A draw
is one set of events, held as a column of an array.

The random numbers come from the site's key. SplitMix64 turns it into a key for each row of that
array, and Wellons's "triple32" hash spreads that along the row.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, where_unlike

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_27, _30, _31, _32 = (np.uint64(shift) for shift in (27, 30, 31, 32))


def site_keys(seed: str, names: Iterable[str]) -> Ints:
    """Hash the seed and each site's name into a 64-bit key for the site's random draws.

    So a site's draws do not depend on the other sites.
    """
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").copy()


@kernel
def alias_table(rates: Floats) -> Ints:
    """Build Walker's alias table, which draws an event by its rate in constant time.

    There is a row, or slot, for each event whose rate is above 0. It holds the event, its alias,
    and the share of 2³² below which the event is taken and not the alias.
    """
    events = np.flatnonzero(rates)
    table, shares = np.empty((len(events), 3), np.uint32), np.empty(len(events))
    scale, queue = len(events) / rates.sum(), np.empty(len(events), np.uint32)
    small, large = 0, len(events)  # the queue has the slots below 1, then those above
    for slot, event in enumerate(events):
        table[slot, 0] = table[slot, 1] = event
        table[slot, 2], shares[slot] = 0, rates[event] * scale
        queue[small] = queue[large - 1] = slot
        small, large = small + (shares[slot] < 1), large - (shares[slot] >= 1)
    filled = 0
    while filled < large < len(events):
        slot, donor = queue[filled], queue[large]
        table[slot, 1], table[slot, 2] = events[donor], max(shares[slot], 0.0) * 2.0**32
        shares[donor] -= 1 - shares[slot]
        filled, large = filled + 1, large + (shares[donor] < 1)
    return table


@kernel
def draw_events(table: Ints, spacing: int, state: Any, events: Ints) -> Any:
    """Fill `events`, of shape (substitution, draw), with random events from the alias `table`.

    Each column's events are at least `spacing` positions apart, and in order of position. An
    event too close to an earlier one is drawn again. Returns the generator's next state.
    """
    n, width = events.shape
    free, slots = np.ones(width + -width % WINDOW, np.uint8), table.ravel()
    for j in range(n):
        row, state = events[j], state + _STEP
        _fill_words(np.uint32(_mix(state)), np.uint32(_mix(state) >> _32), row)
        _pick_events(slots, row)
        for i in range(j):
            _mark_taken(row, events[i], spacing, free)
        for draw in where_unlike(free[: len(free) if j else 0], 1):
            while not free[draw]:
                state += _STEP
                row[draw], free[draw] = _pick(slots, np.uint32(_mix(state))), 1
                for i in range(j):
                    free[draw] &= _apart(row[draw], events[i, draw], spacing)
        for i in range(j):
            _order(events[i], row)
    return state


@lean_kernel
def _fill_words(low: Any, high: Any, words: Ints) -> None:
    """Fill `words` with random 32-bit numbers, by hashing each index with the key (low, high).

    The hash is in 32 bits because there multiplication vectorises on every processor.
    """
    for i in range(len(words)):
        words[i] = low + i
    for i in range(len(words)):
        word = words[i]
        word = np.uint32(np.uint32(word ^ word >> 17) * np.uint32(0xED5AD4BB) + high)
        word = np.uint32(np.uint32(word ^ word >> 11) * np.uint32(0xAC4C1B51))
        word = np.uint32(np.uint32(word ^ word >> 15) * np.uint32(0x31848BAB))
        words[i] = word ^ word >> 14


@lean_kernel
def _pick_events(slots: Ints, words: Ints) -> None:
    for i in range(len(words)):
        words[i] = _pick(slots, words[i])


@lean_kernel
def _pick(slots: Ints, word: Any) -> Any:
    """Turn a random 32-bit word into an event, by the flattened alias table `slots`.

    The whole part of word × slots ÷ 2³² is the slot, and the fraction chooses within it.
    """
    point = np.uint64(word) * np.uint64(len(slots) // 3)
    at = np.uint64(3) * (point >> _32)
    return slots[at + np.uint64(np.uint32(point) >= slots[at + np.uint64(2)])]


@lean_kernel
def _mark_taken(row: Ints, earlier: Ints, spacing: int, free: Bytes) -> None:
    """Clear `free` for each draw whose event in `row` is too close to its `earlier` one."""
    for draw in range(len(row)):
        free[draw] &= _apart(row[draw], earlier[draw], spacing)


@lean_kernel
def _order(earlier: Ints, row: Ints) -> None:
    for draw in range(len(row)):
        earlier[draw], row[draw] = min(earlier[draw], row[draw]), max(earlier[draw], row[draw])


@kernel
def _apart(a: int, b: int, spacing: int) -> Any:
    """Whether the positions of two events differ by `spacing` or more, in one comparison."""
    return np.uint32((a >> 2) - (b >> 2) + spacing - 1) >= np.uint32(2 * spacing - 1)


@kernel
def _mix(word: Any) -> Any:
    word = (word ^ word >> _30) * _MIX_1
    word = (word ^ word >> _27) * _MIX_2
    return word ^ word >> _31
