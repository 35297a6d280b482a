"""The commands that act on a run folder."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options, summaries

_run = click.argument("run", type=options.PATH)


@click.command()
@_run
def status(run: Path) -> None:
    """Show how far a run has come."""
    found = clustersel.status(run)
    click.echo(f"{found.command}: {found.state}" + (f" ({found.driver})" if found.driver else ""))
    for stage in found.stages:
        click.echo(f"  {stage.name:<20} {stage.done}/{stage.partitions}")
    if found.seconds_left is not None:
        click.echo(f"About {timedelta(seconds=round(found.seconds_left))} left in this stage.")
    if found.state in ("failed", "stopped"):
        click.echo(found.error or "`clustersel resume` goes on from here.")


@click.command()
@_run
@options.execution
def resume(run: Path, **settings: Any) -> None:
    """Finish a run that stopped, or mend one whose files are damaged."""
    summaries.show(clustersel.resume(run, **options.given(settings)), run)


@click.command()
@_run
@click.argument("motifs", nargs=-1, required=True)
@options.flag("--conservation", "Print P(in a species | in the reference) in place of the genes.")
def genes(run: Path, motifs: tuple[str, ...], conservation: bool) -> None:
    """Print which genes of a retention run hold motifs, and how often in each species."""
    found = clustersel.genes(run, motifs)
    if conservation:
        summaries.print_table(found["conservation"].to_series().reset_index())
    else:
        table = found["occurrences"].stack(row=["motif", "gene"]).T.to_pandas()
        summaries.print_table(table[table.any(axis=1)].reset_index())


COMMANDS = [status, resume, genes]
