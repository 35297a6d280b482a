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
    """Turn alignment files into a store, to scan more than once."""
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

    ALIGNMENT is MAF or axt files, an aligned FASTA file for each gene, or one store from
    `clustersel ingest`.
    """
    return clustersel.run_retention


_peak_width = click.option(
    "--peak-width", type=int, help="Make every peak this wide, around its summit or its middle."
)
_ascertainment = click.option(
    "--ascertainment",
    metavar="[present|none]",
    help="present: the sites were chosen in the focal species, and the test runs backward in time. "
    "none: they were chosen in another, and it runs forward.  [default: present]",
)


@click.command(cls=options.LongCommand)
@options.run_folder
@file("--peaks", "BED, narrowPeak or broadPeak, one file a sample.", "BED...", multiple=True)
@click.option(
    "--factor",
    "factors",
    metavar="NAME=BED,...",
    multiple=True,
    help="In place of --peaks: one factor's samples. May be repeated.",
)
@_peak_width
@file("--genome", "The focal genome, as FASTA or 2bit.")
@file("--alignment", "MAF; or axt or chain files, the sister's first.", "FILE...", multiple=True)
@options.chrom_aliases
@click.option("--focal", metavar="NAME", help="The species of the peaks.")
@click.option("--sister", metavar="NAME", help="Its closest relative in the alignment.")
@click.option("--outgroup", metavar="NAME", help="A more distant one.")
@file("--tree", "In place of those two: a rooted Newick tree of the species to use.")
@click.option(
    "--branches",
    metavar="all|NAME,...",
    callback=options.split_names,
    help="Test these branches of the tree too: species, labels, or A+B for their ancestor's.",
)
@file("--sister-genome", "The sister's genome, for an alignment given as chains.")
@file("--outgroup-genome", "The outgroup's.")
@file("--sister-peaks", "With the outgroup's, these class each site.", "BED...", multiple=True)
@file("--outgroup-peaks", "The outgroup's peaks.", "BED...", multiple=True)
@file("--sister-chain", "Lifts the sister's peaks to the focal genome.")
@file("--outgroup-chain", "Lifts the outgroup's.")
@file("--ancestors", "In place of peaks: the sites' ancestral sequences.", "FASTA")
@file("--derived", "Their present sequences, with the same names.", "FASTA")
@file("--positives", "Bound sequences to learn from.  [default: the sites]", "FASTA")
@file("--negatives", "Unbound ones.  [default: matched in the genome, or shuffled]", "FASTA")
@file("--motif", "Score with a matrix, in place of learning a scorer from the sites.")
@click.option("--motif-name", metavar="NAME", help="The matrix to use, if that file has several.")
@file("--model", "Or with a trained gkm-SVM: a store, or LS-GKM's text.")
@file("--weights", "Or with a table of k-mer weights.")
@file("--effects", "Or with a table of single-base effects; see `clustersel variants`.")
@file("--motif-db", "Known motifs, to name what was learned.")
@click.option(
    "--min-roc-area", type=float, help="Below it, a scorer does not fit a sample.  [default: 0.6]"
)
@choice("--method", ["calibrated", "paper"], "The test.")
@choice("--tail", ["upper", "lower"], "Whether p and q are for a gain or a loss of affinity.")
@_ascertainment
@click.option("--draws", type=int, help="For --method paper: draws for a site.  [default: 10000]")
@click.option("--max-draws", type=int, help="The most for an extreme site.  [default: 10000000]")
@flag("--exclude-cpg", "Leave out substitutions that break or make a CpG.")
@flag("--exclude-adjacent", "Leave out substitutions that are next to another.")
@click.option("--transition-ratio", type=float, help="Fixed rates: a transition ÷ a transversion.")
@flag("--sister-control", "Report the same test on the sister's branch too.")
@flag("--regimes", "Test for stabilising and directional selection by likelihood too.")
@options.svm
@options.seed
@options.execution
def selection() -> Any:
    """Test binding sites for positive selection on their affinity.

    Give --peaks or --factor, with --genome, --alignment and --focal, and either --tree or --sister
    and --outgroup. Or give --ancestors and --derived.
    """
    return clustersel.run_selection


@click.command(cls=options.FilesCommand)
@options.output("FILE", "The table to write; VCF if its name has .vcf; compressed if .gz.")
@file("--peaks", "BED, narrowPeak or broadPeak.", "BED...", multiple=True)
@_peak_width
@file("--genome", "Their genome, as FASTA or 2bit.")
@file("--ancestors", "In place of peaks: the sites' ancestral sequences.", "FASTA")
@file("--derived", "Their present sequences.", "FASTA")
@_ascertainment
def variants(**settings: Any) -> None:
    """List every single substitution in the sites, to score for `selection --effects`.

    Add a column `effect`: the affinity with `alt` less that with `ref`.
    """
    clustersel.list_variants(**given(settings))


@click.command()
@click.option("--replicates", type=int, help="For each selection coefficient.  [default: 20]")
@options.seed
def population(**settings: Any) -> None:
    """Simulate populations under selection, and print each one's estimate of s."""
    from clustersel.cli import summaries

    found = clustersel.simulate_population(**given(settings))
    summaries.print_table(found["s"].to_series().reset_index())
    click.echo(f"r = {found.attrs['correlation']:.3f}; Chen et al. (2013) found 0.678.", err=True)


COMMANDS = [demo, ingest, retention, selection, variants, population]
