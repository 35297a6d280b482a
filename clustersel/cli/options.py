"""The commands' options, made from the classes of settings. Defaults belong to those classes."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, get_args

import click

from clustersel.engine.options import FILE_TYPES, Declared, Options, options_of
from clustersel.engine.request import FilesByName

PATH = click.Path(path_type=Path)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def file(name: str, help: str, metavar: str = "FILE", **settings: Any) -> Callable[[Any], Any]:
    return click.option(name, type=PATH, metavar=metavar, help=help, **settings)


def output(metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option("-o", "--output", type=PATH, metavar=metavar, required=True, help=help)


def shared_option(kind: type[Options], name: str) -> click.Parameter:
    """One option of a class of settings, for a command that takes only some of them."""
    return next(_parameter(own) for own in options_of(kind) if own.name == name)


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


class SettingsCommand(FilesCommand):
    """A command whose help and options are those of a class of settings, and any `further` ones."""

    def __init__(
        self,
        name: str,
        kind: type[Options],
        callback: Callable[..., None],
        further: Sequence[click.Parameter] = (),
    ):
        declared = [own for own in options_of(kind) if not own.option.in_library_only]
        arguments = (
            f"{own.name.upper()}: {own.option.help}" for own in declared if own.option.is_argument
        )
        text = "\n\n".join([inspect.getdoc(kind) or "", *arguments])
        super().__init__(
            name, callback=callback, params=[*map(_parameter, declared), *further], help=text
        )
        self.kind = kind


def run_file_option() -> click.Parameter:
    text, eager = "A YAML file of these options.", {"is_eager": True, "expose_value": False}
    return click.Option(
        ["--config"], type=PATH, metavar="FILE", help=text, callback=_read_config, **eager
    )


def _parameter(declared: Declared) -> click.Parameter:
    own, kind = declared.option, declared.type
    value_type: Any = next((x for x in (bool, int, float) if x in (kind, *get_args(kind))), str)
    value_type = PATH if kind in FILE_TYPES else value_type
    value_type = click.Choice(declared.choices) if declared.choices else value_type
    many = kind in (Sequence[Path], Sequence[str], FilesByName)
    if own.is_argument:
        return click.Argument(
            [declared.name],
            type=value_type,
            nargs=-1 if many else 1,
            required=declared.default is MISSING,
        )
    flags, text = list(declared.flags), own.help
    if value_type is bool:
        if declared.default is not False or declared.name == "progress":
            flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
        default = True if declared.name == "progress" else None  # a terminal wants it
        return click.Option([*flags, declared.name], is_flag=True, default=default, help=text)
    if declared.default not in (MISSING, None, ()):
        text += f"  [default: {declared.default}]"
    usual = "FILE" + "..." * many if value_type is PATH else "A,B,..." if own.parse else None
    return click.Option(
        [*flags, declared.name],
        type=value_type,
        metavar=own.metavar or usual,
        multiple=many,
        required=declared.default is MISSING,
        help=text,
    )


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
