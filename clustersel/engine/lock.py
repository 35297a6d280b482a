"""One driver at a time. It holds an operating-system lock, so it dies with its driver."""

import errno
import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from clustersel.engine.receipts import CHECKPOINTS
from clustersel.errors import ClusterselError

_LOCK = Path(CHECKPOINTS, "driver.lock")
_PATIENCE = 0.5  # seconds; `status` takes the lock for an instant


@contextmanager
def locking(folder: Path) -> Iterator[None]:
    """Hold the run in `folder`, or raise an error that names the process which does."""
    (folder / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("a+") as lock:
        deadline = time.monotonic() + _PATIENCE
        while not _try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise ClusterselError(
                    f"{folder} is in use by {driver_of(folder) or 'another process'}. Wait for it "
                    "to end, or choose another output folder."
                )
            time.sleep(0.05)
        lock.truncate(0)
        lock.write(f"process {os.getpid()} on {socket.gethostname()}")
        lock.flush()
        yield


def driver_of(folder: Path) -> str | None:
    """Which process holds the run, if any does."""
    if not (folder / _LOCK).is_file():
        return None
    with (folder / _LOCK).open() as lock:
        return None if _try_lock(lock, fcntl.LOCK_SH) else lock.read()


def _try_lock(lock: TextIO, mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOLCK):
            raise
        raise ClusterselError(
            f"The file system that holds {Path(lock.name).parents[1]} has no flock "
            f"({error.strerror}), which keeps two drivers out of one run. Use a folder on another "
            "file system, or have this one mounted with the option flock."
        ) from None
    return True
