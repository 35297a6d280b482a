"""Cluster profiles, and the batch jobs that dask-jobqueue makes from them."""

import asyncio
import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask

from clustersel.engine.clusters.jobqueue import jobqueue_module
from clustersel.engine.clusters.jobs import BatchJob, log_of
from clustersel.errors import ClusterselError, InputError, ProfileError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.settings_file import as_settings, read_settings, require_known

SHIPPED = Path(__file__).parents[2] / "configs"
SCHEDULERS = ("slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor")

# A job writes its own log, since a directive cannot quote a path.
_NO_OUTPUT = {"slurm": ["-o /dev/null"], "pbs": ["-o /dev/null", "-j oe"]}
_INHERITED = ("SLURM_MEM_", "SLURM_CPU_BIND", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK")


@dataclass(frozen=True)
class Profile:
    scheduler: str
    settings: dict[str, Any]

    @property
    def seconds(self) -> float | None:
        """The wall time. Each scheduler reads the short forms in its own way."""
        days, _, clock = str(self.settings.get("walltime") or "").rpartition("-")
        if not re.fullmatch(r"\d+(:\d+){0,2}", clock):
            return None
        parts = [int(part) for part in clock.split(":")]
        units = [3600, 60, 1][-len(parts) :]
        if days or self.scheduler == "oar" or (self.scheduler == "lsf" and len(parts) == 2):
            units = [3600, 60, 1]
        elif len(parts) == 1 and self.scheduler in ("slurm", "lsf"):
            units = [60]
        return 86400 * int(days or 0) + sum(map(int.__mul__, parts, units))

    @property
    def lifetime(self) -> float | None:
        """When a job should hand over, so as to be done before its wall time."""
        return self.seconds and max(self.seconds - min(max(self.seconds / 10, 15), 300), 1)

    def script(self, folder: Path, role: str, name: str) -> str:
        return str(self._job(folder, role, name).job_script())

    def submit(self, folder: Path, role: str, name: str) -> BatchJob:
        """Submit a job that runs `clustersel.runs.job` in this role, and record it in the
        folder."""
        for variable in [variable for variable in os.environ if variable.startswith(_INHERITED)]:
            del os.environ[variable]  # a driver's own allocation would override its workers'
        job = self._job(folder, role, name)
        log_of(folder, name).parent.mkdir(exist_ok=True)

        def start() -> BatchJob:
            asyncio.run(job.start())
            return BatchJob(name, role, self.scheduler, job.job_id, job.cancel_command).save(folder)

        try:
            with ThreadPoolExecutor(1) as thread:  # apart from any event loop, and from Ctrl-C
                return thread.submit(start).result()
        except FileNotFoundError:
            raise ClusterselError(
                f"{job.submit_command} was not found. Run this on the cluster's login node, or "
                "choose the profile of its scheduler."
            ) from None
        except (RuntimeError, ValueError) as error:
            reason = " ".join(str(error).rpartition("stderr:")[2].split())
            raise ClusterselError(
                f"{job.submit_command} rejected the job: {reason}. Mend the profile; --dry-run "
                "shows the job script."
            ) from None

    def _job(self, folder: Path, role: str, name: str) -> Any:
        module = jobqueue_module(self.scheduler)
        (job_class,) = (c for n, c in vars(module).items() if n.lower() == f"{self.scheduler}job")
        log = shlex.quote(str(log_of(folder, name)))
        extra = self.settings.get("job-extra-directives")
        prologue = [f"exec >>{log} 2>&1", f"trap 'touch \"$ended\"' EXIT; ended={log}.ended"]
        own = {
            "processes": 1,  # the kernels release the GIL, so threads share one copy of each table
            "worker-command": f"clustersel.runs.job {role}",
            "python": self.settings.get("python") or shlex.quote(sys.executable),
            "job-script-prologue": [*prologue, *(self.settings.get("job-script-prologue") or [])],
            "job-extra-directives": [*_NO_OUTPUT[self.scheduler], *(extra or [])]
            if self.scheduler in _NO_OUTPUT
            else extra,
            "name": f"csel-{role}",  # older PBS allows 15 characters
        }
        with dask.config.set({f"jobqueue.{self.scheduler}": self.settings | own}):
            try:
                return job_class(shlex.quote(str(folder)), name=name, nanny=False)
            except (ValueError, TypeError) as error:
                raise ProfileError(
                    f"The cluster profile is not usable: {' '.join(str(error).split())}"
                ) from None


def load_profile(given: PathLike) -> Profile:
    """A shipped profile yields to the user's Dask configuration. Their own file overrides it."""
    name, shipped = str(given), sorted(path.stem for path in SHIPPED.glob("*.yaml"))
    own: dict[str, Any] = {}
    if name in SCHEDULERS and name not in shipped:
        scheduler, path = name, Path(name)
    else:
        path = SHIPPED / f"{name}.yaml" if name in shipped else Path(name)
        if not path.exists():
            names = ", ".join(dict.fromkeys([*shipped, *SCHEDULERS]))
            raise InputError(f"--cluster {quote(name)} is neither a file nor one of {names}.")
        sections = as_settings(read_settings(path).get("jobqueue"), f'{path}, under "jobqueue"')
        require_known(sections, SCHEDULERS, path)
        if len(sections) != 1:
            raise InputError(
                f'{path} must have one scheduler under "jobqueue". It has {len(sections)}.'
            )
        ((scheduler, section),) = sections.items()
        own = as_settings(section, path)
    jobqueue_module(scheduler)
    defaults = as_settings(dask.config.get(f"jobqueue.{scheduler}"), "the Dask configuration")
    require_known(own, defaults, path)
    users = as_settings(dask.config.collect().get("jobqueue", {}).get(scheduler) or {}, path)
    users = {key: value for key, value in users.items() if value is not None}
    return Profile(scheduler, defaults | (own | users if name in shipped else own))
