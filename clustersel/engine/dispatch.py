"""Sending jobs to where they run: this thread, Dask's threaded scheduler, or Dask workers."""

import logging
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clustersel.engine.attempts import THIS_PROCESS, Ended, Outcome, attempt
from clustersel.engine.clusters.jobs import CANCELLED
from clustersel.engine.request import Workplace
from clustersel.errors import ClusterselError, InputError, ProfileError

if TYPE_CHECKING:
    from clustersel.engine.clusters.tasks import ClusterTasks

log = logging.getLogger("clustersel")

WORTH_A_CLUSTER = 1 << 28  # bytes; the driver reads fewer sooner than it could start workers
Jobs = Mapping[str, Callable[[], Any]]  # by their labels


class Dispatcher:
    """Takes the jobs of several stages at once, and tells of each as it ends.

    Workers are started by the first stage that needs them, and are stopped with the `stack`.
    """

    def __init__(self, folder: Path, execution: Workplace, stack: ExitStack):
        self._folder, self._execution, self._stack = folder, execution, stack
        self._ended: queue.SimpleQueue[Ended] = queue.SimpleQueue()
        self._own_jobs: deque[tuple[str, str, Callable[[], Outcome]]] = deque()
        self._cluster: ClusterTasks | None = None
        self._pool: ThreadPoolExecutor | None = None
        self.outstanding = 0
        self.own_seconds = 0.0
        """The processor time that this thread has spent in jobs."""

    @property
    def has_room(self) -> bool:
        """Whether more jobs could start at once. A cluster may always grow."""
        return self._execution.is_remote or self.outstanding < self._execution.threads

    def submit(self, stage: str, jobs: Jobs, light: bool, alone: bool) -> None:
        """`light` jobs are not worth starting a cluster for. If they are `alone`, nothing else
        could run beside them."""
        attempts = {label: partial(attempt, job, THIS_PROCESS) for label, job in jobs.items()}
        self.outstanding += len(jobs)
        if self._cluster or (self._execution.is_distributed and not light):
            self._started_cluster().submit(stage, attempts)
        elif len(jobs) == 1 and alone:
            self._own_jobs.extend((stage, *item) for item in attempts.items())
        else:
            self._run_in_threads(stage, attempts)

    def wait(self) -> Ended:
        """The next job to end. If it failed, its error is raised."""
        ended = None
        while ended is None:
            if (self._folder / CANCELLED).exists():
                raise ClusterselError(
                    "The run was cancelled. `clustersel resume` goes on from here."
                )
            if self._own_jobs:
                (stage, label, job), began = self._own_jobs.popleft(), time.thread_time()
                ended = Ended(stage, label, job())
                self.own_seconds += time.thread_time() - began
            elif self._cluster and self._ended.empty():
                ended = self._cluster.poll()
            else:
                with suppress(queue.Empty):
                    ended = self._ended.get(timeout=0.5)
        self.outstanding -= 1
        for level, message in ended.outcome.messages:
            log.log(level, "%s", message)
        if ended.outcome.failure:
            raise ended.outcome.failure
        return ended

    def gather(self, name: str, jobs: Sequence[Callable[[], Any]], size: int) -> list[Any]:
        """Run jobs that read `size` bytes in all, while no others run, and return their values."""
        if jobs:
            labelled = {str(number): job for number, job in enumerate(jobs)}
            self.submit(name, labelled, light=size < WORTH_A_CLUSTER, alone=True)
        values = {int(ended.label): ended.outcome.value for ended in (self.wait() for _ in jobs)}
        return [values[number] for number in range(len(jobs))]

    def _started_cluster(self) -> "ClusterTasks":
        if self._cluster is None:
            from clustersel.engine.clusters.tasks import ClusterTasks
            from clustersel.engine.clusters.workers import start_workers

            try:
                workers = self._stack.enter_context(start_workers(self._folder, self._execution))
            except InputError as error:
                raise ProfileError(str(error)) from None
            self._cluster = ClusterTasks(workers)
            self._stack.callback(self._cluster.cancel)
        return self._cluster

    def _run_in_threads(self, stage: str, attempts: Mapping[str, Callable[[], Outcome]]) -> None:
        """Each stage is one graph on Dask's threaded scheduler, and all share one pool."""
        from dask.threaded import get

        if self._pool is None:
            self._pool = ThreadPoolExecutor(self._execution.threads)
            self._stack.callback(self._stop_threads, self._pool)
        graph: Any = {(stage, label): (job,) for label, job in attempts.items()}

        def after_task(key: Any, outcome: Outcome, *_state: Any) -> None:
            self._ended.put(Ended(stage, key[1], outcome))

        def schedule() -> None:
            try:
                hooks = None, None, None, after_task, None
                get(graph, list(graph), pool=self._pool, callbacks=[hooks], chunksize=1)
            except BaseException as error:  # a fault of ours, or the pool was shut
                self._ended.put(Ended(stage, "", Outcome(failure=error)))

        threading.Thread(target=schedule, daemon=True).start()

    @staticmethod
    def _stop_threads(pool: ThreadPoolExecutor) -> None:
        """After a failure the tasks in hand are left to finish, but not after an interrupt."""
        pool.shutdown(not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)
