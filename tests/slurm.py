"""A real Slurm, for the tests and benchmarks: on loopback, or on several hosts of `hosts.py`. It
needs root and Debian's packages: slurmctld, slurmd, slurm-client, munge and slurm-wlm-torque."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

_CONFIGURATION = """
ClusterName=test
SlurmctldHost={head}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={home}/munge.sock,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
JobSubmitPlugins=lua
MessageTimeout=3
ReturnToService=2
KillWait=5
{nodes}
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=closed Nodes=ALL MaxTime=INFINITE State=DOWN
PartitionName=brief Nodes=ALL MaxTime=1 State=UP
"""
_ON_LOOPBACK = """CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000"""

# MaxSubmitJobs needs an accounting database. This refuses a job in the same words, from a file.
_LIMIT = """
function slurm_job_submit(job, partitions, user)
    local file = io.open("{home}/limit")
    if not file then return slurm.SUCCESS end
    local room = file:read("*n")
    file:close()
    for _, other in pairs(slurm.jobs) do
        if other.job_state % 256 < 3 then room = room - 1 end
    end
    if room > 0 then
        os.execute("sleep 1")  -- slurm.jobs misses a job that came in the second of its last update
        return slurm.SUCCESS
    end
    slurm.log_user("QOSMaxSubmitJobPerUserLimit")
    return 2050
end
function slurm_job_modify() return slurm.SUCCESS end
"""


def is_available():
    return os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "munged", "qsub")))


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True).stdout


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


@contextmanager
def daemon(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Slurm:
    def __init__(self, home, on_head):
        self.home, self.on_head, self.controller = home, on_head, ExitStack()

    def start_controller(self):
        self.controller.enter_context(daemon(*self.on_head, "slurmctld", "-D"))
        until(lambda: "is UP" in output(*self.on_head, "scontrol", "ping"))

    @contextmanager
    def outage(self):
        self.controller.close()
        try:
            yield
        finally:
            self.start_controller()

    @contextmanager
    def limit(self, jobs):
        """Refuse any job beyond so many that are pending or running."""
        (self.home / "limit").write_text(str(jobs))
        try:
            yield
        finally:
            (self.home / "limit").unlink()


@contextmanager
def running_slurm(hosts=()):
    """The first of the `hosts` has the controller, and the others are its nodes."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        home.chmod(0o755)
        (home / "state").mkdir()
        name = socket.gethostname().split(".")[0]
        head, nodes, prefixes = f"{name}(127.0.0.1)", _ON_LOOPBACK.format(host=name), [(), ()]
        if hosts:
            head, prefixes = f"{hosts[0].name}({hosts[0].address})", [x.prefix for x in hosts]
            nodes = "\n".join(
                f"NodeName={x.name} NodeAddr={x.address} CPUs={x.cores} RealMemory=64000"
                for x in hosts[1:]
            )
        (home / "slurm.conf").write_text(
            _CONFIGURATION.format(head=head, nodes=nodes, home=home, ports=free_ports())
        )
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "job_submit.lua").write_text(_LIMIT.format(home=home))
        stack.enter_context(mock.patch.dict(os.environ, SLURM_CONF=str(home / "slurm.conf")))

        subprocess.run(["mungekey", "-c", "-k", home / "munge.key"], check=True)
        files = (f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
        stack.enter_context(daemon("munged", "--foreground", f"--socket={home}/munge.sock", *files))
        until((home / "munge.sock").exists)
        slurm = Slurm(home, prefixes[0])
        stack.enter_context(slurm.controller)
        slurm.start_controller()
        for prefix in prefixes[1:]:
            stack.enter_context(daemon(*prefix, "slurmd", "-D", "-c"))
        until(lambda: set(output(*slurm.on_head, "sinfo", "-ho", "%t").split()) == {"idle"})
        stack.callback(output, *slurm.on_head, "scancel", "-u", "root")
        yield slurm
