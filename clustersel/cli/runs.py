"""The commands that act on a run folder."""

import json
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options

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
    for text in filter(None, (found.waiting, found.dashboard)):
        click.echo(text)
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
    from clustersel.cli import summaries

    found = clustersel.genes(run, motifs)
    if conservation:
        summaries.print_table(found["conservation"].to_series().reset_index())
    else:
        table: Any = found["occurrences"].stack(row=["motif", "gene"]).T
        table = table.to_pandas()
        summaries.print_table(table[table.any(axis=1)].reset_index())


@click.command(cls=options.FilesCommand)
@_run
@options.file("--motif-db", "Retention: known motifs, as JASPAR, MEME or TRANSFAC.")
@options.file(
    "--chip-peaks", "Retention: peak files, named like CTCF.K562.bed.", "BED...", multiple=True
)
@options.file("--genome", "The genome of those peaks.")
@options.file("--paralogs", "Retention: pairs of paralogous genes.")
@click.option("--top", type=int, help="Retention: motifs in each set.  [default: 231]")
@options.file("--variants", "Selection: a VCF or BCF, or a table of counts for each site.")
@click.option("--samples", metavar="A,B,...", callback=options.split_names, help="Of that VCF.")
@click.option("--min-frequency", type=float, help="Of the minor allele.  [default: any]")
@options.file("--signal", "Selection: binding intensities, besides the peaks' own.", "BED")
@options.file("--genes", "Selection: an annotation, or a table of each site's gene.")
@options.file("--expression", "A table of genes by samples, such as TPM.")
@options.file("--gene-sets", "Gene sets.", "GMT")
@options.file("--gene-map", "A table from the run's transcripts to the evidence's genes.")
@options.file("--chrom-aliases", "A chromAlias file or assembly report, for the evidence's names.")
@options.seed
def validate(run: Path, **settings: Any) -> None:
    """Check a finished run against whatever evidence is given, and renew its report."""
    for name in clustersel.validate(run, **options.given(settings)):
        click.echo(run / "validation" / f"{name}.tsv")


@click.command()
@_run
@click.option("--figures", type=click.Choice(["svg", "pdf"]), help="Write each to figures/ too.")
def report(run: Path, figures: Any) -> None:
    """Write a finished run's report.html again."""
    click.echo(clustersel.write_report(run, figures=figures))


COMMANDS = [status, resume, genes, validate, report]
