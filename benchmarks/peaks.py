"""The paper's largest selection job, simulated: 118,970 peaks, on all branches of 12 species."""

import numpy as np
import pandas as pd
from measure import clustersel, options, task_seconds, write_once

from clustersel.formats.newick import format_newick
from clustersel.sequence.bases import decode
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import random_tree
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs

LENGTH, SPACING, PER_CHROM, SPECIES = 300, 1000, 10_000, 12
CHANGES = np.array([1, 2, 2, 2, 2, 3], np.uint8)  # a transition is four times each transversion


def chromosomes(count, tree):
    """Every species' sequence. The first has peaks, chosen by their affinity, in random DNA.

    One peak in fifty was selected on its branch. The rest of the tree evolves away from there.
    """
    weights = motif_weights("CCACCAGGGG")
    lineage = [0]
    while tree.parents[lineage[-1]] >= 0:
        lineage.append(tree.parents[lineage[-1]])
    steps = [(near, tree.parents[near], tree.lengths[near]) for near in lineage[:-1]]
    others = [node for node in range(len(tree.names))[::-1] if node not in lineage]
    steps += [(tree.parents[far], far, tree.lengths[far]) for far in others]
    for chrom, first in enumerate(range(0, count, PER_CHROM)):
        n, rng = min(PER_CHROM, count - first), np.random.default_rng(chrom)
        design = Sites(
            weights, n, LENGTH, 3, n // 50, peak_share=0.1, mutation=MAMMALIAN, seed=chrom
        )
        old, new = (sites.bases.reshape(n, LENGTH) for sites in simulate_pairs(design))
        nodes = {0: rng.integers(4, size=(n, SPACING), dtype=np.uint8)}
        nodes[0][:, :LENGTH] = new
        for near, far, length in steps:
            nodes[far] = nodes[near].copy()
            places = rng.integers(n * SPACING, size=round(length * n * SPACING))
            nodes[far].ravel()[places] ^= rng.choice(CHANGES, len(places))
            if near == 0:
                nodes[far][: n // 50, :LENGTH] = old[: n // 50]
        yield f"chr{chrom + 1}", [decode(nodes[leaf].ravel()) for leaf in tree.leaves]


def genome(count, tree):
    return (f">{chrom}\n{rows[0]}\n" for chrom, rows in chromosomes(count, tree))


def alignment(count, tree):
    for chrom, rows in chromosomes(count, tree):
        for at in range(0, len(rows[0]), SPACING):
            yield "a\n"
            for name, text in zip(tree.species, rows, strict=True):
                yield f"s {name}.{chrom} {at} {SPACING} + {len(text)} {text[at : at + SPACING]}\n"


def peaks(count, _tree):
    for i in range(count):
        start = i % PER_CHROM * SPACING
        yield f"chr{i // PER_CHROM + 1}\t{start}\t{start + LENGTH}\n"


def tree(_count, species_tree):
    yield format_newick(species_tree)


if __name__ == "__main__":
    given = options(__doc__, peaks=118_970, depth=0.08)
    species_tree = random_tree(SPECIES, given.depth)
    arguments = ["--focal", "sp0", "--branches", "all", "--no-progress"]
    for make in (peaks, genome, alignment, tree):
        path = given.work / f"{make.__name__}-{given.peaks}-{given.depth}"
        arguments += [f"--{make.__name__}", write_once(path, make, given.peaks, species_tree)]
    run = given.work / "peaks"
    clustersel("demo", "--no-progress", output=run)  # compiles most of the kernels
    print(f"{given.peaks:,} peaks:", clustersel("selection", *arguments, output=run))
    counts = pd.read_table(run / "branches.tsv", usecols=["substitutions"])["substitutions"]
    print(f"  {len(counts):,} tests of a site on a branch, with {counts.sum():,} substitutions")
    print(f"  {task_seconds(run, 'test') / len(counts) * 1e6:.0f} µs each, scoring included")
