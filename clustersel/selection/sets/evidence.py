"""What one site, on one branch, adds to the answers for any set that holds it.

The site's effects are divided by the largest that it could have had, which puts them on x from −1
to 1. Each kind of site below has its own way to choose substitutions, and the evidence is how much
likelier the site's own are under it than under neutrality.

- Driven, by k substitutions: k of them (or all, if there are fewer) were chosen in proportion to
  their rate times x², among the gains or else among the losses. The others were neutral.
- Spared: substitutions of one sign were thinned by 1 ÷ (1 + (x ÷ 0.1)²).
- Constrained: both signs were thinned so, or more mildly, with 0.3 in place of 0.1.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel, lean_kernel

GAIN, LOSS = 0, 1
MOST_DRIVERS = 3

# The columns of the evidence. Those that have one for each sign hold the gains' first.
DRIVEN = 0  # for each sign, a ratio for each k; NaN if the site could have no change of that sign
SPARED = DRIVEN + 2 * MOST_DRIVERS  # for each sign
CONSTRAINED = SPARED + 2  # strongly, and mildly
HITS = CONSTRAINED + 2  # for each sign: the substitutions that chance puts where x² is large
SQUARES = HITS + 2  # the observed sum of squared effects, its expectation, and its variance
Z = SQUARES + 3  # the summed effects, less their expectation, over their standard deviation
COLUMNS = Z + 1

_STRONG, _MILD = 0.1, 0.3


@kernel
def weigh_site(chances: Floats, lowest: int, step: float, observed: Ints, out: Floats) -> None:
    """Fill `out` with the evidence of a site whose substitutions fell in the cells `observed`.

    Cell c has the effect (lowest + c) · step, and a neutral substitution falls there with
    `chances[c]`.
    """
    n, reach = len(observed), max(-lowest, len(chances) - 2 + lowest, 1)
    x = (np.arange(len(chances)) + lowest) / reach
    weights = np.empty(len(x))
    for sign in (GAIN, LOSS):
        for cell in range(len(x)):
            weights[cell] = x[cell] ** 2 * ((x[cell] > 0) == (sign == GAIN))
        mean, spread = _moments(weights, chances)
        _driven_ratios(weights, mean, observed, out[DRIVEN + sign * MOST_DRIVERS :])
        out[HITS + sign] = n * mean**2 / (spread + mean**2) if mean > 0 else 0.0
        out[SPARED + sign] = _thinned_ratio(weights, _STRONG, chances, observed)
    squares = x * x
    out[CONSTRAINED] = _thinned_ratio(squares, _STRONG, chances, observed)
    out[CONSTRAINED + 1] = _thinned_ratio(squares, _MILD, chances, observed)

    total = total_square = 0.0
    for cell in observed:
        total, total_square = total + x[cell], total_square + squares[cell]
    unit, (mean, spread) = (reach * step) ** 2, _moments(squares, chances)
    out[SQUARES], out[SQUARES + 1] = total_square * unit, n * mean * unit
    out[SQUARES + 2] = n * spread * unit**2
    mean, spread = _moments(x, chances)
    out[Z] = (total - n * mean) / np.sqrt(n * spread) if spread > 0 else 0.0


@lean_kernel
def _moments(values: Floats, chances: Floats) -> tuple[float, float]:
    """The mean and the variance."""
    mean = square = 0.0
    for cell in range(len(values)):
        mean += chances[cell] * values[cell]
        square += chances[cell] * values[cell] ** 2
    return mean, max(square - mean**2, 0.0)


@lean_kernel
def _driven_ratios(weights: Floats, mean: float, observed: Ints, out: Floats) -> None:
    """For each k, the mean over all choices of k substitutions of their product of weight ÷ mean.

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
