"""Options that several commands share. Defaults belong to the library, so none is set here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def file(name: str, help: str, metavar: str = "FILE", **settings: Any) -> Callable[[Any], Any]:
    return click.option(name, type=PATH, metavar=metavar, help=help, **settings)


def output(metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", type=PATH, metavar=metavar, required=True, help=help)


def _split_names(_context: click.Context, _option: click.Parameter, value: str | None) -> Any:
    return value and [name.strip() for name in value.split(",") if name.strip()]


run_folder = output("RUN", "The run folder. An interrupted run there is resumed.")

execution = together(
    click.option("--workers", type=int, help="Threads to use.  [default: one for each core]"),
    click.option("--progress/--no-progress", default=True, help="Show progress on standard error."),
)

alignment = together(
    click.argument("alignment", type=PATH, nargs=-1, required=True),
    click.option(
        "--species",
        metavar="A,B,...",
        callback=_split_names,
        help="The species to use.  [default: all that are aligned]",
    ),
    click.option(
        "--reference",
        metavar="NAME",
        help="The species that the others are compared with.  [default: the first row's]",
    ),
)
