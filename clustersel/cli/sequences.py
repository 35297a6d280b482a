"""The commands that list or simulate sequences, and start no run."""

import sys
from typing import Any

import click

from clustersel.cli import options
from clustersel.selection.settings import SelectionSettings

_SITES = "peaks", "peak_width", "genome", "ancestors", "derived", "ascertainment"


@click.command(
    cls=options.FilesCommand, params=[options.shared_option(SelectionSettings, x) for x in _SITES]
)
@options.output("FILE", "The table to write; VCF if its name has .vcf; compressed if .gz.")
def variants(**settings: Any) -> None:
    """List every single substitution in the sites, to score for `selection --effects`.

    Add a column `effect`: the affinity with `alt` less that with `ref`.
    """
    from clustersel.selection.sites.variants import list_variants

    list_variants(**options.given(settings))


@click.command(params=[options.shared_option(SelectionSettings, "seed")])
@click.option("--replicates", type=int, help="For each selection coefficient.  [default: 20]")
def population(**settings: Any) -> None:
    """Simulate populations under selection, and print each one's estimate of s."""
    from clustersel.formats.table import format_frame
    from clustersel.simulate.population import simulate_population

    found = simulate_population(**options.given(settings))
    sys.stdout.writelines(format_frame(found["s"].to_series().reset_index()))
    click.echo(f"r = {found.attrs['correlation']:.3f}; Chen et al. (2013) found 0.678.", err=True)


COMMANDS = [variants, population]
