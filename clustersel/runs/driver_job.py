"""What a driver's job does: carry out the run, and near its wall time hand that to another job."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from clustersel.engine.clusters import batch_queue
from clustersel.engine.clusters.commands import call
from clustersel.engine.clusters.jobs import HANDING_OVER, TICKET, WAITING, BatchJob, recorded_jobs
from clustersel.engine.clusters.profiles import MOST_NOTICE
from clustersel.engine.clusters.schedulers import SCHEDULERS
from clustersel.engine.lock import driver_of
from clustersel.engine.record import Record
from clustersel.engine.status import status as status_of
from clustersel.errors import ClusterselError
from clustersel.runs.console import exit_status_of
from clustersel.runs.submission import read_order, submit_driver

log = logging.getLogger("clustersel")


def drive(folder: Path, name: str) -> NoReturn:
    """Carry out the request that was submitted, as the job with this name.

    Unless that succeeds the job stays on record, since its scheduler may requeue it.
    """
    began = time.monotonic()
    from clustersel.report.summaries import summarise
    from clustersel.runs.requests import run

    def work() -> None:
        own = next((job for job in recorded_jobs(folder, "driver") if job.name == name), None)
        if own is None:
            raise ClusterselError("The run has given up this job, so there is nothing to do.")
        _, request = read_order(folder)
        if own.lifetime:  # not the profile's, which may have been edited while the job waited
            arguments = folder, own, _tasks_done(folder)
            timer = threading.Timer(began + own.lifetime - time.monotonic(), _retire, arguments)
            timer.daemon = True
            timer.start()
        while driver_of(folder) and time.monotonic() < began + MOST_NOTICE:
            time.sleep(0.2)  # the job before is still ending
        print("\n".join(summarise(run(request), folder)))
        own.forget(folder)

    _exit(exit_status_of(work))


def _exit(status: int) -> NoReturn:
    sys.stdout.flush()
    os._exit(status)  # or Python would wait for the tasks in hand


def _tasks_done(folder: Path) -> int:
    return sum(stage.done for stage in status_of(folder).stages)


def _retire(folder: Path, own: BatchJob, done_before: int) -> NoReturn:
    """End this job before its wall time, with a successor in the queue if that is of any use."""
    try:
        if _tasks_done(folder) == done_before and not _mostly_waited(folder, own):
            raise ClusterselError("It finished nothing within its wall time. Raise that.")
        (folder / HANDING_OVER).touch()
        log.info("The wall time is near; job %s goes on.", _find_successor(folder, own))
    except ClusterselError as error:
        record = Record.load(folder)
        record.error = f"The driver's job {own} has no successor. {error} Then submit again."
        record.save(folder)
        (folder / HANDING_OVER).unlink(missing_ok=True)
        batch_queue.release_workers(folder)
    (folder / TICKET).unlink(missing_ok=True)
    _exit(0)


def _mostly_waited(folder: Path, own: BatchJob) -> bool:
    """Whether the driver has no worker, or has had one for less than half of its life."""
    if not (waiting := folder / WAITING).exists():
        return False
    worked = time.time() - waiting.stat().st_mtime
    return bool(waiting.read_text()) or worked < (own.lifetime or 0) / 2


def _find_successor(folder: Path, own: BatchJob) -> BatchJob:
    """Queue the next driver, by the profile as it is now.

    If the scheduler refuses, try what costs the run least first: end the workers that would end
    anyway, requeue this very job, and last give up one that waits.
    """
    profile, _ = read_order(folder)

    def with_more_room() -> Iterator[bool]:
        """Yields whether this job has been requeued."""
        yield False
        if working := batch_queue.working_jobs(folder):
            batch_queue.cancel_jobs(folder, working, profile.notice / 4)
            yield False
        if command := SCHEDULERS[own.scheduler].requeue_command:
            number = own.id or batch_queue.survey([own])[own].id
            status = call(*command, number).status
            if status is not None and status <= 0:  # the requeueing may end the command itself
                yield True
        if newest := recorded_jobs(folder, "worker")[-1:]:
            batch_queue.cancel_jobs(folder, newest, profile.notice / 4)
            yield False

    for is_requeued in with_more_room():
        try:
            return own if is_requeued else submit_driver(folder, profile, profile.notice)
        except batch_queue.Refusal as refusal:
            last = refusal
    raise last
