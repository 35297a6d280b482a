"""A scheduler whose dashboard answers only on loopback, and only under a secret path."""

import getpass
import hmac
import socket
from typing import Any

from distributed import Scheduler
from tornado.web import ErrorHandler


class GuardedScheduler(Scheduler):
    """Login nodes are shared, and the dashboard shows logs and paths."""

    def __init__(self, token: str, **options: Any):
        self.token = token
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

    def directions(self) -> str:
        port = self.http_server.port  # type: ignore[attr-defined]
        return (
            f"Dashboard: http://127.0.0.1:{port}/{self.token}/status\n"
            f"  From another machine, first: ssh -L {port}:127.0.0.1:{port} "
            f"{getpass.getuser()}@{socket.gethostname()}"
        )
