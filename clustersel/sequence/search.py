"""A search for thousands of patterns at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Ints, inline_kernel, kernel, lean_kernel
from clustersel.jit.bits import WINDOW, prefetch, where_unlike
from clustersel.sequence.bases import INSERTION, STATE, UNKNOWN
from clustersel.sequence.patterns import MAX_BUDGET, MAX_WIDTH, Pattern
from clustersel.sequence.sequences import offsets_of

SPAN = 1 << 18  # bases that are searched at a time

_SEED = 8  # positions
_OVER = MAX_BUDGET + 1
_FIRST_FOURS = 4  # the runs of four positions that are summed before the budget is looked at
_COPIED = 16
_FAR = 128  # columns, which is more than any pattern with its two neighbours


class Index(NamedTuple):
    """Patterns as arrays, with a look-up table that says where each is worth trying.

    A pattern's seed is its strictest run of _SEED positions. For every word of _SEED bases,
    `candidates` lists the patterns whose seed that word fits within the budget.
    """

    costs: Bytes  # by pattern, position and state
    widths: Ints
    budgets: Ints
    motifs: Ints  # the motif that each pattern is a strand of
    seeded: Bytes  # whether each seed has any candidate
    edges: Ints  # of each seed's run in `candidates`
    candidates: (
        Ints  # each packs start << 32 | pattern << 8 | width, with the start from the seed's end
    )
    four_costs: Bytes  # of every word of four bases, in each run of four positions of a pattern
    first_fours: Ints  # each pattern's first row in `four_costs`
    reach: int  # the most positions of a pattern before the last of its seed
    lead: int  # and the most from there on, with the neighbours on both sides


def index_patterns(motifs: Sequence[Pattern], both_strands: bool = False) -> Index:
    """Build the index for a search. With `both_strands`, each motif gives two patterns."""
    owned = [
        (number, strand)
        for number, motif in enumerate(motifs)
        for strand in (motif, motif.other_strand())[: 1 + both_strands]
    ]
    costs = np.full((len(owned), max(map(len, motifs)), STATE + 1), _OVER, np.uint8)
    packed: list[int] = []
    seeds, fours = [], []
    for row, (_, pattern) in zip(costs, owned, strict=True):
        row[: len(pattern), :4] = pattern.costs
        padded = np.vstack([np.zeros((max(_SEED - len(pattern), 0), 4), int), pattern.costs])
        strictness = -np.log(np.exp(-4 * padded / (pattern.budget + 0.2)).sum(axis=1))
        first = int(np.argmax(np.convolve(strictness, np.ones(_SEED), "valid")))
        left, right = _four_costs(padded[first : first + _SEED], 2).astype(np.int16)
        seeds.append(np.flatnonzero(left[:, None] + right <= pattern.budget))
        fours.append(_four_costs(pattern.costs, max(-(-len(pattern) // 4), _FIRST_FOURS)))
        packed.append(1 - min(first + _SEED, len(pattern)) << 32 | len(packed) << 8 | len(pattern))
    codes = np.concatenate(seeds)
    counts = np.bincount(codes, minlength=4**_SEED)
    owners = np.repeat(packed, list(map(len, seeds)))
    return Index(
        costs,
        np.array([len(pattern) for _, pattern in owned]),
        np.array([pattern.budget for _, pattern in owned]),
        np.array([number for number, _ in owned]),
        (counts > 0).astype(np.uint8),
        offsets_of(counts).astype(np.uint32),
        np.pad(owners[np.argsort(codes.astype(np.uint16), kind="stable")], (0, _COPIED)),
        np.concatenate(fours),
        offsets_of(list(map(len, fours))).astype(np.uint32),
        max(-(own >> 32) for own in packed),
        max((own >> 32) + (own & 255) + 1 for own in packed),
    )


def _four_costs(costs: Ints, runs: int) -> Bytes:
    """The cost of each word of four bases in so many runs of positions, with shape (run, word)."""
    padded = np.zeros((4 * runs, 4), np.int16)
    padded[: len(costs)] = costs
    pairs = (padded[::2, :, None] + padded[1::2, None, :]).reshape(-1, 16)
    totals = (pairs[::2, :, None] + pairs[1::2, None, :]).reshape(runs, 256)
    return np.asarray(np.minimum(totals, _OVER), np.uint8)


def locate(bases: Bytes, index: Index) -> tuple[Ints, Ints]:
    """Find the motifs' occurrences in a sequence of any length.

    Returns their starts, in order, and the number of each one's motif. An occurrence that fits
    both strands is listed once.
    """
    starts, motifs = np.hstack([np.empty((2, 0), np.int64), *locate_by_span(bases, index)])
    return starts, motifs


def locate_by_span(bases: Bytes, index: Index) -> Iterator[tuple[Ints, Ints]]:
    """Yield the result of `locate` for SPAN bases at a time, which bounds the memory."""
    n_motifs = index.motifs[-1] + 1
    for first in range(0, len(bases), SPAN):
        hits = find_hits(np.array(bases[first : first + SPAN + MAX_WIDTH]), index).astype(np.int64)
        hits = hits[hits[:, 0] < SPAN]
        keys = np.sort((first + hits[:, 0]) * n_motifs + index.motifs[hits[:, 1]])
        yield np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_motifs)


@kernel
def find_hits(bases: Bytes, index: Index) -> Ints:
    """Find the patterns' occurrences, as rows of a start and a pattern, with shape (hit, 2)."""
    return find_changed_hits(bases, index, np.zeros(len(bases), np.uint8))


