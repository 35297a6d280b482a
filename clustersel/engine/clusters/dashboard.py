"""How the user reaches the dashboard."""

import getpass
import socket


def directions_to(port: int, token: str) -> str:
    """Take the dashboard's port and secret path, and give the lines that say how to open it."""
    return (
        f"Dashboard: http://127.0.0.1:{port}/{token}/stages\n"
        f"  Dask's panels: http://127.0.0.1:{port}/{token}/status\n"
        f"  From another machine, first: ssh -L {port}:127.0.0.1:{port} "
        f"{getpass.getuser()}@{socket.gethostname()}"
    )
