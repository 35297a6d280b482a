"""The driver, which runs whatever is missing or damaged in each stage."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from clustersel.engine.cluster import Workers, start_workers
from clustersel.engine.dispatch import (
    Job,
    Settle,
    attempt,
    check_not_cancelled,
    run_in_threads,
    run_on_cluster,
)
from clustersel.engine.execution import Execution, local_threads, needs_cluster
from clustersel.engine.progress import track
from clustersel.engine.publish import publish
from clustersel.engine.receipts import SCRATCH, WORK, Receipts
from clustersel.engine.record import Record
from clustersel.errors import InputError, ProfileError
from clustersel.store.provenance import library_versions

Partition = TypeVar("Partition")


class Run:
    """Work is a function that writes files and returns their paths, and is the same each time."""

    def __init__(self, folder: Path, record: Record, execution: Execution, stack: ExitStack):
        self.folder = folder
        self.work, self.scratch = folder / WORK, folder / SCRATCH
        self._record = record
        self._execution = execution
        self._stack = stack

    def stage(
        self,
        name: str,
        task: Callable[[Partition], Iterable[Path]],
        partitions: Sequence[Partition],
    ) -> None:
        """Run `task` on the cluster, for each partition that is not done."""
        receipts = Receipts(self.folder, name)
        pending = self._begin(receipts, len(partitions))
        jobs = {i: partial(task, partitions[i]) for i in pending}
        with self._settling(name, len(pending), len(partitions)) as settle:
            if jobs and needs_cluster(self._execution):
                run_on_cluster(self._workers, receipts, jobs, settle)
            elif len(jobs) > 1:
                run_in_threads(self.threads, receipts, jobs, settle)
            elif jobs:
                settle(attempt(jobs[pending[0]], receipts, pending[0]))

    def step(self, name: str, job: Job) -> None:
        """Run a stage of one small partition in the driver."""
        receipts = Receipts(self.folder, name)
        pending = self._begin(receipts, 1)
        with self._settling(name, len(pending), 1) as settle:
            if pending:
                settle(attempt(job, receipts, 0))

    @property
    def threads(self) -> int:
        """Those that a stage's tasks may share, if they are few. A cluster's are not known."""
        elsewhere = self._execution.get("client") or self._execution.get("cluster")
        return 1 if elsewhere else local_threads(self._execution)

    def is_done(self, *names: str) -> bool:
        """Whether these stages were finished, and their lasting files are still whole."""
        stages = self._record.stages
        return all(
            name in stages and not _pending(Receipts(self.folder, name), stages[name], False)
            for name in names
        )

    def clear_scratch(self, name: str) -> None:
        """Free the space of stages whose output has been used. They run again if it is needed."""
        shutil.rmtree(self.scratch / name, ignore_errors=True)

    def publish(self, name: str, parts: Iterable[str]) -> list[Path]:
        return [publish(self.folder, name, parts)]

    def provenance(self) -> dict[str, Any]:
        return {
            "command": self._record.command,
            "parameters": self._record.parameters,
            "inputs": self._record.inputs,
            "versions": library_versions(),
        }

    @cached_property
    def _workers(self) -> Workers:
        """Started by the first stage with work to do."""
        try:
            return self._stack.enter_context(start_workers(self.folder, self._execution))
        except InputError as error:
            raise ProfileError(str(error)) from None

    def _begin(self, receipts: Receipts, partitions: int) -> list[int]:
        check_not_cancelled(self.folder)
        pending = _pending(receipts, partitions)
        for partition in pending:
            receipts.path(partition).unlink(missing_ok=True)
        if pending or receipts.stage not in self._record.stages:
            self._record.stages[receipts.stage] = partitions
            self._record.started = time.time()
            self._record.save(self.folder)
        return pending

    @contextmanager
    def _settling(self, stage: str, pending: int, total: int) -> Iterator[Settle]:
        shown = self._execution.get("progress")
        with track(stage, total - pending, total) if shown else nullcontext() as advance:

            def settle(failure: Exception | None) -> None:
                if failure is not None:
                    raise failure
                if advance:
                    advance()

            yield settle


def _pending(receipts: Receipts, partitions: int, scratch: bool = True) -> list[int]:
    with ThreadPoolExecutor(4) as pool:
        whole = pool.map(partial(receipts.holds, scratch=scratch), range(partitions))
        return [partition for partition, done in enumerate(whole) if not done]
