"""The fitness landscapes of RegEvol (Laverré et al.), from which the regimes are tested.

A site's single effects are ranked onto x in (0, 1), losses below ½ and gains above. Fitness is a
Beta(a, b) density w. With S = log(w(x) ÷ w(½)), a substitution's chance is proportional to its
mutation rate times S ÷ (1 − e^(−S)). Neutrality is a = b = 1, stabilising selection is a = b > 1,
and directional selection is a ≠ b.
"""

import numpy as np

from clustersel.jit import Floats, Ints, kernel

SHAPES = np.array([1, 1.5, 2.5, 4, 8, 16, 40, 100])  # the values of a and b that are tried
LEVEL = 0.01  # the P-value at which a site is assigned a regime

BINS = 129  # of x; odd, so that ½ is the middle of one
MIDDLES = (np.arange(BINS) + 0.5) / BINS


def fixation(x: Floats, a: Floats, b: Floats) -> Floats:
    """The rate at which a substitution at x is fixed, relative to a neutral one's."""
    s = (a - 1) * np.log(2 * x) + (b - 1) * np.log(2 * (1 - x))
    return np.divide(s, -np.expm1(-s), out=np.ones_like(s), where=np.abs(s) > 1e-9)


@kernel
def rank_effects(effects: Floats, rates: Floats) -> Ints:
    """Rank a site's possible substitutions by their effects, and return each one's bin of x.

    Only those whose rate is above 0 are ranked; the others get bin 0.
    """
    possible = np.flatnonzero(rates)
    ranked = np.sort(effects[possible])
    n_losses = np.searchsorted(ranked, 0.0)
    n_gains = len(ranked) - np.searchsorted(ranked, 0.0, "right")
    bins = np.zeros(len(effects), np.uint8)
    for event in possible:
        effect = effects[event]
        rank = (np.searchsorted(ranked, effect) + np.searchsorted(ranked, effect, "right")) / 2
        x = 0.5
        if effect != 0:
            x = rank / n_losses / 2 if effect < 0 else 1 - (len(ranked) - rank) / n_gains / 2
        bins[event] = int(x * BINS)
    return bins


def name_regimes(p_stabilising: Floats, p_directional: Floats, neither: str) -> list[str]:
    """Each site's regime: `neither` if it rejects nothing, and empty if it was not tested."""
    verdicts = {"directional": p_directional < LEVEL, "stabilising": p_stabilising < LEVEL}
    verdicts[neither] = ~np.isnan(p_directional)
    return list(np.select(list(verdicts.values()), list(verdicts), ""))
