"""What a finished run found, in a few lines."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from clustersel.selection.sets.verdicts import (
    describe_branches,
    describe_samples,
    describe_scorer,
    describe_sets,
    describe_sites,
    read_rows,
)
from clustersel.sequence.statistics import SIGNIFICANT
from clustersel.store.arrays import Store, variables
from clustersel.store.layouts.alignment import SPECIES, Alignment
from clustersel.store.layouts.demo import Demo
from clustersel.store.layouts.retention import Assembled, AssembledNames, Mapped, Retention
from clustersel.store.layouts.selection import Selection

Facts = Mapping[str, Any]


def summarise(store: Path, folder: Path) -> Iterator[str]:
    """The lines that sum up a run's store. `folder` is the run's, as the user named it."""
    describe = {
        "alignment": _alignment,
        "demo": _demo,
        "model": _model,
        "retention": _retention,
        "selection": _selection,
    }
    facts = Store(store).attributes()
    yield from describe[facts["kind"]](Store(store), facts, folder)
    pages = (folder / place / "report.html" for place in ("", "retention", "selection"))
    yield from (f"Report: {page}" for page in pages if page.exists())


def _alignment(store: Store, facts: Facts, folder: Path) -> Iterator[str]:
    (species, positions), (regions,) = map(store.shape, (Alignment.BASES, Alignment.REGION_START))
    yield (
        f"{folder} holds {species} species at {positions:,} positions of {facts['reference']}, "
        f"in {regions:,} regions."
    )


def _model(_store: Store, facts: Facts, folder: Path) -> Iterator[str]:
    yield from _training(facts)
    if area := facts.get("roc_area"):
        weak = " So weak a model cannot show selection." if area < 0.6 else ""
        yield f"  The area under the held-out ROC curve is {area:.3f}.{weak}"
    yield f"The model, of {facts['support_vectors']:,} support vectors, is in {folder}."


def _training(facts: Facts) -> Iterator[str]:
    kind = "shuffled negatives" if facts["shuffled"] else "negatives"
    yield f"Trained on {facts['positives']:,} positives and {facts['negatives']:,} {kind}."
    if match := facts.get("matching"):
        yield (
            f"  {match['within_tolerance']:,} negatives match their peak's GC content to 0.02 and "
            f"its repeats to 0.05 (mean differences {match['mean_gc_difference']:.3f} and "
            f"{match['mean_repeat_difference']:.3f})."
        )


def _retention(results: Store, facts: Facts, folder: Path) -> Iterator[str]:
    import pandas as pd

    from clustersel.retention.strands import distinct_ranks

    every = results.read(Retention.RANK)
    rank = distinct_ranks(every, facts)
    paired = "" if rank is every else " Each stands for its reverse complement too."
    yield (
        f"Estimated s for {np.sum(rank > 0):,} of {len(rank):,} motifs, from "
        f"{results.shape(SPECIES)[0]} species aligned to {facts['reference']}, "
        f"at rate {facts['rate']:.4g}.{paired}"
    )
    if results.has(Retention.Q):
        yield f"{np.sum(results.read(Retention.Q)[rank > 0] < 0.05):,} are retained with q < 0.05."
    if rank.max() > 0:
        best = pd.read_table(folder / "motifs.tsv", nrows=min(every.max(), 10))
        best = best[best["rank"].isin(every[(rank > 0) & (rank <= 5)])]
        shown = best.filter(["motif", "rank", "s", "occurrences", "s_low", "q"])
        yield shown.to_string(index=False, float_format="{:.3g}".format)
    if results.has(Assembled.MOTIF):
        layout = [*variables(Assembled), *variables(AssembledNames)]
        table = pd.DataFrame(results.table(layout, "assembled_")).sort_values("p", kind="stable")
        held = table[table["q"] < SIGNIFICANT]
        yield (
            f"Assembled {len(table)} motifs, of which {len(held)} hold on the held-out regions "
            f"with q < {SIGNIFICANT}. They are in {folder / 'assembled.tsv'}."
        )
        if len(held):
            shown = held.filter(["motif", "s", "s_low", "s_high", "q", "known_motif", "known_p"])
            yield shown.head(10).to_string(index=False, float_format="{:.3g}".format)
    if results.has(Mapped.MOTIF) and len(copies := results.read(Mapped.COPIES)):
        yield (
            f"{len(copies)} significant motifs have {copies.sum():,} copies, of which "
            f"{results.read(Mapped.CALLED).sum():,} are likelier than not to be retained. See "
            f"{folder / 'mapped.tsv'}, occurrences.tsv and target_genes.tsv."
        )
    yield f"Every motif is in {folder / 'motifs.tsv'}."


def _selection(results: Store, facts: Facts, folder: Path) -> Iterator[str]:
    if "positives" in facts:
        yield from _training(facts)
    yield from map(describe_scorer, read_rows(results, "scorers"))
    yield from chain(*describe_sets(results))
    yield describe_sites(results)
    for status, count in Counter(results.read(Selection.STATUS).tolist()).most_common():
        if status != "tested":
            yield f"  not tested, {status}: {count:,}"
    for paragraph in describe_branches(results):
        yield f"{paragraph} Each branch's answers are in {folder / 'sets.tsv'}."
    for paragraph in describe_samples(results):
        yield f"{paragraph} Every comparison is in {folder / 'contrasts.tsv'}."
    yield f"Every site is in {folder / 'sites.tsv'}."


def _demo(found: Store, facts: Facts, folder: Path) -> Iterator[str]:
    import pandas as pd

    yield f"\nRetention: motifs that were planted in the promoters, among {facts['motifs']:,}"
    table = pd.DataFrame(found.table([Retention.MOTIF, Demo.TRUE_S, Retention.S, Retention.RANK]))
    yield table.to_string(index=False, float_format="{:.2f}".format)
    yield "Copies that arose by chance are neutral, so s lies between 1 and the planted value."
    yield "\nSelection: peaks with q < 0.05"
    for label, selected in (("under selection", True), ("neutral", False)):
        q = found.read(Selection.Q)[found.read(Demo.SELECTED) == selected]
        yield f"  {label:<16} {np.sum(q < 0.05):>4} of {len(q):,}"
    yield from chain(*describe_sets(Store(folder / "selection" / "results.zarr")))
    yield f"\nThe inputs and both runs are in {folder}."
