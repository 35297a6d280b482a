"""The commands that start a run."""

from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options, summaries
from clustersel.cli.options import file, given


@click.command()
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="RUN",
    default="clustersel-demo",
    show_default=True,
    help="The folder for the data and both runs.",
)
@options.execution
def demo(output: Path, **settings: Any) -> None:
    """Run both analyses on simulated data with known answers."""
    summaries.show(clustersel.run_demo(output=output, **given(settings)), output)


@click.command()
@file("--tree", "A Newick tree with branch lengths.", required=True)
@options.output("STORE", "The folder of the store.")
@options.alignment
@options.execution
def ingest(output: Path, **settings: Any) -> None:
    """Turn MAF files into an alignment store, to scan more than once."""
    summaries.show(clustersel.ingest(output=output, **given(settings)), output)


@click.command()
@file("--tree", "A Newick tree with branch lengths. A store has its own.")
@options.run_folder
@click.option("--method", type=click.Choice(["paper"]), required=True, help="The estimator.")
@click.option("-k", type=int, help="The motifs' length, from 4 to 12.  [default: 10]")
@options.alignment
@click.option("--rate", type=float, help="The substitution rate.  [default: by parsimony]")
@click.option(
    "--gap-filter",
    type=click.Choice(["pair", "all"]),
    help="A segment must be 90% aligned in the pair compared, or in all species.  [default: pair]",
)
@options.execution
def retention(output: Path, **settings: Any) -> None:
    """Estimate the purifying selection on every k-mer.

    ALIGNMENT is MAF files, or one store from `clustersel ingest`.
    """
    summaries.show(clustersel.run_retention(output=output, **given(settings)), output)


@click.command()
@file("--ancestors", "The sites' ancestral sequences.", "FASTA", required=True)
@file("--derived", "Their present sequences, with the same names.", "FASTA", required=True)
@file("--model", "An LS-GKM model.")
@file("--weights", "A table of k-mer weights, in place of a model.")
@options.run_folder
@click.option("--method", type=click.Choice(["paper"]), required=True, help="The test.")
@click.option(
    "--tail",
    type=click.Choice(["upper", "lower"]),
    help="Whether p and q are for a gain or a loss of affinity.  [default: upper]",
)
@click.option("--draws", type=int, help="Random draws for each site.  [default: 10000]")
@click.option("--max-draws", type=int, help="The most for an extreme site.  [default: 10000000]")
@click.option("--seed", type=int, help="Fixes the random draws.  [default: 0]")
@options.execution
def selection(output: Path, **settings: Any) -> None:
    """Test binding sites for positive selection on their affinity."""
    summaries.show(clustersel.run_selection(output=output, **given(settings)), output)


COMMANDS = [demo, ingest, retention, selection]