@kernel
def find_changed_hits(bases: Bytes, index: Index, calm: Bytes) -> Ints:
    """Find the occurrences that have a change in them or next to them, with shape (hit, 2).

    `calm[start]` is the number of unchanged columns from the one before `start` on. The result
    equals calling `cost_at` for every pattern in every changed window, and keeping those within
    the budget. The index spares most calls: a pattern is tried only where its seed fits, and its
    cost is looked up four bases at a time. One pattern's occurrences come from left to right.
    """
    _, _, budgets, _, seeded, edges, candidates, four_costs, first_fours, _, _ = index
    n, reach = len(bases), index.reach
    fours, seeds, whole = _code_words(bases)
    promising = np.zeros(n + -n % WINDOW, np.uint8)
    for at in range(n):
        promising[at] = seeded[seeds[at]]
    later, known, far = promising[reach:], whole[reach:], np.uint8(min(reach + index.lead, _FAR))
    for at in range(n - reach):
        later[at] &= (known[at] > 0) & (calm[at] <= far)
    # Each step is one flat loop that keeps a trial by moving on, since a branch would be a guess.
    trials, kept = _list_trials(where_unlike(promising, 0), seeds, edges, candidates), np.uint64(0)
    for trial in trials:
        start, width = trial >> 32, trial & 255
        first = np.uint64(max(start, 0))
        trials[kept] = trial
        kept += np.uint64((start >= 0) & (whole[first] >= width) & (calm[first] < width + 2))
    trials, kept = trials[:kept], np.uint64(0)
    for trial in trials:
        first, pattern = np.uint64(trial >> 32), np.uint16(trial >> 8)
        cost = _sum_fours(four_costs, first_fours[pattern], fours, first, _FIRST_FOURS)
        trials[kept] = trial
        kept += np.uint64(cost <= budgets[pattern])
    trials, kept = trials[:kept], np.uint64(0)
    hits = np.empty((len(trials), 2), np.int32)
    for trial in trials:
        first, pattern, runs = np.uint64(trial >> 32), np.uint16(trial >> 8), (trial & 255) + 3 >> 2
        hits[kept, 0], hits[kept, 1] = first, pattern
        kept += np.uint64(
            runs <= _FIRST_FOURS
            or _sum_fours(four_costs, first_fours[pattern], fours, first, runs) <= budgets[pattern]
        )
    return hits[:kept]


