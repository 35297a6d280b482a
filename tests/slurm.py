"""A real Slurm on loopback, for the tests and benchmarks. It needs root and Debian's packages:
slurmctld, slurmd, slurm-client, munge and slurm-wlm-torque."""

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
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
SlurmctldLogFile={home}/slurmctld.log
SlurmdLogFile={home}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=closed Nodes=ALL MaxTime=INFINITE State=DOWN
"""


def is_available():
    return os.geteuid() == 0 and all(map(shutil.which, ("slurmctld", "slurmd", "munged", "qsub")))


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


@contextmanager
def running_slurm():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        host = socket.gethostname().split(".")[0]
        (home / "slurm.conf").write_text(
            _CONFIGURATION.format(host=host, home=home, ports=_free_ports())
        )
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        stack.enter_context(mock.patch.dict(os.environ, SLURM_CONF=str(home / "slurm.conf")))

        def start(*command):
            daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        subprocess.run(["mungekey", "-c", "-k", home / "munge.key"], check=True)
        files = (f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
        start("munged", "--foreground", f"--socket={home}/munge.sock", *files)
        until((home / "munge.sock").exists)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-c")
        until(lambda: "idle" in output("sinfo", "-h"))
        stack.callback(output, "scancel", "-u", "root")
        yield
