"""The commands that act on a run folder."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from clustersel.cli import options
from clustersel.retention.settings import GeneQuery, OccurrenceQuery
from clustersel.validation.settings import Evidence

_run = click.argument("run", type=options.PATH)


@click.command()
@_run
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
@click.option("--watch", is_flag=True, help="Keep it up to date until the run ends.")
def status(run: Path, as_json: bool, watch: bool) -> None:
    """Show how far a run has come. Where the scheduler answers, it also tells why a job waits."""
    from clustersel.engine.status import ENDS, describe_status
    from clustersel.engine.status import status as status_of

    shown, began = "", time.monotonic()
    while True:
        found = status_of(run)
        text = json.dumps(asdict(found), indent=1) if as_json else "\n".join(describe_status(found))
        if text != shown:
            if watch:
                click.clear()  # which does nothing unless this is a terminal
            click.echo(shown := text)
        if not watch or found.state in ENDS:
            return
        # Without a driver each look asks the scheduler, which resents frequent questions.
        time.sleep(min(1 + (time.monotonic() - began) / 10, 3 if found.driver else 30))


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


def _occurrences(**given: Any) -> None:
    from clustersel.formats.table import format_table
    from clustersel.retention.occurrences.query import find_occurrences

    found = find_occurrences(OccurrenceQuery(**options.given(given)))
    table = found.summary_columns() if given["output"] else found.names.columns(found.rows)
    sys.stdout.writelines(format_table(table))


def _validate(**given: Any) -> None:
    from clustersel.runs.checks import check_run

    for name in check_run(Evidence(**options.given(given))):
        click.echo(given["run"] / "validation" / f"{name}.tsv")


_CONSERVATION = "Print P(in a species | in the reference) in place of the genes."
genes = options.SettingsCommand(
    "genes", GeneQuery, _genes, [click.Option(["--conservation"], is_flag=True, help=_CONSERVATION)]
)
occurrences = options.SettingsCommand("occurrences", OccurrenceQuery, _occurrences)
validate = options.SettingsCommand("validate", Evidence, _validate)


@click.command()
@_run
@click.option(
    "--figures", type=click.Choice(["png", "svg", "pdf"]), help="Write each to figures/ too."
)
def report(run: Path, figures: Any) -> None:
    """Write a finished run's report.html again."""
    from clustersel.runs.checks import write_report

    click.echo(write_report(run, figures=figures))


_figure = click.option(
    "-o", "--output", type=options.PATH, required=True, help="The figure: .png, .svg or .pdf."
)


@click.command()
@_run
@click.argument("name", metavar="SITE")
@_figure
def site(run: Path, name: str, output: Path) -> None:
    """Draw one site of a selection run.

    The figure has its alignment, the motif, each substitution's effect and its null. SITE is a
    name in sites.tsv, or a peak's.
    """
    from clustersel.runs.checks import draw_site, save_figure

    save_figure(draw_site(run, name), output)
    click.echo(output)


@click.command()
@_run
@click.argument("name", metavar="MOTIF")
@_figure
def motif(run: Path, name: str, output: Path) -> None:
    """Draw one motif of a retention run.

    The figure has its logo and s, and where on the tree and in promoters it is retained. MOTIF is
    an assembled motif's letters or known name, a given motif's name, or a k-mer.
    """
    from clustersel.runs.checks import draw_motif, save_figure

    save_figure(draw_motif(run, name), output)
    click.echo(output)


COMMANDS = [status, genes, occurrences, validate, report, site, motif]
