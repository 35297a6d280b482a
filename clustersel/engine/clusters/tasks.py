"""Jobs on Dask workers. One whose worker is lost is submitted again."""

import queue
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from distributed import KilledWorker

from clustersel.engine.attempts import Ended, Outcome
from clustersel.engine.clusters.workers import Workers
from clustersel.errors import ClusterselError

_MOST_DEATHS = 3  # of workers, while they ran one task
_MOST_STOPS = 12  # the same, by wall time or cancellation


class _Sent(NamedTuple):
    stage: str
    label: str
    job: Callable[[], Outcome]
    priority: int

    @property
    def title(self) -> str:
        return f'Partition {self.label} of the stage "{self.stage}"'


class ClusterTasks:
    def __init__(self, workers: Workers):
        self._client, self._supervisor = workers.client, workers.supervisor
        self._running: dict[Any, _Sent] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._losses: Counter[tuple[str, bool]] = Counter()

    def submit(self, stage: str, jobs: Mapping[str, Callable[[], Outcome]]) -> None:
        """A stage of few tasks goes first, since others tend to wait for it."""
        self._send([_Sent(stage, label, job, -len(jobs)) for label, job in jobs.items()])
        if self._supervisor:
            self._supervisor.expect(len(self._running))

    def poll(self) -> Ended | None:
        """Tell the supervisor how much work there is, and wait a moment for a job to end."""
        if self._supervisor:
            self._supervisor.expect(len(self._running))
        try:
            future = self._finished.get(timeout=0.2)
        except queue.Empty:
            return None
        sent, ended = self._running[future], None
        try:
            ended = Ended(sent.stage, sent.label, future.result(timeout=10))
        except TimeoutError:  # its worker went, and the result with it
            self._finished.put(future)
            return None
        except KilledWorker as loss:
            self._count_loss(sent, str(loss.last_worker.name))
            self._send([sent])
        except Exception as error:
            raise ClusterselError(f"{sent.title} failed with {error!r}.") from error
        del self._running[future]
        future.release()
        return ended

    def cancel(self) -> None:
        if self._running:
            self._client.cancel(list(self._running))

    def _send(self, tasks: list[_Sent]) -> None:
        name = f"{tasks[0].stage}-{uuid.uuid4().hex}"  # the dashboard shows what precedes the token
        for sent in tasks:
            future = self._client.submit(sent.job, key=(name, sent.label), priority=sent.priority)
            self._running[future] = sent
            future.add_done_callback(self._finished.put)

    def _count_loss(self, sent: _Sent, worker: str) -> None:
        """Note that a worker went while it ran a task. That stops the run if it happens often."""
        stopped = bool(self._supervisor and self._supervisor.was_stopped(worker))
        self._losses[sent.title, stopped] += 1
        if self._losses[sent.title, True] >= _MOST_STOPS:
            raise ClusterselError(f"{sent.title} outlasts its jobs. Raise their wall time.")
        if not self._supervisor or self._losses[sent.title, False] >= _MOST_DEATHS:
            words = self._supervisor.last_words(worker) if self._supervisor else ""
            raise ClusterselError(f"{sent.title} kills its workers. Give them more memory. {words}")
