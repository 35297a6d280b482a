"""The commands that concern a batch scheduler."""

from pathlib import Path
from typing import Any

import click

from clustersel.cli import options
from clustersel.cli.long_commands import COMMANDS as LONG
from clustersel.errors import InputError
from clustersel.runs.requests import as_request


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="COMMAND ARGUMENTS...", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def submit(context: click.Context, words: tuple[str, ...]) -> None:
    """Run a long command's driver as a batch job, so that you can log out.

    The command needs --cluster. With --jobs 0 the driver's own job does all the work. A driver
    that nears its wall time queues another, which resumes.

    \b
    clustersel submit retention a.maf --tree a.nwk -o run --cluster slurm --jobs 20
    """
    from clustersel.runs.submission import submit_run

    name = next((word for word in words if word in LONG), None)
    if name is None:
        raise InputError(
            f"Give one of the commands {', '.join(map(str, LONG))}, and its arguments."
        )
    command, rest = LONG[name], list(words)
    rest.remove(name)
    settings = options.given(command.make_context(name, rest, context).params)
    if "cluster" not in settings or settings.pop("dry_run"):
        raise InputError("submit needs --cluster, and cannot be a --dry-run.")
    kind: Any = command.kind
    job = submit_run(as_request(kind(**settings)))
    folder = settings.get("output") or settings["run"]
    click.echo(f"Submitted job {job}. Follow it with `clustersel status {folder}`.")


@click.command()
@click.argument("run", type=options.PATH)
def cancel(run: Path) -> None:
    """End a run's driver and every one of its jobs. Finished work is kept."""
    from clustersel.runs import submission

    click.echo(f"Cancelled {len(submission.cancel(run))} jobs.")


@click.command()
@click.option("--cluster", metavar="PROFILE", required=True, help="The profile to check.")
@options.file("--folder", "Where your runs will be.  [default: here]", "FOLDER")
@click.option("--wait", type=float, help="Seconds that the job may queue.  [default: 600]")
def doctor(**settings: Any) -> None:
    """Check a cluster profile with one small job."""
    from clustersel.engine.clusters.doctor import doctor as examine

    examine(**options.given(settings))
    click.echo("The profile works.")


COMMANDS = [submit, cancel, doctor]
