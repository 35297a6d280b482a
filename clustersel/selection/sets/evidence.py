"""What one site, on one branch, adds to the answers for any set that holds it.

The site's effects are divided by the largest that it could have had, which puts them on x from −1
to 1. Each kind of site below has its own way to choose substitutions, and the evidence is how much
likelier the site's own are under it than under neutrality.

- Driven, by k substitutions: k of them (or all, if there are fewer) were chosen in proportion to
  their rate times x², among the gains or else among the losses. The others were neutral.
- Hastened: the site is neutral, but changes of one sign with a large x² arise RATE_ERROR more often
  than the rates say, and a doublet may bring two at once.
- Spared: substitutions of one sign were thinned by 1 ÷ (1 + (x ÷ 0.1)²).

It also says whether the site has a strong change of each sign, which is one with |x| ≥ 0.3.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel, lean_kernel

GAIN, LOSS = 0, 1
MOST_DRIVERS = 3

# The columns of the evidence. Those that have one for each sign hold the gains' first.
DRIVEN = 0  # for each sign, a ratio for each k; NaN if the site could have no change of that sign
HASTENED = DRIVEN + 2 * MOST_DRIVERS  # for each sign
SPARED = HASTENED + 2  # for each sign
STRONG = SPARED + 2  # for each sign: 1 if the site has a strong change, and else 0
STRONG_CHANCE = STRONG + 2  # for each sign: the chance that it would have one if neutral
HITS = STRONG_CHANCE + 2  # for each sign: the substitutions that chance puts where x² is large
SQUARES = HITS + 2  # the observed sum of squared effects, its expectation, and its variance
Z = SQUARES + 3  # the summed effects, less their expectation, over their standard deviation
COLUMNS = Z + 1

RATE_ERROR = 0.3
"""Trinucleotide rates miss that a rare word is often a recent one. In the peaks of 16 decoys on
chromosome 22, large gains were 15% more frequent than those rates predict. This is twice that."""

_HALF_SPARED, _STRONG = 0.1, 0.3


@kernel
def weigh_site(
    chances: Floats, lowest: int, step: float, observed: Ints, doublets: float, out: Floats
) -> None:
    """Fill `out` with the evidence of a site whose substitutions fell in the cells `observed`.

    Cell c has the effect (lowest + c) · step, and a neutral substitution falls there with
    `chances[c]`. `doublets` is how many of those the null expects in the site.
    """
    n, reach = len(observed), max(-lowest, len(chances) - 2 + lowest, 1)
    x = (np.arange(len(chances)) + lowest) / reach
    weights = np.empty(len(x))
    for sign in (GAIN, LOSS):
        for cell in range(len(x)):
            weights[cell] = x[cell] ** 2 * ((x[cell] > 0) == (sign == GAIN))
        mean, spread = _moments(weights, chances)
        _driven_ratios(weights, mean, observed, out[DRIVEN + sign * MOST_DRIVERS :])
        hit_chance = mean**2 / (spread + mean**2) if mean > 0 else 0.0
        out[HITS + sign], out[HASTENED + sign] = n * hit_chance, 1.0
        if mean > 0:
            twice = out[DRIVEN + sign * MOST_DRIVERS + 1]
            out[HASTENED + sign] += min(doublets * hit_chance, 0.5) * (twice - 1)
            for cell in observed:
                out[HASTENED + sign] *= 1 + RATE_ERROR * hit_chance * (weights[cell] / mean - 1)
        out[SPARED + sign] = _thinned_ratio(weights, _HALF_SPARED, chances, observed)
        out[STRONG + sign] = weights[observed].max() >= _STRONG**2
        out[STRONG_CHANCE + sign] = 1 - (1 - min(chances[weights >= _STRONG**2].sum(), 1.0)) ** n

    squares, total, total_square = x * x, 0.0, 0.0
    for cell in observed:
        total, total_square = total + x[cell], total_square + squares[cell]
    unit, (mean, spread) = (reach * step) ** 2, _moments(squares, chances)
    out[SQUARES], out[SQUARES + 1] = total_square * unit, n * mean * unit
    out[SQUARES + 2] = n * spread * unit**2
    mean, spread = _moments(x, chances)
    out[Z] = (total - n * mean) / np.sqrt(n * spread) if spread > 0 else 0.0


@lean_kernel
def _moments(values: Floats, chances: Floats) -> tuple[float, float]:
    """The mean and the variance of `values`, each of which is drawn with its entry of `chances`."""
    mean = square = 0.0
    for cell in range(len(values)):
        mean += chances[cell] * values[cell]
        square += chances[cell] * values[cell] ** 2
    return mean, max(square - mean**2, 0.0)


@lean_kernel
def _driven_ratios(weights: Floats, mean: float, observed: Ints, out: Floats) -> None:
    """Fill `out` with the likelihood ratios of a site driven by 1 to MOST_DRIVERS substitutions.

    For each k, that is the mean, over all choices of k observed substitutions, of their product
    of weight ÷ mean. The choices are never listed.

    `out[k − 1]` is that mean among the substitutions so far, and each new one updates it.
    """
    out[:MOST_DRIVERS] = 0.0 if mean > 0 else np.nan
    for seen in range(1, len(observed) + 1):
        ratio = weights[observed[seen - 1]] / mean
        for k in range(min(seen, MOST_DRIVERS), 0, -1):
            fewer = out[k - 2] if k > 1 else 1.0
            out[k - 1] = ((seen - k) * out[k - 1] + k * ratio * fewer) / seen
    for k in range(len(observed), MOST_DRIVERS):
        out[k] = out[k - 1]


@lean_kernel
def _thinned_ratio(squares: Floats, half: float, chances: Floats, observed: Ints) -> float:
    """The likelihood ratio if each substitution survived with chance 1 ÷ (1 + x² ÷ half²)."""
    surviving, ratio = 0.0, 1.0
    for cell in range(len(squares)):
        surviving += chances[cell] / (half**2 + squares[cell])
    for cell in observed:
        ratio = min(ratio / ((half**2 + squares[cell]) * surviving), 1e100)
    return ratio
