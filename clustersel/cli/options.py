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


def flag(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, is_flag=True, default=None, help=help)


def choice(name: str, choices: list[str], help: str) -> Callable[[Any], Any]:
    """The first choice is the library's default."""
    return click.option(name, type=click.Choice(choices), help=f"{help}  [default: {choices[0]}]")


class ManyFiles(click.Command):
    """Lets an option that may be repeated take several files, as a shell's wildcard gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {name for param in self.params if param.multiple for name in param.opts}
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                option = word.split("=")[0]
            elif option in repeatable and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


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
    file("--genes", "Keep the promoters of these genes: GTF, GFF, genePred or BED."),
    click.option("--upstream", type=int, help="The length of those promoters.  [default: 5000]"),
    file("--regions", "Or keep these regions.  [default: all that is aligned]", "BED"),
)

seed = click.option("--seed", type=int, help="Fixes everything that is random.  [default: 0]")

svm = together(
    click.option(
        "--kernel",
        metavar="NAME",
        help="gkm_cnt, gkm_estfull, gkm or wgkm: LS-GKM's -t 0, 1, 2 and 4.  [default: wgkm]",
    ),
    click.option("-l", type=int, help="The window's length, up to 12.  [default: 10]"),
    click.option("-k", type=int, help="Its informative positions.  [default: 7]"),
    click.option("-d", type=int, help="The most mismatches that count.  [default: 3]"),
    click.option("-C", "-c", "c", type=float, help="The cost of a margin error.  [default: 1]"),
    click.option("--positive-weight", type=float, help="The factor on C for positives."),
    flag("--one-strand", "Keep a k-mer and its reverse complement apart."),
)
