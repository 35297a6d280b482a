"""Binding sites with a known affinity, whose substitutions are random or favoured."""

from dataclasses import dataclass

import numpy as np

from clustersel.jit import Bytes, Floats, kernel
from clustersel.scorers.kmer_weights import single_effects
from clustersel.sequence.bases import encode
from clustersel.sequence.kmers import kmer_bases, kmer_length, reverse_complements, window_codes
from clustersel.sequence.sequences import Sequences
from clustersel.simulate.mutation import UNIFORM, Mutation, mutate

_BEST_STEPS = 10


@dataclass(frozen=True)
class Sites:
    """The settings of simulated sites, whose affinity is the sum of `weights` over the windows."""

    weights: Floats
    count: int
    length: int = 200
    substitutions: int = 4
    selected: int = 0  # the first sites; each of their substitutions is one of the 10 best
    favoured: int = 5  # the number of substitutions in a selected site
    peak_share: float = 1.0  # sites are this top share of random sequences, by derived affinity
    gc: float = 0.5
    mutation: Mutation = UNIFORM
    seed: int = 0


def motif_weights(motif: str, penalty: float = 4.0) -> Floats:
    """Weights that fall by the factor `penalty` with each mismatch to a motif, on either strand."""
    l = len(motif)
    weights = penalty ** -np.sum(kmer_bases(np.arange(4**l), l) != encode(motif), axis=1)
    return np.asarray(weights + weights[reverse_complements(l)], np.float32)


def simulate_pairs(design: Sites) -> tuple[Sequences, Sequences]:
    """Simulate the sites, and return the ancestral sequences and the derived ones."""
    rng, l = np.random.default_rng(design.seed), kmer_length(len(design.weights))
    rates = design.mutation.rates()

    def evolve(count: int, selected: bool) -> tuple[Bytes, Floats]:
        pairs = np.empty((count, 2, design.length), np.uint8)
        n = design.favoured if selected else design.substitutions
        return pairs, _evolve(pairs, design.gc, n, selected, rates, design.weights, l, rng)

    cutoff: float | np.floating = -np.inf
    if design.peak_share < 1:
        cutoff = np.quantile(
            evolve(round(200 / design.peak_share), False)[1], 1 - design.peak_share
        )
    kept = []
    for count, selected in ((design.selected, True), (design.count - design.selected, False)):
        while count:
            pairs, affinities = evolve(count if selected else 10_000, selected)
            kept.append(pairs[affinities > cutoff][:count])
            count -= len(kept[-1])
    names, pairs = [f"site{i}" for i in range(design.count)], np.concatenate(kept)
    return Sequences.join(names, list(pairs[:, 0])), Sequences.join(names, list(pairs[:, 1]))


@kernel
def _evolve(
    pairs: Bytes,
    gc: float,
    n: int,
    selected: bool,
    rates: Floats,
    weights: Floats,
    l: int,
    rng: np.random.Generator,
) -> Floats:
    """Fill `pairs` with ancestors and descendants that differ n times. Returns the affinities."""
    affinities, fastest = np.zeros(len(pairs)), rates.max()
    for i in range(len(pairs)):
        old, new = pairs[i, 0], pairs[i, 1]
        for at in range(len(old)):
            draw = rng.random()
            weak = 0 if draw < (1 + gc) / 2 else 3
            old[at] = new[at] = weak if draw >= gc else 1 + (draw < gc / 2)
        done = 0
        while done < n:
            if selected:
                effects = single_effects(new, np.array([0, len(new)]), weights, l)
                for event in range(len(effects)):
                    if event & 3 == 0 or new[event >> 2] != old[event >> 2]:
                        effects[event] = -np.inf
                event = np.argsort(-effects)[int(rng.random() * _BEST_STEPS)]
                at, change = event >> 2, event & 3
            else:
                at = int(rng.random() * len(old))
                change = mutate(old, at, rates, fastest * rng.random()) * (new[at] == old[at])
            new[at] ^= change
            done += change > 0
        for code in window_codes(new, l):
            affinities[i] += weights[code]
    return affinities
