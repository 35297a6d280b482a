"""The commands that start a run."""

from typing import Any

import click

import clustersel
from clustersel.cli import options
from clustersel.cli.options import choice, file, flag, given


@click.command(cls=options.LongCommand)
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
def demo() -> Any:
    """Run both analyses on simulated data with known answers."""
    return clustersel.run_demo


@click.command(cls=options.LongCommand)
@file("--tree", "A Newick tree with branch lengths.", required=True)
@options.output("STORE", "The folder of the store.")
@options.alignment
@options.execution
def ingest() -> Any:
    """Turn MAF files into an alignment store, to scan more than once."""
    return clustersel.ingest


@click.command(cls=options.LongCommand)
@file("--tree", "A Newick tree with branch lengths. A store has its own.")
@options.run_folder
@choice("--method", ["calibrated", "paper"], "The estimator.")
@click.option("-k", type=int, help="The motifs' length, from 4 to 12.  [default: 10]")
@file("--motifs", "Scan these in place of k-mers: IUPAC strings, or JASPAR, MEME or TRANSFAC.")
@click.option(
    "--threshold",
    type=float,
    help="The least relative score of a matrix's words.  [default: 0.85]",
)
@options.alignment
@click.option("--rate", type=float, help="The substitution rate.  [default: by parsimony]")
@flag("--mask-repeats", "Leave out what is lower case in the reference.")
@flag("--both-strands", "Pool each motif with its reverse complement.")
@click.option(
    "--clade",
    "clades",
    metavar="[NAME=]A,B|all",
    multiple=True,
    help="Give s within the clade of these species too. May be repeated.",
)
@click.option("--assemble/--no-assemble", default=None, help="Join the best k-mers into motifs.")
@choice("--gap-filter", ["pair", "all"], "For --method paper: the species that a segment needs.")
@options.seed
@options.execution
def retention() -> Any:
    """Estimate the purifying selection on every k-mer.

    ALIGNMENT is MAF files, or one store from `clustersel ingest`.
    """
    return clustersel.run_retention


@click.command(cls=options.LongCommand)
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
def selection() -> Any:
    """Test binding sites for positive selection on their affinity.

    Give --peaks, --genome, --alignment, --focal, --sister and --outgroup; or give --ancestors and
    --derived.
    """
    return clustersel.run_selection


@click.command()
@click.option("--replicates", type=int, help="For each selection coefficient.  [default: 20]")
@options.seed
def population(**settings: Any) -> None:
    """Simulate populations under selection, and print each one's estimate of s."""
    from clustersel.cli import summaries

    found = clustersel.simulate_population(**given(settings))
    summaries.print_table(found["s"].to_series().reset_index())
    click.echo(f"r = {found.attrs['correlation']:.3f}; Chen et al. (2013) found 0.678.", err=True)


COMMANDS = [demo, ingest, retention, selection, population]
