"""What differs between schedulers: how each names, lists, cancels and requeues a job."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from clustersel.engine.clusters.commands import Answer, call
from clustersel.engine.clusters.jobs import BatchJob, Role

Phase = Literal["waiting", "hopeless", "running", "ending", "gone", "unknown"]
"""A "hopeless" job waits for what it can never get. One that is "ending" may yet be requeued."""


class Listing(NamedTuple):
    """What a scheduler says of one job."""

    phase: Phase
    words: str = ""  # its state and the reason for it, or why they are unknown
    id: str = ""
    title: str = ""
    place: str = ""


class Directives(NamedTuple):
    """Those that we add to a job's script."""

    first: Sequence[str] = ()  # the user's own come after these, and so override them
    quiet: Sequence[str] = ()  # that turn off the scheduler's log, since a job writes its own
    last: Sequence[str] = ()


class Unanswered(Exception):
    """The scheduler said nothing of the jobs, so they may well be there."""


class Scheduler:
    """One that we reach only through dask-jobqueue, and whose queue we cannot read.

    The methods that take several jobs expect them to share a place and an owner.
    """

    lists_jobs = False
    requeue_command: Sequence[str] = ()

    def directives(self, role: Role, title: str) -> Directives:
        """Ours, for a job with this role and this name in the queue."""
        return Directives()

    def place_asked_for(self, script: str) -> str:
        """Where to look for a job of this script, if its submission gets no answer."""
        return ""

    def submit(self, job: Any, timeout: float) -> Answer:
        """Submit one of dask-jobqueue's jobs."""
        import asyncio  # slow to load, and `status` has no use for it
        from concurrent.futures import ThreadPoolExecutor

        try:
            with ThreadPoolExecutor(1) as thread:  # apart from any event loop
                thread.submit(asyncio.run, job.start()).result()
        except (RuntimeError, ValueError) as error:
            return Answer(1, "", str(error).rpartition("stderr:")[2])
        return Answer(0, job.job_id, "")

    def identity(self, printed: str) -> tuple[str, str] | None:
        """The id and the place of a job, from what its submission printed."""
        return printed, ""

    def listings(self, jobs: Sequence[BatchJob], timeout: float) -> list[Listing]:
        """Those of the jobs that the scheduler still has, perhaps among others."""
        raise Unanswered(f"the queue of {jobs[0].scheduler} cannot be read")

    def cancel(self, jobs: Sequence[BatchJob]) -> list[BatchJob]:
        """Ask for the jobs to end, and return those for which the scheduler agreed."""
        answers = {job: call(*shlex.split(job.cancel_command), job.id) for job in jobs}
        gone = re.compile("already|no matching job|not found|not exist|invalid job", re.IGNORECASE)
        return [job for job, x in answers.items() if x.status == 0 or gone.search(x.words)]


class _Listed(Scheduler):
    """One whose queue we read. We submit the script ourselves, to get the job's whole id."""

    lists_jobs = True
    submitted: str  # the pattern of what a submission prints, with the id and the place

    def submit(self, job: Any, timeout: float) -> Answer:
        with job.job_file() as script:
            return call(job.submit_command, script, timeout=timeout)

    def identity(self, printed: str) -> tuple[str, str] | None:
        found = re.search(self.submitted, printed, re.MULTILINE)
        return (found["id"], found.groupdict().get("place") or "") if found else None

    def cancel(self, jobs: Sequence[BatchJob]) -> list[BatchJob]:
        answer = self.call_at(jobs[0].place, jobs[0].cancel_command, *(job.id for job in jobs))
        return list(jobs) if answer.status == 0 else []

    def call_at(self, place: str, program: str, *arguments: str, **options: Any) -> Answer:
        return call(program, *arguments, **options)


class Slurm(_Listed):
    submitted = r"^(?:Submitted batch job )?(?P<id>\d+)(?:(?: on cluster |;)(?P<place>\S+))?\s*$"
    requeue_command = ("scontrol", "requeue")
    _HOPELESS = re.compile(
        r"Partition(TimeLimit|Config)|BadConstraints|DependencyNeverSatisfied|MaxMemPerLimit"
        r"|Invalid(Account|QOS)|(QOS|Account)NotAllowed|(QOS|Assoc)(Min|Max\w*Per(Job|Node))"
    )

    def directives(self, role: Role, title: str) -> Directives:
        first = ["--requeue"] * (role == "driver")
        return Directives(first, ["-o /dev/null"], [f"-J {title}"])

    def place_asked_for(self, script: str) -> str:
        asked = re.findall(r"^#SBATCH.* (?:-M ?|--clusters?[= ])(\S+)", script, re.MULTILINE)
        given = os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS")
        return given or "".join(asked[-1:])

    def call_at(self, place: str, program: str, *arguments: str, **options: Any) -> Answer:
        where = ["-M", place] if place else []
        return call(program, *where, *arguments, without="SLURM_CLUSTERS", **options)

    def listings(self, jobs: Sequence[BatchJob], timeout: float) -> list[Listing]:
        place, whose = jobs[0].place, ["-u", jobs[0].owner] if jobs[0].owner else ["--me"]
        answer = self.call_at(place, "squeue", "-ha", *whose, "-o", "%i|%T|%r|%j", timeout=timeout)
        if answer.status != 0:
            raise Unanswered(answer.words)
        listings = []
        for line in answer.out.splitlines():
            if line.startswith("CLUSTER: "):
                place = line.split()[1]
            elif line.count("|") >= 3:
                number, state, reason, title = line.split("|", 3)
                words = state if reason == "None" else f"{state} ({reason})"
                listings.append(Listing(self._phase(state, reason), words, number, title, place))
        return listings

    def _phase(self, state: str, reason: str) -> Phase:
        if state in ("RUNNING", "CONFIGURING"):
            return "running"
        if state == "COMPLETING":
            return "ending"
        return "hopeless" if self._HOPELESS.match(reason) else "waiting"


