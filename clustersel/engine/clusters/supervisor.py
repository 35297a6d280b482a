"""Keeping a number of worker jobs alive, and telling why when that cannot be done."""

import logging
import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from clustersel.engine.clusters.jobs import WAITING, BatchJob, cancel_jobs, log_of, queue_states
from clustersel.engine.clusters.profiles import Profile
from clustersel.errors import ClusterselError

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("clustersel")


class Supervisor:
    def __init__(self, client: "Client", profile: Profile, folder: Path, count: int):
        self._client, self._profile, self._folder, self._count = client, profile, folder, count
        self._jobs: dict[str, BatchJob] = {}
        self._began, self._next_tend, self._next_poll = time.monotonic(), 0.0, 0.0
        self._connected: set[str] = set()
        self._failures, self._reason = 0, ""
        self.patience = max(3, count + 1)
        """Jobs that may die in a row before they connect."""

    def tend(self) -> None:
        """Replace the jobs that have ended. Call it often."""
        if (now := time.monotonic()) < self._next_tend:
            return
        self._next_tend = now + 1
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        live = {worker["name"] for worker in workers.values()}
        if live - self._connected:
            self._connected, self._failures = self._connected | live, 0
        absent = [job for name, job in self._jobs.items() if name not in live]
        states = {}
        if absent and now >= self._next_poll:  # schedulers resent frequent questions
            self._next_poll = now + min(2 + (now - self._began) / 10, 30)
            states = queue_states(absent)
        for job in absent:
            gone = states.get(job.name) == "" or log_of(self._folder, job.name, "ended").exists()
            if gone or job.name in self._connected:
                self._bury(job, alone=not live)
        self._explain("" if live else next(filter(None, states.values()), self._reason))
        while len(self._jobs) < self._count and self._failures < 3 * self.patience:
            name = f"worker-{uuid.uuid4().hex[:8]}"
            self._jobs[name] = self._profile.submit(self._folder, "worker", name)

    def was_stopped(self, name: str) -> bool:
        """Whether a worker was told to end, by its wall time or a cancellation, or else died."""
        return log_of(self._folder, name, "stopped").exists()

    def last_words(self, name: str) -> str:
        path = log_of(self._folder, name)
        if not path.exists():
            return (
                f"It did not write {path}. Check that the compute nodes can write to that folder."
            )
        return f"{path} ends: " + " | ".join(
            path.read_text(errors="replace").strip().splitlines()[-5:]
        )

    def _explain(self, reason: str) -> None:
        """Why there is no worker: to the log, and to `status`."""
        if reason != self._reason:
            self._reason = reason
            text = f"Waiting for the first worker. Its job is {reason.removesuffix(' (None)')}."
            (self._folder / WAITING).write_text(text if reason else "")
            if reason:
                log.info(text)

    def _bury(self, job: BatchJob, alone: bool) -> None:
        del self._jobs[job.name]
        cancel_jobs(self._folder, [job])
        if job.name not in self._connected and not self.was_stopped(job.name):
            self._failures += 1
        if alone and self._failures >= self.patience:
            raise ClusterselError(
                f"The workers' jobs end before they connect. The last was job {job.id}. "
                + self.last_words(job.name)
            )
