"""Learning the matrix that best tells bound sequences from unbound ones.

The model is that a bound sequence is like an unbound one but for, usually, one match to the matrix.
The odds that a sequence is bound are then `empty + scale · (the matrix's summed odds)`. The matrix
is fitted to both classes at once (noise-contrastive estimation), so what they share, such as
poly-A or the lack of CpG, does not attract it as it does a fit to the bound sequences alone.
"""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.scorers.matrix import Matrix, sum_by_sequence, window_odds
from clustersel.sequence.kmers import kmer_bases
from clustersel.sequence.sequences import Sequences

WIDTH = 24  # of the matrix while it is fitted; CTCF's motif has 19 positions
SEEDS = 3  # distinct words that are tried as a start

_TRIAL_BASES, _FINAL_BASES = 100_000, 600_000  # of each class
_TRIAL_ROUNDS, _FINAL_ROUNDS = 6, 10
_PSEUDOCOUNT = 0.25
_GENERATIVE = 0.04  # the weight of a bound sequence that is not in doubt
_SIGNIFICANT = 16.3  # χ² with three degrees of freedom at P = 0.001
_NEGLIGIBLE = 1e-3  # a window with less of its sequence's odds is not counted


@dataclass(frozen=True)
class _Fit:
    """The model's parameters after some rounds of fitting, and how well they fit."""

    odds: Floats  # scaled so that each position's have a mean of 1
    scale: float
    empty: float  # the share of bound sequences that have no match
    matches: float = 0.0  # the number of bound sequences that have one
    likelihood: float = -np.inf


