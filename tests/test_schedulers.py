"""What schedulers say, replayed, and what a user's settings mean.

The words of PBS are those of an OpenPBS 23.06.06 server, with the lines left out that say nothing
of a job's state.
"""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import dask
import pytest
from cluster_fixtures import require

from clustersel.engine.clusters import batch_queue
from clustersel.engine.clusters.batch_queue import Refusal, cancel_jobs, submit_job, survey
from clustersel.engine.clusters.configuration import load_profile
from clustersel.engine.clusters.jobs import BatchJob, recorded_jobs
from clustersel.runs.submission import submit_driver

PBS_JOB = """Job Id: 44.server
    Job_Name = csel-worker
    job_state = {}
    Variable_List = PBS_O_HOME=/home/user,PBS_O_LANG=C.UTF-8,
\tPBS_O_LOGNAME=user,
\tPBS_O_QUEUE=workq,PBS_O_HOST=server
    comment = {}
    etime = Mon Jan  4 13:11:53 2027
"""
NEVER = "Can Never Run: Insufficient amount of resource: mem (R: 900gb A: \n\t64gb T: 64gb)"
PBS_DOWN = "Connection refused\n{}: cannot connect to server server (errno=15010)"
FINISHED = "qstat: 44.server Job has finished, use -x or -H to obtain historical job information"
POLICY = (
    "sbatch: error: {}\nsbatch: error: Batch job submission failed: Job violates accounting/QOS "
    "policy (job submit limit, user's size and/or time limits)"
)


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Makes a program that gives these answers in turn, and then the last for ever. Each is its
    status, output and errors. Returns a function that gives the arguments of its calls."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def make(name, *answers):
        (calls := folder / f"{name}.calls").write_text("")
        for number, answer in enumerate(answers, 1):
            for kind, text in zip(("status", "out", "err"), answer, strict=True):
                (folder / f"{name}.{number}.{kind}").write_text(str(text))
        (folder / name).write_text(
            f'#!/bin/sh\necho "$@" >>$0.calls; n=$(wc -l <$0.calls)\n'
            f"[ $n -gt {len(answers)} ] && n={len(answers)}\n"
            "cat $0.$n.out; cat $0.$n.err >&2; exit $(cat $0.$n.status)\n"
        )
        (folder / name).chmod(0o755)
        return lambda: calls.read_text().splitlines()

    return make


@pytest.fixture
def pbs_job(tmp_path):
    return BatchJob("worker-1", "worker", "pbs", "44.server", "qdel").save(tmp_path)


@pytest.fixture
def configure(write, monkeypatch):
    """Gives Dask this text as the user's jobqueue.yaml."""

    def use(text):
        monkeypatch.setattr(dask.config, "paths", [str(write("jobqueue.yaml", text))])

    return use


@pytest.mark.parametrize(
    ("answer", "phase", "words"),
    [
        ((0, PBS_JOB.format("Q", NEVER), ""), "hopeless", "mem (R: 900gb A: 64gb T: 64gb))"),
        ((0, PBS_JOB.format("Q", "Not Running: Not enough free"), ""), "waiting", "enough free)"),
        ((0, PBS_JOB.format("H", "Job held by user"), ""), "waiting", "H (Job held by user)"),
        ((0, PBS_JOB.format("R", "Job run at 13:11"), ""), "running", "13:11)"),
        ((0, PBS_JOB.format("F", "and finished"), ""), "gone", "finished)"),
        ((153, "", "qstat: Unknown Job Id 44.server"), "gone", ""),
        ((35, "", FINISHED), "gone", ""),
        ((255, "", PBS_DOWN.format("qstat")), "unknown", "(errno=15010)"),
    ],
)
def test_what_qstat_says(replay, pbs_job, answer, phase, words):
    replay("qstat", answer)
    listing = survey([pbs_job])[pbs_job]
    assert listing.phase == phase
    assert listing.words.endswith(words)


@pytest.mark.parametrize(
    ("qdel", "qstat", "is_kept"),
    [
        ((162, "", "Couldn't connect to cluster"), (255, "", PBS_DOWN.format("qstat")), True),
        ((0, "", ""), (0, PBS_JOB.format("R", "Job run"), ""), True),
        ((153, "", "qdel: Unknown Job Id 44.server"), (153, "", "qstat: Unknown Job Id"), False),
        ((35, "", "qdel: Job has finished 44.server"), (35, "", FINISHED), False),
    ],
)
def test_a_job_is_forgotten_only_when_it_is_gone(replay, pbs_job, tmp_path, qdel, qstat, is_kept):
    replay("qdel", qdel)
    replay("qstat", qstat)
    assert list(cancel_jobs(tmp_path, [pbs_job])) == recorded_jobs(tmp_path) == [pbs_job] * is_kept


