"""Keeping the warnings that a command gave, so that the report can repeat them."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clustersel.engine.receipts import CHECKPOINTS, write_json

WARNINGS = Path(CHECKPOINTS, "warnings.json")


def read_warnings(folder: Path) -> list[str]:
    """Those of the run and of its checks, each once, in the order in which they came."""
    with suppress(FileNotFoundError, ValueError):
        return list(json.loads((folder / WARNINGS).read_bytes()))
    return []


@contextmanager
def keeping_warnings(folder: Path) -> Iterator[None]:
    """Add to the folder's warnings as they come, since a resumed run does not give them again."""
    log, keeper = logging.getLogger("clustersel"), _Keeper(folder)
    log.addHandler(keeper)
    try:
        yield
    finally:
        log.removeHandler(keeper)


class _Keeper(logging.Handler):
    def __init__(self, folder: Path):
        super().__init__(logging.WARNING)
        self._folder = folder

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in (kept := read_warnings(self._folder)):
            with suppress(OSError):  # a full disk is reported by the work that it stops
                write_json(self._folder / WARNINGS, [*kept, message])
        handlers = logging.getLogger("clustersel").handlers + logging.root.handlers
        if handlers[0] is self and all(isinstance(handler, _Keeper) for handler in handlers):
            logging.StreamHandler().emit(record)  # as Python does while there is no handler
