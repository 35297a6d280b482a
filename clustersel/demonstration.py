"""Both analyses, from simulated files to their results, set beside the planted answers."""

from typing import Unpack

import numpy as np
import xarray as xr

from clustersel.engine.cluster import Execution
from clustersel.engine.run import Run, open_run
from clustersel.finished import run_retention, run_selection
from clustersel.formats.fasta import format_fasta
from clustersel.formats.files import PathLike
from clustersel.formats.newick import format_newick
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs
from clustersel.store.arrays import Written

PLANTED = dict.fromkeys(["TGACGTCA", "CCAATCAG", "GGGCGGGG"], 5.0)
BOUND_MOTIF = "ATTGCGCAAC"
SITES, SELECTED = 2000, 100


def run_demo(*, output: PathLike, **execution: Unpack[Execution]) -> xr.Dataset:
    """Simulate inputs in `output`, run both analyses there, and return truth beside estimate."""
    with open_run(
        output,
        "demo",
        parameters={},
        inputs={},
        products=["inputs", "retention", "selection"],
        execution=execution,
    ) as run:
        run.step("simulate", lambda: _simulate(run))
        inputs = run.folder / "inputs"
        motifs = run_retention(
            inputs / "promoters.maf",
            tree=inputs / "species.nwk",
            output=run.folder / "retention",
            k=8,
            **execution,
        )
        sites = run_selection(
            ancestors=inputs / "ancestors.fa",
            derived=inputs / "derived.fa",
            output=run.folder / "selection",
            max_draws=200_000,
            **execution | {"performance_report": None},  # there is one file, and the scan has it
        )
    found = motifs[["s", "rank"]].sel(motif=list(PLANTED))
    found = found.assign(
        true_s=("motif", list(PLANTED.values())), selected=("site", np.arange(SITES) < SELECTED)
    )
    found = found.assign(p=sites["p"], q=sites["q"])
    found.attrs = {"kind": "demo", "motifs": motifs.sizes["motif"]}
    return found


def _simulate(run: Run) -> Written:
    tree = random_tree(12, depth=0.15)
    peaks = Sites(motif_weights(BOUND_MOTIF), SITES, selected=SELECTED, peak_share=0.01)
    ancestors, derived = simulate_pairs(peaks)
    texts = {
        "species.nwk": [format_newick(tree) + "\n"],
        "promoters.maf": simulate_maf(
            Promoters(tree, 2000, 1000, PLANTED, 400, mutation=MAMMALIAN)
        ),
        "ancestors.fa": format_fasta(ancestors),
        "derived.fa": format_fasta(derived),
    }
    return [file for name, text in texts.items() for file in run.publish(f"inputs/{name}", text)]
