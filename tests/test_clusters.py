"""Runs on a real Slurm, directly and through its Torque commands."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import failing_tasks
import pytest
import yaml
from browser import open_page
from cluster_fixtures import GATED, at_work, finish
from distributed import Client, Security
from drivers import process, receipts, tables
from slurm import output, until

import clustersel
from clustersel.engine.clusters.configuration import SHIPPED, load_profile
from clustersel.engine.clusters.jobs import TICKET, recorded_jobs
from clustersel.engine.clusters.profiles import Profile
from clustersel.engine.lifecycle import execute
from clustersel.engine.plan import Plan, Stage
from clustersel.simulate.settings import DemoSettings

JOBS = Path(__file__).parents[1] / "jobs"


def let_one_through(run):
    """Open the gate for one task that waits there. Gives the receipts, once that has its own."""
    waiting = until(lambda: next(run.glob("waiting-*"), None))
    waiting.with_name(waiting.name.replace("waiting", "open")).touch()
    return until(lambda: receipts(run))


@pytest.mark.parametrize("analysis", ["calibrated", "peaks"])
@pytest.mark.parametrize("kind", ["slurm", "pbs"])
def test_a_cluster_gives_the_local_tables(commands, undisturbed, profile, tmp_path, kind, analysis):
    run = tmp_path / 'it\'s a "run" $(here)'
    finish(process(*commands[analysis], "-o", run, "--cluster", profile(kind), "--jobs", 2))
    assert tables(run) == tables(undisturbed(analysis))
    assert list(run.glob("logs/worker*.log"))


@pytest.mark.parametrize("cancelled", [1, 2])
def test_cancelled_workers_are_replaced(start, ends_well, run, cancelled):
    driver = start()
    output("scancel", *at_work(run)[:cancelled])
    at_work(run, 2 + cancelled)
    ends_well(driver)


def test_workers_retire_before_their_wall_time(start, ends_well, run):
    """A job of 18 s works for 3, and then only finishes the task that it has in hand."""
    driver = start(jobs=1, walltime="00:00:18")
    at_work(run, 1)
    time.sleep(3)
    ends_well(driver)
    assert len(list(run.glob("logs/worker*.log"))) >= 2


def test_a_job_that_dies_before_it_connects_is_replaced(commands, undisturbed, profile, tmp_path):
    once = profile(job_script_prologue=[f"mkdir {tmp_path}/died && exit 1"])
    finish(process(*commands["selection"], "-o", tmp_path, "--cluster", once, "--jobs", 1))
    assert tables(tmp_path) == tables(undisturbed("selection"))


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), ("cancel", 1)]
)
def test_a_stopped_driver_resumes(start, ends_well, run, stop, status):
    driver = start(job_cpu=8)  # the second job has to wait
    at_work(run, 1)
    before = let_one_through(run)
    clustersel.cancel(run) if stop == "cancel" else driver.send_signal(stop)
    assert driver.wait(30) == status
    assert "Traceback" not in driver.stderr.read()
    if stop != signal.SIGKILL:
        until(lambda: not output("squeue", "-h"), 20)
    ends_well(process("resume", run, "--cluster", "profile.yaml", "--jobs", 2, script=[GATED]))
    assert before.items() <= receipts(run).items()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": "900GB"}, "sbatch rejected the job: .*Memory specification"),
        ({"queue": "nowhere"}, "sbatch rejected the job: .*invalid partition"),
        ({"python": "/no/python"}, "end before they connect.*/no/python: No such file"),
        ({"interface": "no9"}, "no9.*interface"),
        ({"corse": 2}, r'profile.yaml: unknown keys "corse" \(perhaps cores\)'),
        (None, "sbatch was not found"),
    ],
)
def test_a_cluster_that_cannot_work_says_why(
    cli, commands, profile, tmp_path, monkeypatch, settings, message
):
    cluster, began = profile(**settings or {}), time.monotonic()
    with monkeypatch.context() as patch:
        if settings is None:
            patch.setenv("PATH", str(tmp_path))
        outcomes = [
            cli(*commands["selection"], "-o", tmp_path, "--cluster", cluster, "--jobs", 1),
            cli("doctor", "--cluster", cluster),
        ]
    assert time.monotonic() - began < 60
    for outcome in outcomes:
        assert outcome.status in (1, 2)
        assert re.search(message, outcome.err)


@pytest.mark.parametrize(
    ("task", "message"),
    [(failing_tasks.raises, "ZeroDivisionError"), (failing_tasks.dies, "kills its workers")],
)
def test_a_task_that_always_fails_stops_the_run(profile, tmp_path, monkeypatch, task, message):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    execution, began = {"cluster": profile(), "jobs": 1, "dashboard": False}, time.monotonic()
    request = DemoSettings(output=tmp_path, **execution)
    with pytest.raises(clustersel.ClusterselError, match=f'stage "doomed".*{message}'):
        execute(Plan(request, [Stage("doomed", lambda: [task])], [], tmp_path))
    assert time.monotonic() - began < 60


def test_the_doctor_passes_a_good_profile_and_tells_why_a_job_waits(cli, profile):
    assert cli("doctor", "--cluster", profile()).err.count("ok: ") == 4
    outcome = cli("doctor", "--cluster", profile(queue="closed"), "--wait", 4)
    assert outcome.status == 1
    assert "PENDING (PartitionDown)" in outcome.err


def test_status_tells_why_a_run_waits(cli, commands, profile, tmp_path):
    driver = process(*commands["selection"], "-o", tmp_path, "--cluster", profile(queue="closed"))
    until(lambda: "Its job is PENDING (PartitionDown)" in cli("status", tmp_path).out)
    driver.terminate()
    assert driver.wait(30) == 130
    assert "Waiting" not in cli("status", tmp_path).out


def test_only_the_user_gets_in(cli, commands, profile, tmp_path):
    endless = *commands["selection"], "--draws", 10**7
    driver = process(*endless, "-o", tmp_path, "--cluster", profile(), "--jobs", 1)
    at_work(tmp_path, 1)
    assert (tmp_path / TICKET).stat().st_mode & 0o077 == 0
    ticket = json.loads((tmp_path / TICKET).read_text())
    stranger = Security.temporary()
    stranger.tls_ca_file = ticket["certificate"]  # it trusts the scheduler, but has another key
    for address, security in (
        (ticket["addresses"][0], stranger),
        (ticket["addresses"][0].replace("tls", "tcp"), None),
    ):
        with pytest.raises((OSError, RuntimeError)):
            Client(address, security=security, timeout=2)

    directions = json.loads(cli("status", tmp_path, "--json").out)["dashboard"]
    url, port, token = re.search(r"(http://127.0.0.1:(\d+)/(\w+)/status)", directions).groups()
    assert f"ssh -L {port}:127.0.0.1:{port} " in directions
    for path in (
        "/",
        "/status",
        "/stages",
        "/sitemap.json",
        "/info/logs.html",
        "/health",
        f"/{token[:-1]}/status",
    ):
        connection = http.client.HTTPConnection("127.0.0.1", int(port))
        connection.request("GET", path)
        answer = connection.getresponse()
        assert (answer.status, token.encode() in answer.read()) == (404, False)
    with open_page(url) as page:
        names = """Bokeh.documents.flatMap(d => [...d._all_models.values()])
            .filter(m => m.type == "ColumnDataSource").flatMap(m => [...(m.data.name ?? [])])"""
        page.wait_for_function(f"window.Bokeh?.documents && {names}.includes('test')")
        page.goto(re.search(r"Dashboard: (\S+)", directions)[1])
        rows = [row.split("\t") for row in page.locator("tr").all_inner_texts()[1:]]
        found = clustersel.status(tmp_path)
        assert [row[0] for row in rows] == [own.name for own in found.stages] + found.upcoming
        assert ["test", "", "0 of 2", ""] in rows
        page.screenshot(path=tmp_path / "dashboard.png")
    driver.terminate()
    assert driver.wait(30) == 130


@pytest.mark.parametrize("jobs", [0, 1])
def test_a_submitted_driver_is_requeued_at_its_wall_time(start, ends_well, profile, run, jobs):
    """An edit of the profile gives the next job more time, but not one that is queued already."""
    finish(start("submit", jobs=jobs, walltime="00:00:27"))
    profile(python=f"{sys.executable} {GATED}", walltime="00:09:00")
    before = let_one_through(run)
    until(lambda: len(list(run.glob("logs/driver*.log"))) == 2)
    successor = recorded_jobs(run, "driver")[-1]
    assert output("squeue", "-hj", successor.id, "-o", "%l") == "9:00\n"
    ends_well()
    assert len(list(run.glob("logs/driver*.log"))) == 2
    assert before.items() <= receipts(run).items()


def test_a_queued_run_shows_and_cancels(cli, commands, profile, tmp_path):
    submit = "submit", *commands["selection"], "-o", tmp_path, "--cluster", profile(queue="closed")
    assert "Submitted job" in cli(*submit).out
    assert re.match(
        r"selection: queued\nTo come: .*\nJobs: \d+ \(driver\)", cli("status", tmp_path).out
    )
    assert "in the queue already" in cli(*submit).err
    assert cli("cancel", tmp_path).out == "Cancelled 1 jobs.\n"


@pytest.mark.parametrize("script", sorted(path.name for path in JOBS.iterdir()))
def test_the_job_scripts_run(simulated, undisturbed, profile, write, tmp_path, script):
    settings = {"alignment": str(simulated / "promoters.maf"), "tree": str(simulated / "tree.nwk")}
    config = write("run.yaml", yaml.dump(settings | {"k": 8, "output": "run"}))
    pbs, command = script.endswith("pbs"), Path(sys.executable).with_name("clustersel")
    variables = {"CLUSTERSEL": command, "PROFILE": profile("pbs" if pbs else "slurm"), "JOBS": 1}
    variables |= {"COMMAND": "retention", "CONFIG": config}
    submit = (
        ["qsub", JOBS / script]
        if pbs
        else ["sbatch", JOBS / script, "retention", "--config", config]
    )
    subprocess.run(submit, env=os.environ | {k: str(v) for k, v in variables.items()}, check=True)
    until(lambda: not output("squeue", "-h"))
    assert tables(tmp_path / "run") == tables(undisturbed("calibrated"))


def test_a_read_only_install_and_home(scheduler, commands, undisturbed, tmp_path):
    package, home = Path(clustersel.__file__).parent, tmp_path / "home"
    home.mkdir()
    lock = (
        'for d in "$1" "$HOME"; do mount --bind -o ro "$d" "$d" || exit 99; done; shift; exec "$@"'
    )
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        lock,
        "sh",
        package,
        sys.executable,
        "-m",
        "clustersel",
    ]
    arguments = map(str, [*commands["retention"], "-o", tmp_path / "run"])
    subprocess.run([*command, *arguments], env=os.environ | {"HOME": str(home)}, check=True)
    assert tables(tmp_path / "run") == tables(undisturbed("retention"))


def test_a_dry_run_prints_the_script_and_the_needs_and_writes_nothing(cli, commands, tmp_path):
    for name, directive in (
        ("slurm", "#SBATCH --mem=8G"),
        ("pbs", "select=1:ncpus=4"),
        ("torque", "ppn=4"),
    ):
        for analysis in ("calibrated", "peaks"):
            out = cli(
                *commands[analysis], "-o", tmp_path / "run", "--cluster", name, "--dry-run"
            ).out
            assert directive in out
            assert re.search(
                r"Partitions.*(count 3|train 3).*\nMemory: about 0\.\d\d? GB.*\nDisk", out
            )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["sge", "lsf", "oar", "moab", "htcondor"])
def test_the_other_schedulers_get_a_script(write, tmp_path, kind):
    settings = {"cores": 2, "memory": "2GB"} | ({"disk": "1GB"} if kind == "htcondor" else {})
    settings |= {"use-stdin": True, "lsf-units": "mb"} if kind == "lsf" else {}
    profile = load_profile(write("p.yaml", yaml.dump({"jobqueue": {kind: settings}})))
    assert "-m clustersel.runs.job worker" in profile.script(tmp_path, "worker", "w")


def test_the_users_dask_configuration_overrides_a_shipped_profile(monkeypatch, write):
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__CORES", "7")
    assert load_profile("slurm").settings["cores"] == 7
    assert load_profile(write("p.yaml", "jobqueue: {slurm: {walltime: 1:30:00}}")).seconds == 5400


@pytest.mark.parametrize(
    ("kind", "text", "seconds"),
    [
        ("slurm", "30", 1800),
        ("slurm", "30:10", 1810),
        ("slurm", "1-2", 93600),
        ("pbs", "30", 30),
        ("lsf", "01:30", 5400),
    ],
)
def test_wall_times_are_read_as_each_scheduler_does(kind, text, seconds):
    assert Profile(kind, {"walltime": text}).seconds == seconds


def test_run_files(cli, write, tmp_path):
    for command in ("retention", "selection"):
        example = shutil.copy(SHIPPED / f"examples/{command}.yaml", tmp_path)
        assert re.search(
            f"Error: {tmp_path}/.* cannot be read", cli(command, "--config", example).err
        )
    outcome = cli("retention", "--config", write("r.yaml", "tree: a\nmask_repeat: true\n"))
    assert outcome.status == 2
    assert 'r.yaml: unknown keys "mask-repeat" (perhaps mask-repeats)' in outcome.err


def test_a_local_run_offers_the_dashboard_and_the_performance_report(cli, commands, tmp_path):
    report = tmp_path / "performance.html"
    outcome = cli(
        *commands["selection"], "-o", tmp_path, "--dashboard", "--performance-report", report
    )
    assert "Dashboard: http://127.0.0.1:" in outcome.err
    assert "Dask Performance Report" in report.read_text()
