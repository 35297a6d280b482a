"""Keeping the warnings that a command gave, so that the report can repeat them."""

import json
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clustersel.engine.receipts import CHECKPOINTS, write_json

WARNINGS = Path(CHECKPOINTS, "warnings.json")

Message = tuple[int, str]  # a level of the module `logging`, and the text

_listeners: list[Callable[[logging.LogRecord], None]] = []


def _tell_listeners(record: logging.LogRecord) -> bool:
    for listener in _listeners.copy():
        listener(record)
    return True


logging.getLogger("clustersel").addFilter(_tell_listeners)


@contextmanager
def _listening_with(listener: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def listening() -> Iterator[list[Message]]:
    """Gives a list, to which every message that this thread logs is added."""
    heard, thread = list[Message](), threading.get_ident()

    def hear(record: logging.LogRecord) -> None:
        if record.thread == thread:
            heard.append((record.levelno, record.getMessage()))

    with _listening_with(hear):
        yield heard


def warnings_among(messages: Iterable[Message]) -> list[str]:
    return [text for level, text in messages if level >= logging.WARNING]


def read_warnings(folder: Path) -> list[str]:
    """Those of the run and of its checks, each once, in the order in which they came."""
    with suppress(FileNotFoundError, ValueError):
        return list(json.loads((folder / WARNINGS).read_bytes()))
    return []


@contextmanager
def keeping_warnings(folder: Path, first: Iterable[str] = ()) -> Iterator[None]:
    """Add to the folder's warnings as they come, since a resumed run does not give them again.

    `first` are some that were given before the folder was opened.
    """
    one_at_a_time = threading.Lock()

    def keep(message: str) -> None:
        with one_at_a_time, suppress(OSError):  # a full disk is reported by the work that it stops
            if message not in (kept := read_warnings(folder)):
                write_json(folder / WARNINGS, [*kept, message])

    def hear(record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            keep(record.getMessage())

    for message in first:
        keep(message)
    with _listening_with(hear):
        yield
