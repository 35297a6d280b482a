"""What a worker's job does: find the driver, and work until it goes or the wall time nears."""

import asyncio
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

from clustersel import __version__
from clustersel.engine.clusters.jobs import TICKET, log_of, recorded_jobs
from clustersel.engine.clusters.workers import quiet_settings


async def work(folder: Path, name: str, threads: int, patience: str, scratch: str | None) -> None:
    """Be a Dask worker for the run in `folder`. `patience` is how long to look for its driver."""

    def stop(*_: object) -> NoReturn:
        log_of(folder, name, "stopped").touch()
        os._exit(0)

    began = time.monotonic()
    signal.signal(signal.SIGTERM, stop)
    import dask
    from distributed import Security, Worker, WorkerPlugin

    from clustersel.engine.clusters.internals import close_http_port, drain

    class Leaving(WorkerPlugin):
        def teardown(self, worker: Worker) -> None:
            """Once its driver is lost, a worker would finish its tasks beside their repeats, and
            may then never end."""
            if log_of(folder, name, "joined").exists():
                stop()

    seconds = dask.utils.parse_timedelta(patience)
    if (ticket := await _await_ticket(folder, seconds)) is None:
        print("The run has no driver now, so there is nothing to do.", flush=True)
        stop()
    pem = {"tls_worker_cert": ticket["certificate"], "tls_worker_key": ticket["key"]}
    security = Security(tls_ca_file=ticket["certificate"], require_encryption=True, **pem)
    with dask.config.set(quiet_settings(ticket["is_watched"])):
        try:
            worker = await Worker(
                await _first_to_answer(ticket["addresses"], security, seconds),
                name=name,
                nthreads=threads,
                memory_limit=0,  # tasks hold their own memory, and leave Dask nothing to spill
                security=security,
                interface=ticket["interface"],
                local_directory=scratch,
                plugins=(Leaving(),),
                dashboard=False,
                dashboard_address="127.0.0.1:0",
                death_timeout=seconds,
            )
        except (OSError, RuntimeError, ValueError) as error:
            sys.exit(
                f"This node cannot reach the driver at {', '.join(ticket['addresses'])} "
                f"({error.__cause__ or error}). Set the profile's interface to a network that "
                "both are on, or use `clustersel submit`."
            )
    log_of(folder, name, "joined").touch()
    await close_http_port(worker)
    try:
        lifetime = ticket["lifetime"] and ticket["lifetime"] - (time.monotonic() - began)
        await asyncio.wait_for(asyncio.shield(worker.finished()), lifetime)
    except TimeoutError:
        await drain(worker)
    stop()


async def _await_ticket(folder: Path, seconds: float) -> dict[str, Any] | None:
    """The driver's ticket. There is none between two drivers, or after the run."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            ticket: dict[str, Any] = json.loads((folder / TICKET).read_bytes())
            break
        except FileNotFoundError:
            if not recorded_jobs(folder, "driver") or time.monotonic() > deadline:
                return None
            await asyncio.sleep(0.5)
    if ticket["version"] != __version__:
        sys.exit(
            f"The driver has clustersel {ticket['version']}, and this node {__version__}. Use one "
            "install."
        )
    return ticket


async def _first_to_answer(addresses: list[str], security: Any, seconds: float) -> str:
    """Try all the driver's addresses at once. Only the driver itself has the run's key."""
    from distributed.comm.core import connect

    async def reach(address: str) -> str:
        await (await connect(address, seconds, **security.get_connection_args("worker"))).close()
        return address

    attempts = [asyncio.create_task(reach(address)) for address in addresses]
    try:
        for attempt in asyncio.as_completed(attempts):
            try:
                return await attempt
            except OSError as error:
                failure = error
        raise failure
    finally:
        for task in attempts:
            task.cancel()
