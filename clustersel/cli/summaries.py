"""What a finished run found, in a few lines."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import xarray as xr


def show(results: "xr.Dataset", folder: Path) -> None:
    describe = {
        "alignment": _alignment,
        "demo": _demo,
        "retention": _retention,
        "selection": _selection,
    }
    click.echo("\n".join(describe[results.attrs["kind"]](results, folder)))


def _alignment(store: "xr.Dataset", folder: Path) -> Iterator[str]:
    yield (
        f"{folder} holds {store.sizes['species']} species at {store.sizes['position']:,} "
        f"positions of {store.attrs['reference']}, in {store.sizes['region']:,} regions."
    )


def _retention(results: "xr.Dataset", folder: Path) -> Iterator[str]:
    rank = results["rank"].to_numpy()
    yield (
        f"Estimated s for {(rank > 0).sum():,} of {len(rank):,} motifs, from "
        f"{results.sizes['species']} species at rate {results.attrs['rate']:.4g}."
    )
    top = results[["rank", "s", "occurrences"]].isel(motif=(rank > 0) & (rank <= 5))
    yield top.to_dataframe().sort_values("rank").reset_index().to_string(index=False)
    yield f"Every motif is in {folder / 'motifs.tsv'}."


def _selection(results: "xr.Dataset", folder: Path) -> Iterator[str]:
    statuses = Counter(results["status"].to_numpy().tolist())
    p, q = results["p"].to_numpy(), results["q"].to_numpy()
    yield (
        f"Tested {statuses.pop('tested', 0):,} of {len(p):,} sites: {(p < 0.01).sum():,} have "
        f"P < 0.01, and {(q < 0.05).sum():,} have q < 0.05."
    )
    for status, count in statuses.most_common():
        yield f"  not tested, {status}: {count:,}"
    yield f"Every site is in {folder / 'sites.tsv'}."


def _demo(found: "xr.Dataset", folder: Path) -> Iterator[str]:
    yield f"\nRetention: motifs that were planted in the promoters, among {found.attrs['motifs']:,}"
    table = found[["true_s", "s", "rank"]].to_dataframe().reset_index()
    yield table.to_string(index=False, float_format="{:.2f}".format)
    yield "\nSelection: sites with P < 0.01"
    for label, selected in (("under selection", True), ("neutral", False)):
        p = found["p"].to_numpy()[found["selected"].to_numpy() == selected]
        yield f"  {label:<16} {(p < 0.01).sum():>4} of {len(p):,}"
    yield f"\nThe inputs and both runs are in {folder}."
