"""What the tests of schedulers share."""

import os
import time
from pathlib import Path

import pytest
import slurm
import yaml
from slurm import output, until

import clustersel
from clustersel.engine.clusters.jobs import TICKET, log_of

GATED = Path(__file__).with_name("gated.py")


def require(is_there, reason):
    if not is_there:
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session")
def scheduler():
    require(slurm.is_available(), "Slurm's daemons are not installed, or this is not root")
    with slurm.running_slurm() as running:
        yield running


@pytest.fixture
def profile(scheduler, write, tmp_path, monkeypatch):
    """Writes a profile. After the test, no job may be left and no key."""
    monkeypatch.chdir(tmp_path)

    def write_profile(kind="slurm", **settings):
        small = {"cores": 1, "memory": "1GB", "interface": "lo", "walltime": "00:10:00"}
        return write("profile.yaml", yaml.dump({"jobqueue": {kind: small | settings}}))

    yield write_profile
    try:
        until(lambda: not output("squeue", "-h"), 20)
    finally:
        output("scancel", "-u", "root")  # so that one failure does not cause the next
    assert not list(tmp_path.rglob(TICKET.name))


def at_work(folder, jobs=2):
    """The job ids of the workers, once so many have connected."""
    until(lambda: len(list(folder.glob("logs/worker*.joined"))) >= jobs)
    time.sleep(0.5)
    workers = (job for job in clustersel.status(folder).jobs if job.role == "worker")
    return [job.id for job in workers if log_of(folder, job.name, "joined").exists()]


def finish(driver):
    errors = driver.stderr.read()
    assert driver.wait() == 0, errors
    return errors
