"""How far a run has come, from its folder alone."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from clustersel.engine.clusters.jobs import DASHBOARD, WAITING, BatchJob, log_of, recorded_jobs
from clustersel.engine.lock import driver_of
from clustersel.engine.receipts import receipts_of
from clustersel.engine.record import Record


@dataclass(frozen=True)
class StageStatus:
    name: str
    done: int
    partitions: int


@dataclass(frozen=True)
class Status:
    command: str
    state: Literal["queued", "running", "finished", "failed", "stopped"]
    stages: list[StageStatus]  # those that have begun
    driver: str | None
    seconds_left: float | None  # in the running stage, at its pace so far
    error: str
    jobs: list[BatchJob]  # that were submitted, and have not been seen to end
    dashboard: str | None  # its address, and how to reach it
    waiting: str | None  # why a running driver has no worker


def status(run: "str | Path") -> Status:
    """How far a run has come, from its folder alone. Files are verified on resuming, not here."""
    folder = Path(run)
    driver, jobs, record = driver_of(folder), recorded_jobs(folder), Record.load(folder)
    receipts = {name: receipts_of(folder, name) for name in record.stages}
    stages = [StageStatus(name, len(receipts[name]), n) for name, n in record.stages.items() if n]
    unfinished = [stage for stage in stages if stage.done < stage.partitions]
    seconds_left = dashboard = waiting = None
    state: Any = "finished" if record.finished and not unfinished else "stopped"
    if driver is not None:
        state = "running"
        with suppress(FileNotFoundError):
            waiting = (folder / WAITING).read_text() or None
        with suppress(OSError):  # only the run's user may read the address
            for stage in unfinished:
                times = (own.path.stat().st_mtime for own in receipts[stage.name])
                if recent := sum(ended >= record.started for ended in times):
                    pace = (time.time() - record.started) / recent
                    seconds_left = pace * (stage.partitions - stage.done)
            dashboard = (folder / DASHBOARD).read_text()
    elif record.error:
        state = "failed"
    elif any(job.role == "driver" and not log_of(folder, job.name).exists() for job in jobs):
        state = "queued"
    return Status(
        record.command, state, stages, driver, seconds_left, record.error, jobs, dashboard, waiting
    )