@pytest.mark.parametrize(
    ("kind", "words", "trouble"),
    [
        ("pbs", "qsub: Unknown queue", "rejection"),
        ("pbs", "qsub: Job violates queue and/or server resource limits", "rejection"),
        ("pbs", "qsub: would exceed queue generic's per-user limit", "limit"),
        ("pbs", PBS_DOWN.format("qsub"), "outage"),
        ("slurm", POLICY.format("QOSMaxSubmitJobPerUserLimit"), "limit"),
        ("slurm", POLICY.format("AssocMaxSubmitJobLimit"), "limit"),
        ("slurm", POLICY.format("QOSMaxWallDurationPerJobLimit"), "rejection"),
        ("slurm", "sbatch: error: Socket timed out on send/recv operation", "outage"),
    ],
)
def test_a_passing_failure_is_told_from_a_rejection(replay, tmp_path, kind, words, trouble):
    replay("qsub" if kind == "pbs" else "sbatch", (1, "", words))
    with pytest.raises(Refusal) as caught:
        submit_job(tmp_path, load_profile(kind), "worker")
    assert caught.value.trouble == trouble
    assert words.splitlines()[-1] in str(caught.value)
    assert len(recorded_jobs(tmp_path)) == (trouble == "outage")


def test_a_driver_is_submitted_again_only_once_the_first_is_known_to_be_absent(
    replay, tmp_path, monkeypatch
):
    monkeypatch.setattr(batch_queue, "SETTLING", 0)
    qsub = replay("qsub", (162, "", PBS_DOWN.format("qsub")), (0, "45.server\n", ""))
    qstat = replay("qstat", (255, "", PBS_DOWN.format("qstat")), (0, PBS_JOB.format("R", "x"), ""))
    job = submit_driver(tmp_path, load_profile("pbs"), 60)
    assert (job.id, recorded_jobs(tmp_path)) == ("45.server", [job])
    assert (len(qsub()), qstat()) == (2, ["-f", "-f"])


def test_a_job_is_asked_after_on_its_own_cluster(replay, tmp_path):
    replay("sbatch", (0, "You have 1200 hours left\nSubmitted batch job 7 on cluster far\n", ""))
    squeue = replay("squeue", (0, "CLUSTER: far\n7|PENDING|Priority|x\n", ""), (0, "", ""))
    scancel = replay("scancel", (0, "", ""))
    job = submit_job(tmp_path, load_profile("slurm"), "worker")
    assert survey([job])[job][:2] == ("waiting", "PENDING (Priority)")
    assert not cancel_jobs(tmp_path, [job])
    assert scancel() == ["-M far 7"]
    assert [call[:6] for call in squeue()] == ["-M far"] * 2


def test_a_job_is_asked_after_on_its_own_server(replay, tmp_path):
    replay("qsub", (0, "44.far.example\n", ""))
    calls = replay("qdel", (0, "", "")), replay("qstat", (153, "", "qstat: Unknown Job Id"))
    cancel_jobs(tmp_path, [submit_job(tmp_path, load_profile("pbs"), "worker")])
    assert [own() for own in calls] == [["44.far.example"], ["-f 44.far.example"]]


@pytest.mark.parametrize(("kind", "program"), [("pbs", "qsub"), ("lsf", "bsub"), ("oar", "oarsub")])
def test_a_missing_submit_command_is_named(write, tmp_path, monkeypatch, kind, program):
    more = ", use-stdin: true, lsf-units: mb" * (kind == "lsf")
    profile = load_profile(
        write("p.yaml", f"jobqueue: {{{kind}: {{cores: 1, memory: 1GB{more}}}}}")
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match=f"^{program} was not found"):
        submit_job(tmp_path, profile, "worker")


