"""The keys of checkpoints. A key changes exactly when something that the work depends on does."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from clustersel.engine.options import options_of
from clustersel.engine.plan import EVERY_OPTION, Plan, Stage, Task
from clustersel.engine.record import Record
from clustersel.engine.request import Request


class Keys:
    """Those of a plan's stages and tasks, for the parameters and hashed inputs of a record."""

    def __init__(self, plan: Plan, record: Record):
        self._hashes = {file["path"]: _content(file) for file in record.fingerprints()}
        values = _option_values(plan, record)
        named = {name for stage in plan.stages for name in (*stage.uses, stage.divides)}
        defaults = {own.name: own.default for own in options_of(type(plan.request))}
        unnamed = {x for x in values.keys() - named if values[x] not in (defaults[x], [], {})}
        self._shared: dict[str, str] = {}
        self.of_stages: dict[str, str] = {}
        self.options: dict[str, list[str]] = {}
        """For each stage, the options on which its files depend, directly or not."""
        for stage in plan.stages:
            own = {*values} if EVERY_OPTION in stage.uses else {*stage.uses, *unnamed}
            self._shared[stage.name] = _digest(
                [stage.name, stage.version, stage.detail],
                {name: values[name] for name in own},
                [self.of_stages[name] for name in stage.after],
            )
            divided = {stage.divides: values[stage.divides]} if stage.divides else {}
            self.of_stages[stage.name] = _digest(self._shared[stage.name], divided)
            inherited = (self.options[name] for name in stage.after)
            self.options[stage.name] = sorted(own.union(divided, *inherited))

    def of_task(self, stage: Stage, task: Task) -> str:
        """It covers only the task's own files among those that its stage divides."""
        hashes = [self._hashes[str(path)] for path in task.files]
        return _digest(self._shared[stage.name], task.label, task.detail, hashes)


def _option_values(plan: Plan, record: Record) -> dict[str, Any]:
    """Every option of the run, with the hashes of files in place of their paths."""
    shared = {own.name for own in options_of(Request)}
    values: dict[str, Any] = {
        own.name: record.parameters.get(own.name, {})
        for own in options_of(type(plan.request))
        if own.name not in shared
    }
    for entry in record.inputs:
        values[entry.partition(" ")[0]][entry] = list(map(_content, record.files_of(entry)))
    return values


def _content(fingerprint: Mapping[str, str]) -> list[str]:
    return [value for name, value in fingerprint.items() if name != "path"]


def _digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]
