"""Promoters that evolve along a tree, with motifs whose loss is slowed by a known factor."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, kernel
from clustersel.sequence.bases import GAP, LETTERS, UNALIGNED, encode
from clustersel.sequence.tree import Tree


@dataclass(frozen=True)
class Promoters:
    """Branch lengths are substitutions for each site, all equally likely."""

    tree: Tree  # its first leaf is the reference
    count: int
    length: int
    planted: Mapping[str, float] = field(default_factory=dict)  # each motif's true s
    copies: int = 100  # of each planted motif, in all
    deletions: float = 0.02  # for each substitution
    missing: float = 0.1  # the chance that a species lacks a promoter
    seed: int = 0


def random_tree(n_species: int, depth: float, seed: int = 0) -> Tree:
    """A coalescent-like tree of species sp0, sp1, ..., each `depth` from the root."""
    rng = np.random.default_rng(seed)
    heights = np.concatenate([np.zeros(n_species), np.sort(rng.uniform(0.1, 1, n_species - 1))])
    parents = np.full(len(heights), -1)
    lineages = list(range(n_species))
    for node in range(n_species, len(heights)):
        i = rng.integers(len(lineages) - 1)
        parents[lineages[i : i + 2]] = node
        lineages[i : i + 2] = [node]
    names = [f"sp{i}" for i in range(n_species)] + [""] * (n_species - 1)
    return Tree(tuple(names), parents, (heights[parents] - heights) * depth / heights[-1])


def simulate_maf(design: Promoters) -> Iterator[str]:
    """The text of an upstream MAF file, block by block."""
    rng = np.random.default_rng(design.seed)
    tree, length = design.tree, design.length
    leaves, species = tree.leaves, tree.species
    letters = LETTERS.encode().ljust(256)
    holders = {motif: rng.integers(design.count, size=design.copies) for motif in design.planted}
    yield "##maf version=1 scoring=zero\n"
    for gene in range(design.count):
        root, constraint = rng.integers(4, size=length, dtype=np.uint8), np.ones(length)
        for motif, s in design.planted.items():
            for start in rng.integers(length - len(motif), size=np.sum(holders[motif] == gene)):
                root[start : start + len(motif)] = encode(motif)
                constraint[start : start + len(motif)] = s
        rows = _evolve(root, constraint, tree.parents, tree.lengths, rng)[leaves]
        _delete(rows[1:], design.deletions * tree.distances_from(species[0])[1:], rng)
        rows[1:][rng.random(len(rows) - 1) < design.missing] = UNALIGNED
        texts = [row.tobytes().translate(letters).decode() for row in rows]
        start, chrom_size = 2 * length * gene, 2 * length * design.count
        yield f"a score=0.000000\nr txupstream {length} gene{gene}\n"
        yield f"s {species[0]}.chr1 {start} {length} + {chrom_size} {texts[0]}\n"
        for name, text, size in zip(species[1:], texts[1:], np.sum(rows[1:] < GAP, 1), strict=True):
            yield f"s {name} 0 {size} + {size} {text}\n"
        yield "\n"


@kernel
def _evolve(
    root: Bytes, constraint: Floats, parents: Ints, lengths: Floats, rng: np.random.Generator
) -> Bytes:
    """A mutation at a position is kept with chance 1 ÷ its constraint."""
    nodes = np.empty((len(parents), len(root)), np.uint8)
    for node in range(len(parents) - 1, -1, -1):
        source, copy = nodes[parents[node]] if parents[node] >= 0 else root, nodes[node]
        for at in range(len(root)):
            copy[at] = source[at]
        for _ in range(rng.poisson(lengths[node] * len(root))):
            at = int(rng.random() * len(root))
            if rng.random() * constraint[at] < 1:
                nodes[node, at] ^= 1 + int(3 * rng.random())
    return nodes


@kernel
def _delete(rows: Bytes, rates: Floats, rng: np.random.Generator) -> None:
    for row in range(len(rows)):
        for _ in range(rng.poisson(rates[row] * rows.shape[1])):
            at = int(rng.random() * rows.shape[1])
            rows[row, at : at + rng.geometric(0.4)] = GAP
