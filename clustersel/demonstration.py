"""Both analyses, from simulated files to their results, set beside the planted answers."""

from typing import Any, Unpack

import numpy as np

from clustersel.analyses.retention import scan_and_report
from clustersel.analyses.selection import test_and_report
from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.engine.run import Run
from clustersel.formats.fasta import format_fasta
from clustersel.formats.files import PathLike
from clustersel.formats.newick import format_newick
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs
from clustersel.store.arrays import Store, Variable, Written
from clustersel.store.datasets import as_dataset
from clustersel.store.layouts import Demo, Retention, Selection

PLANTED = dict.fromkeys(["TGACGTCA", "CCAATCAG", "GGGCGGGG"], 5.0)
K = 8
BOUND_MOTIF = "ATTGCGCAAC"
SITES, SELECTED = 2000, 100


@as_dataset
def run_demo(*, output: PathLike, **execution: Unpack[Execution]) -> Store:
    """Simulate inputs in `output`, run both analyses there, and return truth beside estimate."""
    with open_run(
        output,
        "demo",
        parameters={},
        inputs={},
        products=["inputs", "retention", "selection", "results.zarr"],
        execution=execution,
    ) as run:
        run.step("simulate", lambda: _simulate(run))
        inputs = run.folder / "inputs"
        motifs = scan_and_report(
            inputs / "promoters.maf",
            tree=inputs / "species.nwk",
            output=run.folder / "retention",
            k=K,
            **execution,
        )
        sites = test_and_report(
            ancestors=inputs / "ancestors.fa",
            derived=inputs / "derived.fa",
            output=run.folder / "selection",
            **execution | {"performance_report": None},  # there is one file, and the scan has it
        )
        both = Store(run.folder / "results.zarr")
        run.step("compare", lambda: _compare(motifs, sites, both))
    return both


def _compare(motifs: Store, sites: Store, both: Store) -> Written:
    planted = list(map(motifs.read(Retention.MOTIF).tolist().index, PLANTED))
    columns: dict[Variable, Any] = {
        Demo.TRUE_S: list(PLANTED.values()),
        **{v: motifs.read(v)[planted] for v in (Retention.MOTIF, Retention.S, Retention.RANK)},
        Demo.SELECTED: np.arange(SITES) < SELECTED,
        **{v: sites.read(v) for v in (Selection.SITE, Selection.P, Selection.Q)},
    }
    return both.put(columns) + both.seal(list(columns), {"kind": "demo", "motifs": 4**K})


def _simulate(run: Run) -> Written:
    tree = random_tree(12, depth=0.15)
    promoters = Promoters(tree, 2000, 1000, PLANTED, 400, mutation=MAMMALIAN)
    peaks = Sites(motif_weights(BOUND_MOTIF), SITES, selected=SELECTED, peak_share=0.01)
    ancestors, derived = simulate_pairs(peaks)
    texts = {
        "species.nwk": [format_newick(tree) + "\n"],
        "promoters.maf": simulate_maf(promoters),
        "ancestors.fa": format_fasta(ancestors),
        "derived.fa": format_fasta(derived),
    }
    return [file for name, text in texts.items() for file in run.publish(f"inputs/{name}", text)]
