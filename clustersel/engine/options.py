"""Options that are declared once, as the fields of a frozen dataclass.

A field's name, type, default and help give the command's option, the function's keyword, the key in
a run file and the stored parameter.
"""

import os
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args, get_origin

from clustersel.engine.datasets import is_dataset, store_of
from clustersel.errors import InputError, require_choice, require_range

PathLike = str | os.PathLike[str]
FILE_TYPES = (Path, Path | None, Sequence[Path])

Takes = Literal[
    "intervals", "genes", "sequences", "motifs", "tree", "alignment", "store", "model", "weights",
    "effects", "expression", "gene_sets", "pairs", "name_map", "site_genes", "site_counts",
]  # fmt: skip
"""The kinds of object that the library takes in place of a file. `objects` describes each."""


class WrongTypeError(InputError, TypeError):
    """An argument of a library function is of a type that it does not take."""


@dataclass(frozen=True)
class Option:
    """How one field is shown to users, and what it accepts."""

    help: str
    within: tuple[float, float] | None = None  # the least and the greatest value
    flags: tuple[str, ...] = ()  # on the command line; the default is made from the field's name
    metavar: str | None = None  # what the command's help calls the value
    parse: Callable[[Any], Any] | None = None  # turns what a user gave into the field's value
    is_argument: bool = False  # whether the command takes it without a flag
    in_library_only: bool = False
    takes: Takes | None = None  # the kind of object that may stand for the file


@dataclass(frozen=True)
class Declared:
    """One field of a class of options."""

    name: str
    type: Any
    default: Any  # MISSING if the option is required
    option: Option

    @property
    def flags(self) -> tuple[str, ...]:
        dashes = "-" if len(self.name) == 1 else "--"
        return self.option.flags or (dashes + self.name.replace("_", "-"),)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()


def option(default: Any, help: str, **shown: Any) -> Any:
    """Declare a field. `shown` are the other fields of `Option`. MISSING makes it required."""
    declared = Option(help, **shown)
    return field(default=default, kw_only=not declared.is_argument, metadata={"option": declared})


def options_of(kind: type) -> Iterator[Declared]:
    """The fields of a class of options: its own first, and then those that it inherits."""
    by_name = {own.name: own for own in fields(kind)}
    for owner in kind.__mro__:
        for name in getattr(owner, "__annotations__", ()):
            if own := by_name.pop(name, None):
                yield Declared(name, own.type, own.default, own.metadata["option"])


def as_paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    """One path or several as a list. They are absolute, since workers start in other folders."""
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(path).absolute() for path in paths]


def wrong_type(argument: str, wanted: str, value: Any) -> WrongTypeError:
    is_plain = value is None or isinstance(value, str | int | float | list | tuple)
    shown = " ".join(reprlib.repr(value).split()) if is_plain else f"a {type(value).__name__}"
    return WrongTypeError(f"`{argument}` takes {wanted}, and got {shown}.")


def as_path(argument: str, value: Any, wanted: str = "a path") -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(argument, wanted, value)
    return Path(value)


def run_folder(run: Any) -> Path:
    """The folder of a run, from its path or from the whole Dataset that the run returned."""
    if not is_dataset(run):
        return as_path("run", run, "a run's folder, or the Dataset that the run returned")
    from clustersel.engine.record import RECORD

    store = store_of(run, "run")
    return store if (store / RECORD).is_file() else store.parent


def callable_name(function: Callable[..., Any]) -> str:
    """The name of a user's function, for messages and for the record of a run."""
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def split_names(given: str | Sequence[str]) -> list[str] | None:
    """The names in a list, or in a text with commas between them; None if there is none."""
    names = (given if isinstance(given, str) else ",".join(given)).split(",")
    return [name.strip() for name in names if name.strip()] or None


@dataclass(frozen=True)
class Options:
    """Fields made by `option`. Whatever form a user gives a value in, it gets the field's type."""

    keeps_objects: ClassVar[bool] = False
    """Whether a query leaves the objects that it was given in the run's folder."""

    def __post_init__(self) -> None:
        for declared in options_of(type(self)):
            if (value := getattr(self, declared.name)) is None:
                continue
            if declared.option.parse:
                value = declared.option.parse(value)
            elif declared.type == Sequence[Path]:
                value = as_paths(value)
            elif declared.type in FILE_TYPES:
                value = Path(value).absolute()
            object.__setattr__(self, declared.name, value)

    def check(self) -> None:
        """Refuse a value that is out of range. Subclasses add the rules that join options."""
        for declared in options_of(type(self)):
            value = getattr(self, declared.name)
            if declared.choices:
                require_choice(declared.flags[0], value, declared.choices)
            if declared.option.within and value is not None:
                require_range(declared.flags[0], value, *declared.option.within)
