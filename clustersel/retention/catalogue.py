"""The motifs of a scan: every k-mer, or composite motifs with the decoys that calibrate them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from clustersel.alignment.size import AlignmentSize
from clustersel.alignment.stored import StoredAlignment
from clustersel.jit import Bytes, Floats, Ints
from clustersel.retention.calibrated.local_rates import Stretch
from clustersel.retention.calibrated.losses import GAINS, N_TOTALS, count_losses
from clustersel.retention.calibrated.pattern_losses import count_pattern_losses, exit_hazards
from clustersel.sequence.kmers import (
    NO_KMER,
    kmer_bases,
    kmer_names,
    reverse_complements,
    window_codes,
)
from clustersel.sequence.patterns import MAX_WIDTH, Pattern
from clustersel.sequence.search import SPAN, Index, index_patterns, locate_by_span

_WINDOWS_FOR_A_KMER = 16  # on average, which are summed in single precision
_MOST_CONTROLS = 1 << 17
LEAST_DECOYS = 400


@dataclass(frozen=True)
class Branches:
    """The tree below one node, whose nodes are numbered anew from 0."""

    nodes: slice  # of the whole tree
    parents: Ints
    chances: Floats  # as `change_chances` gives them
    reference: int  # its node, which may lie outside

    @classmethod
    def below(cls, root: int, alignment: StoredAlignment, chances: Floats) -> "Branches":
        tree, first = alignment.tree, root
        while len(children := np.flatnonzero(tree.parents == first)):
            first = int(children[0])
        nodes, parents = slice(first, root + 1), np.append(tree.parents[first:root] - first, -1)
        return cls(nodes, parents, chances[nodes], alignment.reference_node - first)


class Catalogue(Protocol):
    """Motifs are numbered from 0. Those from `n_motifs` up to `size` are only controls."""

    @property
    def n_motifs(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def least_tau(self) -> float: ...
    def names(self, numbers: Ints) -> list[str]: ...
    def controls(self) -> Ints:
        """The motifs that show what neutral evolution does."""

    def peers(self) -> Ints:
        """The motifs toward which s is shrunk."""

    def distinct(self) -> Ints:
        """For each motif, the first that is the same test."""

    def widths(self) -> Bytes: ...
    def locate(self, bases: Bytes) -> Iterator[tuple[Ints, Ints]]:
        """The starts and numbers of the occurrences on the given strand, a span at a time."""

    def pooled(self, shares: Floats) -> Floats:
        """From a share for each motif on the given strand, the one that its test takes."""

    def chances(self, numbers: Ints) -> Floats:
        """The chance that a window of random DNA is each motif."""

    def features(self, numbers: Ints) -> Floats: ...
    def count(self, stretches: Iterable[Stretch], scopes: Sequence[Branches]) -> Iterator[Floats]:
        """For each scope, the totals by motif, from one pass over the stretches."""

    @property
    def seconds_for_a_base(self) -> float:
        """About how long `count` takes for one base of one node."""

    def seen_in(self, size: AlignmentSize, parts: int) -> float:
        """About how many motifs occur in one of so many parts of an alignment."""


@dataclass(frozen=True)
class Kmers:
    k: int
    both_strands: bool = False
    least_tau = 0.005
    seconds_for_a_base = 8e-9

    @property
    def n_motifs(self) -> int:
        return 1 << 2 * self.k

    size = n_motifs

    def names(self, numbers: Ints) -> list[str]:
        return kmer_names(numbers, self.k)

    def controls(self) -> Ints:
        return np.sort(np.random.default_rng(0).permutation(self.size)[:_MOST_CONTROLS])

    peers = controls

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

    def chances(self, numbers: Ints) -> Floats:
        return np.full(len(numbers), 1 / self.size)

    def features(self, numbers: Ints) -> Floats:
        bases = kmer_bases(numbers, self.k)
        if self.both_strands:
            others = 3 - bases[:, ::-1]
            return (_kmer_features(bases) + _kmer_features(others)) / 2
        return _kmer_features(bases)

    def count(self, stretches: Iterable[Stretch], scopes: Sequence[Branches]) -> Iterator[Floats]:
        # Single precision keeps the table in the cache. It is emptied before it could lose digits.
        tables = [
            (np.zeros((self.size, 4), np.float32), np.zeros((2, self.size), np.uint32))
            for _ in scopes
        ]
        hazards = [np.ascontiguousarray(-np.log1p(-x.chances[..., 0]), np.float32) for x in scopes]
        every, windows = np.zeros((len(scopes), self.size, N_TOTALS)), 0
        for stretch in stretches:
            for scope, own, table in zip(scopes, hazards, tables, strict=True):
                within = stretch.of_nodes(scope.nodes)
                count_losses(within, scope.parents, own, scope.reference, self.k, *table)
            if (
                windows := windows + stretch.stop - stretch.first
            ) > _WINDOWS_FOR_A_KMER * self.size:
                for totals, (sums, _) in zip(every, tables, strict=True):
                    totals[:, :GAINS] += sums
                    sums[:], windows = 0, 0
        for totals, (sums, counts) in zip(every, tables, strict=True):
            totals[:, :GAINS] += sums
            totals[:, GAINS:] = counts.T
            if self.both_strands:
                others = reverse_complements(self.k)
                totals += totals[others] * (others != np.arange(self.size))[:, None]
            yield totals

    def seen_in(self, size: AlignmentSize, parts: int) -> float:
        """Substitutions bring each position about one more k-mer for every five species."""
        windows = size.positions / parts * (1 + size.species / 5)
        return float(-self.size * np.expm1(-windows / self.size))


@dataclass(frozen=True)
class Composites:
    """Motifs that stand for many words, followed by their decoys."""

    patterns: list[Pattern]
    n_motifs: int
    both_strands: bool
    least_tau = 0.01

    @classmethod
    def with_decoys(cls, motifs: list[Pattern], both_strands: bool, seed: int) -> "Composites":
        rng = np.random.default_rng(seed)
        n_decoys = max(LEAST_DECOYS, len(motifs) // 4)
        models = np.arange(n_decoys) * len(motifs) // n_decoys
        decoys = [_decoy(motifs[model], bool(i % 2), rng) for i, model in enumerate(models)]
        return cls(motifs + decoys, len(motifs), both_strands)

    @property
    def size(self) -> int:
        return len(self.patterns)

    @cached_property
    def _index(self) -> Index:
        return index_patterns(self.patterns, self.both_strands)

    def names(self, numbers: Ints) -> list[str]:
        return [self.patterns[i].name for i in numbers]

    def controls(self) -> Ints:
        return np.arange(self.n_motifs, self.size)

    def distinct(self) -> Ints:
        return np.arange(self.n_motifs)

    peers = distinct

    def widths(self) -> Bytes:
        return np.array([len(pattern) for pattern in self.patterns], np.uint8)

    def locate(self, bases: Bytes) -> Iterator[tuple[Ints, Ints]]:
        one_strand = index_patterns(self.patterns) if self.both_strands else self._index
        return locate_by_span(bases, one_strand)

    def pooled(self, shares: Floats) -> Floats:
        return shares

    def chances(self, numbers: Ints) -> Floats:
        return np.array([self.patterns[i].chance for i in numbers])

    def features(self, numbers: Ints) -> Floats:
        """A constant, the log of the strictness, the shares of C or G, of CpG and of TpA, and the
        pairs of CpGs, which together are likely to lie in an island."""
        columns = []
        for pattern in (self.patterns[i] for i in numbers):
            shares = _shares(pattern)
            strictness = np.sum(shares**2 - 1 / 16) * 4 / 3 + 1
            leaning = shares - 0.25
            pairs = (leaning[:-1, :, None] * leaning[1:, None, :]).sum(axis=0)
            composition = (
                np.array([leaning[:, 1:3].sum(), pairs[1, 2], pairs[3, 0]]) * 8 / strictness
            )
            islands = 4 * np.clip(np.sum(_cpg_chances(pattern)) - 1, 0, 2)
            columns.append([1, np.log(strictness / 8), *composition, islands])
        return np.array(columns).reshape(-1, 6).T

    def count(self, stretches: Iterable[Stretch], scopes: Sequence[Branches]) -> Iterator[Floats]:
        totals = np.zeros((len(scopes), self.size, N_TOTALS))
        index = self._index
        hazards = [exit_hazards(scope.chances) for scope in scopes]
        for stretch in stretches:
            for scope, own, total in zip(scopes, hazards, totals, strict=True):
                within = stretch.of_nodes(scope.nodes)
                count_pattern_losses(within, scope.parents, own, scope.reference, index, total)
        return iter(totals)

    @property
    def seconds_for_a_base(self) -> float:
        """A matrix has far more occurrences than a string, and each costs more."""
        own = sum(3e-11 if pattern.budget else 3e-12 for pattern in self.patterns)
        return 3e-9 + own * (1 + self.both_strands)

    def seen_in(self, size: AlignmentSize, parts: int) -> float:
        return self.size


def _decoy(motif: Pattern, matched: bool, rng: np.random.Generator) -> Pattern:
    """A motif's columns in a random order, so that they are as strict but bind nothing.

    Their bases are shuffled too, unless the decoy is `matched`. Then it keeps the motif's share of
    C or G and its CpGs, which decide the kind of DNA that it lies in. It also gains a gap.
    """
    if not matched or len(motif) == MAX_WIDTH:
        return Pattern("", rng.permuted(rng.permutation(motif.costs), axis=1), motif.budget)
    runs = np.split(motif.costs, 1 + np.flatnonzero(_cpg_chances(motif) < 0.2))
    runs = [
        runs[i][::-1, ::-1] if rng.random() < 0.5 else runs[i] for i in rng.permutation(len(runs))
    ]
    runs.insert(len(runs) // 2, np.zeros((1, 4), int))
    return Pattern("", np.concatenate(runs), motif.budget)


def _shares(pattern: Pattern) -> Floats:
    """About the share of each base among a pattern's words, with shape (position, base)."""
    weights = np.exp(-4 * pattern.costs / (pattern.budget + 0.2))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _cpg_chances(pattern: Pattern) -> Floats:
    """How much likelier than chance a pattern makes a CpG at each two adjacent positions."""
    shares = _shares(pattern)
    return np.asarray(np.maximum(shares[:-1, 1] * shares[1:, 2] - 1 / 16, 0) * 16 / 15)


def _kmer_features(bases: Ints) -> Floats:
    """A constant, the count of each dinucleotide, the end bases, and the CpGs squared."""
    n, columns = len(bases), np.arange(len(bases))
    features = np.zeros((26, n))
    for i in range(bases.shape[1] - 1):
        features[1 + 4 * bases[:, i] + bases[:, i + 1], columns] += 1
    features[17 + bases[:, 0], columns] = features[21 + bases[:, -1], columns] = features[0] = 1
    features[25] = features[1 + 4 * 1 + 2] ** 2
    return features
