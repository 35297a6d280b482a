"""Runs whose driver is itself a batch job, so that the user can log out."""

import json
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clustersel.engine.hold import driver_of
from clustersel.engine.jobs import (
    CANCELLED,
    DASHBOARD,
    JOBS,
    TICKET,
    BatchJob,
    cancel_jobs,
    queue_states,
    recorded_jobs,
)
from clustersel.engine.opening import claim, plan
from clustersel.engine.profiles import Profile, load_profile
from clustersel.engine.record import Record
from clustersel.errors import ClusterselError, InputError, require_range
from clustersel.formats.files import PathLike

_ORDER = JOBS / "order"


def submit(
    function: Callable[..., Any], *, cluster: PathLike, jobs: int = 4, **arguments: Any
) -> BatchJob:
    """Check a call of a long function, such as `run_retention`, and queue a job that makes it.

    Args:
        function: The function. `arguments` are its own.
        cluster: The profile of the driver's job and of its workers'.
        jobs: The workers' jobs. With 0, the driver does the work within its own allocation.
    """
    require_range("--jobs", jobs, 0, 4096)
    for name in ("workers", "client", "performance_report"):
        if arguments.get(name):
            raise InputError(
                f"--{name.replace('_', '-')} cannot be used with submit. Leave it out."
            )
    if arguments.get("scorer"):
        raise InputError("A job cannot be given a function. Call run_selection with `cluster`.")
    profile, planned = load_profile(cluster), plan(function, **arguments)
    folder = planned.folder
    name = str(Path(cluster).absolute() if Path(cluster).is_file() else cluster)
    with claim(planned):
        earlier = recorded_jobs(folder, "driver")
        if waiting := [job.id for job in earlier if queue_states([job]).get(job.name)]:
            raise ClusterselError(f"{folder} is in the queue already, as job {waiting[0]}.")
        cancel_jobs(folder, earlier)
        options = ["--cluster", name, "--jobs", str(jobs)]
        if not jobs:
            options = ["--workers", str(profile.settings["cores"])]
        if (dashboard := arguments.get("dashboard")) is not None:
            options.append("--dashboard" if dashboard else "--no-dashboard")
        if not arguments.get("report", True):
            options.append("--no-report")
        (folder / JOBS).mkdir(exist_ok=True)
        (folder / _ORDER).write_text(json.dumps({"cluster": name, "options": options}))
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


def read_order(folder: Path) -> tuple[Profile, list[str]]:
    """The driver's profile, and its options for `resume`."""
    order = json.loads((folder / _ORDER).read_bytes())
    return load_profile(order["cluster"]), order["options"]
