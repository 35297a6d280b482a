"""Starting a run in a folder, or taking up the run there, without harming what the folder holds."""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from clustersel import __version__
from clustersel.engine import earlier_runs
from clustersel.engine.clusters.jobs import (
    CANCELLED,
    DASHBOARD,
    TICKET,
    WAITING,
    cancel_jobs,
    recorded_jobs,
)
from clustersel.engine.dispatch import WORTH_A_CLUSTER, Dispatcher
from clustersel.engine.driver import Driver
from clustersel.engine.inputs import describe_inputs, hash_inputs, unhashed_bytes
from clustersel.engine.keys import Keys
from clustersel.engine.lock import locking
from clustersel.engine.plan import Plan
from clustersel.engine.receipts import CHECKPOINTS
from clustersel.engine.record import RECORD, Record
from clustersel.engine.warnings import keeping_warnings
from clustersel.errors import ClusterselError, InputError, ProfileError


def execute(plan: Plan) -> None:
    """Do whatever the plan's folder lacks. Work that an earlier driver finished there is kept."""
    folder = plan.folder
    with _claim(plan) as (record, earlier), ExitStack() as stack:
        dispatcher = Dispatcher(folder, plan.request, stack)
        is_outdated = earlier is not None and earlier_runs.is_outdated(earlier)
        hash_inputs(record, partial(dispatcher.gather, "hash"), whole=is_outdated)
        keys = Keys(plan, record)
        if earlier and not earlier_runs.take_up(plan, record, earlier, keys, dispatcher):
            return
        record.save(folder)
        try:
            with explaining_disk_errors(folder), keeping_warnings(folder, plan.warnings):
                Driver(plan, record, keys, dispatcher).run()
        except ClusterselError as error:
            record.error = str(error)
            record.rejected = isinstance(error, InputError) and not isinstance(error, ProfileError)
            with suppress(OSError):  # the disk may be full, and the first error matters more
                record.save(folder)
            raise
        record.finished = True
        record.driver_seconds = round(time.thread_time() - dispatcher.own_seconds, 3)
        record.save(folder)


@contextmanager
def reserve(plan: Plan) -> Iterator[None]:
    """Hold the folder for a run that a batch job will execute. Another run there is refused now,
    as far as that can be told without reading large inputs."""
    with _claim(plan) as (record, earlier):
        if earlier:
            if unhashed_bytes(record) < WORTH_A_CLUSTER:
                hash_inputs(record, lambda jobs, _: [job() for job in jobs])
            earlier_runs.refuse_to_replace_finished(plan.folder, record, earlier)
            earlier.error = ""
            earlier.save(plan.folder)
        yield


@contextmanager
def _claim(plan: Plan) -> Iterator[tuple[Record, Record | None]]:
    """Lock the folder, and clear up after any driver that died in it. Gives the record of the new
    request, whose inputs may lack their hashes, and that of the run which was there."""
    folder, request = plan.folder, plan.request

    def load_earlier() -> Record | None:
        return Record.load(folder) if (folder / RECORD).exists() else None

    _refuse_foreign_files(plan)
    inputs, stamps = describe_inputs(request.inputs, load_earlier())
    record = Record(request.command, request.parameters, inputs, stamps=stamps, version=__version__)
    with explaining_disk_errors(folder), locking(folder):
        if earlier := load_earlier():
            earlier_runs.refuse_to_replace_finished(folder, record, earlier)
        else:
            record.save(folder)
        cancel_jobs(folder, recorded_jobs(folder, "worker"))
        for leftover in (CANCELLED, TICKET, DASHBOARD, WAITING):
            (folder / leftover).unlink(missing_ok=True)
        if earlier and not earlier.finished:
            _sweep_drafts(plan)
        yield record, earlier


def _refuse_foreign_files(plan: Plan) -> None:
    folder = plan.folder
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the output.")
    if (folder / RECORD).exists():
        return
    taken = [folder / name for name in plan.products if (folder / name).exists()]
    taken += [p for p in (folder / CHECKPOINTS).glob("*") if p.suffix not in (".lock", ".partial")]
    if taken:
        raise InputError(
            f"{taken[0]} exists, and is not part of a clustersel run. Move it, or choose another "
            "output folder."
        )


def _sweep_drafts(plan: Plan) -> None:
    """Remove the half-written files that a killed driver left."""
    draft, folders = "*." + "[0-9a-f]" * 32 + ".partial*", (CHECKPOINTS, *plan.products)
    inside = (path for name in folders for path in (plan.folder / name).rglob(draft))
    for path in [*plan.folder.glob(draft), *inside]:
        path.unlink(missing_ok=True)


@contextmanager
def explaining_disk_errors(folder: Path) -> Iterator[None]:
    """Turn a full or read-only disk into an error that says what to do."""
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
