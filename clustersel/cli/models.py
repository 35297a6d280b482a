"""The commands that train and use a gkm-SVM."""

import sys
from pathlib import Path
from typing import Any

import click

import clustersel
from clustersel.cli import options


@click.command(cls=options.LongCommand)
@options.file("--positives", "Bound sequences.", "FASTA", required=True)
@options.file("--negatives", "Unbound ones.  [default: shuffles of the positives]", "FASTA")
@options.output("MODEL", "The folder of the model store.")
@options.svm
@click.option("--folds", type=int, help="Cross-validate too, in this many folds.")
@options.file("--fold-file", "Or in these: a name first and a fold last on each line.")
@options.seed
@options.execution
def train() -> Any:
    """Train a gkm-SVM."""
    return clustersel.train


@click.command()
@click.argument("model", type=options.PATH)
@options.output("FILE", "The text to write; compressed if its name ends in .gz.")
def export(model: Path, output: Path) -> None:
    """Write a model as LS-GKM's text."""
    clustersel.export(model, output=output)


@click.command()
@click.argument("fasta", type=options.PATH)
@options.file("--model", "A model store, or LS-GKM's text.", required=True)
def score(fasta: Path, model: Path) -> None:
    """Print each sequence's name and score."""
    from clustersel.formats.table import format_table
    from clustersel.scorers.gkm.predict import score_file

    names, scores = score_file(fasta, model)
    sys.stdout.writelines(format_table({"name": names, "score": scores}))


@click.command()
@click.argument("model", type=options.PATH)
@options.output("FILE", "The table to write; compressed if its name ends in .gz.")
def weights(model: Path, output: Path) -> None:
    """Write a model's k-mer weights, as deltaSVM tools read them."""
    from clustersel.scorers.gkm.predict import export_weights

    export_weights(model, output)


COMMANDS = [train, export, score, weights]
