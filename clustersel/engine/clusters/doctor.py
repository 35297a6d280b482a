"""One small job that checks whether a cluster profile works."""

import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from clustersel.engine.clusters.workers import start_workers
from clustersel.engine.lock import driver_of, locking
from clustersel.engine.request import Workplace
from clustersel.errors import ClusterselError
from clustersel.formats.files import PathLike
from clustersel.store.provenance import library_versions

log = logging.getLogger("clustersel")


def doctor(cluster: PathLike, *, folder: PathLike = ".", wait: float = 600) -> None:
    """Raise an error that says what to mend, unless a run in `folder` would work on this cluster.

    The job may `wait` this many seconds in the queue.
    """
    with tempfile.TemporaryDirectory(prefix="clustersel-doctor-", dir=folder) as name:
        trial = Path(name).absolute()
        with (
            locking(trial),
            start_workers(trial, Workplace(cluster=cluster, jobs=1, dashboard=False)) as workers,
        ):
            supervisor = workers.supervisor
            assert supervisor
            supervisor.patience, deadline = 1, time.monotonic() + wait

            def await_that(condition: Callable[[], bool]) -> None:
                while not condition():
                    supervisor.expect(1)
                    if time.monotonic() > deadline:
                        raise ClusterselError(
                            f"The job did not start in {wait:g} s. {supervisor.waiting} Try "
                            "another queue, or a longer --wait."
                        )
                    time.sleep(0.1)

            future = workers.client.submit(_examine, trial)
            await_that(lambda: supervisor.was_accepted)
            log.info("ok: the scheduler took the job")
            await_that(future.done)
            versions, sees_hold = future.result()
        log.info("ok: it connected back, over TLS")
        if not (trial / "written").exists():
            raise ClusterselError(
                f"What a job writes in {folder} is not seen here. Use a shared file system."
            )
        if not sees_hold:
            raise ClusterselError(
                f"Locks in {folder} do not reach other nodes, so two drivers could spoil one run. "
                "Use a file system that is mounted with flock."
            )
        log.info("ok: it shares this folder, and its locks")
        if different := [
            f"{n} {versions[n]} against {v}"
            for n, v in library_versions().items()
            if versions[n] != v
        ]:
            raise ClusterselError(
                f"The job has {', '.join(different)}. Set the profile's python to this install's."
            )
        log.info("ok: it has the same versions")


def _examine(folder: Path) -> tuple[dict[str, str], bool]:
    (folder / "written").touch()
    return library_versions(), driver_of(folder) is not None
