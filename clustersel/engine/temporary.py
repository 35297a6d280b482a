"""Folders that last as long as this process, for runs that were given no `output`."""

import tempfile
import uuid
from functools import cache
from pathlib import Path


@cache
def _root() -> "tempfile.TemporaryDirectory[str]":
    """Only this user may enter it, and Python removes it on exit."""
    return tempfile.TemporaryDirectory(prefix="clustersel-", ignore_cleanup_errors=True)


def temporary_folder() -> Path:
    """The path of a new folder, which is not yet made."""
    return Path(_root().name, uuid.uuid4().hex[:12]).absolute()


def is_temporary(path: Path) -> bool:
    return bool(_root.cache_info().currsize) and path.is_relative_to(Path(_root().name).absolute())
