"""A hash of all that a kernel is compiled from, as this process holds it.

No file is read, since a file may have changed since it was imported. The hash is of what numba
itself reads: the function's bytecode, the values that it names, and the same of all that it calls.
So it does not matter by which form of import a value came.
"""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

_STATES: defaultdict[FunctionType, set[Any]] = defaultdict(set)  # all that each was seen to be


def fingerprint(function: Callable[..., Any]) -> str | None:
    """Take a kernel's Python function and give its hash, or None if it must not be cached.

    That is so if a value cannot be hashed, or if one has changed within this process, as by a
    reload: callees that are already compiled would still hold the old value.
    """
    digest = hashlib.sha256()
    functions: list[Any] = [function]
    for each in functions:  # the list grows, by each callee once
        callees: list[FunctionType] = []
        names = sorted(_names(each.__code__))
        cells = [cell.cell_contents for cell in each.__closure__ or ()]
        parts = (
            each.__code__,
            each.__defaults__,
            cells,
            vars(each),
            _among(each.__globals__, names),
        )
        try:
            own = hashlib.sha256(repr(_describe(parts, names, callees)).encode()).digest()
        except (pickle.PicklingError, TypeError, AttributeError):
            return None
        _STATES[each].add((own, *callees))
        if len(_STATES[each]) > 1:
            return None
        functions += [callee for callee in dict.fromkeys(callees) if callee not in functions]
        digest.update(own + repr([functions.index(callee) for callee in callees]).encode())
    return digest.hexdigest()


def _names(code: CodeType) -> Iterator[str]:
    """Give the names of the globals and attributes that this code and its inner functions use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _among(space: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Give the entries of a namespace that have these names."""
    return {name: space[name] for name in names if name in space}


def _describe(value: Any, names: list[str], callees: list[FunctionType]) -> Any:
    """Give a value in a form that prints alike in every process, and add its functions to
    `callees`. Of the package's modules, only the attributes in `names` count."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    ours = str(home).partition(".")[0] == "clustersel"
    parts: Any
    match value:
        case ModuleType() if ours:  # a name is followed once, since modules may name each other
            return [
                (name, _describe(part, [other for other in names if other != name], callees))
                for name, part in _among(vars(value), names).items()
            ]
        case ModuleType():
            return home, vars(value).get("__version__")
        case CodeType():
            parts = [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names]
            parts += [value.co_varnames, value.co_freevars, value.co_argcount, value.co_flags]
        case tuple() | list():
            parts = [getattr(value, "_fields", None), *value]
        case dict():
            parts = value.items()
        case frozenset():
            parts = sorted(value, key=repr)
        case EnumType():
            parts = [(member.name, member.value) for member in list[Any](value)]
        case type() if hasattr(value, "_fields"):
            parts = [home, value.__qualname__, value._fields, vars(value).get("_field_defaults")]
        case None | int() | float() | str() | bytes():
            return repr(value)
        case _ if (ours and isinstance(value, FunctionType)) or _is_numbas(value):
            callees.append(getattr(value, "__wrapped__", value))
            return "callee"
        case _:
            return hashlib.sha256(pickle.dumps(value, protocol=4)).digest()
    return type(value).__name__, [_describe(part, names, callees) for part in parts]


def _is_numbas(value: Any) -> bool:
    """Tell whether a value is a kernel or an intrinsic, either of which wraps a function."""
    return type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__")
