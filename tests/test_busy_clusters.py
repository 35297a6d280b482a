"""A real Slurm that is busy or ill: outages, limits, long queues, preemption and random faults."""

import os
import random
import re
import shutil
import signal
import sys
import time
from contextlib import suppress

import pytest
from cluster_fixtures import GATED, at_work, finish, state_of
from slurm import output, until

import clustersel
from clustersel.engine.clusters.jobs import recorded_jobs


@pytest.fixture
def wrap(write, tmp_path, monkeypatch):
    """Puts a shell script in the place of a program, which it can call as $real."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return lambda name, text: write(
        f"bin/{name}", f"#!/bin/bash\nreal={shutil.which(name)}\n{text}\n"
    ).chmod(0o755)


def queued(role):
    lines = output("squeue", "-ho", "%i %j").splitlines()
    return sorted(line.split()[0] for line in lines if f" csel-{role[0]}-" in line)


TIMED_OUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"


def test_a_job_whose_submission_timed_out_is_not_queued_twice(start, ends_well, wrap, run):
    """Every submission times out, and its job appears a second later."""
    wrap("sbatch", f'script=$(<$1); (sleep 1; $real <<<"$script") &>/dev/null & {TIMED_OUT}')
    finish(start("submit"))
    at_work(run)
    assert (len(queued("driver")), len(queued("worker"))) == (1, 2)
    ends_well()
    assert len(list(run.glob("logs/*.log"))) == 3


def test_an_unknown_refusal_of_a_job_that_was_taken_before_passes(start, ends_well, wrap, run):
    wrap("sbatch", f'rm {run}/ill 2>/dev/null && {{ echo "I/O error" >&2; exit 1; }}; $real "$@"')
    driver = start(jobs=1)
    jobs = at_work(run, 1)
    (run / "ill").touch()
    output("scancel", *jobs)
    assert "I/O error" in ends_well(driver)


def test_a_run_outlasts_its_controller(start, ends_well, scheduler, run, monkeypatch):
    """The user's variables would hide every job from squeue, and from scancel."""
    for name in ("SQUEUE_PARTITION", "SQUEUE_NAMES", "SCANCEL_PARTITION", "SCANCEL_NAME"):
        monkeypatch.setenv(name, "closed")
    driver = start()
    first, second = at_work(run)
    pids = output("scontrol", "listpids", first).splitlines()[1:]
    with scheduler.outage():
        for line in pids:  # of our own job
            with suppress(ProcessLookupError):
                os.kill(int(line.split()[0]), signal.SIGTERM)
        assert any("did not confirm the job" in line for line in driver.stderr)
        assert {first, second} <= {job.id for job in recorded_jobs(run)}
    assert second in at_work(run, 3)
    ends_well(driver)
    assert len(list(run.glob("logs/*.log"))) == 3
    monkeypatch.undo()


def test_cancel_forgets_nothing_while_the_controller_is_down(cli, start, scheduler, run):
    finish(start("submit", queue="closed"))
    (job,) = queued("driver")
    with scheduler.outage():
        outcome = cli("cancel", run)
        assert (outcome.status, outcome.out) == (1, "")
        assert f"may still be in the queue: {job} (" in outcome.err
        assert "Unable to contact slurm controller" in outcome.err
        found = clustersel.status(run)
        assert (found.state, [own.id for own in found.jobs]) == ("queued", [job])
    assert [own.id for own in clustersel.cancel(run)] == [job]


@pytest.mark.parametrize("room", [1, 2])
def test_a_limit_on_jobs_stops_neither_the_work_nor_the_hand_over(
    start, ends_well, profile, scheduler, run, room
):
    """With room for one job the driver works in its own, and is requeued. With room for two it has
    one worker, whose place goes to the next driver."""
    with scheduler.limit(room):
        finish(start("submit", jobs=3, walltime="00:00:33"))
        (first,) = queued("driver")
        (run / "open-0").touch()
        assert len(at_work(run, 1)) == room - 1
        for number in range(3):
            (run / f"open-{number}").touch()
        profile(python=f"{sys.executable} {GATED}")  # a new job has more time
        until(lambda: any("takes no more jobs" in x.read_text() for x in run.glob("logs/d*.log")))
        at_work(run, 2)
        assert (queued("driver") == [first]) == (room == 1)
        ends_well()


