"""Motifs that stand for many words, and a search for thousands of them at once.

A pattern gives each base at each position a whole-number cost, and holds the words whose costs
sum to its budget or less. An IUPAC string has the budget 0; a matrix has BUDGET.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, inline_kernel, kernel
from clustersel.jit.bits import WINDOW, where_unlike
from clustersel.sequence.bases import INSERTION, STATE, UNKNOWN
from clustersel.sequence.sequences import offsets_of

IUPAC = "-ACMGRSVTWYHKDBN"  # a letter's index has one bit for each of A, C, G and T
BUDGET = 63
MAX_WIDTH = 64
SPAN = 1 << 18  # bases that are searched at a time

_SEED = 8  # positions


@dataclass(frozen=True)
class Pattern:
    """A motif, as the set of words whose bases' costs sum to `budget` or less."""

    name: str
    costs: Ints  # by position and base
    budget: int

    @classmethod
    def of_iupac(cls, name: str, letters: str) -> "Pattern":
        """Make the pattern of IUPAC letters. An allowed base costs 0, and any other costs 1."""
        masks = np.array([IUPAC.index(letter) for letter in letters])
        return cls(name, 1 - (masks[:, None] >> np.arange(4) & 1), 0)

    @classmethod
    def of_matrix(cls, name: str, counts: Floats, threshold: float) -> "Pattern":
        """Make the pattern of a matrix of counts, with shape (position, base).

        It holds the words that score at least the share `threshold` of the way from the matrix's
        worst log-odds to its best. Each column gets 1% of pseudocounts.
        """
        scores = np.log(counts / counts.sum(axis=1, keepdims=True) + 0.0025)
        deficits = scores.max(axis=1, keepdims=True) - scores
        allowed = max((1 - threshold) * deficits.max(axis=1).sum(), 1e-9)
        return cls(
            name, np.minimum(np.rint(BUDGET * deficits / allowed), BUDGET + 1).astype(int), BUDGET
        )

    def __len__(self) -> int:
        return len(self.costs)

    @property
    def consensus(self) -> str:
        """The IUPAC letters of the bases that cost at most a tenth of the budget."""
        return "".join(IUPAC[mask] for mask in (self.costs <= self.budget // 10) @ [1, 2, 4, 8])

    def other_strand(self) -> "Pattern":
        return Pattern(self.name, self.costs[::-1, ::-1], self.budget)

    def words_by_base(self) -> Floats:
        """How many of the pattern's words have each base there, with shape (position, base)."""
        tables = []
        for position, costs in enumerate(self.costs):
            ways = np.ones(1)
            for other in np.delete(self.costs, position, axis=0):
                ways = np.convolve(ways, np.bincount(other))[: self.budget + 1]
            tables.append([ways[: max(self.budget - cost + 1, 0)].sum() for cost in costs])
        return np.array(tables)


class Index(NamedTuple):
    """Patterns as arrays, with a look-up table that says where each is worth trying.

    A pattern's seed is its strictest run of _SEED positions. For every word of _SEED bases,
    `candidates` lists the patterns whose seed that word fits within the budget.
    """

    costs: Bytes  # by pattern, position and state
    widths: Ints
    budgets: Ints
    motifs: Ints  # the motif that each pattern is a strand of
    anchors: Ints  # where in each pattern its seed ends
    seeded: Bytes  # whether each seed has any candidate
    edges: Ints  # of each seed's run in `candidates`
    candidates: Ints


def index_patterns(motifs: Sequence[Pattern], both_strands: bool = False) -> Index:
    """Build the index for a search. With `both_strands`, each motif gives two patterns."""
    owned = [
        (number, strand)
        for number, motif in enumerate(motifs)
        for strand in (motif, motif.other_strand())[: 1 + both_strands]
    ]
    costs = np.full((len(owned), max(map(len, motifs)), STATE + 1), BUDGET + 1, np.uint8)
    anchors, seeds = [], []
    for row, (_, pattern) in zip(costs, owned, strict=True):
        row[: len(pattern), :4] = pattern.costs
        padded = np.vstack([np.zeros((max(_SEED - len(pattern), 0), 4), int), pattern.costs])
        strictness = -np.log(np.exp(-4 * padded / (pattern.budget + 0.2)).sum(axis=1))
        first = int(np.argmax(np.convolve(strictness, np.ones(_SEED), "valid")))
        totals = np.zeros(1, np.int16)
        for column in padded[first : first + _SEED].astype(np.int16):
            totals = (totals[:, None] + column).ravel()
        seeds.append(np.flatnonzero(totals <= pattern.budget))
        anchors.append(min(first + _SEED, len(pattern)) - 1)
    codes = np.concatenate(seeds)
    counts = np.bincount(codes, minlength=4**_SEED)
    owners = np.repeat(np.arange(len(owned), dtype=np.uint32), list(map(len, seeds)))
    return Index(
        costs,
        np.array([len(pattern) for _, pattern in owned]),
        np.array([pattern.budget for _, pattern in owned]),
        np.array([number for number, _ in owned]),
        np.array(anchors),
        (counts > 0).astype(np.uint8),
        offsets_of(counts).astype(np.uint32),
        owners[np.argsort(codes, kind="stable")],
    )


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
    """Find the patterns' occurrences, as rows of a start and a pattern, with shape (hit, 2).

    This equals calling `cost_at` for every pattern at every start, and keeping those within the
    budget, so none has a gap, an insertion or an unknown base. The index spares most calls: a
    pattern is tried only where its seed fits. One pattern's occurrences come from left to right.
    """
    costs, widths, budgets, _, anchors, _, edges, candidates = index
    seeds = _seeds(bases)
    promising = np.zeros(len(bases) + -len(bases) % WINDOW, np.uint8)
    for at in range(len(bases)):
        promising[at] = index.seeded[seeds[at]]
    for at in range(len(bases)):
        promising[at] &= bases[at] & UNKNOWN == 0
    places, n_candidates = where_unlike(promising, 0), np.int64(0)
    for place in places:
        n_candidates += np.int64(edges[np.uint32(seeds[place] + 1)] - edges[seeds[place]])
    hits = np.empty((n_candidates, 2), np.int32)
    n = 0
    for place in places:
        for c in range(edges[seeds[place]], edges[np.uint32(seeds[place] + 1)]):
            pattern = candidates[c]
            start = place - anchors[pattern]
            if start >= 0 and start + widths[pattern] <= len(bases):
                hits[n, 0], hits[n, 1] = start, pattern
                n += cost_at(bases, start, costs, pattern, widths[pattern])[0] <= budgets[pattern]
    return hits[:n].copy()


@kernel
def _seeds(bases: Bytes) -> Ints:
    """For each position, the code of the word of _SEED bases that ends there."""
    padded, seeds = np.zeros(len(bases) + _SEED, np.uint16), np.empty(len(bases), np.uint16)
    for at in range(len(bases)):
        padded[at + _SEED - 1] = bases[at] & 3
    for at in range(len(bases)):
        seed = np.uint16(0)
        for i in range(_SEED):
            seed = np.uint16(seed << 2 | padded[at + i])
        seeds[at] = seed
    return seeds


@inline_kernel
def cost_at(bases: Bytes, start: int, costs: Bytes, pattern: int, width: int) -> tuple[int, bool]:
    """The cost of the window at `start` under one pattern, and whether the window is whole.

    A window is whole if it has no gap, insertion or unknown base. Any other costs BUDGET + 1,
    which is over every budget.
    """
    total, seen = 0, bases[np.uint64(start)] & UNKNOWN
    for i in range(width):
        base = bases[np.uint64(start + i)]
        total += costs[np.uint64(pattern), i, base & STATE]
        seen |= base if i else 0
    whole = seen & (UNKNOWN | INSERTION) == 0
    return total if whole else BUDGET + 1, whole
