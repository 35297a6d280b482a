"""A run's jobs in the queue. One is forgotten only when its scheduler says that it is gone."""

import logging
import os
import pwd
import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from clustersel.engine.clusters.commands import TIMEOUT, Trouble
from clustersel.engine.clusters.jobs import (
    HANDING_OVER,
    BatchJob,
    Role,
    log_of,
    recorded_jobs,
)
from clustersel.engine.clusters.schedulers import SCHEDULERS, Listing, Unanswered
from clustersel.errors import ClusterselError

if TYPE_CHECKING:
    from clustersel.engine.clusters.profiles import Profile

log = logging.getLogger("clustersel")

SETTLING = 10.0  # seconds, within which a job may yet appear after its submission timed out
CANCELLING = 30.0  # seconds, for which jobs that were cancelled are watched


class Refusal(ClusterselError):
    """A job was not confirmed. If it may be queued all the same, `doubtful` is its record."""

    def __init__(self, trouble: Trouble, message: str, doubtful: BatchJob | None = None):
        super().__init__(message)
        self.trouble, self.doubtful = trouble, doubtful


def new_name(role: Role) -> str:
    return f"{role}-{uuid.uuid4().hex[:8]}"


def submit_job(folder: Path, profile: "Profile", role: Role, timeout: float = TIMEOUT) -> BatchJob:
    """Try once to queue a job in this role, and return its record. Otherwise raise a `Refusal`."""
    scheduler, name = SCHEDULERS[profile.scheduler], new_name(role)
    order = profile.job(folder, role, name)
    program = order.submit_command.split()[0]
    if not shutil.which(program):
        raise Refusal(
            "rejection",
            f"{program} was not found. Run this on the cluster's login node, or choose the "
            "profile of its scheduler. Where jobs cannot submit jobs, use `submit --jobs 0`.",
        )
    log_of(folder, name).parent.mkdir(exist_ok=True)
    job = BatchJob(
        *(name, role, profile.scheduler, "", order.cancel_command),
        place=scheduler.place_asked_for(order.job_script()),
        title=order.job_name,
        owner=pwd.getpwuid(os.getuid()).pw_name,
        profile=profile.digest,
        lifetime=profile.lifetime,
        submitted=time.time(),
    ).save(folder)
    answer = scheduler.submit(order, timeout)
    if identity := answer.status == 0 and scheduler.identity(answer.out):
        return replace(job, id=identity[0], place=identity[1]).save(folder)
    trouble = "outage" if answer.status == 0 else answer.trouble
    message = {
        "outage": f"{program} did not confirm the job: {answer.words}.",
        "limit": f"{program} takes no more jobs for now: {answer.words}.",
        "rejection": f"{program} rejected the job: {answer.words}. Mend the profile; --dry-run "
        "shows the job script.",
    }[trouble]
    if trouble == "outage" or answer.status is None:
        raise Refusal(trouble, message, replace(job, submitted=time.time()).save(folder))
    job.forget(folder)
    raise Refusal(trouble, message)


def survey(jobs: Iterable[BatchJob], timeout: float = TIMEOUT) -> dict[BatchJob, Listing]:
    """Ask what has become of each job. One without an id is looked for by its title."""
    found = {}
    for group in _by_place(jobs):
        scheduler = SCHEDULERS[group[0].scheduler]
        settled = time.time() - SETTLING
        try:
            listings, absent = scheduler.listings(group, timeout), Listing("gone")
        except Unanswered as silence:
            listings, absent = [], Listing("unknown", str(silence))
        by_number = {own.id.split(".")[0]: own for own in listings}
        by_title = {own.title: own for own in listings}
        for job in group:
            if job.id:
                found[job] = by_number.get(job.id.split(".")[0], absent)
            elif job.title in by_title:
                found[job] = by_title[job.title]
            elif job.submitted > settled:
                found[job] = Listing("unknown", absent.words or "its submission timed out")
            else:  # where it cannot be looked for, it would end itself on finding no record
                found[job] = absent if scheduler.lists_jobs else Listing("gone")
    return found


def confirmed(folder: Path, job: BatchJob, listing: Listing) -> BatchJob:
    """The job, with the id under which the scheduler lists it, if it lacked one."""
    if job.id or not listing.id:
        return job
    return replace(job, id=listing.id, place=listing.place).save(folder)


def cancel_jobs(
    folder: Path, jobs: Sequence[BatchJob], patience: float = 0
) -> dict[BatchJob, Listing]:
    """Cancel jobs, and go on trying for `patience` seconds. Returns those that are still there,
    or may be, and which therefore stay on record."""
    deadline, pause = time.monotonic() + patience, 0.1
    while True:
        doubtful = survey(job for job in jobs if not job.id)
        jobs = [confirmed(folder, job, doubtful[job]) if job in doubtful else job for job in jobs]
        groups = _by_place(job for job in jobs if job.id)
        agreed = {job for own in groups for job in SCHEDULERS[own[0].scheduler].cancel(own)}
        left = {}
        for job, listing in survey(jobs).items():
            is_ending = listing.phase == "ending" or not SCHEDULERS[job.scheduler].lists_jobs
            if listing.phase == "gone" or (job in agreed and is_ending):
                job.forget(folder)
            else:
                left[job] = listing
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(pause := min(2 * pause, 3))
        jobs = list(left)


def describe_left(left: dict[BatchJob, Listing]) -> str:
    """A sentence on the jobs that `cancel_jobs` could not see off."""
    jobs = ", ".join(map(str, left))
    return f"These jobs may still be in the queue: {jobs} ({next(iter(left.values())).words})."


def describe_hopeless(job: BatchJob, listing: Listing) -> str:
    return f"Job {job} can never run: it is {listing.words}. Mend the profile, and start again."


def working_jobs(folder: Path) -> list[BatchJob]:
    """The workers that have joined a driver. The others could still serve the next one."""
    workers = recorded_jobs(folder, "worker")
    return [job for job in workers if log_of(folder, job.name, "joined").exists()]


def release_workers(folder: Path) -> None:
    """Cancel the workers of a driver that is ending, but for those that wait for its successor."""
    is_relieved = (folder / HANDING_OVER).exists()
    workers = working_jobs(folder) if is_relieved else recorded_jobs(folder, "worker")
    if left := cancel_jobs(folder, workers, CANCELLING):
        log.info("%s They have nothing to do, and `cancel` removes them.", describe_left(left))


def _by_place(jobs: Iterable[BatchJob]) -> list[list[BatchJob]]:
    groups: dict[tuple[str, ...], list[BatchJob]] = {}
    for job in jobs:
        groups.setdefault((job.scheduler, job.place, job.owner), []).append(job)
    return list(groups.values())