def test_workers_that_wait_longer_than_the_driver_keep_their_place(start, ends_well, run):
    held = ["--hold"]
    finish(start("submit", walltime="00:00:25", job_extra_directives=held))
    assert "is PENDING (JobHeld" in clustersel.status(run).waiting
    output("scontrol", "release", first := queued("driver")[0])
    workers = until(lambda: len(queued("worker")) == 2 and queued("worker"))
    (second,) = until(lambda: set(queued("driver")) - {first})
    until(lambda: state_of(run, "queued"))
    assert queued("worker") == workers
    (run / "open").touch()
    output("scontrol", "release", ",".join([*workers, second]))
    until(lambda: list(run.glob("logs/*.joined")))
    while not state_of(run, "finished"):
        output("scontrol", "release", ",".join(queued("driver") + queued("worker")))
        time.sleep(0.5)
    ends_well()


def test_a_requeued_driver_is_still_the_runs_driver(start, ends_well, run):
    finish(start("submit", jobs=1))
    assert state_of(run, "queued", "starting")
    at_work(run, 1)
    output("scontrol", "requeuehold", job := queued("driver")[0])
    until(lambda: state_of(run, "queued"))
    assert [own.id for own in clustersel.status(run).jobs] == [job]
    assert "in the queue already" in start("submit").stderr.read()
    output("scontrol", "release", job)
    output("scontrol", "update", f"JobId={job}", "StartTime=now")
    ends_well()


def test_status_knows_what_became_of_a_submitted_driver(cli, start, run):
    finish(start("submit", queue="closed"))
    output("scancel", *queued("driver"))
    assert re.match("selection: stopped\n.*Either it was deleted", cli("status", run).out, re.S)

    prologue = [f"until [ -e {run}/go ]; do sleep 0.1; done", "echo no such module; exit 3"]
    finish(start("submit", job_script_prologue=prologue))
    until(lambda: state_of(run, "starting"))
    (run / "go").touch()
    watched = cli("status", run, "--watch").out
    assert re.search(r"failed\n.*has died. .*/logs/driver-\w+.log ends: no such", watched, re.S)

    finish(start("submit", queue="closed"))
    (job,) = queued("driver")
    output("scontrol", "update", f"JobId={job}", "Partition=brief")
    until(lambda: state_of(run, "failed"))
    assert "can never run: it is PENDING (PartitionTimeLimit)" in clustersel.status(run).error
    clustersel.cancel(run)


@pytest.mark.parametrize("words", [(), ("submit",)])
def test_a_job_that_can_never_run_stops_the_run(start, words):
    driver = start(*words, queue="brief")
    assert re.search("can never run: it is PENDING .Partition(Time|Config)", driver.stderr.read())
    assert driver.wait() == 1


def test_jobs_follow_the_work(cli, start, ends_well, run):
    driver = start(jobs=8, cores=2)
    assert len(at_work(run)) == len(queued("worker")) == 2  # for four tasks
    for number in range(3):
        (run / f"open-{number}").touch()
    shown = until(lambda: re.search(r"gate +75% of 4.*", cli("status", run).out, re.S))[0]
    assert re.match(r".*, about 0:00:\d\d left\nTo come: \w+", shown)
    until(lambda: len(queued("worker")) == 1, 30)
    ends_well(driver)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLUSTERSEL_FAULTY_RUNS", 1))))
def test_random_faults(start, ends_well, scheduler, run, monkeypatch, seed):
    """One task is let through before each fault, so that the run meets them all."""
    rng, faults = random.Random(seed), ["cancel one", "cancel all", "outage", "kill"] * 2
    rng.shuffle(faults)
    monkeypatch.setenv("GATED", str(len(faults) + 3))
    driver = start(jobs=3)
    at_work(run, 1)
    for number, fault in enumerate(faults):
        (run / f"open-{number}").touch()
        time.sleep(rng.uniform(0, 2.5))
        assert driver.poll() is None, driver.stderr.read()
        if fault == "outage":
            with scheduler.outage():
                time.sleep(rng.uniform(0, 3))
        elif fault == "kill":
            driver.kill()
            driver.wait()
            driver = start(jobs=3)
        elif workers := queued("worker"):
            output("scancel", *(workers if fault == "cancel all" else [rng.choice(workers)]))
    ends_well(driver)
