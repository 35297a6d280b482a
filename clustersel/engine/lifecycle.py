"""Starting a run in a folder, or taking up the run there, without harming what the folder holds."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from clustersel import __version__
from clustersel.engine import earlier_runs
from clustersel.engine.clusters.batch_queue import (
    cancel_jobs,
    release_workers,
    survey,
    working_jobs,
)
from clustersel.engine.clusters.jobs import (
    CANCELLED,
    DASHBOARD,
    HANDING_OVER,
    IN_A_JOB,
    TICKET,
    WAITING,
    recorded_jobs,
)
from clustersel.engine.dispatch import WORTH_A_CLUSTER, Dispatcher
from clustersel.engine.driver import Driver
from clustersel.engine.inputs import describe_inputs, hash_inputs, unhashed_bytes
from clustersel.engine.keys import Keys
from clustersel.engine.lock import locking
from clustersel.engine.plan import Plan
from clustersel.engine.receipts import CHECKPOINTS, write_json
from clustersel.engine.record import OBJECTS, RECORD, Record
from clustersel.engine.warnings import keeping_warnings
from clustersel.errors import ClusterselError, InputError, ProfileError, not_allowed


def execute(plan: Plan) -> None:
    """Do whatever the plan's folder lacks. Work that an earlier driver finished there is kept."""
    folder = plan.folder
    with _claim(plan, bool(plan.request.cluster)) as (record, earlier), ExitStack() as stack:
        if recorded_jobs(folder, "worker"):  # which this driver may turn out not to need
            stack.callback(release_workers, folder)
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
        if plan.result == folder:  # Zarr warns of a folder in a store, unless it is a group
            write_json(folder / CHECKPOINTS / "zarr.json", {"zarr_format": 3, "node_type": "group"})
        record.finished = True
        record.driver_seconds = round(time.thread_time() - dispatcher.own_seconds, 3)
        record.save(folder)


@contextmanager
def reserve(plan: Plan) -> Iterator[None]:
    """Hold the folder for a run that a batch job will execute. Another run there is refused now,
    as far as that can be told without reading large inputs."""
    with _claim(plan, keeps_waiting_workers=False) as (record, earlier):
        if earlier:
            if unhashed_bytes(record) < WORTH_A_CLUSTER:
                hash_inputs(record, lambda jobs, _: [job() for job in jobs])
            earlier_runs.refuse_to_replace_finished(plan.folder, record, earlier)
            earlier.error = ""
            earlier.save(plan.folder)
        yield


@contextmanager
def _claim(plan: Plan, keeps_waiting_workers: bool) -> Iterator[tuple[Record, Record | None]]:
    """Lock the folder, and clear up after any driver that died in it. Gives the record of the new
    request, whose inputs may lack their hashes, and that of the run which was there."""
    folder, request = plan.folder, plan.request

    def load_earlier() -> Record | None:
        return Record.load(folder) if (folder / RECORD).exists() else None

    _refuse_foreign_files(plan)
    inputs, stamps = describe_inputs(request.inputs, load_earlier())
    record = Record(request.command, request.parameters, inputs, stamps=stamps, version=__version__)
    record.planned, record.started = [stage.name for stage in plan.stages], time.time()
    with explaining_disk_errors(folder), locking(folder):
        if earlier := load_earlier():
            if earlier.command == request.command:  # its version may have lacked some options
                earlier.parameters = request.default_parameters | earlier.parameters
            earlier_runs.refuse_to_replace_finished(folder, record, earlier)
        else:
            record.save(folder)
        _clear_jobs(folder, keeps_waiting_workers)
        for leftover in (CANCELLED, HANDING_OVER, TICKET, DASHBOARD, WAITING):
            (folder / leftover).unlink(missing_ok=True)
        if earlier and not earlier.finished:
            _sweep_drafts(plan)
        yield record, earlier


def _clear_jobs(folder: Path, keeps_waiting_workers: bool) -> None:
    """Cancel an earlier driver's workers, and forget the drivers' jobs that are gone."""
    workers = working_jobs(folder) if keeps_waiting_workers else recorded_jobs(folder, "worker")
    cancel_jobs(folder, workers)
    others = (x for x in recorded_jobs(folder, "driver") if x.name != os.environ.get(IN_A_JOB))
    for job, listing in survey(others).items():
        if listing.phase == "gone":
            job.forget(folder)


def require_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the output.")


def _refuse_foreign_files(plan: Plan) -> None:
    require_folder(folder := plan.folder)
    if (folder / RECORD).exists():
        return
    taken = [folder / name for name in plan.products if (folder / name).exists()]
    inside = (path for path in (folder / CHECKPOINTS).glob("*") if path != folder / OBJECTS)
    taken += [path for path in inside if path.suffix not in (".lock", ".partial")]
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
        elif error.errno == errno.EACCES and _is_unreadable(error.filename):
            raise not_allowed(error) from None
        elif error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            problem = f"{error.filename or folder} cannot be written: {error.strerror}. Mend that"
        else:
            raise
        raise ClusterselError(
            f"{problem}, then repeat the command; finished work is kept."
        ) from None


def _is_unreadable(path: str | None) -> bool:
    return path is not None and os.path.lexists(path) and not os.access(path, os.R_OK)
