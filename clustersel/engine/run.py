"""The driver: it holds a run folder, and runs whatever is missing or damaged in each stage."""

import errno
import json
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from clustersel.engine.cluster import Execution, Workers, check_execution, needs_dask, start_workers
from clustersel.engine.dispatch import Job, attempt, check_not_cancelled, dispatch
from clustersel.engine.hold import hold
from clustersel.engine.jobs import CANCELLED, DASHBOARD, TICKET, cancel_jobs, recorded_jobs
from clustersel.engine.progress import track
from clustersel.engine.publish import publish
from clustersel.engine.receipts import CHECKPOINTS, SCRATCH, WORK, Receipts
from clustersel.engine.record import RECORD, Record
from clustersel.errors import ClusterselError, InputError, ProfileError
from clustersel.formats.files import PathLike
from clustersel.store.provenance import fingerprint, library_versions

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
        if len(jobs) > 1 or (jobs and needs_dask(self._execution)):
            outcomes = self._stack.enter_context(closing(dispatch(self._workers, receipts, jobs)))
        else:  # a local cluster would only add its start-up
            outcomes = (attempt(job, receipts, i) for i, job in jobs.items())
        self._await(outcomes, name, len(pending), len(partitions))

    def step(self, name: str, job: Job) -> None:
        """Run a stage of one small partition in the driver."""
        receipts = Receipts(self.folder, name)
        pending = self._begin(receipts, 1)
        self._await((attempt(job, receipts, i) for i in pending), name, len(pending), 1)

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

    def _await(
        self, outcomes: Iterable[Exception | None], stage: str, pending: int, total: int
    ) -> None:
        if self._execution.get("progress"):
            outcomes = track(outcomes, stage, total - pending, total)
        for failure in outcomes:
            if failure is not None:
                raise failure


def _pending(receipts: Receipts, partitions: int, scratch: bool = True) -> list[int]:
    with ThreadPoolExecutor(4) as pool:
        whole = pool.map(partial(receipts.holds, scratch=scratch), range(partitions))
        return [partition for partition, done in enumerate(whole) if not done]


@dataclass
class Planned(Exception):
    """A run whose arguments have been checked. A dry run raises it, in place of doing the work."""

    folder: Path
    request: Record
    products: Collection[str]


def plan(function: Callable[..., Any], **arguments: Any) -> Planned:
    try:
        function(**arguments | {"dry_run": True})
    except Planned as planned:
        return planned
    raise TypeError(f"{function.__name__} does not start a run")


@contextmanager
def claim(planned: Planned) -> Iterator[Record]:
    """Hold the folder for this run, and clear up after any driver that died in it."""
    folder = planned.folder
    _refuse_foreign_files(folder, planned.products)
    with _explaining_disk_errors(folder), hold(folder):
        record = _reconcile(folder, planned.request)
        cancel_jobs(folder, recorded_jobs(folder, "worker"))
        for leftover in (CANCELLED, TICKET, DASHBOARD):
            (folder / leftover).unlink(missing_ok=True)
        _sweep_drafts(folder, planned.products)
        yield record


@contextmanager
def open_run(
    output: PathLike,
    command: str,
    *,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, Path | Sequence[Path] | None],
    products: Collection[str],
    execution: Execution,
) -> Iterator[Run]:
    """Start a run in the folder `output`, or take up the same run where it stopped.

    `parameters` and `inputs` are named as the command's function names them, which is how
    `resume` calls it again. `products` are the names that the run will write in the folder.
    """
    check_execution(execution)
    folder = Path(output).absolute()
    request = Record(
        command,
        json.loads(json.dumps(parameters, default=lambda number: number.item())),
        {
            name: fingerprint(given) if isinstance(given, Path) else list(map(fingerprint, given))
            for name, given in inputs.items()
            if given
        },
    )
    if execution.get("dry_run"):
        raise Planned(folder, request, products)
    with claim(Planned(folder, request, products)) as record:
        try:
            with _explaining_disk_errors(folder), ExitStack() as stack:
                yield Run(folder, record, execution, stack)
        except ClusterselError as error:
            record.error = str(error)
            record.rejected = isinstance(error, InputError) and not isinstance(error, ProfileError)
            with suppress(OSError):  # the disk may be full, and the first error matters more
                record.save(folder)
            raise
        if not record.finished:
            record.finished = True
            record.save(folder)


def _refuse_foreign_files(folder: Path, products: Collection[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the output.")
    if (folder / RECORD).exists():
        return
    taken = [folder / name for name in products if (folder / name).exists()]
    taken += [p for p in (folder / CHECKPOINTS).glob("*") if p.suffix not in (".lock", ".partial")]
    if taken:
        raise InputError(
            f"{taken[0]} exists, and is not part of a clustersel run. Move it, or choose another "
            "output folder."
        )


def _reconcile(folder: Path, request: Record) -> Record:
    """The record to go on with: the request, with the progress of the same request before it."""
    if (folder / RECORD).exists():
        earlier = Record.load(folder)
        if not (changes := request.changes_from(earlier)):
            request.stages, request.finished = earlier.stages, earlier.finished
        elif earlier.rejected and not earlier.finished and earlier.command == request.command:
            for stage in earlier.stages:  # that run could never finish; this one has mended input
                Receipts(folder, stage).withdraw()
            for name in (WORK, SCRATCH):
                shutil.rmtree(folder / name, ignore_errors=True)
        else:
            raise InputError(
                f"{folder} holds another run: {'; '.join(changes)}. Choose another output folder, "
                "or repeat the first command to resume it."
            )
    request.save(folder)
    return request


def _sweep_drafts(folder: Path, products: Collection[str]) -> None:
    """Remove the half-written files that a killed driver left."""
    draft = "*." + "[0-9a-f]" * 32 + ".partial*"
    inside = (path for name in (CHECKPOINTS, *products) for path in (folder / name).rglob(draft))
    for path in [*folder.glob(draft), *inside]:
        path.unlink(missing_ok=True)


@contextmanager
def _explaining_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            problem = f"The disk or quota that holds {folder} is full. Free some space"
        elif error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            problem = f"{error.filename or folder} cannot be written: {error.strerror}. Mend that"
        else:
            raise
        raise ClusterselError(
            f"{problem}, then repeat the command; finished work is kept."
        ) from None
