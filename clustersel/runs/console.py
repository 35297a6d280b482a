"""How a process of clustersel meets a terminal or a log: its messages, signals and exit status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable

from clustersel.errors import ClusterselError, InputError

INTERRUPTED = 130


def tune_process() -> None:
    """Settings for a process that is ours alone. Call it before NumPy is loaded."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no sum uses it, and its threads spin
    gc.set_threshold(200_000)  # imports make many objects and no garbage


def exit_status_of(work: Callable[[], int | None]) -> int:
    """Do some work with its messages on standard error.

    Returns 0 for success, 2 for bad input, 130 for an interrupt, and 1 for any other foreseen
    failure; or the status that the work returns.
    """
    log, handler = logging.getLogger("clustersel"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    for stop in (signal.SIGTERM, signal.SIGHUP):  # end as for Ctrl-C, which cancels any jobs
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        return work() or 0
    except KeyboardInterrupt:
        print("Interrupted. Repeat the command to go on from its checkpoints.", file=sys.stderr)
        return INTERRUPTED
    except (ClusterselError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        log.removeHandler(handler)
