"""The motifs of a scan: every k-mer, or composite motifs with the decoys that calibrate them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints
from clustersel.retention.losses import N_TOTALS, count_losses
from clustersel.retention.pattern_losses import count_pattern_losses
from clustersel.retention.stretches import Stretch
from clustersel.sequence.kmers import (
    NO_KMER,
    kmer_bases,
    kmer_names,
    reverse_complements,
    window_codes,
)
from clustersel.sequence.patterns import SPAN, Pattern, index_patterns, locate_by_span

_MOST_CONTROLS = 1 << 17
_LEAST_DECOYS = 200


@dataclass(frozen=True)
class Branches:
    parents: Ints
    counted: Flags
    chances: Floats  # as `change_chances` gives them
    reference: int  # its node


class Catalogue(Protocol):
    """Motifs are numbered from 0. Those from `n_motifs` up to `size` are only controls."""

    @property
    def n_motifs(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def least_tau(self) -> float: ...
    def names(self, numbers: Ints) -> list[str]: ...
    def controls(self) -> Ints: ...
    def distinct(self) -> Ints:
        """For each motif, the first that is the same test."""

    def widths(self) -> Bytes: ...
    def locate(self, bases: Bytes) -> Iterator[tuple[Ints, Ints]]:
        """The starts and numbers of the occurrences on the given strand, a span at a time."""

    def pooled(self, shares: Floats) -> Floats:
        """From a share for each motif on the given strand, the one that its test takes."""

    def features(self, numbers: Ints) -> Floats: ...
    def count(self, stretches: Iterable[Stretch], branches: Branches) -> Floats: ...


@dataclass(frozen=True)
class Kmers:
    k: int
    both_strands: bool = False
    least_tau = 0.005

    @property
    def n_motifs(self) -> int:
        return 1 << 2 * self.k

    size = n_motifs

    def names(self, numbers: Ints) -> list[str]:
        return kmer_names(numbers, self.k)

    def controls(self) -> Ints:
        return np.sort(np.random.default_rng(0).permutation(self.size)[:_MOST_CONTROLS])

    def distinct(self) -> Ints:
        codes = np.arange(self.size)
        return np.minimum(codes, reverse_complements(self.k)) if self.both_strands else codes

    def widths(self) -> Bytes:
        return np.full(self.size, self.k, np.uint8)

    def locate(self, bases: Bytes) -> Iterator[tuple[Ints, Ints]]:
        for first in range(0, len(bases), SPAN):
            codes = window_codes(bases[first : first + SPAN + self.k - 1], self.k)
            starts = np.flatnonzero(codes != NO_KMER)
            yield first + starts, codes[starts].astype(np.int64)

    def pooled(self, shares: Floats) -> Floats:
        return (shares + shares[reverse_complements(self.k)]) / 2 if self.both_strands else shares

    def features(self, numbers: Ints) -> Floats:
        bases = kmer_bases(numbers, self.k)
        if self.both_strands:
            others = 3 - bases[:, ::-1]
            return (_kmer_features(bases) + _kmer_features(others)) / 2
        return _kmer_features(bases)

    def count(self, stretches: Iterable[Stretch], branches: Branches) -> Floats:
        sums, counts = np.zeros((self.size, 4)), np.zeros((2, self.size), np.uint32)
        hazards = np.ascontiguousarray(-np.log1p(-branches.chances[..., 0]), np.float32)
        tree = branches.parents, branches.counted, hazards, branches.reference
        for stretch in stretches:
            count_losses(stretch, *tree, self.k, sums, counts)
        totals = np.empty((self.size, N_TOTALS))
        totals[:, :4], totals[:, 4:] = sums, counts.T
        if self.both_strands:
            others = reverse_complements(self.k)
            totals += totals[others] * (others != np.arange(self.size))[:, None]
        return totals


@dataclass(frozen=True)
class Composites:
    """Each decoy has the columns of a motif, in a random order and with their bases shuffled."""

    patterns: list[Pattern]
    n_motifs: int
    both_strands: bool
    least_tau = 0.01

    @classmethod
    def with_decoys(cls, motifs: list[Pattern], both_strands: bool, seed: int) -> "Composites":
        rng = np.random.default_rng(seed)
        n_decoys = max(_LEAST_DECOYS, len(motifs) // 2)
        decoys = [
            Pattern("", rng.permuted(rng.permutation(motifs[i].costs), axis=1), motifs[i].budget)
            for i in np.arange(n_decoys) * len(motifs) // n_decoys
        ]
        return cls(motifs + decoys, len(motifs), both_strands)

    @property
    def size(self) -> int:
        return len(self.patterns)

    def names(self, numbers: Ints) -> list[str]:
        return [self.patterns[i].name for i in numbers]

    def controls(self) -> Ints:
        return np.arange(self.n_motifs, self.size)

    def distinct(self) -> Ints:
        return np.arange(self.n_motifs)

    def widths(self) -> Bytes:
        return np.array([len(pattern) for pattern in self.patterns], np.uint8)

    def locate(self, bases: Bytes) -> Iterator[tuple[Ints, Ints]]:
        return locate_by_span(bases, index_patterns(self.patterns))

    def pooled(self, shares: Floats) -> Floats:
        return shares

    def features(self, numbers: Ints) -> Floats:
        """A constant, the log of the strictness, and the shares of C or G, of CpG and of TpA."""
        columns = []
        for pattern in (self.patterns[i] for i in numbers):
            shares = np.exp(-4 * pattern.costs / (pattern.budget + 0.2))
            shares /= shares.sum(axis=1, keepdims=True)
            strictness = np.sum(shares**2 - 1 / 16) * 4 / 3 + 1
            leaning = shares - 0.25
            pairs = (leaning[:-1, :, None] * leaning[1:, None, :]).sum(axis=0)
            composition = (
                np.array([leaning[:, 1:3].sum(), pairs[1, 2], pairs[3, 0]]) * 8 / strictness
            )
            columns.append([1, np.log(strictness / 8), *composition])
        return np.array(columns).reshape(-1, 5).T

    def count(self, stretches: Iterable[Stretch], branches: Branches) -> Floats:
        totals = np.zeros((self.size, N_TOTALS))
        index = index_patterns(self.patterns, self.both_strands)
        chances = branches.chances.astype(np.float32)
        tree = branches.parents, branches.counted, chances, branches.reference
        for stretch in stretches:
            count_pattern_losses(stretch, *tree, index, totals)
        return totals


def _kmer_features(bases: Ints) -> Floats:
    """A constant, the count of each dinucleotide, the end bases, and the CpGs squared."""
    n, columns = len(bases), np.arange(len(bases))
    features = np.zeros((26, n))
    for i in range(bases.shape[1] - 1):
        features[1 + 4 * bases[:, i] + bases[:, i + 1], columns] += 1
    features[17 + bases[:, 0], columns] = features[21 + bases[:, -1], columns] = features[0] = 1
    features[25] = features[1 + 4 * 1 + 2] ** 2
    return features
