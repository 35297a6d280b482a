"""The process behind the `clustersel` command."""

import gc
import os

from clustersel.cli import main
from clustersel.runs.console import INTERRUPTED


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no sum uses it, and its threads spin
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    try:
        main()
    except SystemExit as end:
        if end.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # Python would wait for the tasks in hand
        gc.freeze()
        raise


if __name__ == "__main__":
    run()
