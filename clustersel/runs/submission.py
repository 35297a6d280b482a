"""Runs whose driver is itself a batch job, so that the user can log out."""

import json
import time
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustersel.engine.clusters.jobs import (
    CANCELLED,
    DASHBOARD,
    JOBS,
    TICKET,
    BatchJob,
    cancel_jobs,
    queue_states,
    recorded_jobs,
)
from clustersel.engine.clusters.profiles import Profile, load_profile
from clustersel.engine.lifecycle import reserve
from clustersel.engine.lock import driver_of
from clustersel.engine.record import Record
from clustersel.engine.request import Request
from clustersel.errors import ClusterselError, InputError
from clustersel.formats.files import PathLike
from clustersel.runs.requests import SETTINGS, plan_of

_ORDER = JOBS / "order"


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
        where = {"cluster": None, "jobs": None, "workers": profile.settings["cores"]}
    request, folder = replace(request, **where, progress=True), request.output
    with reserve(plan_of(request)):
        earlier = recorded_jobs(folder, "driver")
        if waiting := [job.id for job in earlier if queue_states([job]).get(job.name)]:
            raise ClusterselError(f"{folder} is in the queue already, as job {waiting[0]}.")
        cancel_jobs(folder, earlier)
        order = {"profile": name, "command": request.command, "arguments": vars(request)}
        (folder / JOBS).mkdir(exist_ok=True)
        (folder / _ORDER).write_text(json.dumps(order, default=_plain))
        return submit_driver(folder, profile)


def cancel(run: PathLike) -> list[BatchJob]:
    """End a run's driver and all its jobs, and return those. What is finished is kept."""
    folder = Path(run)
    Record.load(folder)
    jobs = recorded_jobs(folder)
    if driver_of(folder):  # it must not replace the workers
        (folder / JOBS).mkdir(exist_ok=True)
        (folder / CANCELLED).touch()
    cancel_jobs(folder, recorded_jobs(folder, "driver"))
    deadline = time.monotonic() + 10
    while driver_of(folder) and time.monotonic() < deadline:
        time.sleep(0.1)
    cancel_workers(folder)
    if left := recorded_jobs(folder):
        raise ClusterselError(
            f"{left[0].cancel_command} cannot be run here. Cancel on the login node."
        )
    return jobs


def cancel_workers(folder: Path) -> None:
    cancel_jobs(folder, recorded_jobs(folder, "worker"))
    for secret in (TICKET, DASHBOARD):
        (folder / secret).unlink(missing_ok=True)


def submit_driver(folder: Path, profile: Profile) -> BatchJob:
    return profile.submit(folder, "driver", f"driver-{uuid.uuid4().hex[:8]}")


def read_order(folder: Path) -> tuple[Profile, Request]:
    """The driver's profile, and the request that was submitted."""
    order = json.loads((folder / _ORDER).read_bytes())
    return load_profile(order["profile"]), SETTINGS[order["command"]](**order["arguments"])


def _plain(value: Any) -> Any:
    """A path or a number of NumPy's, as JSON can hold it."""
    return str(value) if isinstance(value, Path) else value.item()