class Pbs(_Listed):
    """PBS Professional, OpenPBS and Torque."""

    submitted = r"^(?P<id>\d+(?:[.@]\S+)?)\s*$"
    requeue_command = ("qrerun",)
    _ANSWERED = (0, 35, 153)  # the last two tell of a job that has finished, and of an unknown one
    _PHASES: tuple[tuple[str, Phase], ...] = (("RB", "running"), ("E", "ending"), ("FCX", "gone"))

    def directives(self, role: Role, title: str) -> Directives:
        return Directives(["-V"], ["-o /dev/null", "-j oe"], [f"-N {title}"])

    def place_asked_for(self, script: str) -> str:
        return "".join(re.findall(r"^#PBS.* -q ?\S*?(@\S+)", script, re.MULTILINE)[-1:])

    def listings(self, jobs: Sequence[BatchJob], timeout: float) -> list[Listing]:
        """A job without an id can be found only among all the server's jobs."""
        wanted = [job.id for job in jobs] if all(job.id for job in jobs) else jobs[0].place.split()
        answer = call("qstat", "-f", *wanted, timeout=timeout)
        if answer.status not in self._ANSWERED or (answer.err and answer.trouble == "outage"):
            raise Unanswered(answer.words)
        unwrapped = re.sub(r"\n\t(?![\w.]+ = )", "", answer.out)
        return [self._listing(entry) for entry in re.split(r"(?m)^Job Id:", unwrapped)[1:]]

    def _listing(self, entry: str) -> Listing:
        facts = dict(re.findall(r"(?m)^\s+([\w.]+) = (.*)$", entry))
        state, comment = facts.get("job_state", "?"), facts.get("comment")
        phase: Phase = next((own for codes, own in self._PHASES if state in codes), "waiting")
        if phase == "waiting" and re.search("Can Never Run|too many failed", comment or ""):
            phase = "hopeless"
        words = f"{state} ({comment})" if comment else state
        return Listing(phase, words, entry.split()[0], facts.get("Job_Name", ""))


class GridEngine(_Listed):
    submitted = r"^(?:Your job )?(?P<id>\d+)\b(?: \(.*submitted)?\s*$"
    requeue_command = ("qmod", "-f", "-rj")
    _PHASES: tuple[tuple[str, Phase], ...] = (
        ("d", "ending"),
        ("E", "hopeless"),
        ("q", "waiting"),
    )

    def directives(self, role: Role, title: str) -> Directives:
        """Grid Engine passes over a script's first line, and would run it with csh."""
        return Directives(["-V", "-S /bin/bash"], ["-o /dev/null"], [f"-N {title}"])

    def listings(self, jobs: Sequence[BatchJob], timeout: float) -> list[Listing]:
        from xml.etree import ElementTree

        answer = call("qstat", "-xml", "-s", "prs", "-u", jobs[0].owner or "*", timeout=timeout)
        if answer.status != 0 or "<job_info" not in answer.out:
            raise Unanswered(re.sub("<.*?>", "", answer.words))
        listings = []
        for entry in ElementTree.fromstring(answer.out).iter("job_list"):
            state, number, title = (
                entry.findtext(tag, "") for tag in ("state", "JB_job_number", "JB_name")
            )
            phase: Phase = next((own for code, own in self._PHASES if code in state), "running")
            words = f"{state} (`qstat -j {number}` says why)" if "q" in state else state
            listings.append(Listing(phase, words, number, title))
        return listings

    @staticmethod
    def shared_memory_environment() -> str | None:
        """The site's parallel environment that keeps a job's slots on one node, if it has one."""
        names = sorted(call("qconf", "-spl").out.split(), key=lambda name: name != "smp")
        rule = re.compile(r"allocation_rule\s+\$pe_slots")
        return next((name for name in names if rule.search(call("qconf", "-sp", name).out)), None)


class Moab(Scheduler):
    def directives(self, role: Role, title: str) -> Directives:
        return Directives(["-V"])


SCHEDULERS: dict[str, Scheduler] = {
    "slurm": Slurm(),
    "pbs": Pbs(),
    "sge": GridEngine(),
    "lsf": Scheduler(),
    "oar": Scheduler(),
    "moab": Moab(),
    "htcondor": Scheduler(),
}
