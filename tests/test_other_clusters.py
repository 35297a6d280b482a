"""Runs on a Slurm of several nodes, and on Grid Engine."""

import json
import os
import shutil
import subprocess
import sys

import grid_engine
import pytest
import slurm
from cluster_fixtures import GATED, at_work, finish, require
from drivers import process, tables
from hosts import joined_hosts
from slurm import output, until

from clustersel.engine.clusters.jobs import TICKET, recorded_jobs

STRANGER = """
import json, sys
from distributed import Client, Security
ticket, security = json.load(sys.stdin), Security.temporary()
security.tls_ca_file = ticket["certificate"]
for name in ("a stranger", "the user"):
    try:
        Client(sys.argv[1], security=security, timeout=1).close()
        print(name, "got in")
    except (OSError, RuntimeError):
        print(name, "was refused")
    security.tls_client_cert, security.tls_client_key = ticket["certificate"], ticket["key"]
"""


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    require(os.geteuid() == 0 and shutil.which("ip"), "namespaces need iproute2 and root")
    monkeypatch.chdir(tmp_path)
    with joined_hosts(2) as joined:
        yield joined


def test_two_nodes_with_the_shipped_profile(hosts, commands, undisturbed, tmp_path, monkeypatch):
    require(slurm.is_available(), "Slurm's daemons are not installed")
    login, first, second = hosts
    monkeypatch.setenv("GATED", "8")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP", "11s")  # the default is 30
    cluster = "--cluster", "slurm", "--jobs", 2
    with slurm.running_slurm(hosts):
        command = *commands["calibrated"], "-o", (run := tmp_path / "retention"), *cluster
        driver = process(*command, script=[GATED], prefix=login.prefix)
        at_work(run)
        assert sorted(output(*login.prefix, "squeue", "-ho", "%N").split()) == ["node1", "node2"]
        ticket = (run / TICKET).read_text()
        (address,) = (own for own in json.loads(ticket)["addresses"] if login.address in own)
        tried = [*first.prefix, sys.executable, "-c", STRANGER, address]
        said = subprocess.run(tried, input=ticket, capture_output=True, text=True)
        assert said.stdout == "a stranger was refused\nthe user got in\n", said.stderr
        with second.cut_off():
            (run / "open").touch()
            finish(driver)
        assert tables(run) == tables(undisturbed("calibrated"))
        output(*login.prefix, "scontrol", "update", "NodeName=node2", "State=DOWN", "Reason=cut")

        command = *commands["peaks"], "-o", (run := tmp_path / "selection"), *cluster
        finish(process(*command, prefix=login.prefix))
        assert tables(run) == tables(undisturbed("peaks"))
        until(lambda: not output(*login.prefix, "squeue", "-h"), 20)


def test_grid_engine(hosts, commands, undisturbed, write, tmp_path):
    require(grid_engine.is_available(), "Grid Engine is not unpacked; see .ci/run")
    text = "jobqueue: {sge: {cores: 2, memory: 2GB, job-script-prologue: ['echo $NSLOTS slots']}}"
    command = *commands["calibrated"], "-o", tmp_path, "--cluster", write("sge.yaml", text)
    with grid_engine.running_grid_engine(hosts[1]) as prefix:
        finish(process("submit", *command, "--jobs", 1, prefix=prefix))
        watch = *prefix, sys.executable, "-m", "clustersel", "status", tmp_path, "--watch"
        assert "retention: finished" in output(*watch)
        until(lambda: not output(*prefix, "qstat") and not recorded_jobs(tmp_path), 20)
    assert tables(tmp_path) == tables(undisturbed("calibrated"))
    logs = [path.read_text() for path in tmp_path.glob("logs/*.log")]
    assert [own.startswith("2 slots") for own in logs] == [True, True]
