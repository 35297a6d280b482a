"""A run folder's record of what was asked of it and how far it has come."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from clustersel.engine.hold import driver_of
from clustersel.engine.jobs import DASHBOARD, WAITING, BatchJob, log_of, recorded_jobs
from clustersel.engine.receipts import CHECKPOINTS, Receipts, write_json
from clustersel.errors import InputError
from clustersel.store.provenance import FORMAT_VERSION, Fingerprint, fingerprint

RECORD = Path(CHECKPOINTS, "run.json")


@dataclass
class Record:
    command: str
    parameters: dict[str, Any]
    inputs: dict[str, Fingerprint | list[Fingerprint]]
    format_version: int = FORMAT_VERSION
    stages: dict[str, int] = field(default_factory=dict)  # the partitions of each, so far
    started: float = 0.0  # when the latest driver began its latest stage
    finished: bool = False
    error: str = ""  # what stopped the latest driver
    rejected: bool = False  # that error was in the input

    @classmethod
    def load(cls, folder: Path) -> "Record":
        try:
            content = json.loads((folder / RECORD).read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                return cls(**content)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} holds no run. Give the folder that -o named.") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder / RECORD} is damaged, so the run cannot be identified. Start it again "
                "in another folder."
            ) from None
        raise InputError(f"{folder} comes from a newer clustersel. Upgrade to open it.")

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, asdict(self))

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that ask for this run again."""
        arguments = dict(self.parameters)
        for entry, files in self.inputs.items():
            paths = [file["path"] for file in files] if isinstance(files, list) else files["path"]
            name, _, key = entry.partition(" ")
            arguments[name] = arguments.get(name, {}) | {key: paths} if key else paths
        return arguments

    def unchanged_input(self, name: str) -> Path | None:
        """An input of one file, for a query that must read what the run read."""
        for file in self._files(name):
            if fingerprint(Path(file["path"])) != file:
                raise InputError(
                    f"{file['path']} has changed since the run read it. Put it back as it was, or "
                    "start another run."
                )
            return Path(file["path"])
        return None

    def changes_from(self, earlier: "Record") -> list[str]:
        """How this request differs. Inputs are compared by content, so they are free to move."""
        if self.command != earlier.command:
            return [f"the command was {earlier.command} and is now {self.command}"]
        changes = []
        for name in self.parameters | earlier.parameters:
            old, new = earlier.parameters.get(name), self.parameters.get(name)
            if old != new:
                changes.append(f"{name} was {_show(old)} and is now {_show(new)}")
        for name in self.inputs | earlier.inputs:
            old_files, new_files = earlier._files(name), self._files(name)
            if [f | {"path": ""} for f in old_files] != [f | {"path": ""} for f in new_files]:
                was, now = (_show([f["path"] for f in files]) for files in (old_files, new_files))
                edited, swapped = f"({now}) has other content", f"was {was} and is now {now}"
                changes.append(f"{name} {edited if was == now else swapped}")
        return changes

    def _files(self, name: str) -> list[Fingerprint]:
        files = self.inputs.get(name, [])
        return files if isinstance(files, list) else [files]


def _show(value: Any) -> str:
    if value is None or value == []:
        return "not given"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class StageStatus:
    name: str
    done: int
    partitions: int


@dataclass(frozen=True)
class Status:
    command: str
    state: Literal["queued", "running", "finished", "failed", "stopped"]
    stages: list[StageStatus]  # those that have begun
    driver: str | None
    seconds_left: float | None  # in the running stage, at its pace so far
    error: str
    jobs: list[BatchJob]  # that were submitted, and have not been seen to end
    dashboard: str | None  # its address, and how to reach it
    waiting: str | None  # why a running driver has no worker


def status(run: "str | Path") -> Status:
    """How far a run has come, from its folder alone. Files are verified on resuming, not here."""
    folder = Path(run)
    driver, jobs, record = driver_of(folder), recorded_jobs(folder), Record.load(folder)
    receipts = {name: Receipts(folder, name).issued() for name in record.stages}
    stages = [StageStatus(name, len(receipts[name]), n) for name, n in record.stages.items()]
    unfinished = [stage for stage in stages if stage.done < stage.partitions]
    seconds_left = dashboard = waiting = None
    state: Any = "finished" if record.finished and not unfinished else "stopped"
    if driver is not None:
        state = "running"
        with suppress(FileNotFoundError):
            waiting = (folder / WAITING).read_text() or None
        with suppress(OSError):  # only the run's user may read the address
            for stage in unfinished:
                times = (file.stat().st_mtime for file in receipts[stage.name])
                if recent := sum(ended >= record.started for ended in times):
                    pace = (time.time() - record.started) / recent
                    seconds_left = pace * (stage.partitions - stage.done)
            dashboard = (folder / DASHBOARD).read_text()
    elif record.error:
        state = "failed"
    elif any(job.role == "driver" and not log_of(folder, job.name).exists() for job in jobs):
        state = "queued"
    return Status(
        record.command, state, stages, driver, seconds_left, record.error, jobs, dashboard, waiting
    )
