"""Keeping as many worker jobs as there is work for, and telling why when that cannot be done."""

import logging
import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from clustersel.engine.clusters import batch_queue
from clustersel.engine.clusters.jobs import (
    CANCELLED,
    HANDING_OVER,
    IN_A_JOB,
    WAITING,
    BatchJob,
    last_words,
    log_of,
    recorded_jobs,
)
from clustersel.engine.clusters.profiles import Profile
from clustersel.engine.clusters.schedulers import Listing
from clustersel.errors import ClusterselError

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("clustersel")

_LEAST_IDLE, _MOST_IDLE = 10.0, 300.0  # seconds, for which a worker that is not needed is kept
_WAITING = "Waiting for a worker."
_DOUBTFUL_FAILURE = 0.1  # what a job that left no log counts toward `patience`
_LONGEST_PAUSE = 60.0  # seconds, between submissions that fail


@dataclass
class _Held:
    """A job that the run wants."""

    job: BatchJob
    listing: Listing = field(default_factory=lambda: Listing("unknown"))
    queued: float | None = None  # the seconds that it took to connect, once it has
    last_busy: float = 0.0


class Supervisor:
    """It works in a thread of its own, so that a slow scheduler holds up no task."""

    def __init__(self, client: "Client", profile: Profile, folder: Path, ceiling: int):
        self._client, self._profile, self._folder, self._ceiling = client, profile, folder, ceiling
        earlier = recorded_jobs(folder, "worker")
        usable = {job for job in earlier if job.profile == profile.digest}
        usable -= {*batch_queue.working_jobs(folder)}
        self._held = {job.name: _Held(job) for job in earlier if job in usable}
        self._leaving = [job for job in earlier if job not in usable]
        self._began = time.monotonic()
        self._next_survey = self._next_submission = self._pause = 0.0
        self._failures, self._refusal = 0.0, ""
        self._own_worker: subprocess.Popen[bytes] | None = None
        self._error: Exception | None = None
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._tasks = 0
        self.patience = max(3, ceiling + 1)
        """Jobs that may die in a row before they connect."""
        self.waiting = ""
        """Why no worker is connected."""
        self.was_accepted = False
        """Whether the scheduler has taken any job."""

    @contextmanager
    def at_work(self) -> Iterator[None]:
        thread = threading.Thread(target=self._keep_tending, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            self._woken.set()
            thread.join()
            if self._own_worker and self._own_worker.poll() is None:
                os.killpg(self._own_worker.pid, signal.SIGTERM)

    def expect(self, tasks: int) -> None:
        """Take the number of unfinished tasks, and raise the error that stops the run, if any."""
        if self._error:
            raise self._error
        has_grown, self._tasks = tasks > self._tasks, tasks
        if has_grown:
            self._woken.set()

    def was_stopped(self, name: str) -> bool:
        """Whether a worker was told to end, by its wall time or a cancellation, or else died."""
        return log_of(self._folder, name, "stopped").exists()

    def last_words(self, name: str) -> str:
        return last_words(self._folder, name)

    @property
    def _wanted(self) -> int:
        return min(math.ceil(self._tasks / self._profile.cores), self._ceiling)

    def _keep_tending(self) -> None:
        try:
            while not self._stopped.is_set():
                self._tend()
                self._woken.wait(1)
                self._woken.clear()
        except Exception as error:
            self._error = error

    def _tend(self) -> None:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        live = {worker["name"]: address for address, worker in workers.items()}
        for name, held in self._held.items():
            if name in live and held.queued is None:
                held.queued, held.last_busy = time.time() - held.job.submitted, time.monotonic()
                self._failures, self.was_accepted = 0, True
        absent = [held for name, held in self._held.items() if name not in live]
        if (absent or self._leaving) and time.monotonic() >= self._next_survey:
            self._ask_after(absent, alone=not live)
        for held in absent:
            has_ended = log_of(self._folder, held.job.name, "ended").exists()
            if has_ended or held.listing.phase == "gone" or held.queued is not None:
                self._bury(held, alone=not live)
        self._release_idle(live)
        self._submit_missing()
        self._explain(is_alone=not live)

    def _ask_after(self, absent: list[_Held], alone: bool) -> None:
        self._leaving = list(batch_queue.cancel_jobs(self._folder, self._leaving))
        listings = batch_queue.survey(held.job for held in absent)
        for held in absent:
            before, held.listing = held.listing, listings[held.job]
            held.job = batch_queue.confirmed(self._folder, held.job, held.listing)
            if alone and before.phase == held.listing.phase == "hopeless":
                raise ClusterselError(batch_queue.describe_hopeless(held.job, held.listing))
        now = time.monotonic()  # schedulers resent frequent questions
        self._next_survey = now + min(1 + (now - self._began) / 10, 30)

    def _bury(self, held: _Held, alone: bool) -> None:
        job = self._held.pop(held.job.name).job
        self._leaving.append(job)
        has_worked = log_of(self._folder, job.name, "joined").exists()
        has_log = log_of(self._folder, job.name).exists()
        if (job.id or has_log) and not has_worked and not self.was_stopped(job.name):
            # Where other jobs could write their logs, one without was most likely just deleted.
            is_doubtful = not has_log and any(self._folder.glob("logs/*.log"))
            self._failures += _DOUBTFUL_FAILURE if is_doubtful else 1
            if alone and self._failures >= self.patience:
                raise ClusterselError(
                    f"The workers' jobs end before they connect. The last was job {job}. "
                    + self.last_words(job.name)
                )

    def _release_idle(self, live: dict[str, str]) -> None:
        """A worker that is not needed may idle for as long as it queued, which is about what its
        replacement would cost."""
        now, spare = time.monotonic(), len(live.keys() & self._held) - self._wanted
        busy = self._client.processing() if spare > 0 else None
        for name, held in list(self._held.items()):
            allowed = min(max(held.queued or 0, _LEAST_IDLE), _MOST_IDLE)
            if busy is None or name not in live or busy.get(live[name]):
                held.last_busy = now
            elif spare and now > held.last_busy + allowed:
                log_of(self._folder, name, "stopped").touch()
                self._leaving.append(self._held.pop(name).job)
                self._next_survey, spare = 0, spare - 1

    def _submit_missing(self) -> None:
        """After a refusal, wait twice as long as the last time before trying again."""
        while len(self._held) < self._wanted and self._may_submit():
            job: BatchJob | None
            try:
                job = batch_queue.submit_job(self._folder, self._profile, "worker")
                self._pause, self._refusal, self.was_accepted = 0, "", True
            except batch_queue.Refusal as refusal:
                job = refusal.doubtful
                self._take(refusal)
            if job:
                self._held[job.name] = _Held(job)

    def _may_submit(self) -> bool:
        is_closing = any((self._folder / mark).exists() for mark in (CANCELLED, HANDING_OVER))
        is_due = time.monotonic() >= self._next_submission and self._failures < 3 * self.patience
        return is_due and not is_closing and not self._stopped.is_set()

    def _take(self, refusal: batch_queue.Refusal) -> None:
        """Once the scheduler has taken a job like the one that it rejects, the profile is sound.
        The rejection then stops the run only if it lasts, and no job is left."""
        has_jobs, is_in_a_job = any(x.job.id for x in self._held.values()), IN_A_JOB in os.environ
        is_limit = refusal.trouble == "limit" or (
            (self.was_accepted or is_in_a_job) and "job submit limit" in str(refusal)
        )  # Slurm names that among other causes, which do not apply to a job that it has taken
        may_pass = has_jobs or (self.was_accepted and self._pause < _LONGEST_PAUSE)
        if refusal.trouble == "rejection" and not (is_limit or may_pass):
            raise refusal
        if not self._refusal:
            log.info("%s The run goes on, and will ask again.", refusal)
        self._refusal, self._pause = str(refusal), min(max(2 * self._pause, 1), _LONGEST_PAUSE)
        self._next_submission = time.monotonic() + self._pause
        if is_limit and is_in_a_job and not has_jobs:
            self._work_here()

    def _work_here(self) -> None:
        """A driver whose own job fills the user's quota starts a worker within that job."""
        if self._own_worker is None or self._own_worker.poll() is not None:
            script = self._profile.script(self._folder, "worker", batch_queue.new_name("worker"))
            self._own_worker = subprocess.Popen(["bash", "-c", script], process_group=0)

    def _explain(self, is_alone: bool) -> None:
        """Say why there is no worker: to the log, and to `status`."""
        text = ""
        if is_alone and self._tasks:
            listing = next((x.listing for x in self._held.values() if x.listing.words), None)
            text = f"{_WAITING} {self._refusal}".strip()
            if listing and listing.phase != "unknown":
                text = f"{_WAITING} Its job is {listing.words}."
            elif listing and not self._refusal:
                text = f"{_WAITING} Its job's state is unknown: {listing.words}."
        if text != self.waiting:
            (self._folder / WAITING).write_text(text)
            self.waiting = text
            if text and text != _WAITING:
                log.info(text)