def test_a_pbs_job_has_the_submitters_umask_and_variables(tmp_path):
    profile, before = load_profile("pbs"), os.umask(0o027)
    try:
        idle = replace(profile, settings=profile.settings | {"python": "true"})
        script = idle.script(tmp_path, "worker", "w")
    finally:
        os.umask(before)
    (tmp_path / "logs").mkdir()
    subprocess.run(["bash", "-c", script], umask=0o077, check=True)  # as PBS starts a job
    assert "\n#PBS -V\n" in script
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "logs").iterdir()} == {0o640}


@pytest.mark.parametrize(("typed", "seconds"), [("12:00:00", 43200), ("30:00", 1800), ("90", 5400)])
def test_an_unquoted_wall_time_is_what_was_typed(configure, tmp_path, typed, seconds):
    configure(f"jobqueue:\n  slurm:\n    walltime: {typed}\n")
    profile = load_profile("slurm")
    assert profile.seconds == seconds
    assert f"#SBATCH -t {typed}\n" in profile.script(tmp_path, "worker", "w")


@pytest.mark.filterwarnings("error")
def test_dask_jobqueues_former_settings_are_honoured(configure, tmp_path):
    configure(
        "jobqueue: {slurm: {job-extra: [--qos=long], env_extra: [module load x], "
        "header-skip: [--mem, --requeue], local-directory: /scratch}}"
    )
    script = load_profile("slurm").script(tmp_path, "driver", "d")
    assert all(x in script for x in ("#SBATCH --qos=long\n", "\nmodule load x\n", " /scratch"))
    assert not any(x in script for x in ("#SBATCH --mem", "--requeue"))


def test_dask_config_set_overrides_a_shipped_profile():
    load_profile("slurm")
    with dask.config.set({"jobqueue.slurm.cores": 9}):
        assert load_profile("slurm").cores == 9


@pytest.mark.parametrize(
    ("directives", "rule", "cores", "asked"),
    [("[]", "$pe_slots", 4, "-pe shm 4"), ("[-pe x 2]", "", 2, "-pe x 2"), ("[]", "$fill", 1, "")],
)
def test_grid_engine_jobs_use_the_slots_that_they_ask_for(
    replay, write, tmp_path, directives, rule, cores, asked
):
    replay("qconf", (0, "shm\n", ""), (0, f"allocation_rule  {rule}\n", ""))
    text = f"jobqueue: {{sge: {{cores: 4, memory: 1GB, job-extra-directives: {directives}}}}}"
    script = load_profile(write("p.yaml", text)).script(tmp_path, "worker", "w")
    assert f"--nthreads {cores} " in script
    assert "".join(x[3:] for x in script.splitlines() if x.startswith("#$ -pe")) == asked


def test_a_file_system_without_flock_is_named(cli, commands, undisturbed, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    run = shutil.copytree(undisturbed("selection"), tmp_path / "run")
    monkeypatch.setattr(fcntl, "flock", refuse)
    for words in (
        [*commands["selection"], "-o", tmp_path / "new"],
        ["submit", *commands["selection"], "-o", tmp_path / "new", "--cluster", "slurm"],
        ["doctor", "--cluster", "slurm", "--folder", tmp_path],
        *([name, run] for name in ("status", "resume", "cancel", "report", "validate")),
    ):
        outcome = cli(*words)
        assert (outcome.status, "has no flock (Function not" in outcome.err) == (1, True), words


@pytest.mark.parametrize(
    ("closed", "command"),
    [
        ("checkpoints/run.json", "status"),
        ("checkpoints/stitch", "status"),
        ("alignment.zarr/bases/c.0.0", "genes"),
        ("alignment.zarr/bases/zarr.json", "genes"),
        ("results.zarr/zarr.json", "report"),
        ("alignment.zarr/bases/c.0.0", "resume"),
    ],
)
def test_a_file_that_may_not_be_read_is_not_called_damaged(undisturbed, tmp_path, closed, command):
    is_root = os.geteuid() == 0
    require(not is_root or shutil.which("setpriv"), "root needs setpriv to be refused a file")
    run = shutil.copytree(undisturbed("calibrated"), tmp_path / "run")
    (run / closed).chmod(0)
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * is_root
    words = [sys.executable, "-m", "clustersel", command, run, *["TGACGTCA"] * (command == "genes")]
    ended = subprocess.run([*bound, *words], capture_output=True, text=True)
    (run / closed).chmod(0o700)
    assert ended.stderr.splitlines()[-1].startswith(f"Error: You have no permission to read {run}")
    assert "damaged" not in ended.stderr
