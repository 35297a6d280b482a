"""Both analyses, from simulated files to their results, set beside the planted answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.engine.plan import Needs, Plan, step
from clustersel.engine.publish import publish
from clustersel.engine.request import Request
from clustersel.formats.fasta import format_fasta
from clustersel.formats.newick import format_newick
from clustersel.retention.settings import RetentionSettings
from clustersel.selection.settings import SelectionSettings
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import Promoters, random_tree, simulate_maf
from clustersel.simulate.settings import DemoSettings
from clustersel.simulate.sites import Sites, motif_weights, simulate_pairs
from clustersel.store.arrays import Store, Variable, Written
from clustersel.store.layouts.demo import Demo
from clustersel.store.layouts.retention import Retention
from clustersel.store.layouts.selection import Selection

PLANTED = dict.fromkeys(["TGACGTCA", "CCAATCAG", "GGGCGGGG"], 5.0)
K = 8
BOUND_MOTIF = "ATTGCGCAAC"
SITES, SELECTED = 2000, 100


def plan_demo(settings: DemoSettings, run: Callable[[Request], Path]) -> Plan:
    """Simulate inputs, have `run` carry out both analyses, and store truth beside estimate."""
    folder, inputs, execution = settings.output, settings.output / "inputs", settings.execution
    scan = RetentionSettings(
        alignment=[inputs / "promoters.maf"],
        tree=inputs / "species.nwk",
        output=folder / "retention",
        k=K,
        **execution,
    )
    test = SelectionSettings(
        ancestors=inputs / "ancestors.fa",
        derived=inputs / "derived.fa",
        output=folder / "selection",
        **execution,
    )
    test = replace(test, performance_report=None)  # there is one file, and the scan has it

    def analyse() -> None:
        run(scan)
        run(test)

    stores = [Store(own.output / "results.zarr") for own in (scan, test, settings)]
    needs = Needs(1, 2e8, 1e8)  # of the whole demonstration
    stages = [
        step("simulate", partial(_simulate, folder), needs=lambda: needs, then=analyse),
        step("compare", partial(_compare, *stores), after=["simulate"]),
    ]
    return Plan(
        settings, stages, ["inputs", "retention", "selection", "results.zarr"], stores[-1].path
    )


def _compare(motifs: Store, sites: Store, both: Store) -> Written:
    planted = list(map(motifs.read(Retention.MOTIF).tolist().index, PLANTED))
    columns: dict[Variable, Any] = {
        Demo.TRUE_S: list(PLANTED.values()),
        **{v: motifs.read(v)[planted] for v in (Retention.MOTIF, Retention.S, Retention.RANK)},
        Demo.SELECTED: np.arange(SITES) < SELECTED,
        **{v: sites.read(v) for v in (Selection.SITE, Selection.P, Selection.Q)},
    }
    return both.put(columns) + both.seal(list(columns), {"kind": "demo", "motifs": 4**K})


def _simulate(folder: Path) -> Written:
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
    return [publish(folder, f"inputs/{name}", text) for name, text in texts.items()]
