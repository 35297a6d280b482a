"""A run's plan: its stages, what each depends on, and what each needs. It does no work itself."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustersel.engine.request import Request

Job = Callable[[], Iterable[Path]]
"""Writes files and returns their paths. It writes the same each time, wherever it runs."""

EVERY_OPTION = "*"
"""What a stage uses if its files record the whole request."""


@dataclass(frozen=True)
class Task:
    """One partition of a stage that divides a list of input files among its tasks."""

    job: Job
    label: str  # names its receipt, and stays the same when other tasks come or go
    files: Sequence[Path]  # those of the list that it reads
    detail: Any = None  # anything else that its result depends on, as plain data


@dataclass(frozen=True)
class Needs:
    """What a stage takes, in bytes. It is an estimate until the stages before it are done."""

    tasks: int = 1
    memory: float = 0  # of one task
    disk: float = 0  # of all its lasting files
    scratch: float = 0  # of those that go once the stages after it have read them


@dataclass(frozen=True)
class Stage:
    """Tasks that may run in any order, once the stages that they read are done.

    A stage's checkpoints are kept for as long as its version, the options that it uses, its detail
    and the stages that it reads stay the same. An option that was given, and that no
    stage names, is used by all.
    """

    name: str
    tasks: Callable[[], Sequence[Job | Task]]  # is called only if some of them may have to run
    after: Sequence[str] = ()  # the stages whose files it reads
    uses: Sequence[str] = ()  # options, besides those that reach it through `after`
    needs: Callable[[], Needs] = Needs
    detail: Any = None  # a plain fact that it depends on, where naming an option would say too much
    divides: str | None = None  # the option whose files its `Task`s share out
    light: bool = False  # whether its work is so small that no cluster is started for it
    then: Callable[[], None] | None = None  # the driver calls it after the stage, on every run
    version: int = 1  # raise it when the stage's files change their meaning


def step(name: str, job: Job, **declared: Any) -> Stage:
    """A light stage of one task. `declared` are the other fields of `Stage`."""
    return Stage(name, lambda: [job], light=True, **declared)


@dataclass(frozen=True)
class Plan:
    request: Request
    stages: Sequence[Stage]  # each after those that it reads, and the more urgent first
    products: Collection[str]  # the names that the run writes in its folder
    result: Path  # the store that the run returns
    warnings: Sequence[str] = ()  # that planning gave

    @property
    def folder(self) -> Path:
        return self.request.output
