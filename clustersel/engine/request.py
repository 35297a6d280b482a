"""What every long command is asked: where to write, and where to work."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, ClassVar

from clustersel.engine.options import (
    FILE_TYPES,
    Options,
    PathLike,
    callable_name,
    option,
    options_of,
)
from clustersel.errors import InputError

FilesByName = Mapping[str, Sequence[Path]]


@dataclass(frozen=True)
class Workplace(Options):
    """The options that say where tasks run. None of them changes a result."""

    workers: int | None = option(
        None, "Threads to use. The default is one for each core.", within=(1, 4096)
    )
    cluster: PathLike | None = option(
        None, "Work in batch jobs: slurm, pbs, torque, or a YAML profile.", metavar="PROFILE"
    )
    jobs: int | None = option(
        None, "The most such jobs at a time. The default is 4.", within=(1, 4096)
    )
    client: Any = option(
        None,
        "A Dask client of your own, whose workers see the same files. It is left open.",
        in_library_only=True,
    )
    dashboard: bool | None = option(None, "Serve Dask's dashboard, as a cluster does by default.")
    performance_report: Path | None = option(None, "Write Dask's performance report.")

    def check(self) -> None:
        super().check()
        if self.jobs and not self.cluster:
            raise InputError(
                "--jobs counts batch jobs, so it needs --cluster. For threads, use --workers."
            )
        if self.cluster and (self.workers or self.client):
            raise InputError(
                "With --cluster, the profile sets each job's cores. Leave out --workers."
            )
        if self.performance_report and self.performance_report.exists():
            raise InputError(
                f"{self.performance_report} exists. Remove it, or choose another file for the "
                "report."
            )

    @property
    def is_remote(self) -> bool:
        """Whether the tasks run in other processes, which may be on other machines."""
        return bool(self.client or self.cluster)

    @property
    def is_distributed(self) -> bool:
        """Whether tasks must go through Dask's distributed scheduler, which is slow to start."""
        return bool(self.is_remote or self.dashboard or self.performance_report)

    @property
    def threads(self) -> int:
        """The threads that work in this process. It is 1 if the tasks run elsewhere."""
        if self.workers or self.is_remote:
            return self.workers or 1
        from dask.system import CPU_COUNT

        return int(CPU_COUNT)

    def __getstate__(self) -> dict[str, Any]:
        """Settings travel to the workers, but the user's client stays here."""
        return vars(self) | {"client": None}


@dataclass(frozen=True)
class Execution(Workplace):
    """How a run is carried out. That changes no result either."""

    verify: bool = option(False, "Read every checkpoint again, even one that looks unchanged.")
    report: bool = option(True, "End an analysis with report.html.")
    progress: bool = option(False, "Show progress on standard error.")

    @property
    def execution(self) -> dict[str, Any]:
        """These options alone, as keyword arguments for another run."""
        return {own.name: getattr(self, own.name) for own in options_of(Execution)}


@dataclass(frozen=True)
class Request(Execution):
    """The settings of one run. Each command's subclass adds its inputs and its parameters."""

    command: ClassVar[str]
    output: Path = option(
        MISSING,
        "The run folder. An interrupted run there is resumed.",
        flags=("-o", "--output"),
        metavar="RUN",
    )

    @property
    def parameters(self) -> dict[str, Any]:
        """The options that are no files, as they are stored. A function is stored as its name."""

        def plain(value: Any) -> Any:
            return callable_name(value) if callable(value) else value.item()  # NumPy's number

        return dict(json.loads(json.dumps(self._values(of_files=False), default=plain)))

    @property
    def default_parameters(self) -> dict[str, Any]:
        """The defaults of those options, in the same form."""
        defaults = {own.name: own.default for own in options_of(type(self))}
        return {name: json.loads(json.dumps(defaults[name])) for name in self.parameters}

    @property
    def inputs(self) -> dict[str, Path | Sequence[Path]]:
        """The files that were given. An option that maps names to files has an entry for each."""
        inputs: dict[str, Path | Sequence[Path]] = {}
        for name, given in self._values(of_files=True).items():
            if isinstance(given, Mapping):
                inputs |= {f"{name} {key}": files for key, files in given.items()}
            elif given:
                inputs[name] = given
        return inputs

    def _values(self, of_files: bool) -> dict[str, Any]:
        shared = {own.name for own in options_of(Request)}
        return {
            own.name: getattr(self, own.name)
            for own in options_of(type(self))
            if own.name not in shared and (own.type in (*FILE_TYPES, FilesByName)) == of_files
        }
