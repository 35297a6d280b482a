"""Where tasks run."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from distributed import Client


class Execution(TypedDict, total=False):
    """The keyword arguments of every long function. None of them changes a result."""

    workers: int | None
    """Threads in this process. The default is one for each core that the process may use."""

    client: "Client | None"
    """A Dask client of your own, whose workers see the same files. It is left open."""

    progress: bool
    """Show progress on standard error."""


@contextmanager
def local_client(workers: int | None) -> Iterator["Client"]:
    """A cluster of threads in this process. The kernels release the GIL."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, Scheduler, SpecCluster, Worker

    # Dask always opens HTTP ports. These serve nothing, and are closed at once.
    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    private = {"protocol": "inproc", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    threads = {"nthreads": workers or CPU_COUNT, "memory_limit": 0}
    with dask.config.set(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
        cluster: Any = SpecCluster(
            scheduler={"cls": Scheduler, "options": private},
            workers={"local": {"cls": Worker, "options": private | threads}},
            silence_logs=logging.CRITICAL,
        )
    worker = cluster.workers["local"]
    for server in (cluster.scheduler, worker):
        cluster.loop.add_callback(server.http_server.stop)
    with cluster, Client(cluster, set_as_default=False) as client:
        try:
            yield client
        except KeyboardInterrupt:
            cluster.sync(worker.close, executor_wait=False)
            raise
