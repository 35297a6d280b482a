"""The null distribution of a sum of single effects, computed on a grid.

An event is one substitution, numbered 4·position + change. The null draws as many events as the
site has, each with a chance in proportion to its rate. Effects are rounded to whole steps of a
grid, and the site's own sum is made of the same rounded effects. So the distribution is a
convolution, and P is exact for the rounded sum: there are no random draws, and no floor.

Real substitutions stand side by side more often than chance has it. So the null takes its events
two at a time, and some of those twos are doublets: one event at each of two adjacent positions.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Floats, Ints, kernel, lean_kernel
from clustersel.sequence.statistics import SMALLEST_P

_NEGLIGIBLE = 1e-150  # the product of two smaller chances would underflow, which is slow


class Grid(NamedTuple):
    """One site's events on a grid. Cell c stands for the effect (lowest + c) · step."""

    cells: Ints  # of each event
    chances: Floats  # that one draw falls in each cell
    lowest: int
    step: float


@kernel
def put_on_grid(effects: Floats, rates: Floats, n: int) -> Grid:
    """Round the effects of the events whose rate is above 0, for a sum of `n` of them.

    The more events are summed, the less each one's rounding matters and the more a fine grid would
    cost. So the range of the effects is cut into 128 steps for a few, and down to 32 for many.
    """
    least = most = total = 0.0
    for event in range(len(rates)):
        effect = effects[event] if rates[event] > 0 else 0.0
        least, most, total = min(least, effect), max(most, effect), total + rates[event]
    step = (most - least) / min(max(384 // n, 32), 128) if most > least else 1.0
    lowest, per_step = int(np.rint(least / step)), 1 / step
    cells, chances = np.empty(len(rates), np.uint16), np.zeros(int(most / step) + 2 - lowest)
    for event in range(len(rates)):
        effect = effects[event] if rates[event] > 0 else 0.0
        cells[event] = max(np.rint(effect * per_step) - lowest, 0.0)
    for event in range(len(rates)):
        chances[cells[event]] += rates[event]
    return Grid(cells, chances / total, lowest, step)


@kernel
def tail_chances(grid: Grid, rates: Floats, observed: Ints, pairing: float) -> tuple[float, float]:
    """The chances that the null's sum is at least, and at most, that of the `observed` events.

    `pairing` is how much more often than chance two substitutions are adjacent: 0 for no more, and
    1 for twice as often. Only the two tails of the last convolution are needed, so it is not made.
    """
    first, second = null_halves(grid, rates, len(observed), pairing)
    total = 0
    for event in observed:
        total += grid.cells[event]
    at_most, at_least = np.cumsum(second), np.cumsum(second[::-1])[::-1]
    upper = lower = 0.0
    for cell in range(len(first)):
        rest = total - cell
        upper += first[cell] * (at_least[max(rest, 0)] if rest < len(second) else 0.0)
        lower += first[cell] * (at_most[min(rest, len(second) - 1)] if rest >= 0 else 0.0)
    return min(max(upper, SMALLEST_P), 1.0), min(max(lower, SMALLEST_P), 1.0)


@kernel
def null_halves(grid: Grid, rates: Floats, n: int, pairing: float) -> tuple[Floats, Floats]:
    """Two distributions whose convolution is that of the summed cells of `n` events."""
    first: Floats = np.ones(1)
    second = first
    if n > 1:
        two = _two_events(grid, rates, n, pairing)
        second = _power(two, n // 4)
        first = _convolve(second, two) if n // 2 % 2 else second
    return first, _convolve(second, grid.chances) if n % 2 else second


@kernel
def _two_events(grid: Grid, rates: Floats, n: int, pairing: float) -> Floats:
    """The summed cells of two events, which are independent or else a doublet.

    By chance alone, n events hold n·(n − 1)·Σ rᵢ·rᵢ₊₁ adjacent pairs, where rᵢ is position i's
    share of the rates. The doublets add `pairing` times as many, spread over the n ÷ 2 twos.
    """
    apart, doublets = _convolve(grid.chances, grid.chances), np.zeros(2 * len(grid.chances) - 1)
    if pairing > 0:
        _add_doublets(grid.cells, rates, doublets)
    scale = pairing * n * (n - 1) / (n // 2) / rates.sum() ** 2
    mixed = apart + scale * doublets
    return np.asarray(mixed / mixed.sum())


@lean_kernel
def _add_doublets(cells: Ints, rates: Floats, sums: Floats) -> None:
    """For each two events at adjacent positions, add their rates' product at their summed cell."""
    for position in range(len(rates) // 4 - 1):
        here, there = np.uint64(4 * position), np.uint64(4 * position + 4)
        for left in (np.uint64(1), np.uint64(2), np.uint64(3)):
            cell, rate = np.uint64(cells[here + left]), rates[here + left]
            for right in (np.uint64(1), np.uint64(2), np.uint64(3)):
                sums[cell + cells[there + right]] += rate * rates[there + right]


@kernel
def _power(chances: Floats, times: int) -> Floats:
    """The distribution of the sum of `times` independent draws, by repeated squaring."""
    result: Floats = np.ones(1)
    bit = 1
    while 2 * bit <= times:
        bit *= 2
    while bit:
        result = _convolve(result, result)
        if times & bit:
            result = _convolve(result, chances)
        bit //= 2
    return result


@kernel
def _convolve(long: Floats, short: Floats) -> Floats:
    """Compute `np.convolve` directly, since a Fourier transform would lose tiny chances.

    Results of _NEGLIGIBLE or less become 0.
    """
    if len(long) < len(short):
        long, short = short, long
    out = np.zeros(len(long) + len(short) - 1)
    _add_shifted(long, short, out)
    return out


@lean_kernel
def _add_shifted(long: Floats, short: Floats, out: Floats) -> None:
    """Add the convolution of `long` and `short` to `out`, and set its negligible entries to 0."""
    for shift in range(len(short)):
        factor, target = short[shift], out[shift:]
        for i in range(len(long) if factor > 0 else 0):
            target[i] += factor * long[i]
    for i in range(len(out)):
        out[i] = out[i] if out[i] > _NEGLIGIBLE else 0.0
