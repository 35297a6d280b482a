"""Starting a run in a folder, or taking up the same run there, without harming what it holds."""

import errno
import json
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustersel.engine.execution import Execution, check_execution
from clustersel.engine.hold import hold
from clustersel.engine.jobs import CANCELLED, DASHBOARD, TICKET, WAITING, cancel_jobs, recorded_jobs
from clustersel.engine.receipts import CHECKPOINTS, SCRATCH, WORK, Receipts
from clustersel.engine.record import RECORD, Record
from clustersel.engine.run import Run
from clustersel.engine.warnings import WARNINGS, keeping_warnings
from clustersel.errors import ClusterselError, InputError, ProfileError
from clustersel.formats.files import PathLike
from clustersel.store.provenance import fingerprint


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
    with explaining_disk_errors(folder), hold(folder):
        record = _reconcile(folder, planned.request)
        cancel_jobs(folder, recorded_jobs(folder, "worker"))
        for leftover in (CANCELLED, TICKET, DASHBOARD, WAITING):
            (folder / leftover).unlink(missing_ok=True)
        _sweep_drafts(folder, planned.products)
        yield record


@contextmanager
def open_run(
    output: PathLike,
    command: str,
    *,
    parameters: Mapping[str, Any],
    inputs: Mapping[str, Path | Sequence[Path] | Mapping[str, Sequence[Path]] | None],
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
        dict(_fingerprints(inputs)),
    )
    if execution.get("dry_run"):
        raise Planned(folder, request, products)
    with claim(Planned(folder, request, products)) as record:
        try:
            with explaining_disk_errors(folder), keeping_warnings(folder), ExitStack() as stack:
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


def _fingerprints(inputs: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Of each input's file or files. An input that maps names to files has an entry for each."""
    for name, given in inputs.items():
        if isinstance(given, Mapping):
            yield from _fingerprints({f"{name} {key}": files for key, files in given.items()})
        elif isinstance(given, Path):
            yield name, fingerprint(given)
        elif given:
            yield name, list(map(fingerprint, given))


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
            (folder / WARNINGS).unlink(missing_ok=True)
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
def explaining_disk_errors(folder: Path) -> Iterator[None]:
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
