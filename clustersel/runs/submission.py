"""Runs whose driver is itself a batch job, so that the user can log out."""

import json
import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask

from clustersel.engine.clusters import batch_queue
from clustersel.engine.clusters.commands import TIMEOUT
from clustersel.engine.clusters.configuration import load_profile
from clustersel.engine.clusters.jobs import (
    CANCELLED,
    DASHBOARD,
    JOBS,
    TICKET,
    BatchJob,
    log_of,
    recorded_jobs,
    write_private,
)
from clustersel.engine.clusters.profiles import Profile
from clustersel.engine.lifecycle import reserve
from clustersel.engine.lock import driver_of
from clustersel.engine.options import PathLike, run_folder
from clustersel.engine.record import Record
from clustersel.engine.request import Request
from clustersel.errors import ClusterselError, InputError
from clustersel.runs.requests import SETTINGS, plan_of

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger("clustersel")

_ORDER = JOBS / "order"
PATIENCE = 120.0  # seconds, for which `submit` outwaits an outage


def submit_run(request: Request) -> BatchJob:
    """Check a request, and queue a job on its `cluster` that carries it out.

    With `jobs` at 0, the driver does the work within its own allocation.
    """
    for name in ("workers", "client", "performance_report"):
        if getattr(request, name):
            raise InputError(
                f"--{name.replace('_', '-')} cannot be used with submit. Leave it out."
            )
    if any(map(callable, vars(request).values())):
        raise InputError("A job cannot be given a function. Call run_selection with `cluster`.")
    cluster = Path(request.cluster or "")
    profile, name = load_profile(cluster), str(cluster.absolute() if cluster.is_file() else cluster)
    where: dict[str, Any] = {"cluster": name, "jobs": request.jobs}
    if request.jobs == 0:
        where = {"cluster": None, "jobs": None, "workers": profile.cores}
    request, folder = replace(request, **where, progress=True), request.output
    with reserve(plan_of(request)):
        _clear_earlier_drivers(folder)
        order = {"profile": name, "command": request.command, "arguments": vars(request)}
        order["jobqueue"] = dask.config.get("jobqueue")  # which the job may not find by itself
        write_private(folder / _ORDER, json.dumps(order, default=_plain))
        job = submit_driver(folder, profile, PATIENCE)
        _refuse_if_hopeless(folder, job)
        return job


def _refuse_if_hopeless(folder: Path, job: BatchJob) -> None:
    """Cancel a new job that can never run. A scheduler's first word on it may be hasty."""
    for pause in (0, 2):
        time.sleep(pause)
        if (listing := batch_queue.survey([job], timeout=5)[job]).phase != "hopeless":
            return
    batch_queue.cancel_jobs(folder, [job], batch_queue.CANCELLING)
    raise ClusterselError(batch_queue.describe_hopeless(job, listing))


def _clear_earlier_drivers(folder: Path) -> None:
    """Refuse a run that has a driver in the queue, or may have one."""
    earlier = batch_queue.survey(recorded_jobs(folder, "driver"))
    for job, listing in earlier.items():
        if listing.phase in ("waiting", "running"):
            raise ClusterselError(f"{folder} is in the queue already, as job {listing.id or job}.")
    if left := batch_queue.cancel_jobs(folder, list(earlier), batch_queue.SETTLING):
        raise ClusterselError(f"{batch_queue.describe_left(left)} Submit when that is settled.")


def submit_driver(folder: Path, profile: Profile, patience: float) -> BatchJob:
    """Queue a driver, through an outage of up to `patience` seconds. After a submission that got
    no answer, another is made only once the scheduler has said that the first is not there."""
    deadline, pause, doubtful = time.monotonic() + patience, 0.5, None
    while True:
        if doubtful is None:
            try:
                return batch_queue.submit_job(folder, profile, "driver", min(TIMEOUT, patience / 2))
            except batch_queue.Refusal as refusal:
                if refusal.trouble != "outage":
                    raise
                doubtful, words = refusal.doubtful, str(refusal)
                log.info("%s Looking for it in the queue.", words)
        assert doubtful
        listing = batch_queue.survey([doubtful])[doubtful]
        if listing.id or log_of(folder, doubtful.name).exists():
            return batch_queue.confirmed(folder, doubtful, listing)
        if listing.phase == "gone":
            doubtful.forget(folder)
            doubtful = None
        elif time.monotonic() > deadline:
            raise ClusterselError(f"{words} It may yet be queued; `clustersel status` tells.")
        else:
            time.sleep(pause := min(2 * pause, 4))


def cancel(run: "PathLike | xr.Dataset") -> list[BatchJob]:
    """End a run's driver and all its jobs, and return those. What is finished is kept.

    If the scheduler does not say that they are gone, they stay on record and an error is raised.
    """
    folder = run_folder(run)
    Record.load(folder)
    if driver_of(folder):  # it must not replace the workers
        (folder / JOBS).mkdir(exist_ok=True)
        (folder / CANCELLED).touch()
    listings = batch_queue.survey(recorded_jobs(folder))
    batch_queue.cancel_jobs(folder, recorded_jobs(folder, "driver"))
    deadline = time.monotonic() + 10
    while driver_of(folder) and time.monotonic() < deadline:
        time.sleep(0.1)
    for secret in (TICKET, DASHBOARD):
        (folder / secret).unlink(missing_ok=True)
    is_silent = any(own.phase == "unknown" for job, own in listings.items() if job.id)
    patience = 0 if is_silent else batch_queue.CANCELLING
    if left := batch_queue.cancel_jobs(folder, recorded_jobs(folder), patience):
        raise ClusterselError(
            f"{batch_queue.describe_left(left)} Cancel again when the scheduler answers, on the "
            "login node."
        )
    return [job for job, listing in listings.items() if listing.phase != "gone"]


def read_order(folder: Path) -> tuple[Profile, Request]:
    """The driver's profile, and the request that was submitted. Dask is given the settings for
    jobs that the submitter had."""
    order = json.loads((folder / _ORDER).read_bytes())
    dask.config.update(dask.config.config, {"jobqueue": order["jobqueue"]})
    return load_profile(order["profile"]), SETTINGS[order["command"]](**order["arguments"])


def _plain(value: Any) -> Any:
    """A number of NumPy's, or a path, as JSON can hold it."""
    return value.item() if hasattr(value, "item") else str(value)
