"""The batch jobs of a run, as its folder records them, and the files by which they speak."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from clustersel.engine.receipts import CHECKPOINTS, write_json

JOBS = Path(CHECKPOINTS, "jobs")
TICKET = JOBS / "ticket"  # the driver's addresses and the TLS key
DASHBOARD = JOBS / "dashboard"
WAITING = JOBS / "waiting"  # why no worker is connected; it is emptied when one is
CANCELLED = JOBS / "cancelled"
HANDING_OVER = JOBS / "handing-over"  # the driver is near its wall time, and asks for no more jobs

IN_A_JOB = "CLUSTERSEL_JOB"
"""The environment variable that holds a job's name, within that job."""

Role = Literal["worker", "driver"]
Mark = Literal["joined", "stopped", "ended"]
"""A worker has "joined" the driver; a job was "stopped" on purpose; its script has "ended"."""


@dataclass(frozen=True)
class BatchJob:
    """A job is recorded before it is submitted, so that a kill or a timeout cannot lose it."""

    name: str
    role: Role
    scheduler: str
    id: str  # whole, as the scheduler gave it; empty until the scheduler confirms the job
    cancel_command: str
    place: str = ""  # its Slurm cluster or PBS server, where that is not the default
    title: str = ""  # its name in the queue, which no other job has
    owner: str = ""
    profile: str = ""  # the digest of the profile that it was made from
    lifetime: float | None = None  # the seconds for which it may work, by that profile
    submitted: float = 0.0  # seconds since the epoch

    def __str__(self) -> str:
        return self.id or self.title

    def save(self, folder: Path) -> "BatchJob":
        write_json(folder / JOBS / f"{self.name}.json", asdict(self))
        return self

    def forget(self, folder: Path) -> None:
        (folder / JOBS / f"{self.name}.json").unlink(missing_ok=True)


def recorded_jobs(folder: Path, role: Role | None = None) -> list[BatchJob]:
    """The jobs that may still be in the queue, the oldest first."""
    jobs = []
    for path in (folder / JOBS).glob("*.json"):
        with suppress(FileNotFoundError):  # it has just been forgotten
            jobs.append(BatchJob(**json.loads(path.read_bytes())))
    return sorted((x for x in jobs if role in (None, x.role)), key=lambda job: job.submitted)


def log_of(folder: Path, name: str, mark: Mark | None = None) -> Path:
    """The log of the job with this name, or the empty file beside it that is one of its marks."""
    return folder / "logs" / (f"{name}.log.{mark}" if mark else f"{name}.log")


def last_words(folder: Path, name: str) -> str:
    """A sentence that gives the end of a job's log, or says that there is none."""
    if not (path := log_of(folder, name)).exists():
        return f"It did not write {path}. It was deleted, or its node cannot write there."
    lines = path.read_text(errors="replace").strip().splitlines()
    return f"{path} ends: {' | '.join(lines[-5:])}" if lines else f"{path} is empty."


def write_private(path: Path, text: str) -> None:
    """Write a file that only this user can read. It appears whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_suffix(".partial")).unlink(missing_ok=True)
    draft.touch(0o600)
    draft.write_text(text)
    draft.replace(path)
