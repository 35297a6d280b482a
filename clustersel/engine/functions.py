"""The library's functions, made from classes of settings as the commands are.

A function takes the options as its arguments, checks their types, and accepts objects for files.
"""

import inspect
import re
import shutil
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING
from pathlib import Path
from typing import Any, TypeVar

from clustersel.engine.argument_types import checked, require_known
from clustersel.engine.objects import SavedObjects, describe_objects, naming_arguments
from clustersel.engine.options import (
    FILE_TYPES,
    Declared,
    Options,
    as_path,
    options_of,
    run_folder,
)
from clustersel.engine.request import FilesByName, Request
from clustersel.engine.temporary import is_temporary, temporary_folder
from clustersel.errors import InputError

Given = TypeVar("Given", bound=Options)
Result = TypeVar("Result")


def public_function(
    name: str, kind: type[Given], work: Callable[[Given], Result], returns: str
) -> Callable[..., Result]:
    """The function that takes the fields of `kind` as its arguments, and hands them to `work`."""

    def function(*positional: Any, **named: Any) -> Result:
        with settings_of_call(function, positional, named) as settings:
            return work(settings)

    declared = sorted(options_of(kind), key=lambda own: not own.option.is_argument)
    parameters = [
        inspect.Parameter(
            own.name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD
            if own.option.is_argument
            else inspect.Parameter.KEYWORD_ONLY,
            default=_default(kind, own),
            annotation=Any if own.option.takes or own.name == "run" else own.type,
        )
        for own in declared
    ]
    wrap = textwrap.TextWrapper(100, initial_indent=" " * 4, subsequent_indent=" " * 8).fill
    arguments = "\n".join(wrap(f"{own.name}: {_help(kind, own)}") for own in declared)
    text = f"{inspect.getdoc(kind)}\n\nArgs:\n{arguments}\n\nReturns:\n{wrap(returns)}\n"
    keywords = {flag: own.name for own in declared for flag in own.flags}
    function.__doc__ = re.sub(r"--[a-z-]+", lambda x: f"`{keywords.get(x[0], x[0])}`", text)
    function.__name__ = function.__qualname__ = name
    vars(function).update(__signature__=inspect.Signature(parameters), settings=kind)
    return function


@contextmanager
def settings_of_call(
    function: Any, positional: Sequence[Any], named: Mapping[str, Any], is_dry: bool = False
) -> Iterator[Any]:
    """Gives the settings that a call of a public function asks for.

    Objects are saved in the run's folder if the run or its workers will need them, and otherwise in
    a temporary one. Whatever a refused call has saved is removed. A dry call writes in no run.
    """
    kind, given = function.settings, _bind(function, positional, named)
    files = [own for own in options_of(kind) if own.type in (*FILE_TYPES, FilesByName)]
    for own in options_of(kind):
        if own.name in given and own not in files:
            given[own.name] = checked(own, given[own.name])
    scratch = temporary_folder()
    folder = _place_run(kind, given, scratch)
    is_remote = bool(given.get("cluster") or given.get("client"))
    if is_remote and is_temporary(folder):
        raise InputError(
            "A run without `output` is in a temporary folder, which the workers of `cluster` or "
            "`client` may not see. Give the run an `output` on a file system that they share."
        )
    is_run = issubclass(kind, Request)
    saved = SavedObjects(
        folder if not is_dry and (is_run or is_remote or kind.keeps_objects) else scratch
    )
    has_succeeded = False
    try:
        with naming_arguments(folder, scratch):
            for own in (own for own in files if own.name in given):
                given[own.name] = saved.paths(own, given[own.name])
            yield kind(**given)
        has_succeeded = True
    finally:
        if not (has_succeeded and kind.keeps_objects):
            saved.discard_unused()
        if not (has_succeeded and is_run and folder == scratch):
            shutil.rmtree(scratch, ignore_errors=True)


def _bind(function: Any, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments by name. None counts as not given, where the default is to have nothing."""
    signature = inspect.signature(function)
    require_known(function.__name__, named, signature.parameters)
    try:
        given = signature.bind(*positional, **named).arguments
    except TypeError as error:
        raise TypeError(f"{function.__name__}(): {error}") from None
    empty = {name for name, own in signature.parameters.items() if own.default in (None, ())}
    return {name: x for name, x in given.items() if x is not None or name not in empty}


def _place_run(kind: type[Options], given: dict[str, Any], scratch: Path) -> Path:
    """Settle the folder of the run that the call starts or asks about. Without one, `scratch`."""
    if "run" in given:
        given["run"] = folder = run_folder(given["run"]).absolute()
    elif issubclass(kind, Request):
        output = given.get("output", getattr(kind, "output", scratch))
        given["output"] = folder = as_path("output", output).absolute()
    else:
        folder = scratch
    return folder


def _may_be_temporary(kind: type[Options], own: Declared) -> bool:
    return issubclass(kind, Request) and own.name == "output" and own.default is MISSING


def _default(kind: type[Options], own: Declared) -> Any:
    if _may_be_temporary(kind, own):
        return None
    return inspect.Parameter.empty if own.default is MISSING else own.default


def _help(kind: type[Options], own: Declared) -> str:
    if _may_be_temporary(kind, own):
        return f"{own.option.help} The default is a temporary folder, which goes when Python ends."
    if own.name == "run":
        return f"{own.option.help} Or the Dataset that the run returned."
    return own.option.help + f" Give {describe_objects(own)}." * bool(own.option.takes)
