"""Motifs that stand for many words.

A pattern gives each base at each position a whole-number cost, and holds the words whose costs
sum to its budget or less. An IUPAC string has the budget 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersel.jit import Bytes, Floats, Ints

IUPAC = "-ACMGRSVTWYHKDBN"  # a letter's index has one bit for each of A, C, G and T
ANY_BASE = IUPAC.index("N")
MAX_WIDTH = 64
MAX_BUDGET = 254  # so that a cost over any budget fits in a byte

_SHARE_BUDGET = 63
_FINE_STEPS = 2000  # in which a P-value's threshold is first found


def masks_of(letters: str) -> Bytes:
    """The index of each IUPAC letter, whose bits are the bases that it allows."""
    return np.array([IUPAC.index(letter) for letter in letters], np.uint8)


def letters_of(masks: Bytes) -> str:
    return "".join(IUPAC[mask] for mask in masks)


def bases_in(masks: Bytes) -> Ints:
    """Give 1 for each base that a mask allows and 0 for the others, with shape (mask, base)."""
    return masks[..., None] >> np.arange(4) & 1


def bits_of(masks: Bytes) -> Floats:
    """The information of each mask: 2 bits for one base, and none for N."""
    return np.asarray(2 - np.log2(bases_in(masks).sum(axis=-1)))


@dataclass(frozen=True)
class Pattern:
    """A motif, as the set of words whose bases' costs sum to `budget` or less."""

    name: str
    costs: Ints  # by position and base
    budget: int

    @classmethod
    def of_iupac(cls, name: str, letters: str) -> "Pattern":
        """Make the pattern of IUPAC letters. An allowed base costs 0, and any other costs 1."""
        return cls(name, 1 - bases_in(masks_of(letters)), 0)

    @classmethod
    def of_matrix(cls, name: str, counts: Floats, threshold: float) -> "Pattern":
        """Make the pattern of a matrix of counts, with shape (position, base).

        It holds the words that score at least the share `threshold` of the way from the matrix's
        worst log-odds to its best. Each column gets 1% of pseudocounts.
        """
        deficits = _deficits(counts)
        allowed = max((1 - threshold) * deficits.max(axis=1).sum(), 1e-9)
        return cls(name, _in_steps(deficits, allowed, _SHARE_BUDGET), _SHARE_BUDGET)

    @classmethod
    def of_p_value(cls, name: str, counts: Floats, p: float) -> "Pattern":
        """Make the pattern of a matrix's best words, which together have a chance of `p` or less.

        The chance is in DNA of equally common bases. If even the best words are likelier than `p`,
        as in a short matrix, the pattern holds just those.
        """
        deficits = _deficits(counts)
        worst = max(deficits.max(axis=1).sum(), 1e-9)
        steps = _budget_for(_in_steps(deficits, worst, _FINE_STEPS), _FINE_STEPS, p)
        allowed = worst * (steps + len(deficits)) / _FINE_STEPS  # with room for the rounding
        costs = _in_steps(deficits, allowed, MAX_BUDGET)
        return cls(name, costs, _budget_for(costs, MAX_BUDGET, p))

    @cached_property
    def chance(self) -> float:
        """The chance that a window of equally common bases is one of the pattern's words."""
        return float(_chances_of_costs(self.costs, self.budget).sum())

    def __len__(self) -> int:
        return len(self.costs)

    @property
    def consensus(self) -> str:
        """The IUPAC letters of the bases that cost at most a tenth of the budget."""
        return letters_of((self.costs <= self.budget // 10) @ [1, 2, 4, 8])

    def other_strand(self) -> "Pattern":
        return Pattern(self.name, self.costs[::-1, ::-1], self.budget)

    def words_by_base(self) -> Floats:
        """How many of the pattern's words have each base there, with shape (position, base)."""
        tables = []
        for position, costs in enumerate(self.costs):
            others = np.delete(self.costs, position, axis=0)
            ways = _chances_of_costs(others, self.budget) * 4.0 ** len(others)
            tables.append([ways[: max(self.budget - cost + 1, 0)].sum() for cost in costs])
        return np.array(tables)


def _deficits(counts: Floats) -> Floats:
    """How far each base's log-odds fall short of its position's best."""
    scores = np.log(counts / counts.sum(axis=1, keepdims=True) + 0.0025)
    return np.asarray(scores.max(axis=1, keepdims=True) - scores)


def _in_steps(deficits: Floats, allowed: float, budget: int) -> Ints:
    """Round deficits to whole costs, on a scale where `allowed` is the `budget`."""
    return np.asarray(np.minimum(np.rint(budget * deficits / allowed), budget + 1), int)


def _chances_of_costs(costs: Ints, most: int) -> Floats:
    """The chance that a random word costs 0, 1 and so on, up to `most`."""
    chances = np.zeros(most + 1)
    chances[0] = 1
    for column in costs.tolist():
        before, chances = chances / 4, np.zeros(most + 1)
        for cost in column:
            chances[cost:] += before[: max(most + 1 - cost, 0)]
    return chances


def _budget_for(costs: Ints, most: int, p: float) -> int:
    """The largest budget up to `most` whose words have a chance of `p` or less; or else 0."""
    return max(int(np.sum(np.cumsum(_chances_of_costs(costs, most)) <= p)) - 1, 0)
