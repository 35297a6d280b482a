"""What a batch job runs: `python -m clustersel.runs.job worker|driver RUN --name NAME ...`."""

import argparse
import asyncio
from pathlib import Path

from clustersel.runs.console import tune_process

if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("role", choices=["worker", "driver"])
    parser.add_argument("run", type=Path)
    parser.add_argument("--name", required=True)
    parser.add_argument("--nthreads", type=int, default=1)
    parser.add_argument("--death-timeout", default="60")
    parser.add_argument("--local-directory")
    tune_process()
    given, _ = parser.parse_known_args()  # dask-jobqueue adds more, for its own worker
    if given.role == "worker":
        from clustersel.engine.clusters.worker_job import work

        limits = given.nthreads, given.death_timeout, given.local_directory
        asyncio.run(work(given.run, given.name, *limits))
    else:
        from clustersel.runs.driver_job import drive

        drive(given.run, given.name)
