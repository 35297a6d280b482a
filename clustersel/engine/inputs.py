"""Knowing a run's inputs by their content, without reading them again while they are untouched."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from clustersel.engine.receipts import stamp
from clustersel.engine.record import RECORD, Record
from clustersel.engine.request import Request
from clustersel.errors import InputError
from clustersel.store.provenance import (
    HASHED_PART,
    Fingerprint,
    hash_part,
    hashed_file,
    join_hashes,
    parts_to_hash,
)

Part = tuple[Path, int, int]  # a file, and the first and the stop byte
Gather = Callable[[Sequence[Callable[[], Any]], int], list[Any]]
"""Runs jobs that read so many bytes in all, and returns their values in order."""

_MOST_FILES = 64  # that one task hashes


def describe_inputs(
    inputs: Mapping[str, Path | Sequence[Path]], earlier: Record | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each input's fingerprint, and each file's stamp. No file is read.

    A file keeps the hash that it had in the `earlier` record if it is untouched, or if it is gone,
    since the stages that read it may be done. Any other has only its path, until it is hashed.
    """
    known = (
        {file["path"]: file for file in earlier.fingerprints() if len(file) > 1} if earlier else {}
    )
    old_stamps, stamps = earlier.stamps if earlier else {}, dict[str, str]()

    def describe(path: Path) -> Fingerprint:
        name = str(path)
        try:
            stamps[name] = stamp(hashed_file(path))
        except OSError as error:
            if name not in known:
                raise InputError(f"{path} cannot be read: {error.strerror}.") from None
            stamps[name] = old_stamps.get(name, "")
        is_untouched = name in known and stamps[name] == old_stamps.get(name, "")
        return dict(known[name]) if is_untouched else {"path": name}

    described = {
        name: describe(given) if isinstance(given, Path) else list(map(describe, given))
        for name, given in inputs.items()
    }
    return described, stamps


def require_inputs(request: Request) -> None:
    """Refuse an input that is absent or no file, unless the run in the request's folder knew it."""
    has_run = (request.output / RECORD).is_file()
    describe_inputs(request.inputs, Record.load(request.output) if has_run else None)


def unhashed_bytes(record: Record) -> int:
    return sum(stop - start for _, start, stop in _unhashed_parts(record, False))


def hash_inputs(record: Record, gather: Gather, whole: bool = False) -> None:
    """Give a hash to each of the record's inputs that lacks one. A large file is hashed in parts,
    unless `whole` asks for the one hash that the records of older formats hold."""
    parts = list(_unhashed_parts(record, whole))
    jobs = [partial(_hash_parts, batch) for batch in _batches(parts)]
    hashes: dict[str, list[str]] = {}
    size = sum(stop - start for _, start, stop in parts)
    batches = gather(jobs, size)
    record.hash_seconds = [seconds for _, seconds in batches]
    found = (own for batch, _ in batches for own in batch)
    for (path, *_), own in zip(parts, found, strict=True):
        hashes.setdefault(str(path), []).append(own)
    for file in record.fingerprints():
        if file["path"] in hashes:
            file.update(join_hashes(hashes[file["path"]]))


def _unhashed_parts(record: Record, whole: bool) -> Iterator[Part]:
    for name in dict.fromkeys(file["path"] for file in record.fingerprints() if len(file) == 1):
        size = int(record.stamps[name].partition(":")[0])
        for start, stop in [(0, size)] if whole else parts_to_hash(size):
            yield Path(name), start, stop


def _batches(parts: Sequence[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    for part in parts:
        batch.append(part)
        if len(batch) == _MOST_FILES or sum(b - a for _, a, b in batch) >= HASHED_PART:
            yield batch
            batch = []
    yield from [batch] * bool(batch)


def _hash_parts(parts: Sequence[Part]) -> tuple[list[str], float]:
    """The parts' hashes, and the seconds that they took."""
    began = time.perf_counter()
    return [hash_part(*part) for part in parts], round(time.perf_counter() - began, 4)
