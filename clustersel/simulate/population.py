"""The population simulation of Chen et al. (2013, Figure 2), which sets s beside selection's σ.

The paper leaves the first promoter unspecified beyond "random". A random one almost never gains
a given 10-mer, so here it holds two copies, which is the fittest state.
"""

import numpy as np
import xarray as xr

from clustersel.errors import require_range
from clustersel.jit import Floats, Ints
from clustersel.retention.paper.birth_death import S_MIN, fit_cells, gain_fraction
from clustersel.retention.paper.segments import MOST, SEGMENT
from clustersel.sequence.bases import decode

SIGMAS = (0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.49)
K, SIZE, PROGENY, GENERATIONS, MUTATION_RATE = 10, 100, 10, 100, 0.02


def simulate_population(*, replicates: int = 20, seed: int = 0) -> xr.Dataset:
    """Evolve populations under each strength of selection σ, and estimate s from each.

    Returns `s` by `sigma` and `replicate`, with Pearson's r between σ and s as the attribute
    `correlation`.
    """
    require_range("--replicates", replicates, 1, 1000)
    require_range("--seed", seed, 0, 2**63)
    rng = np.random.default_rng(seed)
    s = np.array([[_estimate(*_evolve(sigma, rng)) for _ in range(replicates)] for sigma in SIGMAS])
    correlation = np.corrcoef(np.repeat(SIGMAS, replicates), s.ravel())[0, 1]
    return xr.Dataset(
        {"s": (("sigma", "replicate"), s)}, {"sigma": list(SIGMAS)}, {"correlation": correlation}
    )


def _evolve(sigma: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Evolve one population from a founder, for GENERATIONS generations.

    Returns each survivor's occurrences of the motif, and the generations that separate each two
    survivors, with shape (survivor, survivor).
    """
    motif, founder = (rng.integers(4, size=n, dtype=np.uint8) for n in (K, SEGMENT))
    first, second = np.sort(rng.integers(SEGMENT - 2 * K + 1, size=2))
    founder[first : first + K] = founder[second + K : second + 2 * K] = motif
    people, apart, word = founder[None], np.zeros((1, 1)), decode(motif)
    for _ in range(GENERATIONS):
        mothers = np.repeat(np.arange(len(people)), PROGENY)
        young = people[mothers]
        hits = rng.integers(young.size, size=rng.poisson(MUTATION_RATE * young.size))
        young.ravel()[hits] ^= rng.integers(1, 4, len(hits), dtype=np.uint8)
        counts = np.strings.count(
            np.frombuffer(decode(young.ravel()).encode(), f"S{SEGMENT}"), word.encode()
        )
        fitness = 1 - sigma * np.maximum(0, 2 - counts)
        chosen = np.argsort(rng.exponential(size=len(young)) / fitness)[:SIZE]
        people, counts = young[chosen], counts[chosen]
        apart = (apart[np.ix_(mothers[chosen], mothers[chosen])] + 2) * (1 - np.eye(len(chosen)))
    return counts, apart


def _estimate(counts: Ints, apart: Floats) -> float:
    """Fit s to one population. The sequence closest to the others serves as the reference."""
    reference = np.argmin(apart.sum(axis=1))
    others = np.arange(len(counts)) != reference
    distances, of = np.unique(apart[reference, others], return_inverse=True)
    cells = np.zeros((len(distances), MOST + 1, MOST + 1), np.int64)
    np.add.at(cells, (of, counts[reference], counts[others]), 1)
    r01 = float(gain_fraction(np.array([K, 0, 0, 0]), np.full(4, 0.25)))
    return float(np.nan_to_num(fit_cells(K, r01, 1.0, MUTATION_RATE * distances, cells), nan=S_MIN))
