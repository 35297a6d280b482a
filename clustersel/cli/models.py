"""The commands that use a gkm-SVM."""

import sys
from pathlib import Path

import click

from clustersel.cli import options


@click.command()
@click.argument("model", type=options.PATH)
@options.output("FILE", "The text to write; compressed if its name ends in .gz.")
def export(model: Path, output: Path) -> None:
    """Write a model as LS-GKM's text."""
    from clustersel.scorers.gkm import predict

    predict.export(model, output=output)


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


COMMANDS = [export, score, weights]
