"""Every use of the undocumented interfaces of distributed and Tornado.

- `http_server` closes the HTTP port that Dask opens on every worker and scheduler. No setting does.
- `start_http_server`, `http_application` and its `find_handler` keep the dashboard under a secret
  path. With `http_prefix` alone, some routes stay outside it, and `/sitemap.json` gives it away.
- A worker's `status` and `state` let it drain before the wall time. `close_gracefully` and
  `lifetime` give up the tasks in hand instead.
"""

import asyncio
import hmac
from pathlib import Path
from typing import Any

from distributed import Scheduler, Status, Worker
from tornado.web import ErrorHandler


class GuardedScheduler(Scheduler):
    """A scheduler whose dashboard answers only on loopback, and only under the path `/token`.

    Login nodes are shared, and the dashboard shows logs and paths.
    """

    def __init__(self, token: str, folder: Path, **options: Any):
        self.token, self.run_folder = token, folder
        super().__init__(http_prefix=f"/{token}", dashboard_address="127.0.0.1:0", **options)

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        super().start_http_server(*arguments, **options)  # type: ignore[no-untyped-call]
        application: Any = self.http_application
        route = application.find_handler

        def guard(request: Any, **extra: Any) -> Any:
            if hmac.compare_digest(f"{request.path}/".split("/")[1].encode(), self.token.encode()):
                return route(request, **extra)
            return application.get_handler_delegate(request, ErrorHandler, {"status_code": 404})

        application.find_handler = guard


async def close_http_port(server: Scheduler | Worker) -> None:
    """Take a server that has started, and stop it from listening for HTTP."""
    server.http_server.stop()


async def drain(worker: Worker) -> None:
    """Let a worker start no more tasks, and return once those in hand are done and reported."""
    worker.status = Status.paused
    while worker.state.executing_count:
        await asyncio.sleep(0.2)
    await asyncio.sleep(1)
