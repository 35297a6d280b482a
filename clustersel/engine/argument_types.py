"""Checking the types of a library call's arguments against the options' declarations."""

import difflib
import numbers
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, get_args

from clustersel.engine.options import Declared, PathLike, wrong_type

_PLAIN: dict[type, tuple[Any, str]] = {
    bool: (bool, "True or False"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "a string"),
}


def require_known(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a misspelt keyword, and name the likeliest right one."""
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, 1)
            advice = f"Did you mean `{close[0]}`?" if close else f"It takes {', '.join(known)}."
            raise TypeError(f"{function}() has no argument `{name}`. {advice}")


def checked(declared: Declared, value: Any) -> Any:
    """The value of an option that is no file, with NumPy's types turned into Python's."""
    name, members = declared.name, (declared.type, *get_args(declared.type))
    if name == "client" and not hasattr(value, "submit"):
        raise wrong_type(name, "a distributed.Client", value)
    if declared.type == PathLike | None:
        if not isinstance(value, str | os.PathLike):
            raise wrong_type(name, "a name or a path", value)
        return value
    if Sequence[str] in members:
        return _names(name, value)
    kind = str if declared.choices else next((x for x in _PLAIN if x in members), None)
    if kind is None:
        return value
    plain = value.item() if getattr(value, "shape", None) == () else value
    if kind is int and isinstance(plain, float) and plain.is_integer():  # such as 1e6
        plain = int(plain)
    accepted, wanted = _PLAIN[kind]
    if not isinstance(plain, accepted) or (isinstance(plain, bool) and kind is not bool):
        raise wrong_type(name, " or ".join(map(repr, declared.choices)) or wanted, value)
    return plain


def _names(name: str, value: Any) -> Any:
    """A string, or the strings of a list, an array, an index or a coordinate."""
    plain = value.to_numpy() if hasattr(value, "to_numpy") else value
    plain = plain.tolist() if hasattr(plain, "tolist") else plain
    if isinstance(plain, str):
        return plain
    if isinstance(plain, Iterable) and not isinstance(plain, Mapping | bytes):
        listed = list(plain)
        if all(isinstance(own, str) for own in listed):
            return sorted(listed) if isinstance(plain, set | frozenset) else listed
    raise wrong_type(name, "a string or a list of strings", value)
