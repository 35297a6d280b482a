"""Checkpoints. A partition is done while the files that it wrote still match its receipt."""

import json
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isal import isal_zlib

CHECKPOINTS = "checkpoints"
WORK = f"{CHECKPOINTS}/work"  # what stages hand to each other
SCRATCH = f"{CHECKPOINTS}/scratch"  # the same, where it is too large to keep


def write_json(path: Path, content: Any) -> None:
    """Write by rename, so that a kill or a full disk leaves the old file or the new one."""
    draft = path.with_name(f"{path.stem}.{uuid.uuid4().hex}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(json.dumps(content, indent=1))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Receipts:
    """The receipts of one stage of the run in `folder`."""

    folder: Path
    stage: str

    def path(self, partition: int) -> Path:
        return self.folder / CHECKPOINTS / self.stage / f"{partition}.json"

    def issued(self) -> list[Path]:
        return list((self.folder / CHECKPOINTS / self.stage).glob("*.json"))

    def issue(self, partition: int, files: Iterable[Path], seconds: float) -> None:
        checksums = {os.path.relpath(file, self.folder): _checksum(file) for file in files}
        write_json(self.path(partition), {"seconds": round(seconds, 3), "files": checksums})

    def holds(self, partition: int, scratch: bool = True) -> bool:
        """Whether the partition's files are whole; without `scratch`, only its lasting ones."""
        try:
            files = json.loads(self.path(partition).read_bytes())["files"]
            return all(
                _checksum(self.folder / name) == mark
                for name, mark in files.items()
                if scratch or not name.startswith(SCRATCH)
            )
        except (FileNotFoundError, ValueError, KeyError):
            return False

    def withdraw(self) -> None:
        """Delete the receipts, and those of their files that are as the run wrote them."""
        for receipt in self.issued():
            if self.holds(int(receipt.stem)):
                for name in json.loads(receipt.read_bytes())["files"]:
                    (self.folder / name).unlink()
            receipt.unlink()


def _checksum(file: Path) -> str:
    size = crc = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            size, crc = size + len(block), isal_zlib.crc32(block, crc)
    return f"{size}:{crc:08x}"
