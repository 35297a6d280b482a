"""Why s follows a word's abundance in the fungal promoters: the real alignment beside controls."""

import shutil
from unittest.mock import patch

import numpy as np
import zarr
from measure import DATA, options

from clustersel import ingest, run_retention
from clustersel.formats.newick import parse_newick
from clustersel.retention.calibrated.abundance import Abundance
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.simulate.mutation import Mutation
from clustersel.simulate.promoters import _mutate_along

FOLDER = DATA / "fungal_promoters"


def scan(work, bases):
    """The 8-mers of the store in `work`, with these bases in place of its own."""
    for name in ("changed", "scan"):
        shutil.rmtree(work / name, ignore_errors=True)
    shutil.copytree(work / "store", work / "changed")
    zarr.open_array(work / "changed/bases").with_config({"write_empty_chunks": True})[:] = bases
    found = run_retention(work / "changed", k=8, assemble=False, report=False, output=work / "scan")
    return found[["s_unshrunk", "occurrences"]].to_dataframe()


def correlations(work, bases):
    """Of s with the count, without the baseline's term for abundance and with it."""
    with patch.object(Abundance, "bounded", lambda _, features: features[:-1]):
        without = scan(work, bases)
    seen = (found.query("occurrences >= 20") for found in (without, scan(work, bases)))
    return " and ".join(f"{found.corr('spearman').iloc[0, 1]:.2f}" for found in seen)


def evolved_neutrally(bases, tree, reference, rng):
    """The real reference as the root, which keeps its words' abundance, with the real gaps."""
    nodes = np.tile(bases[reference] & 3, (len(tree.names), 1))
    free, rates = np.ones(bases.shape[1]), Mutation(transition=4.0).rates()
    for node in range(len(nodes) - 2, -1, -1):
        nodes[node] = nodes[tree.parents[node]]
        _mutate_along(nodes[node], free, tree.lengths[node : node + 1], len(free), rates, rng)
    return np.where(bases & STATE < UNKNOWN, bases & ~np.uint8(STATE) | nodes[tree.leaves], bases)


def swapped_columns(bases, reference, rng):
    """Columns change places with others whose reference has the same triplet."""
    row = np.minimum(bases[reference] & STATE, UNKNOWN).astype(int)
    contexts = 25 * np.roll(row, 1) + 5 * row + np.roll(row, -1)
    swapped = np.empty_like(bases)
    swapped[:, np.argsort(contexts)] = bases[:, np.argsort(contexts + rng.random(len(row)))]
    return swapped


if __name__ == "__main__":
    work, rng = options(__doc__).work / "abundance", np.random.default_rng(0)
    maf, tree = FOLDER / "Ztritici.13way.upstream1000.maf.gz", FOLDER / "13way.phyloFit.nh"
    store = ingest(maf, tree=tree, output=work / "store")
    bases, tree = store["bases"].values, parse_newick(store.attrs["tree"], "")
    reference = tree.species.index(store.attrs["reference"])
    for name, changed in {
        "the real alignment": bases,
        "the same sequence, evolved neutrally": evolved_neutrally(bases, tree, reference, rng),
        "columns swapped within triplets": swapped_columns(bases, reference, rng),
    }.items():
        print(f"{name}: {correlations(work, changed)}")