def learn_matrix(positives: Sequences, negatives: Sequences, svm: KmerWeights) -> Matrix:
    """Fit a matrix from each of the SVM's best distinct words, and refine the best of those."""
    few = _examples(positives, negatives, _TRIAL_BASES)
    width = max(min(WIDTH, int(np.median(positives.lengths)) // 2), svm.width)
    trials = [_improve(_start(word, width, few[0]), *few, _TRIAL_ROUNDS) for word in _seeds(svm)]
    best = max(trials, key=lambda fit: fit.likelihood)
    final = _improve(_centre(best), *_examples(positives, negatives, _FINAL_BASES), _FINAL_ROUNDS)
    first, last = _informative_span(final)
    return Matrix(final.odds[first : last + 1])


def _examples(positives: Sequences, negatives: Sequences, most: int) -> tuple[Sequences, Floats]:
    """Sample about `most` bases of each class, and label each sequence 1 (bound) or −1."""
    samples = [sequences.sample(most) for sequences in (positives, negatives)]
    return samples[0] + samples[1], np.repeat([1.0, -1.0], [len(sample) for sample in samples])


def _seeds(svm: KmerWeights) -> list[Bytes]:
    """The best words, passing over any that shares half its length with a better one."""
    half, seeds, taken = (svm.width + 1) // 2, list[Bytes](), set[bytes]()
    for word in kmer_bases(svm.best_kmers(200), svm.width):
        starts = range(len(word) - half + 1)
        pieces = {text[i : i + half].tobytes() for text in (word, 3 - word[::-1]) for i in starts}
        if not pieces & taken:
            seeds.append(word)
            taken |= pieces
    return seeds[:SEEDS]


def _start(word: Bytes, width: int, examples: Sequences) -> _Fit:
    """A matrix that mildly prefers the word, between flanks that prefer nothing."""
    odds, first = np.ones((width, 4)), (width - len(word)) // 2
    odds[first : first + len(word)] = np.where(word[:, None] == np.arange(4), 2.8, 0.4)
    return _Fit(odds, 0.5 / (2 * examples.lengths.mean()), 0.5)


def _improve(fit: _Fit, examples: Sequences, labels: Floats, rounds: int) -> _Fit:
    """Improve a fit by `rounds` of iterative scaling.

    A sequence's doubt is the chance that the model gives to its wrong class. Each entry of the
    matrix grows by how much more often its base stands in the bound sequences' matches than in
    the unbound ones', with each sequence weighted by its doubt.

    A long motif leaves few sequences in doubt, and those few would give a noisy matrix. So every
    bound sequence also counts a little, against the bases that the matrix itself predicts.
    """
    bound = labels > 0
    balance = np.sum(bound) / np.sum(~bound)
    bases = np.bincount(examples.take(np.flatnonzero(~bound)).bases, minlength=4)[:4] + 1
    background = (bases + bases[::-1]) / (2 * bases.sum())
    for _ in range(rounds):
        windows = window_odds(examples.bases, examples.offsets, Matrix(fit.odds).strands)
        sums = sum_by_sequence(windows, examples.offsets)
        scale, empty = fit.scale, fit.empty
        for _ in range(20):
            odds = balance * (empty + scale * sums)
            doubts = np.where(bound, 1, odds) / (1 + odds)
            matched = scale * sums / (empty + scale * sums)
            scale *= _excess(doubts * matched, bound)
            empty *= _excess(doubts * (1 - matched), bound)
        weights = matched * (doubts + _GENERATIVE * bound)
        unbound_bases, bound_bases = _count_bases(
            examples.bases, examples.offsets, windows, sums, weights, bound, len(fit.odds)
        )
        shares = Matrix(fit.odds * background).shares
        unbound_bases += _GENERATIVE * matched[bound].sum() * shares
        ratios = (bound_bases + 4 * _PSEUDOCOUNT * background) / (
            unbound_bases + 4 * _PSEUDOCOUNT * shares
        )
        grown = fit.odds * ratios
        means = grown.mean(axis=1, keepdims=True)
        typical = np.exp(np.sum(np.log(ratios) * bound_bases) / max(bound_bases[0].sum(), 1e-9))
        likelihood = float(np.sum(np.log(np.where(bound, odds, 1) / (1 + odds))))
        scale *= float(np.prod(means)) / typical
        fit = _Fit(grown / means, scale, empty, float(matched[bound].sum()), likelihood)
    return fit


def _excess(amounts: Floats, bound: Flags) -> float:
    """The ratio of the bound sequences' total to the unbound ones'."""
    return float((amounts[bound].sum() + 0.01) / (amounts[~bound].sum() + 0.01))


def _informative_span(fit: _Fit) -> tuple[int, int]:
    """The first and the last position whose preference is more than noise."""
    chi_squares = fit.matches / 4 * np.mean((fit.odds - 1) ** 2, axis=1)
    telling = np.flatnonzero(chi_squares >= min(_SIGNIFICANT, chi_squares.max()))
    return int(telling[0]), int(telling[-1])


def _centre(fit: _Fit) -> _Fit:
    """Shift the matrix so that a motif which the seed caught by one end has room at the other."""
    weights, width = np.sum((fit.odds - 1) ** 2, axis=1) + 1e-9, len(fit.odds)
    shift = round(np.average(np.arange(width), weights=weights) - (width - 1) / 2)
    padded = np.pad(fit.odds, [(width, width), (0, 0)], constant_values=1.0)
    return _Fit(padded[width + shift : 2 * width + shift], fit.scale, fit.empty)


@kernel
def _count_bases(
    bases: Bytes,
    offsets: Ints,
    windows: Floats,
    sums: Floats,
    weights: Floats,
    bound: Flags,
    width: int,
) -> Floats:
    """Count the bases of the likely matches, with shape (unbound or bound, position, base).

    A sequence's weight is shared among its windows in proportion to their odds.
    """
    counts = np.zeros((2, width, 4))
    for s in range(len(sums)):
        own, least = counts[int(bound[s])], _NEGLIGIBLE * sums[s]
        for at in range(offsets[s], offsets[s + 1]):
            if windows[0, at] > least:
                amount = weights[s] * windows[0, at] / sums[s]
                for column in range(width):
                    own[column, bases[at + column]] += amount
            if windows[1, at] > least:
                amount = weights[s] * windows[1, at] / sums[s]
                for column in range(width):
                    own[width - 1 - column, 3 - bases[at + column]] += amount
    return counts
