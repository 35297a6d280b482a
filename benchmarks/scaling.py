"""The paper-sized scan in one and in two one-core Slurm jobs, on this machine's own Slurm.

Run scan.py first, for its store.
"""

import shutil
import sys
from pathlib import Path

from measure import clustersel, options
from replay import Replay

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from slurm import running_slurm

# The test Slurm does not confine a job to its cores, so each job does that itself.
PROFILE = """
jobqueue:
  slurm:
    cores: 1
    memory: 4GB
    interface: lo
    job-script-prologue: ["taskset -pc $((SLURM_JOB_ID % 2)) $$"]
"""

if __name__ == "__main__":
    work = options(__doc__).work
    (profile := work / "profile.yaml").write_text(PROFILE)
    run, seconds = work / "scaling", []
    with running_slurm():
        for jobs in (1, 2):
            cluster = "--cluster", profile, "--jobs", jobs, "--no-progress", "--no-dashboard"
            shutil.rmtree(run, ignore_errors=True)
            seconds.append(clustersel("retention", work / "store", *cluster, "-o", run).seconds)
            print(f"{jobs}: {Replay(run).total:.1f} s in the tasks and the driver")
    print(
        "one job {:.1f} s, two {:.1f} s:".format(*seconds), f"{seconds[0] / seconds[1]:.2f} times"
    )
