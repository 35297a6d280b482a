"""The failures that users are told about in one line, and the checks that raise them."""

from collections.abc import Collection, Iterable
from itertools import islice


class ClusterselError(Exception):
    """A failure whose message names the cause and the remedy. The command line exits with 1."""


class InputError(ClusterselError, ValueError):
    """A file or an option is wrong. The command line exits with 2."""


class ProfileError(InputError):
    """Where the run was to work is wrong, but the run itself is sound and keeps its checkpoints."""


def not_allowed(error: OSError) -> ClusterselError:
    """The error for a file that is whole, for all we know, but closed to this user."""
    return ClusterselError(
        f"You have no permission to read {error.filename}. Its owner can give it, with "
        "`chmod -R a+rX` or `g+rX` on the run's folder."
    )


def quote(text: str) -> str:
    """Users' text, made short and printable for a message."""
    shown = text if len(text) <= 60 else text[:57] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + '"'


def examples(names: Iterable[str], most: int = 5) -> str:
    """The first few names, quoted, for a message."""
    first = [quote(name) for name in islice(names, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])


def require_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value}; it must be from {low:,} to {high:,}.")


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {quote(str(value))}; choose from {', '.join(choices)}.")
