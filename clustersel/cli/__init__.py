"""The command line: it parses, calls the library and prints."""

import logging
import signal
import sys

import click

from clustersel import __version__
from clustersel.cli import analyses, clusters, models, runs
from clustersel.errors import ClusterselError, InputError

INTERRUPTED = 130


@click.group(
    commands=[*analyses.COMMANDS, *models.COMMANDS, *runs.COMMANDS, *clusters.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="clustersel")
def clustersel() -> None:
    """Find natural selection in regulatory DNA. Start with `clustersel demo`."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 for success, 2 for bad input or usage, 130 for an interrupt, and otherwise 1."""
    log, handler = logging.getLogger("clustersel"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    for stop in (signal.SIGTERM, signal.SIGHUP):  # end as for Ctrl-C, which cancels any jobs
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        status = clustersel.main(arguments, "clustersel", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted. Repeat the command to go on from its checkpoints.", err=True)
        status = INTERRUPTED
    except (ClusterselError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        status = 2 if isinstance(error, InputError) else 1
    finally:
        log.removeHandler(handler)
    sys.exit(status or 0)
