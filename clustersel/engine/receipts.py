"""Checkpoints. A task is done while the files that it wrote still match its receipt."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isal import isal_zlib

from clustersel.errors import not_allowed

CHECKPOINTS = "checkpoints"
WORK = f"{CHECKPOINTS}/work"  # what stages hand to each other
SCRATCH = f"{CHECKPOINTS}/scratch"  # the same, in a folder for each stage, until it has been read


def write_json(path: Path, content: Any) -> None:
    """Write by rename, so that a kill or a full disk leaves the old file or the new one."""
    draft = path.with_name(f"{path.stem}.{uuid.uuid4().hex}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(json.dumps(content))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def stamp(path: Path) -> str:
    """A file's size and times. Any write changes the last of them, which no program can set."""
    facts = path.stat()
    return f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"


def receipts_of(folder: Path, stage: str) -> list["Receipt"]:
    """The receipts that a stage has issued so far."""
    try:  # `glob` would take a folder that we may not read for an empty one
        paths = list((folder / CHECKPOINTS / stage).iterdir())
    except FileNotFoundError:
        return []
    except PermissionError as error:
        raise not_allowed(error) from None
    return [Receipt(folder, stage, path.stem) for path in paths if path.suffix == ".json"]


@dataclass(frozen=True)
class Receipt:
    """That of one task of the run in `folder`. It lists the task's files, with their checksums."""

    folder: Path
    stage: str
    label: str

    @property
    def path(self) -> Path:
        return self.folder / CHECKPOINTS / self.stage / f"{self.label}.json"

    def read(self) -> dict[str, Any]:
        """What the receipt holds; nothing if it is absent or damaged."""
        with suppress(FileNotFoundError, ValueError):
            if isinstance(content := json.loads(self.path.read_bytes()), dict):
                return content if isinstance(content.get("files"), dict) else {}
        return {}

    def issue(self, files: Iterable[Path], **facts: Any) -> None:
        """Record that a task wrote these files, with any other facts about it."""
        paths = {os.path.relpath(file, self.folder): file for file in files}
        checksums = {name: _checksum(file) for name, file in paths.items()}
        stamps = {name: stamp(file) for name, file in paths.items()}
        write_json(self.path, facts | {"files": checksums, "stamps": stamps})

    def doubtful_bytes(self, scratch: bool, thorough: bool) -> int | None:
        """From the files' stamps alone: how many bytes must be read to know that they are whole.

        It is 0 if none was touched, and None if the task is plainly not done. Scratch files count
        only if `scratch` is set. With `thorough`, every file is in doubt.
        """
        if not (content := self.read()):
            return None
        try:
            touched = self._touched(content, scratch, thorough)
            return sum(path.stat().st_size + 1 for _, path in touched)
        except FileNotFoundError:
            return None

    def holds(self, scratch: bool = True, thorough: bool = False) -> bool:
        """Whether the files are as they were written. It reads those that were touched since, or
        with `thorough` all, and notes their new stamps so that it need not read them again."""
        if not (content := self.read()):
            return False
        try:
            touched = dict(self._touched(content, scratch, thorough))
            stamps = content.get("stamps", {}) | {name: stamp(x) for name, x in touched.items()}
            if any(_checksum(path) != content["files"][name] for name, path in touched.items()):
                return False
        except FileNotFoundError:
            return False
        if stamps != content.get("stamps", stamps):
            with suppress(OSError):  # the receipt keeps its own time, at which the task ended
                issued = self.path.stat()
                write_json(self.path, content | {"stamps": stamps})
                os.utime(self.path, ns=(issued.st_atime_ns, issued.st_mtime_ns))
        return True

    def withdraw(self) -> None:
        """Delete the receipt, and those of its files that are as the task wrote them."""
        content = self.read()
        for name, checksum in content.get("files", {}).items():
            path = self.folder / name
            with suppress(FileNotFoundError):
                if stamp(path) == content["stamps"].get(name) or _checksum(path) == checksum:
                    path.unlink()
        self.path.unlink(missing_ok=True)

    def _touched(
        self, content: dict[str, Any], scratch: bool, thorough: bool
    ) -> Iterator[tuple[str, Path]]:
        for name in content["files"]:
            if scratch or not name.startswith(SCRATCH):
                path = self.folder / name
                if stamp(path) != content.get("stamps", {}).get(name) or thorough:
                    yield name, path


def _checksum(file: Path) -> str:
    size = crc = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            size, crc = size + len(block), isal_zlib.crc32(block, crc)
    return f"{size}:{crc:08x}"
