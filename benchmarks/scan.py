"""The retention scan at the paper's size, against an earlier commit and against a floor.

The floor is np.bincount over a 10-mer code for each base.
"""

import time
from functools import partial

import numpy as np
import xarray as xr
from measure import as_of, clustersel, options, write_once

from clustersel.formats.newick import format_newick
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import ALU, Promoters, random_tree, simulate_maf


def bincount_floor(n_codes):
    codes = np.random.default_rng(0).integers(4**10, size=1 << 26)
    began = time.perf_counter()
    for start in range(0, n_codes, len(codes)):
        np.bincount(codes[: n_codes - start], minlength=4**10)
    return time.perf_counter() - began


PLANTED = dict.fromkeys(["ATGACGTCAT", "TCTGATTGGC", "GCGCATGCGC", "TTTAAATAAA"], 4.0)


def simulate(work, promoters, species):
    """The tree and the MAF file."""
    tree, name = random_tree(species, depth=0.25), work / f"promoters{promoters}x{species}"
    design = Promoters(tree, promoters, 5000, PLANTED, mutation=MAMMALIAN, regional=0.4, repeat=ALU)
    newick = write_once(name.with_suffix(".nwk"), format_newick, tree)
    return newick, write_once(name.with_suffix(".maf"), simulate_maf, design)


def calibration(run):
    table = (
        xr.open_zarr(run / "results.zarr")[["s_unshrunk", "p", "q", "rank", "occurrences"]]
        .to_dataframe()
        .rename(columns={"s_unshrunk": "s"})
    )
    ends = (f"^{motif[2:]}|{motif[:-2]}$|{motif[1:-1]}" for motif in PLANTED)
    neutral = table[~table.index.str.contains("|".join(ends))]  # nor shifted by a base or two
    seen = neutral[neutral["occurrences"] >= 20]
    medians = seen.groupby(seen.index.str.contains("CG"))["s"].median()
    print(f"  median s: {medians[True]:.3f} with a CpG, {medians[False]:.3f} without")
    print(
        f"  rank correlation with the count: {seen['s'].corr(seen['occurrences'], 'spearman'):.3f}"
    )
    print(f"  P < 0.01: {np.mean(seen['p'] < 0.01):.2%}; q < 0.05: {np.sum(neutral['q'] < 0.05)}")
    print(
        "  best rank in the repeat: "
        f"{min(table['rank'][ALU[i : i + 10]] for i in range(len(ALU) - 9))}"
    )
    print(table.loc[list(PLANTED)].to_string())


def against_commit(given, maf, tree, variants):
    """Time the scan of a store at an earlier commit, and then now with each list of options."""
    run, (small_tree, small) = given.work / "scan", simulate(given.work, 200, 4)
    scan = partial(clustersel, "retention", "--no-progress", output=run)

    def stored(version):
        store = maf.with_suffix(f".{version}.zarr")
        clustersel("ingest", maf, "--tree", tree, "--no-progress", "-o", store)
        for method in {"calibrated", *(["paper"] * any("paper" in own for own in variants))}:
            scan(small, "--tree", small_tree, "--method", method)  # compiles the kernels
        return store

    with as_of(given.commit, given.work):
        then = scan(stored(given.commit))
    print(f"{given.commit}: {then}")
    store = stored("now")
    for variant in variants:
        cost = scan(store, *variant)
        print(f"now {variant}: {cost}, {then.seconds / cost.seconds:.2f} times as fast")
    return run


if __name__ == "__main__":
    given = options(__doc__, promoters=27_748, species=34, commit="55ef0af")
    tree, maf = simulate(given.work, given.promoters, given.species)
    print(f"bincount floor: {bincount_floor(given.promoters * 5000 * given.species):.2f} s")
    calibration(against_commit(given, maf, tree, [["--method", "paper"], ["--no-assemble"], []]))
