"""Cluster profiles, and the batch jobs that dask-jobqueue makes from them."""

import hashlib
import json
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask

from clustersel.engine.clusters.jobqueue import jobqueue_module
from clustersel.engine.clusters.jobs import IN_A_JOB, Role, log_of
from clustersel.engine.clusters.schedulers import SCHEDULERS
from clustersel.errors import ProfileError

MOST_NOTICE = 300.0  # seconds
_DASKS_NAME = "dask-worker"
_PROLOGUE = """umask {umask}
log={log}; rm -f "$log.stopped" "$log.ended"
trap 'touch "$log.ended"' EXIT; trap 'touch "$log.stopped"; exit 143' TERM
exec >>"$log" 2>&1
export {variable}={name} PATH="${{PBS_O_PATH:-${{SGE_O_PATH:-$PATH}}}}"
"""
"""A job writes its own log, since a directive cannot quote a path, and a requeued one starts
afresh. PBS and Grid Engine replace the submitter's PATH, but keep it under another name."""


@dataclass(frozen=True)
class Profile:
    """A scheduler, with dask-jobqueue's settings for it."""

    scheduler: str
    settings: dict[str, Any]

    @property
    def cores(self) -> int:
        return int(self.settings.get("cores") or 1)

    @property
    def digest(self) -> str:
        """It is the same for profiles whose jobs are alike."""
        text = json.dumps([self.scheduler, self.settings], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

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
    def notice(self) -> float:
        """The seconds before its wall time at which a job starts to hand over."""
        return min(max((self.seconds or 0) / 10, 15), MOST_NOTICE)

    @property
    def lifetime(self) -> float | None:
        """The seconds for which a job works before that."""
        return self.seconds and max(self.seconds - self.notice, 1)

    def script(self, folder: Path, role: Role, name: str) -> str:
        return str(self.job(folder, role, name).job_script())

    def job(self, folder: Path, role: Role, name: str) -> Any:
        """dask-jobqueue's job that runs `clustersel.runs.job` in this role. It is not submitted."""
        module = jobqueue_module(self.scheduler)
        (job_class,) = (c for n, c in vars(module).items() if n.lower() == f"{self.scheduler}job")
        prefix = self.settings.get("name") or _DASKS_NAME
        # With our own prefix that is 15 characters, which is all that older PBS allows.
        title = f"{'csel' if prefix == _DASKS_NAME else prefix}-{role[0]}-{name[-8:]}"
        log = shlex.quote(str(log_of(folder, name)))
        prologue = _PROLOGUE.format(umask=_umask(), log=log, variable=IN_A_JOB, name=name)
        own = {
            "processes": 1,  # the kernels release the GIL, so threads share one copy of each table
            "worker-command": f"clustersel.runs.job {role}",
            "python": self.settings.get("python") or shlex.quote(sys.executable),
            "job-script-prologue": [prologue, *(self.settings.get("job-script-prologue") or [])],
            "job-extra-directives": self._directives(role, title),
            "name": title,
        }
        with dask.config.set({f"jobqueue.{self.scheduler}": self.settings | own}):
            try:
                return job_class(shlex.quote(str(folder)), name=name, nanny=False)
            except (ValueError, TypeError) as error:
                raise ProfileError(
                    f"The cluster profile is not usable: {' '.join(str(error).split())}"
                ) from None

    def _directives(self, role: Role, title: str) -> Any:
        """The user's extra directives, among ours."""
        users = self.settings.get("job-extra-directives")
        if self.scheduler == "htcondor":  # whose directives are a mapping
            return {"getenv": "True"} | (users or {})
        ours = SCHEDULERS[self.scheduler].directives(role, title)
        first = [*ours.first, *(() if self.settings.get("log-directory") else ours.quiet)]
        skipped = self.settings.get("job-directives-skip") or ()
        first = [line for line in first if not any(part in line for part in skipped)]
        return [*first, *(users or []), *ours.last]


def _umask() -> str:
    """This process's. `os.umask` could tell it only by changing it, under the other threads."""
    return str(re.findall(r"Umask:\s*(\d+)", Path("/proc/self/status").read_text())[0])
