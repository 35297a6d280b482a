"""Calling a scheduler's programs, and telling an outage from a limit and from a rejection."""

import os
import re
import signal
import subprocess
import time
from typing import Literal, NamedTuple

TIMEOUT = 60.0  # seconds

_UNWANTED = re.compile(
    "SQUEUE_|SCANCEL_|SBATCH_(JOB_NAME|WAIT)$"  # these would hide our jobs, or hold us up
    "|SLURM_(MEM_|CPU_BIND|CPUS_PER_TASK|TRES_PER_TASK)"  # a driver's would override its workers'
)
_STILL_TRYING = b"and retrying"  # sbatch then sleeps, for two minutes in all
_FULL = re.compile(
    "(Max|Grp)Submit|queue full|unable to accept job|Resource temporarily unavailable"  # Slurm
    "|would exceed .*limit|Maximum number of jobs"  # PBS and Torque
    "|jobs are allowed per|job threshold reached",  # Grid Engine; LSF
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    "timed out|unable to (contact|send message)|(cannot|couldn't|failed to) connect"
    "|connection (refused|reset)|not connected|zero bytes were|standby mode|unexpected message"
    "|end of file|premature end|communication failure|too busy|invalid for state of server"
    "|commlib error|failed receiving gdi|LSF is down|not responding",
    re.IGNORECASE,
)

Trouble = Literal["outage", "limit", "rejection"]


class Answer(NamedTuple):
    status: int | None  # None if the program had to be ended, so that its effect is unknown
    out: str
    err: str

    @property
    def words(self) -> str:
        """What the program complained of, on one line."""
        return " ".join((self.err or self.out).split()) or f"it exited with status {self.status}"

    @property
    def trouble(self) -> Trouble:
        """The kind of a failure. An outage and a limit pass, and a rejection does not."""
        if _FULL.search(self.words):
            return "limit"
        return "outage" if self.status is None or _OUTAGE.search(self.words) else "rejection"


def call(*command: str, timeout: float = TIMEOUT, without: str = "") -> Answer:
    """Run a program, out of the reach of Ctrl-C and `without` the variable of that name."""
    variables = {k: v for k, v in os.environ.items() if not _UNWANTED.match(k) and k != without}
    try:
        program = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables,
            start_new_session=True,
        )
    except OSError as error:
        return Answer(127, "", f"{command[0]} cannot be run here: {error.strerror}")
    deadline, said = time.monotonic() + timeout, b""
    with program:
        while time.monotonic() < deadline and _STILL_TRYING not in said:
            try:
                out, err = (x.decode(errors="replace") for x in program.communicate(timeout=0.2))
                return Answer(program.returncode, out, err)
            except subprocess.TimeoutExpired as so_far:
                said = so_far.stderr or b""
        os.killpg(program.pid, signal.SIGKILL)
    return Answer(None, "", said.decode(errors="replace") or f"{command[0]} timed out")
