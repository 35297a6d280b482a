"""The command line, with a run that waits at its start until a test lets it go.

Each of its GATED tasks ends once the run's folder has the file `open`, or `open-N` for task N.
A task that has come to the gate leaves the file `waiting-N` there.
As a job's `python`, this script is given `-m clustersel.runs.job` and the rest.
"""

import os
import runpy
import sys
import time
from dataclasses import replace
from functools import partial

from clustersel.engine.plan import Stage
from clustersel.runs import requests

planned = requests.plan_of


def wait_at_gate(folder, number):
    (folder / f"waiting-{number}").touch()
    while not any((folder / name).exists() for name in ("open", f"open-{number}")):
        time.sleep(0.05)
    return []


def plan_of(request):
    plan, count = planned(request), int(os.environ.get("GATED", 4))
    gate = Stage("gate", lambda: [partial(wait_at_gate, plan.folder, n) for n in range(count)])
    first, *rest = plan.stages
    return replace(plan, stages=[gate, replace(first, after=["gate"]), *rest])


if __name__ == "__main__":
    requests.plan_of = plan_of
    if sys.argv[1] == "-m":
        del sys.argv[1:3]
        runpy.run_module("clustersel.runs.job", run_name="__main__")
    else:
        runpy.run_module("clustersel", run_name="__main__")
