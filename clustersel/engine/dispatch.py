"""Running the partitions of a stage, here or on Dask workers."""

import queue
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from clustersel.engine.cluster import Workers
from clustersel.engine.jobs import CANCELLED
from clustersel.engine.receipts import Receipts
from clustersel.errors import ClusterselError

Job = Callable[[], Iterable[Path]]
Settle = Callable[[Exception | None], None]  # takes each partition's outcome, as it finishes

_MOST_DEATHS = 3  # of workers, while they ran one task
_MOST_STOPS = 12  # the same, by wall time or cancellation


def attempt(job: Job, receipts: Receipts, partition: int) -> Exception | None:
    """Do one partition. A foreseen failure is returned, or Dask would log it with a traceback."""
    began = time.perf_counter()
    try:
        if not receipts.holds(partition):  # a worker may have finished it just before it was lost
            files = list(job())
            receipts.issue(partition, files, time.perf_counter() - began)
    except (ClusterselError, OSError) as failure:
        return failure
    return None


def check_not_cancelled(folder: Path) -> None:
    if (folder / CANCELLED).exists():
        raise ClusterselError("The run was cancelled. `clustersel resume` goes on from here.")


def run_in_threads(
    threads: int, receipts: Receipts, jobs: Mapping[int, Job], settle: Settle
) -> None:
    """On Dask's threaded scheduler. After a failure, the tasks in hand are left to finish."""
    from dask.threaded import get

    graph: Any = {
        (receipts.stage, i): (partial(attempt, job, receipts, i),) for i, job in jobs.items()
    }

    def after_task(_key: Any, outcome: Exception | None, *_state: Any) -> None:
        settle(outcome)
        check_not_cancelled(receipts.folder)

    pool, hooks = ThreadPoolExecutor(threads), (None, None, None, after_task, None)
    try:
        get(graph, list(graph), pool=pool, callbacks=[hooks], chunksize=1)
    finally:
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))


def run_on_cluster(
    workers: Workers, receipts: Receipts, jobs: Mapping[int, Job], settle: Settle
) -> None:
    """A partition whose worker is lost is submitted again."""
    from distributed import KilledWorker

    client, supervisor = workers.client, workers.supervisor
    running: dict[Any, int] = {}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    losses: Counter[tuple[int, bool]] = Counter()

    def submit(partition: int, token: str) -> None:
        key = f"{receipts.stage}-{token}", partition  # the dashboard shows what precedes the token
        future = client.submit(attempt, jobs[partition], receipts, partition, key=key)
        running[future] = partition
        future.add_done_callback(finished.put)

    token = uuid.uuid4().hex
    try:
        for partition in jobs:
            submit(partition, token)
        while running:
            check_not_cancelled(receipts.folder)
            if supervisor:
                supervisor.tend()
            try:
                future = finished.get(timeout=0.5)
            except queue.Empty:
                continue
            partition = running[future]
            task = f'Partition {partition} of the stage "{receipts.stage}"'
            try:
                outcome = future.result(timeout=10)
            except TimeoutError:  # its worker went, and the result with it
                finished.put(future)
                continue
            except KilledWorker as loss:
                name = str(loss.last_worker.name)
                stopped = bool(supervisor and supervisor.was_stopped(name))
                losses[partition, stopped] += 1
                if losses[partition, True] >= _MOST_STOPS:
                    raise ClusterselError(
                        f"{task} outlasts its jobs. Raise their wall time."
                    ) from None
                if not supervisor or losses[partition, False] >= _MOST_DEATHS:
                    words = supervisor.last_words(name) if supervisor else ""
                    raise ClusterselError(
                        f"{task} kills its workers. Give them more memory. {words}"
                    ) from None
                submit(partition, uuid.uuid4().hex)
            except Exception as error:
                raise ClusterselError(f"{task} failed with {error!r}.") from error
            else:
                settle(outcome)
            del running[future]
            future.release()
    finally:
        if running:
            client.cancel(list(running))
