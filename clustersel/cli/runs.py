"""The commands that act on a run folder."""

import json
import sys
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from clustersel.cli import options
from clustersel.retention.settings import GeneQuery
from clustersel.validation.settings import Evidence

_run = click.argument("run", type=options.PATH)


@click.command()
@_run
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def status(run: Path, as_json: bool) -> None:
    """Show how far a run has come. It needs only the folder, so it works from any node."""
    from clustersel.engine.status import status as status_of

    found = status_of(run)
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
    for text in filter(None, (found.waiting, found.dashboard)):
        click.echo(text)
    if found.state in ("failed", "stopped"):
        click.echo(found.error or "`clustersel resume` goes on from here.")


def _genes(conservation: bool, **given: Any) -> None:
    from clustersel.formats.table import format_frame
    from clustersel.retention.genes import find_genes

    found = find_genes(GeneQuery(**options.given(given)))
    if conservation:
        table = found["conservation"].to_series().reset_index()
    else:
        stacked: Any = found["occurrences"].stack(row=["motif", "gene"]).T.to_pandas()
        table = stacked[stacked.any(axis=1)].reset_index()
    sys.stdout.writelines(format_frame(table))


def _validate(**given: Any) -> None:
    from clustersel.runs.checks import check_run

    for name in check_run(Evidence(**options.given(given))):
        click.echo(given["run"] / "validation" / f"{name}.tsv")


_CONSERVATION = "Print P(in a species | in the reference) in place of the genes."
genes = options.SettingsCommand(
    "genes", GeneQuery, _genes, [click.Option(["--conservation"], is_flag=True, help=_CONSERVATION)]
)
validate = options.SettingsCommand("validate", Evidence, _validate)


@click.command()
@_run
@click.option("--figures", type=click.Choice(["svg", "pdf"]), help="Write each to figures/ too.")
def report(run: Path, figures: Any) -> None:
    """Write a finished run's report.html again."""
    from clustersel.runs.checks import write_report

    click.echo(write_report(run, figures=figures))


COMMANDS = [status, genes, validate, report]
