"""The retention scan at the paper's size, against np.bincount over a 10-mer code for each base."""

import time

import numpy as np
from measure import clustersel, options, write_once

from clustersel.formats.newick import format_newick
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf


def bincount_floor(n_codes):
    codes = np.random.default_rng(0).integers(4**10, size=1 << 26)
    began = time.perf_counter()
    for start in range(0, n_codes, len(codes)):
        np.bincount(codes[: n_codes - start], minlength=4**10)
    return time.perf_counter() - began


def simulate(work, promoters, species, length=5000):
    """The tree and the MAF file."""
    tree, name = random_tree(species, depth=0.25), work / f"promoters{promoters}x{species}"
    return (
        write_once(name.with_suffix(".nwk"), lambda: format_newick(tree)),
        write_once(
            name.with_suffix(".maf"), lambda: simulate_maf(Promoters(tree, promoters, length))
        ),
    )


if __name__ == "__main__":
    given = options(__doc__, promoters=27_748, species=34)
    tree, maf = simulate(given.work, given.promoters, given.species)
    store, run = given.work / "store", given.work / "scan"
    clustersel("demo", "--no-progress", output=run)  # compiles the kernels
    print("ingest:", clustersel("ingest", maf, "--tree", tree, output=store))
    floor = bincount_floor(given.promoters * 5000 * given.species)
    print(f"bincount floor: {floor:.2f} s")
    cost = clustersel("retention", store, "--method", "paper", output=run)
    print(f"paper: {cost}, {cost.seconds / floor:.1f} times the floor")
