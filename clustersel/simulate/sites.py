"""Binding sites whose substitutions are random, or favoured for raising a known affinity."""

import numpy as np

from clustersel.jit import Flags, Floats
from clustersel.selection.effects import prepare_effects
from clustersel.sequence.bases import encode
from clustersel.sequence.kmers import kmer_bases, kmer_length, reverse_complements
from clustersel.sequence.sequences import Sequences


def motif_weights(motif: str, seed: int = 0) -> Floats:
    """Weights that halve with each mismatch to a motif, on either strand, with a little noise."""
    l = len(motif)
    matches = np.sum(kmer_bases(np.arange(4**l), l) == encode(motif), axis=1)
    weights = 2.0 ** (matches - l) + np.random.default_rng(seed).normal(0, 0.005, 4**l)
    return np.asarray(weights + weights[reverse_complements(l)], np.float32)


def simulate_pairs(
    weights: Floats, selected: Flags, length: int, substitutions: int, seed: int = 0
) -> tuple[Sequences, Sequences]:
    """Ancestors and their descendants. A selected site takes one of its 10 best steps each time."""
    rng, l = np.random.default_rng(seed), kmer_length(len(weights))
    ancestors = rng.integers(4, size=(len(selected), length), dtype=np.uint8)
    derived = ancestors.copy()
    for ancestor, site, favoured in zip(ancestors, derived, selected, strict=True):
        if not favoured:
            positions = rng.choice(length, substitutions, replace=False)
            site[positions] ^= rng.integers(1, 4, substitutions, dtype=np.uint8)
            continue
        for _ in range(substitutions):
            effects = prepare_effects(site, weights, l).alone.reshape(-1, 4)
            effects[site != ancestor] = effects[:, 0] = -np.inf
            position, change = divmod(int(rng.choice(np.argsort(effects, axis=None)[-10:])), 4)
            site[position] ^= change
    names = [f"site{i}" for i in range(len(selected))]
    return Sequences.join(names, list(ancestors)), Sequences.join(names, list(derived))
