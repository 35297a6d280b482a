"""The commands that start a run."""

from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options, summaries
from clustersel.cli.options import choice, file, flag, given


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


@click.command(cls=options.ManyFiles)
@options.run_folder
@file("--peaks", "BED, narrowPeak or broadPeak, one file a sample.", "BED...", multiple=True)
@file("--genome", "The focal genome, as FASTA or 2bit.")
@file("--alignment", "MAF; or axt or chain files, the sister's first.", "FILE...", multiple=True)
@click.option("--focal", metavar="NAME", help="The species of the peaks.")
@click.option("--sister", metavar="NAME", help="Its closest relative in the alignment.")
@click.option("--outgroup", metavar="NAME", help="A more distant one.")
@file("--sister-genome", "The sister's genome, for an alignment given as chains.")
@file("--outgroup-genome", "The outgroup's.")
@file("--sister-peaks", "With the outgroup's, these class each site.", "BED...", multiple=True)
@file("--outgroup-peaks", "The outgroup's peaks.", "BED...", multiple=True)
@file("--sister-chain", "Lifts the sister's peaks to the focal genome.")
@file("--outgroup-chain", "Lifts the outgroup's.")
@file("--ancestors", "In place of peaks: the sites' ancestral sequences.", "FASTA")
@file("--derived", "Their present sequences, with the same names.", "FASTA")
@file("--positives", "Bound sequences to train on.  [default: the sites]", "FASTA")
@file("--negatives", "Unbound ones.  [default: matched in the genome, or shuffled]", "FASTA")
@file("--model", "A trained model, for --method paper.")
@file("--weights", "A table of k-mer weights, for --method paper.")
@choice("--method", ["calibrated", "paper"], "The test.")
@choice("--tail", ["upper", "lower"], "Whether p and q are for a gain or a loss of affinity.")
@choice(
    "--ascertainment",
    ["present", "absent", "none"],
    "Sites were chosen for binding that is present or absent in the derived sequence, or neither.",
)
@click.option("--draws", type=int, help="Random draws for each site.  [default: 10000]")
@click.option("--max-draws", type=int, help="The most for an extreme site.  [default: 10000000]")
@flag("--exclude-cpg", "Leave out substitutions that break or make a CpG.")
@flag("--exclude-adjacent", "Leave out substitutions that are next to another.")
@click.option("--transition-ratio", type=float, help="Fixed rates: a transition ÷ a transversion.")
@flag("--sister-control", "Run the same test on the sister's branch too.")
@flag("--regimes", "Test for stabilising and directional selection by likelihood too.")
@options.svm
@options.seed
@options.execution
def selection(output: Path, **settings: Any) -> None:
    """Test binding sites for positive selection on their affinity.

    Give --peaks, --genome, --alignment, --focal, --sister and --outgroup; or give --ancestors and
    --derived.
    """
    summaries.show(clustersel.run_selection(output=output, **given(settings)), output)


COMMANDS = [demo, ingest, retention, selection]
