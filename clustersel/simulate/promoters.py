"""Promoters that evolve along a tree, with motifs whose loss is slowed by a known factor."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from clustersel.jit import Bytes, Floats, kernel
from clustersel.sequence.bases import GAP, LETTERS, UNALIGNED, encode
from clustersel.sequence.tree import Tree
from clustersel.simulate.mutation import UNIFORM, Mutation, mutate

ALU = "TAGCTCACAGCAACCTCAAACT"  # the piece of Alu-J that tops the paper's table

_BURN_IN = 0.3  # lets the root lose its CpGs


@dataclass(frozen=True)
class Promoters:
    """The settings of a simulated alignment of promoters.

    The tree's branch lengths are substitutions for each site outside a CpG.
    """

    tree: Tree  # its first leaf is the reference
    count: int
    length: int
    planted: Mapping[str, float] = field(default_factory=dict)  # each motif's true s
    copies: int = 100  # of each planted motif, in all
    mutation: Mutation = UNIFORM
    regional: float = 0.0  # the coefficient of variation of the rate, between blocks
    block: int = 250
    indels: float = 0.02  # deletions, and as many insertions, for each substitution
    missing: float = 0.1  # the chance that a species lacks a promoter
    repeat: str = ""  # inserted in every promoter of the last two species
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
    rates, distances = design.mutation.rates(), tree.distances_from(species[0])
    yield "##maf version=1 scoring=zero\n"
    for gene in range(design.count):
        root, constraint = rng.integers(4, size=length, dtype=np.uint8), np.ones(length)
        speeds = np.ones(-(-length // design.block))
        _mutate_along(root, constraint, speeds * _BURN_IN, design.block, rates, rng)
        if design.regional:
            speeds = rng.gamma(design.regional**-2, design.regional**2, len(speeds))
        for motif, s in design.planted.items():
            for start in rng.integers(length - len(motif), size=np.sum(holders[motif] == gene)):
                root[start : start + len(motif)] = encode(motif)
                constraint[start : start + len(motif)] = s
        nodes = np.tile(root, (len(tree.names), 1))
        for node in range(len(nodes) - 2, -1, -1):
            nodes[node] = nodes[tree.parents[node]]
            _mutate_along(
                nodes[node], constraint, speeds * tree.lengths[node], design.block, rates, rng
            )
        rows: Bytes = nodes[leaves]
        _delete(rows, design.indels * distances, rng)
        rows = _insert(rows, design, distances, rng)
        rows[1:][rng.random(len(rows) - 1) < design.missing] = UNALIGNED
        texts = [row.tobytes().translate(letters).decode() for row in rows]
        start, chrom_size = 2 * length * gene, 2 * length * design.count
        yield f"a score=0.000000\nr txupstream {length} gene{gene}\n"
        yield f"s {species[0]}.chr1 {start} {length} + {chrom_size} {texts[0]}\n"
        for name, text, size in zip(species[1:], texts[1:], np.sum(rows[1:] < GAP, 1), strict=True):
            yield f"s {name} 0 {size} + {size} {text}\n"
        yield "\n"


def _insert(rows: Bytes, design: Promoters, distances: Floats, rng: np.random.Generator) -> Bytes:
    """Add the insertions to `rows`, of shape (species, column), as new columns.

    Most are single bases that some species share. The repeat goes into the last two species.
    """
    n = rng.poisson(design.indels * distances.max() * design.length)
    held = rng.random((len(rows), n)) * distances.max() < distances[:, None]
    new = np.where(held, rng.integers(4, size=n), GAP)
    repeat = np.full((len(rows), len(design.repeat)), GAP)
    repeat[-2:] = encode(design.repeat)
    places = rng.integers(1, design.length, size=n + 1).repeat([1] * n + [len(design.repeat)])
    return np.insert(rows, places, np.hstack([new, repeat]), axis=1)


@kernel
def _mutate_along(
    bases: Bytes,
    constraint: Floats,
    times: Floats,
    block: int,
    rates: Floats,
    rng: np.random.Generator,
) -> None:
    """Mutate `bases` in place along one branch, whose length in each block is in `times`.

    A mutation is kept with chance 1 ÷ its position's constraint.
    """
    fastest = rates.max()
    for number in range(len(times)):
        size = min(block, len(bases) - number * block)
        for _ in range(rng.poisson(times[number] * size * fastest)):
            place = rng.random() * size
            at, draw = number * block + int(place), fastest * (place - int(place))
            if draw < rates[0, 2] or bases[at] == 1 or bases[at] == 2:
                change = mutate(bases, at, rates, draw)
                if change and (constraint[at] == 1 or rng.random() * constraint[at] < 1):
                    bases[at] ^= change


@kernel
def _delete(rows: Bytes, rates: Floats, rng: np.random.Generator) -> None:
    for row in range(len(rows)):
        for _ in range(rng.poisson(rates[row] * rows.shape[1])):
            at = int(rng.random() * rows.shape[1])
            rows[row, at : at + rng.geometric(0.4)] = GAP
