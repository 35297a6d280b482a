"""What a finished run found, in a few lines."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from clustersel.estimates import Forecast


def show(results: "xr.Dataset", folder: Path) -> None:
    describe = {
        "alignment": _alignment,
        "demo": _demo,
        "model": _model,
        "retention": _retention,
        "selection": _selection,
    }
    click.echo("\n".join(describe[results.attrs["kind"]](results, folder)))
    for page in [*folder.glob("report.html"), *sorted(folder.glob("*/report.html"))]:
        click.echo(f"Report: {page}")


def show_forecast(forecast: "Forecast") -> None:
    if forecast.job_script:
        click.echo(f"Each job's script:\n\n{forecast.job_script}")
    partitions = ", ".join(f"{stage} {count:,}" for stage, count in forecast.partitions.items())
    click.echo(f"Partitions, estimated from the sizes of the inputs: {partitions or 'a few'}")
    click.echo(f"Memory: about {forecast.memory_per_thread / 1e9:.1f} GB for each core")
    click.echo(f"Disk: about {forecast.disk / 1e9:.1f} GB")


def print_table(table: "pd.DataFrame") -> None:
    from clustersel.formats.table import format_table

    sys.stdout.writelines(format_table({name: table[name].to_numpy() for name in table}))


def _alignment(store: "xr.Dataset", folder: Path) -> Iterator[str]:
    yield (
        f"{folder} holds {store.sizes['species']} species at {store.sizes['position']:,} "
        f"positions of {store.attrs['reference']}, in {store.sizes['region']:,} regions."
    )


def _model(model: "xr.Dataset", folder: Path) -> Iterator[str]:
    yield from _training(model.attrs)
    yield f"The model, of {model.attrs['support_vectors']:,} support vectors, is in {folder}."


def _training(facts: Mapping[str, Any]) -> Iterator[str]:
    kind = "shuffled negatives" if facts["shuffled"] else "negatives"
    yield f"Trained on {facts['positives']:,} positives and {facts['negatives']:,} {kind}."
    if match := facts.get("matching"):
        yield (
            f"  {match['within_tolerance']:,} negatives match their peak's GC content to 0.02 and "
            f"its repeats to 0.05 (mean differences {match['mean_gc_difference']:.3f} and "
            f"{match['mean_repeat_difference']:.3f})."
        )
    if area := facts.get("roc_area"):
        weak = " So weak a model cannot show selection." if area < 0.6 else ""
        yield f"  The area under the held-out ROC curve is {area:.3f}.{weak}"


def _retention(results: "xr.Dataset", folder: Path) -> Iterator[str]:
    rank = results["rank"].to_numpy()
    yield (
        f"Estimated s for {(rank > 0).sum():,} of {len(rank):,} motifs, from "
        f"{results.sizes['species']} species at rate {results.attrs['rate']:.4g}."
    )
    if "q" in results:
        yield f"{int((results['q'] < 0.05).sum()):,} are retained with q < 0.05."
    columns = [name for name in ("rank", "s", "occurrences", "s_low", "q") if name in results]
    if rank.max() > 0:
        top = results[columns].isel(motif=(rank > 0) & (rank <= 5)).to_dataframe()
        yield (
            top.sort_values("rank")
            .reset_index()
            .to_string(index=False, float_format="{:.3g}".format)
        )
    if results.sizes.get("assembled"):
        held = results["assembled_motif"].to_numpy()[results["assembled_q"].to_numpy() < 0.05]
        yield f"Assembled motifs that hold on the held-out regions: {', '.join(held) or 'none'}."
    yield f"Every motif is in {folder / 'motifs.tsv'}."


def _selection(results: "xr.Dataset", folder: Path) -> Iterator[str]:
    if "positives" in results.attrs:
        yield from _training(results.attrs)
    statuses = Counter(results["status"].to_numpy().tolist())
    p, q = results["p"].to_numpy(), results["q"].to_numpy()
    yield (
        f"Tested {statuses.pop('tested', 0):,} of {len(p):,} sites: {(p < 0.01).sum():,} have "
        f"P < 0.01, and {(q < 0.05).sum():,} have q < 0.05."
    )
    for status, count in statuses.most_common():
        yield f"  not tested, {status}: {count:,}"
    if results["set_sites"][0]:
        upper, lower = (float(results[f"set_p_{tail}"][0]) for tail in ("upper", "lower"))
        yield f"As a set: P = {upper:.2g} for a gain of affinity, and {lower:.2g} for a loss."
    yield f"Every site is in {folder / 'sites.tsv'}."


def _demo(found: "xr.Dataset", folder: Path) -> Iterator[str]:
    yield f"\nRetention: motifs that were planted in the promoters, among {found.attrs['motifs']:,}"
    table = found[["true_s", "s", "rank"]].to_dataframe().reset_index()
    yield table.to_string(index=False, float_format="{:.2f}".format)
    yield "Copies that arose by chance are neutral, so s lies between 1 and the planted value."
    yield "\nSelection: peaks with P < 0.05"
    for label, selected in (("under selection", True), ("neutral", False)):
        p = found["p"].to_numpy()[found["selected"].to_numpy() == selected]
        yield f"  {label:<16} {(p < 0.05).sum():>4} of {len(p):,}"
    yield f"\nThe inputs and both runs are in {folder}."
