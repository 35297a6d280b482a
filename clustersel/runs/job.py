"""What a batch job runs: `python -m clustersel.runs.job worker|driver RUN --name NAME ...`."""

import argparse
import asyncio
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from clustersel import __version__
from clustersel.engine.clusters.jobs import TICKET, log_of, recorded_jobs
from clustersel.engine.clusters.workers import quiet_settings
from clustersel.engine.lock import driver_of
from clustersel.engine.record import Record
from clustersel.engine.status import status as status_of
from clustersel.runs.console import exit_status_of, tune_process


async def work(folder: Path, name: str, threads: int, patience: float) -> None:
    def stop(*_: object) -> NoReturn:
        log_of(folder, name, "stopped").touch()
        os._exit(0)

    began = time.monotonic()
    signal.signal(signal.SIGTERM, stop)
    import dask
    from distributed import Security, Worker

    from clustersel.engine.clusters.internals import close_http_port, drain

    try:
        ticket = json.loads((folder / TICKET).read_bytes())
    except OSError as error:
        sys.exit(f"{error}. The run has ended, or this node does not share its file system.")
    if ticket["version"] != __version__:
        sys.exit(
            f"The driver has clustersel {ticket['version']}, and this node {__version__}. Use one "
            "install."
        )
    pem = {"tls_worker_cert": ticket["certificate"], "tls_worker_key": ticket["key"]}
    with dask.config.set(quiet_settings(ticket["is_watched"])):
        try:
            worker = await Worker(
                ticket["address"],
                name=name,
                nthreads=threads,
                memory_limit=0,  # tasks hold their own memory, and leave Dask nothing to spill
                security=Security(
                    tls_ca_file=ticket["certificate"], require_encryption=True, **pem
                ),
                interface=ticket["interface"],
                dashboard=False,
                dashboard_address="127.0.0.1:0",
                death_timeout=patience,
            )
        except (OSError, RuntimeError, ValueError) as error:
            sys.exit(
                f"This node cannot reach the driver at {ticket['address']} "
                f"({error.__cause__ or error}). Set the profile's interface to a network that "
                "both are on, or use `clustersel submit`."
            )
    await close_http_port(worker)
    try:
        lifetime = ticket["lifetime"] and ticket["lifetime"] - (time.monotonic() - began)
        await asyncio.wait_for(asyncio.shield(worker.finished()), lifetime)
    except TimeoutError:
        await drain(worker)
    stop()


def drive(folder: Path, name: str) -> None:
    """Carry out the request that was submitted. Shortly before the wall time, hand it to a new
    job."""
    from clustersel.report.summaries import summarise
    from clustersel.runs import submission
    from clustersel.runs.requests import run

    profile, request = submission.read_order(folder)

    def done() -> int:
        return sum(stage.done for stage in status_of(folder).stages)

    def hand_over(done_before: int) -> NoReturn:
        if done() > done_before:
            print(
                "The wall time is near; job",
                submission.submit_driver(folder, profile).id,
                "goes on.",
            )
        else:
            record = Record.load(folder)
            record.error = (
                "The driver finished nothing within its wall time. Raise it, and submit again."
            )
            record.save(folder)
            submission.cancel_workers(folder)
        forget()
        sys.stdout.flush()
        os._exit(0)

    def forget() -> None:
        for job in recorded_jobs(folder, "driver"):
            if job.name == name:
                job.forget(folder)

    if profile.lifetime:
        timer = threading.Timer(profile.lifetime, hand_over, [done()])
        timer.daemon = True
        timer.start()
    deadline = time.monotonic() + 30
    while driver_of(folder) and time.monotonic() < deadline:  # the job before is still ending
        time.sleep(0.2)
    try:
        status = exit_status_of(lambda: print("\n".join(summarise(run(request), folder))))
    finally:
        forget()
    sys.stdout.flush()
    os._exit(status)  # after an interrupt, Python would wait for the tasks in hand


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("role", choices=["worker", "driver"])
    parser.add_argument("run", type=Path)
    parser.add_argument("--name", required=True)
    parser.add_argument("--nthreads", type=int, default=1)
    parser.add_argument("--death-timeout", type=float, default=60)
    tune_process()
    given, _ = parser.parse_known_args()  # dask-jobqueue adds more, for its own worker
    if given.role == "worker":
        asyncio.run(work(given.run, given.name, given.nthreads, given.death_timeout))
    else:
        drive(given.run, given.name)
