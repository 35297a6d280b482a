"""The commands that start or resume a run."""

from functools import partial
from typing import Any

import click

from clustersel.cli.options import SettingsCommand, given, run_file_option
from clustersel.engine.request import Request
from clustersel.runs.requests import SETTINGS, Resumption, as_request, plan_of, run


def _start(kind: type[Request | Resumption], /, dry_run: bool, **options: Any) -> None:
    settings = kind(**given(options))
    request = as_request(settings)
    if dry_run:
        from clustersel.runs.forecast import describe_forecast, forecast_of

        lines = describe_forecast(forecast_of(plan_of(request)))
    else:
        store = run(request)
        from clustersel.report.summaries import summarise

        lines = summarise(store, options.get("output") or options.get("run") or request.output)
    click.echo("\n".join(lines))


def _command(name: str, kind: type[Request | Resumption]) -> SettingsCommand:
    text = "Print the job script and the plan, with the memory and the disk that it needs."
    dry_run = click.Option(["--dry-run"], is_flag=True, help=text)
    return SettingsCommand(name, kind, partial(_start, kind), [run_file_option(), dry_run])


COMMANDS = {
    name: _command(name, kind) for name, kind in (SETTINGS | {"resume": Resumption}).items()
}
