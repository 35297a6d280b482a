"""The options that say where a run works."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from clustersel.errors import InputError, require_range
from clustersel.formats.files import PathLike

if TYPE_CHECKING:
    from distributed import Client


class Execution(TypedDict, total=False):
    """The keyword arguments of every long function. None of them changes a result."""

    workers: int | None
    """Threads in this process. The default is one for each core that the process may use."""

    cluster: PathLike | None
    """A profile's name or file. The tasks then run in batch jobs."""

    jobs: int | None
    """How many such jobs to keep running. The default is 4."""

    client: "Client | None"
    """A Dask client of your own, whose workers see the same files. It is left open."""

    dashboard: bool | None
    """Serve Dask's dashboard. The default is to do so on a cluster only."""

    performance_report: PathLike | None
    """Write Dask's performance report to this HTML file."""

    progress: bool
    """Show progress on standard error."""

    report: bool
    """End a retention or selection run with report.html. The default is to do so."""

    dry_run: bool
    """Check the arguments and raise `Planned`. `forecast` and `submit` use it."""


def check_execution(execution: Execution) -> None:
    if unknown := execution.keys() - Execution.__annotations__.keys():
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
    for name, count in {"workers": execution.get("workers"), "jobs": execution.get("jobs")}.items():
        if count is not None:
            require_range(f"--{name}", count, 1, 4096)
    if execution.get("jobs") and not execution.get("cluster"):
        raise InputError(
            "--jobs counts batch jobs, so it needs --cluster. For threads, use --workers."
        )
    if execution.get("cluster") and (execution.get("workers") or execution.get("client")):
        raise InputError("With --cluster, the profile sets each job's cores. Leave out --workers.")
    if (report := execution.get("performance_report")) and Path(report).exists():
        raise InputError(f"{report} exists. Remove it, or choose another file for the report.")


def needs_cluster(execution: Execution) -> bool:
    """Whether tasks must go through Dask's distributed scheduler, which is slow to start."""
    return any(map(execution.get, ("client", "cluster", "dashboard", "performance_report")))


def local_threads(execution: Execution) -> int:
    from dask.system import CPU_COUNT

    return execution.get("workers") or CPU_COUNT
