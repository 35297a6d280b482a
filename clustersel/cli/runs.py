"""The commands that act on a run folder."""

import json
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options, summaries

_run = click.argument("run", type=options.PATH)


@click.command()
@_run
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def status(run: Path, as_json: bool) -> None:
    """Show how far a run has come. It needs only the folder, so it works from any node."""
    found = clustersel.status(run)
    if as_json:
        click.echo(json.dumps(asdict(found), indent=1))
        return
    click.echo(f"{found.command}: {found.state}" + (f" ({found.driver})" if found.driver else ""))
    for stage in found.stages:
        click.echo(
            f"  {stage.name:<24} {stage.done / stage.partitions:>4.0%} of {stage.partitions}"
        )
    if found.seconds_left is not None:
        click.echo(f"About {timedelta(seconds=round(found.seconds_left))} left in this stage.")
    if found.jobs:
        click.echo("Jobs: " + ", ".join(f"{job.id} ({job.role})" for job in found.jobs))
    if found.dashboard:
        click.echo(found.dashboard)
    if found.state in ("failed", "stopped"):
        click.echo(found.error or "`clustersel resume` goes on from here.")


@click.command(cls=options.LongCommand)
@_run
@options.execution
def resume() -> Any:
    """Finish a run that stopped, or mend one whose files are damaged."""
    return clustersel.resume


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
