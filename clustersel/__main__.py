"""The process behind the `clustersel` command."""

import gc
import os

from clustersel.cli import main
from clustersel.runs.console import INTERRUPTED, tune_process


def run() -> None:
    tune_process()
    try:
        main()
    except SystemExit as end:
        if end.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # Python would wait for the tasks in hand
        gc.freeze()
        raise


if __name__ == "__main__":
    run()
