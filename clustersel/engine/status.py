"""How far a run has come, from its folder and, between drivers, from its scheduler."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from clustersel.engine.clusters.batch_queue import describe_hopeless, survey
from clustersel.engine.clusters.jobs import (
    DASHBOARD,
    WAITING,
    BatchJob,
    last_words,
    log_of,
    recorded_jobs,
)
from clustersel.engine.clusters.schedulers import Listing
from clustersel.engine.lock import driver_of
from clustersel.engine.options import PathLike, run_folder
from clustersel.engine.progress import duration
from clustersel.engine.receipts import Receipt, receipts_of
from clustersel.engine.record import Record

if TYPE_CHECKING:
    import xarray as xr

State = Literal["queued", "starting", "running", "finished", "failed", "stopped"]
ENDS = ("finished", "failed", "stopped")
_TIMEOUT = 10  # seconds, for the scheduler's answer


@dataclass(frozen=True)
class StageStatus:
    name: str
    done: int
    partitions: int
    seconds_left: float | None = None  # at its pace so far, if it is running


@dataclass(frozen=True)
class Status:
    command: str
    state: State
    stages: list[StageStatus]  # those that have begun, in the order of the plan
    upcoming: list[str]  # the names of the others
    driver: str | None
    seconds_left: float | None  # in the running stage that will take longest
    error: str  # why the run has failed or stopped, if that is known
    jobs: list[BatchJob]  # that were submitted, and have not been seen to end
    dashboard: str | None  # its address, and how to reach it
    waiting: str | None  # what a driver's job waits for, or why a running driver has no worker


def status(run: "PathLike | xr.Dataset") -> Status:
    """How far a run has come. Files are verified on resuming, not here.

    The scheduler is asked only about a run that has jobs on record and no driver at work.
    """
    folder = run_folder(run)
    driver, jobs = driver_of(folder), recorded_jobs(folder)
    listings = {} if driver else survey(jobs, _TIMEOUT)
    record = Record.load(folder)
    names = list(dict.fromkeys([*record.planned, *record.stages]))
    stages = [_stage(folder, record, x, bool(driver)) for x in names if record.stages.get(x)]
    is_whole = record.finished and all(stage.done >= stage.partitions for stage in stages)
    state: State = "finished" if is_whole else "stopped"
    reason, dashboard = "", None
    if driver is not None:
        state = "running"
        with suppress(FileNotFoundError):
            reason = (folder / WAITING).read_text()
        with suppress(OSError):  # only the run's user may read the address
            dashboard = (folder / DASHBOARD).read_text()
    elif record.error:
        state, reason = "failed", record.error
    elif drivers := [job for job in jobs if job.role == "driver"]:
        fates = [_fate(folder, job, listings[job]) for job in reversed(drivers)]
        fate = next((own for own in fates if own[0] not in ENDS), fates[0])
        if not is_whole or fate[0] == "queued":
            state, reason = fate
    return Status(
        record.command,
        state,
        stages,
        [name for name in names if name not in record.stages],
        driver,
        max((x.seconds_left for x in stages if x.seconds_left is not None), default=None),
        reason if state in ENDS else "",
        [job for job in jobs if job not in listings or listings[job].phase != "gone"],
        dashboard,
        None if state in ENDS else reason or None,
    )


def _stage(folder: Path, record: Record, name: str, is_driven: bool) -> StageStatus:
    receipts, partitions, left = receipts_of(folder, name), record.stages[name], None
    if is_driven and len(receipts) < partitions and (pace := _pace(receipts, record.started)):
        left = pace * (partitions - len(receipts))
    return StageStatus(name, len(receipts), partitions, left)


def _pace(receipts: list[Receipt], since: float) -> float | None:
    """The seconds for each task, from the start of the first that has ended `since` that time."""
    with suppress(OSError):  # a receipt was withdrawn meanwhile
        ends = {own: end for own in receipts if (end := own.path.stat().st_mtime) >= since}
        if ends:
            first = min(ends, key=ends.__getitem__)
            return float(time.time() - ends[first] + first.read().get("seconds", 0)) / len(ends)
    return None


def _fate(folder: Path, job: BatchJob, listing: Listing) -> tuple[State, str]:
    """The state of a run whose driver's job does not hold it, and the reason for that."""
    has_begun = log_of(folder, job.name).exists()
    has_ended = log_of(folder, job.name, "ended").exists()
    match listing.phase:
        case "waiting":
            return "queued", f"The driver's job {job} is {listing.words}."
        case "hopeless":
            return "failed", describe_hopeless(job, listing)
        case "running" if not has_ended:
            return "starting", ""
        case "running" | "ending":
            return "running", f"The driver's job {job} is ending, or being requeued."
        case "unknown" if not has_ended:
            unknown = f"The scheduler says nothing of the driver's job {job}: {listing.words}."
            return "starting" if has_begun else "queued", unknown
    if not has_begun:
        return "stopped", (
            f"The driver's job {job} left the queue without a log. Either it was deleted, or its "
            f"node cannot write to {folder}."
        )
    if log_of(folder, job.name, "stopped").exists():
        return "stopped", f"The driver's job {job} was ended by its scheduler, or by hand."
    return "failed", f"The driver's job {job} has died. {last_words(folder, job.name)}"


def describe_status(found: Status) -> Iterator[str]:
    """The lines that tell a user of a run's status."""
    yield f"{found.command}: {found.state}" + (f" ({found.driver})" if found.driver else "")
    for stage in found.stages:
        left = "" if stage.seconds_left is None else f", about {duration(stage.seconds_left)} left"
        share = stage.done / stage.partitions
        yield f"  {stage.name:<24} {share:>4.0%} of {stage.partitions}{left}"
    if found.upcoming:
        yield f"To come: {', '.join(found.upcoming)}"
    if found.jobs:
        yield "Jobs: " + ", ".join(f"{job} ({job.role})" for job in found.jobs)
    yield from filter(None, (found.waiting, found.dashboard, found.error))
    if found.state == "stopped":
        yield "`clustersel resume` goes on from here."
