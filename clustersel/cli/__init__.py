"""The command line: it parses, calls the library and prints."""

import sys

import click

from clustersel import __version__
from clustersel.cli import clusters, long_commands, models, runs, sequences
from clustersel.runs.console import exit_status_of


@click.group(
    commands=[
        *long_commands.COMMANDS.values(),
        *(command for own in (sequences, models, runs, clusters) for command in own.COMMANDS),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="clustersel")
def clustersel() -> None:
    """Find natural selection in regulatory DNA. Start with `clustersel demo`."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 for success, 2 for bad input or usage, 130 for an interrupt, and otherwise 1."""

    def work() -> int | None:
        try:
            status: int | None = clustersel.main(arguments, "clustersel", standalone_mode=False)
        except click.ClickException as error:
            error.show()
            return error.exit_code
        except click.Abort:
            raise KeyboardInterrupt from None
        return status

    sys.exit(exit_status_of(work))
