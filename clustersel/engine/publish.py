"""Putting files in a run folder without losing anything that the run did not write."""

import filecmp
import itertools
import logging
import zlib
from collections.abc import Iterable
from pathlib import Path

from clustersel.engine.receipts import Receipt
from clustersel.formats.files import draft_of

log = logging.getLogger("clustersel")


def publish(folder: Path, name: str, parts: Iterable[str | bytes]) -> Path:
    """An earlier version is replaced. A copy that someone has changed is kept beside it."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path, parts) as draft:
        if path.exists() and not is_published(folder, name) and not filecmp.cmp(path, draft, False):
            spares = (path.with_stem(f"{path.stem}.changed{n}") for n in itertools.count(1))
            kept = path.rename(next(spare for spare in spares if not spare.exists()))
            log.warning("%s had been changed. That copy is now %s.", path, kept.name)
        draft.replace(path)
    _receipt(folder, name).issue([path])
    return path


def is_published(folder: Path, name: str) -> bool:
    """Whether the file is there as it was written."""
    return _receipt(folder, name).holds()


def _receipt(folder: Path, name: str) -> Receipt:
    return Receipt(folder, "published", str(zlib.crc32(name.encode())))
