"""Options that several commands share. Defaults belong to the library, so none is set here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import clustersel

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


class FilesCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An option of files takes several, as a shell's wildcard gives them."""
        repeatable = {
            name
            for param in self.params
            if param.multiple and param.type is PATH
            for name in param.opts
        }
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                option = word.split("=")[0]
            elif option in repeatable and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


class LongCommand(FilesCommand):
    """Calls the library's function for a run with the options that were given, and sums it up."""

    @property
    def function(self) -> Any:
        assert self.callback
        return self.callback()

    def invoke(self, ctx: click.Context) -> None:
        from clustersel.cli import summaries

        settings = given(ctx.params)
        if settings.pop("dry_run", False):
            summaries.show_forecast(clustersel.forecast(self.function, **settings))
        else:
            folder = settings.get("output") or settings["run"]
            summaries.show(self.function.__wrapped__(**settings), folder)


def split_names(_context: click.Context, _option: click.Parameter, value: str | None) -> Any:
    return value and [name.strip() for name in value.split(",") if name.strip()]


def _read_config(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    """A run file's keys are the command's options. Its paths are relative to itself."""
    if path is None:
        return
    from clustersel.formats.settings_file import read_settings, require_known

    options = [param for param in context.command.params if param.expose_value]
    known = {opt.lstrip("-").replace("_", "-"): param for param in options for opt in param.opts}
    settings, context.default_map = read_settings(path), {}
    require_known(settings, known, path)
    for key, value in settings.items():
        param, values = known[key], value if isinstance(value, list) else [value]
        is_path = param.type is PATH or (key == "cluster" and (path.parent / str(value)).is_file())
        texts = [str(path.parent / str(v) if is_path else v) for v in values if v is not None]
        if key == "factor":
            texts = [_factor_beside(path.parent, text) for text in texts]
        many = param.multiple or param.nargs < 0
        if texts:
            context.default_map[str(param.name)] = texts if many else ",".join(texts)


def _factor_beside(folder: Path, text: str) -> str:
    """A value of --factor, with its files taken as relative to a folder."""
    name, _, files = text.partition("=")
    return f"{name}=" + ",".join(str(folder / file) for file in files.split(",") if file)


run_folder = output("RUN", "The run folder. An interrupted run there is resumed.")

execution = together(
    click.option("--workers", type=int, help="Threads to use.  [default: one for each core]"),
    click.option("--cluster", metavar="PROFILE", help="slurm, pbs, torque, or a YAML profile."),
    click.option("--jobs", type=int, help="Batch jobs to keep running.  [default: 4]"),
    file(
        "--config",
        "A YAML file of these options.",
        callback=_read_config,
        is_eager=True,
        expose_value=False,
    ),
    flag("--dry-run", "Print the job script, the partitions, and the memory and disk needed."),
    click.option("--dashboard/--no-dashboard", default=None, help="[default: on a cluster only]"),
    file("--performance-report", "Write Dask's performance report."),
    click.option("--report/--no-report", default=None, help="End an analysis with report.html."),
    click.option("--progress/--no-progress", default=True, help="Show progress on standard error."),
)

chrom_aliases = file(
    "--chrom-aliases",
    "A chromAlias file or assembly report, if the inputs' chromosome names differ.",
)

alignment = together(
    click.argument("alignment", type=PATH, nargs=-1, required=True),
    click.option(
        "--species",
        metavar="A,B,...",
        callback=split_names,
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
    chrom_aliases,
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
