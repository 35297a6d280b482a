"""What the tests of schedulers share."""

import os
import sys
import time
from pathlib import Path

import pytest
import slurm
import yaml
from drivers import process, tables
from slurm import output, until

import clustersel
from clustersel.engine.clusters.jobs import TICKET, log_of, recorded_jobs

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


@pytest.fixture
def run(tmp_path):
    """The folder of the run that `start` starts."""
    return tmp_path / "run"


@pytest.fixture
def start(commands, profile, run):
    """Starts a run of four tasks that wait at a gate, and then of a small selection analysis.

    The gate holds the run for as long as a test needs, however fast or busy the machine is.
    """
    started = []

    def start_run(*words, jobs=2, **settings):
        cluster = profile(python=f"{sys.executable} {GATED}", **settings)
        command = *words, *commands["selection"], "-o", run, "--no-report", "--no-dashboard"
        started.append(process(*command, "--cluster", cluster, "--jobs", jobs, script=[GATED]))
        return started[-1]

    yield start_run
    for driver in started:
        driver.terminate()
        driver.communicate()


@pytest.fixture
def ends_well(run, undisturbed):
    """Opens the gate, and checks that the run then comes to the tables of a local one."""

    def check(driver=None):
        (run / "open").touch()
        said = driver and finish(driver)
        assert until(lambda: state_of(run, "finished", "failed")) == "finished"
        assert tables(run) == tables(undisturbed("selection"))
        until(lambda: not recorded_jobs(run), 20)
        return said

    return check


def state_of(run, *states):
    found = clustersel.status(run)
    assert found.state != "failed" or "failed" in states, found.error
    return found.state in states and found.state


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
