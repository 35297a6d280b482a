"""A scorer made of a position weight matrix.

A sequence's score is the natural log of the matrix's odds, summed over all windows and both
strands. That is the log of the expected occupancy at a low concentration of the factor.
"""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel, lean_kernel
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.patterns import Pattern, letters_of
from clustersel.sequence.sequences import Sequences

_TINY = 1e-300  # the summed odds of a sequence that has no whole window


def motif_odds(motif: Floats | str, pseudocount: float = 0.01) -> Floats:
    """Turn a matrix of counts, or IUPAC letters, into odds with shape (position, base).

    The odds are against a uniform background. `pseudocount` is added to each base's share.
    """
    counts = 1.0 - Pattern.of_iupac("", motif).costs if isinstance(motif, str) else motif
    return np.ascontiguousarray(
        (counts / counts.sum(axis=1, keepdims=True) + pseudocount) / (0.25 + pseudocount)
    )


@dataclass(frozen=True)
class Matrix:
    """The odds of each base at each position, with shape (position, base). All are above 0."""

    odds: Floats

    @property
    def width(self) -> int:
        return len(self.odds)

    @property
    def strands(self) -> Floats:
        """The odds on the plus and the minus strand, with shape (strand, position, base)."""
        return np.ascontiguousarray([self.odds, self.odds[::-1, ::-1]], np.float64)

    @property
    def shares(self) -> Floats:
        """The odds, scaled so that each position's sum to 1, as a motif file holds them."""
        return np.asarray(self.odds / self.odds.sum(axis=1, keepdims=True))

    @property
    def consensus(self) -> str:
        """IUPAC letters for the bases that have over half the odds of their position's best."""
        favoured = self.odds > self.odds.max(axis=1, keepdims=True) / 2
        return letters_of(favoured @ [1, 2, 4, 8])

    def score(self, sequences: Sequences) -> Floats:
        windows = window_odds(sequences.bases, sequences.offsets, self.strands)
        return np.asarray(np.log(sum_by_sequence(windows, sequences.offsets) + _TINY))

    def effects(self, sequences: Sequences) -> Floats:
        return np.log(_occupancy_ratios(sequences.bases, sequences.offsets, self.strands))


@kernel
def window_odds(bases: Bytes, offsets: Ints, strands: Floats) -> Floats:
    """The odds of the window that starts at each base, with shape (strand, base).

    They are 0 where the window holds an unknown base or runs past the end of its sequence.
    """
    odds, tables = np.zeros((2, len(bases))), _block_tables(strands)
    for s in range(len(offsets) - 1):
        span = slice(offsets[s], offsets[s + 1])
        _fill_windows(bases[span], tables, strands.shape[1], odds[0, span], odds[1, span])
    return odds


@kernel
def _block_tables(strands: Floats) -> Floats:
    """Multiply out the odds of each block of four columns, for every word of four bases.

    The result has shape (block, word, strand). A word is coded in base 5, to allow for UNKNOWN.

    An unknown base has the odds 0. Past the matrix's end, every state has the odds 1.
    """
    width = strands.shape[1]
    tables = np.ones((-(-width // 4), 5**4, 2))
    for column in range(width):
        for code in range(5**4):
            state = code // 5 ** (3 - column % 4) % 5
            for strand in range(2):
                factor = strands[strand, column, state] if state < UNKNOWN else 0.0
                tables[column // 4, code, strand] *= factor
    return tables


@kernel
def _fill_windows(text: Bytes, tables: Floats, width: int, plus: Floats, minus: Floats) -> None:
    """Write the odds of each window of one sequence to `plus` and `minus`, by its start.

    This equals multiplying the odds of the window's bases, at one look-up for each four of them.
    """
    states, codes = np.zeros(len(text) + 3, np.uint16), np.empty(len(text), np.uint16)
    for i in range(len(text)):
        states[i] = text[i]
    for i in range(len(text)):
        codes[i] = 125 * states[i] + 25 * states[i + 1] + 5 * states[i + 2] + states[i + 3]
    for i in range(len(text) - width + 1):
        forward = backward = 1.0
        for block in range(len(tables)):
            code = codes[np.uint64(i + 4 * block)]
            forward, backward = forward * tables[block, code, 0], backward * tables[block, code, 1]
        plus[i], minus[i] = forward, backward


@kernel
def sum_by_sequence(windows: Floats, offsets: Ints) -> Floats:
    """Each sequence's total of `window_odds`, over both strands."""
    sums = np.zeros(len(offsets) - 1)
    for s in range(len(sums)):
        plus, minus = windows[0, offsets[s] : offsets[s + 1]], windows[1, offsets[s] :]
        total = 0.0
        for i in range(len(plus)):
            total += plus[i] + minus[i]
        sums[s] = total
    return sums


@lean_kernel
def _multiply(values: Floats, bases: Bytes, column: Floats, out: Floats) -> None:
    """Compute `out = values * column[bases]`. It chooses, since indexing would not vectorise."""
    a, c, g, t = column[0], column[1], column[2], column[3]
    for i in range(len(out)):
        low, high = (c if bases[i] & 1 else a), (t if bases[i] & 1 else g)
        out[i] = values[i] * (high if bases[i] & 2 else low)


@kernel
def _occupancy_ratios(bases: Bytes, offsets: Ints, strands: Floats) -> Floats:
    """The summed odds after each single substitution over those before, by base and change.

    This equals scoring every variant afresh. A variant changes only the windows that hold it, and
    each of those by the ratio of two entries of one column.
    """
    ratios, width, inverses = np.ones((len(bases), 4)), strands.shape[1], 1 / strands
    tables = _block_tables(strands)
    for s in range(len(offsets) - 1):
        text = bases[offsets[s] : offsets[s + 1]]
        edges, count = np.array([0, len(text)]), len(text) - width + 1
        windows = np.zeros((2, len(text)))
        _fill_windows(text, tables, width, windows[0], windows[1])
        total = sum_by_sequence(windows, edges)[0]
        if total == 0:
            continue
        covering, rest = np.zeros((4, len(text))), np.empty(count)  # by the base that is put there
        for strand in range(2):
            for column in range(width):
                _multiply(windows[strand], text[column:], inverses[strand, column], rest)
                for base in range(4):
                    _add_scaled(rest, strands[strand, column, base], covering[base, column:])
        for i in range(len(text)):
            if text[i] < UNKNOWN:
                elsewhere = max(total - covering[text[i], i], 0.0)
                for change in range(1, 4):
                    after = elsewhere + covering[text[i] ^ change, i]
                    ratios[offsets[s] + i, change] = after / total
    return ratios


@lean_kernel
def _add_scaled(values: Floats, factor: float, out: Floats) -> None:
    for i in range(len(values)):
        out[i] += factor * values[i]
