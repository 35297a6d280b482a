"""Dask clusters: of batch jobs, within this process for its dashboard, or the user's own."""

import json
import logging
import secrets
import socket
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clustersel import __version__
from clustersel.engine.clusters.batch_queue import release_workers
from clustersel.engine.clusters.dashboard import directions_to
from clustersel.engine.clusters.jobs import (
    DASHBOARD,
    TICKET,
    write_private,
)
from clustersel.engine.request import Workplace
from clustersel.errors import InputError
from clustersel.formats.files import PathLike, write_new

if TYPE_CHECKING:
    from distributed import Client

    from clustersel.engine.clusters.profiles import Profile
    from clustersel.engine.clusters.supervisor import Supervisor

log = logging.getLogger("clustersel")


def quiet_settings(is_watched: bool) -> dict[str, Any]:
    """Dask's settings for our own scheduler and workers.

    Dask always opens an HTTP port on a worker, which with these serves nothing until it is closed.
    Its monitors wake many times a second, on the cores of the tasks, so they are slowed. Its
    profiler cannot see into kernels, and on Python 3.11 it can deadlock with a thread's start.
    """
    return {
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "500ms",
        "distributed.admin.system-monitor.interval": "500ms" if is_watched else "10s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }


@dataclass(frozen=True)
class Workers:
    client: "Client"
    supervisor: "Supervisor | None" = None


@contextmanager
def start_workers(folder: Path, execution: Workplace) -> Iterator[Workers]:
    with ExitStack() as stack:
        if (client := execution.client) is not None:
            workers = Workers(client)
        elif name := execution.cluster:
            from clustersel.engine.clusters.configuration import load_profile

            dashboard = execution.dashboard is not False
            jobs = _batch_workers(folder, load_profile(name), execution.jobs or 4, dashboard)
            workers = stack.enter_context(jobs)
        else:
            threads, dashboard = execution.threads, bool(execution.dashboard)
            workers = stack.enter_context(_local_workers(folder, threads, dashboard))
        if path := execution.performance_report:
            stack.enter_context(_reporting(workers.client, path))
        yield workers


@contextmanager
def _local_workers(folder: Path, threads: int, dashboard: bool) -> Iterator[Workers]:
    from distributed import Worker

    options = {"nthreads": threads, "memory_limit": 0, "protocol": "inproc"}
    options |= {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    specification = {"local": {"cls": Worker, "options": options}}
    with _cluster(folder, dashboard, {"protocol": "inproc"}, specification) as (cluster, client):
        worker = cluster.workers["local"]
        try:
            yield Workers(client)
        except KeyboardInterrupt:
            cluster.sync(worker.close, executor_wait=False)
            raise


@contextmanager
def _batch_workers(
    folder: Path, profile: "Profile", count: int, dashboard: bool
) -> Iterator[Workers]:
    """Every connection is TLS, under a key that is made for this run and is the user's alone."""
    from distributed import Security

    from clustersel.engine.clusters.supervisor import Supervisor

    security, interface = Security.temporary(), profile.settings.get("interface")
    given = profile.settings.get("scheduler-options") or {}
    place = {
        key: given[key] for key in ("host", "port", "interface", "contact_address") if key in given
    }
    options = ({} if "host" in place else {"interface": interface}) | place
    options |= {"protocol": "tls", "security": security, "allowed_failures": 0}
    with _cluster(folder, dashboard, options, {}) as (cluster, client):
        ticket = {
            "addresses": [given.get("contact_address") or cluster.scheduler_address]
            + ([] if interface or set(place) - {"port"} else _other_addresses(cluster)),
            "certificate": security.tls_ca_file,
            "key": security.tls_worker_key,
            "interface": interface,
            "lifetime": profile.lifetime,
            "version": __version__,
            "is_watched": dashboard,
        }
        try:
            write_private(folder / TICKET, json.dumps(ticket))
            with (supervisor := Supervisor(client, profile, folder, count)).at_work():
                yield Workers(client, supervisor)
        finally:
            (folder / TICKET).unlink(missing_ok=True)
            release_workers(folder)


def _other_addresses(cluster: Any) -> list[str]:
    """Dask gives the address that faces the internet, which compute nodes often cannot reach."""
    import psutil

    port = cluster.scheduler_address.rpartition(":")[2]
    links = (link for links in psutil.net_if_addrs().values() for link in links)
    hosts = (link.address for link in links if link.family == socket.AF_INET)
    addresses = (f"tls://{host}:{port}" for host in hosts if not host.startswith("127."))
    return [address for address in addresses if address != cluster.scheduler_address]


@contextmanager
def _cluster(
    folder: Path, dashboard: bool, options: dict[str, Any], workers: dict[str, Any]
) -> Iterator[tuple[Any, "Client"]]:
    import dask
    from distributed import Client, SpecCluster

    from clustersel.engine.clusters.internals import GuardedScheduler, close_http_port

    logging.getLogger("distributed.batched").setLevel(logging.WARNING)  # it laments a clean close
    options = options | {"token": secrets.token_hex(16), "dashboard": dashboard, "folder": folder}
    settings = quiet_settings(dashboard)
    routes = "distributed.scheduler.http.routes"
    settings[routes] = [f"{__package__}.stages_page", *dask.config.get(routes)] if dashboard else []
    with dask.config.set(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
        try:
            cluster: Any = SpecCluster(
                scheduler={"cls": GuardedScheduler, "options": options},
                workers=workers,
                security=options.get("security"),
                silence_logs=logging.CRITICAL,
            )
        except RuntimeError as error:
            raise InputError(
                f"{error}. Check the profile's interface and scheduler-options."
            ) from None
    for server in (*cluster.workers.values(), *([] if dashboard else [cluster.scheduler])):
        cluster.sync(close_http_port, server)
    with cluster, Client(cluster, set_as_default=False) as client:
        try:
            if dashboard:
                port = client.scheduler_info()["services"]["dashboard"]
                log.info(directions := directions_to(port, options["token"]))
                write_private(folder / DASHBOARD, directions)
            yield cluster, client
        finally:
            (folder / DASHBOARD).unlink(missing_ok=True)


@contextmanager
def _reporting(client: "Client", path: PathLike) -> Iterator[None]:
    import tempfile

    from distributed import performance_report

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "report.html")
        with client.as_current(), performance_report(str(draft)):
            yield
        write_new(path, [draft.read_text()])
