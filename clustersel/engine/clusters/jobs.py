"""The batch jobs of a run, as its folder records them, and what their queue says of them."""

import getpass
import json
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from clustersel.engine.receipts import CHECKPOINTS, write_json

JOBS = Path(CHECKPOINTS, "jobs")
TICKET = JOBS / "ticket"  # the scheduler's address and the TLS key
DASHBOARD = JOBS / "dashboard"
WAITING = JOBS / "waiting"  # why no worker has connected
CANCELLED = JOBS / "cancelled"


@dataclass(frozen=True)
class BatchJob:
    name: str
    role: str  # "worker" or "driver"
    scheduler: str
    id: str
    cancel_command: str

    def save(self, folder: Path) -> "BatchJob":
        write_json(folder / JOBS / f"{self.name}.json", asdict(self))
        return self

    def forget(self, folder: Path) -> None:
        (folder / JOBS / f"{self.name}.json").unlink(missing_ok=True)


def log_of(folder: Path, name: str, mark: str = "") -> Path:
    """With a `mark`, the empty file by which a job tells that it "ended", or was "stopped"."""
    return folder / "logs" / (f"{name}.log.{mark}" if mark else f"{name}.log")


def recorded_jobs(folder: Path, role: str | None = None) -> list[BatchJob]:
    jobs = []
    for path in sorted((folder / JOBS).glob("*.json")):
        with suppress(FileNotFoundError):  # it has just ended
            jobs.append(BatchJob(**json.loads(path.read_bytes())))
    return [job for job in jobs if role in (None, job.role)]


def cancel_jobs(folder: Path, jobs: Sequence[BatchJob]) -> None:
    """A job stays on record if its scheduler cannot be reached from here."""
    for job in jobs:
        if _call(*shlex.split(job.cancel_command), job.id) is not None:
            job.forget(folder)


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.touch(0o600)
    path.write_text(text)


def queue_states(jobs: Sequence[BatchJob]) -> dict[str, str]:
    """By name: "" for a job that has left the queue, or else its state and why it waits.

    A job is left out if its scheduler does not answer, or is neither Slurm nor PBS.
    """
    states = {}
    slurm = [job for job in jobs if job.scheduler == "slurm"]
    answer = _call("squeue", "-ha", "-u", getpass.getuser(), "-o", "%i %T (%r)") if slurm else None
    if answer and answer.returncode == 0:
        listed = dict(line.split(" ", 1) for line in answer.stdout.splitlines())
        states = {job.name: listed.get(job.id, "") for job in slurm}
    for job in (job for job in jobs if job.scheduler == "pbs"):
        if (answer := _call("qstat", "-f", job.id)) is None:
            continue
        facts = dict(
            line.strip().split(" = ", 1) for line in answer.stdout.splitlines() if " = " in line
        )
        state = facts.get("job_state")
        if state in ("C", "F") or "Unknown Job" in answer.stderr or "has finished" in answer.stderr:
            states[job.name] = ""
        elif state:
            states[job.name] = f"{state} ({facts.get('comment', 'no reason given')})"
    return states


def _call(*command: str) -> "subprocess.CompletedProcess[str] | None":
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