@kernel
def _list_trials(places: Ints, seeds: Ints, edges: Ints, candidates: Ints) -> Ints:
    """List the candidates of the seed that ends at each place, with the place added to their
    starts.

    They are copied _COPIED at a time, past the end of a seed's run, and then written over.
    """
    n = np.int64(0)
    for place in places:
        n += np.int64(edges[np.uint32(seeds[place] + 1)] - edges[seeds[place]])
        prefetch(candidates, edges[seeds[place]])
    trials, filled = np.empty(n + _COPIED, np.int64), np.uint64(0)
    for place in places:
        first, offset = np.uint64(edges[seeds[place]]), np.int64(place) << 32
        count, done = np.uint64(edges[np.uint32(seeds[place] + 1)]) - first, np.uint64(0)
        while done < count:
            for i in range(_COPIED):
                trials[filled + done + np.uint64(i)] = (
                    candidates[first + done + np.uint64(i)] + offset
                )
            done += np.uint64(_COPIED)
        filled += count
    return trials[:filled]


@inline_kernel
def _sum_fours(four_costs: Bytes, row: int, fours: Bytes, first: np.uint64, runs: int) -> int:
    """The cost of a pattern's first runs of four positions, in the window at `first`."""
    cost = 0
    for run in range(runs):
        cost += four_costs[np.uint64(row) + np.uint64(run), fours[first + np.uint64(4 * run)]]
    return cost


@kernel
def _code_words(bases: Bytes) -> tuple[Bytes, Ints, Bytes]:
    """For each position: the code of the four bases that start there, that of the _SEED bases
    that end there, and the length of the longest whole window that starts there."""
    n, lead = len(bases), _SEED - 1
    padded, fours = (
        np.zeros(lead + n + MAX_WIDTH + 3, np.uint8),
        np.empty(lead + n + MAX_WIDTH, np.uint8),
    )
    seeds, breaks = np.empty(n, np.uint16), np.ones(n + 1, np.uint8)
    for at in range(n):
        padded[at + _SEED - 1] = bases[at] & 3
        breaks[at] = bases[at] & (UNKNOWN | INSERTION)
    for at in range(len(fours)):
        fours[at] = padded[at] << 6 | padded[at + 1] << 4 | padded[at + 2] << 2 | padded[at + 3]
    whole = runs_without(breaks[1:])
    for at in range(n):
        seeds[at] = fours[at] << 8 | fours[at + 4]
        whole[at] = (whole[at] + 1) * (bases[at] & UNKNOWN == 0)
    return fours[lead:], seeds, whole


@kernel
def runs_without(flags: Bytes) -> Bytes:
    """For each position, count the flags that are 0 from there on, up to _FAR.

    The count stops at the first other flag, or at the end. It doubles its reach in each pass, so
    that the loops vectorise.
    """
    n = len(flags)
    runs, longer = np.zeros(n + _FAR, np.uint8), np.zeros(n + _FAR, np.uint8)
    for at in range(n):
        runs[at] = _FAR * (flags[at] == 0)
    for power in range(7):
        _shorten(runs, runs[1 << power :], np.uint8(1 << power), longer[:n])
        runs, longer = longer, runs
    return runs[:n]


@lean_kernel
def _shorten(runs: Bytes, ahead: Bytes, step: np.uint8, out: Bytes) -> None:
    for at in range(len(out)):
        out[at] = min(runs[at], np.uint8(ahead[at] + step))


@inline_kernel
def cost_at(bases: Bytes, start: int, costs: Bytes, pattern: int, width: int) -> tuple[int, bool]:
    """The cost of the window at `start` under one pattern, and whether the window is whole.

    A window is whole if it has no gap, insertion or unknown base. Any other costs more than
    every budget.
    """
    total, seen = 0, bases[np.uint64(start)] & UNKNOWN
    for i in range(width):
        base = bases[np.uint64(start + i)]
        total += costs[np.uint64(pattern), i, base & STATE]
        seen |= base if i else 0
    whole = seen & (UNKNOWN | INSERTION) == 0
    return total if whole else _OVER, whole
