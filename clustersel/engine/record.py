"""A run folder's record of what was asked of it and how far it has come."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clustersel.engine.receipts import CHECKPOINTS, write_json
from clustersel.errors import InputError, not_allowed, quote
from clustersel.store.provenance import FORMAT_VERSION, Fingerprint, fingerprint, library_versions

RECORD = Path(CHECKPOINTS, "run.json")
OBJECTS = Path(CHECKPOINTS, "objects")  # holds ARGUMENT.HASH/NAME.SUFFIX for each saved object


@dataclass
class Record:
    command: str
    parameters: dict[str, Any]
    inputs: dict[str, Fingerprint | list[Fingerprint]]
    format_version: int = FORMAT_VERSION
    stages: dict[str, int] = field(default_factory=dict)  # the partitions of each, so far
    started: float = 0.0  # when the latest driver began
    finished: bool = False
    error: str = ""  # what stopped the latest driver
    rejected: bool = False  # that error was in the input
    planned: list[str] = field(default_factory=list)  # the names of all the stages, in order
    version: str = ""  # of clustersel
    stamps: dict[str, str] = field(default_factory=dict)  # of each input, when it was hashed
    keys: dict[str, str] = field(default_factory=dict)  # of the stages that have begun
    options: dict[str, list[str]] = field(default_factory=dict)  # that each of those depends on
    driver_seconds: float = 0.0  # of processor time, which the latest driver spent outside tasks
    hash_seconds: list[float] = field(default_factory=list)  # of its tasks that hashed inputs

    @classmethod
    def load(cls, folder: Path) -> "Record":
        try:
            content = json.loads((folder / RECORD).read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                return cls(**content)._with_objects_in(folder.absolute())
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} holds no run. Give the folder that -o named.") from None
        except PermissionError as error:
            raise not_allowed(error) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder / RECORD} is damaged, so the run cannot be identified. Start it again "
                "in another folder."
            ) from None
        raise InputError(f"{folder} comes from a newer clustersel. Upgrade to open it.")

    def _with_objects_in(self, folder: Path) -> "Record":
        """Saved objects move with their run's folder."""
        for file in self.fingerprints():
            path = Path(file["path"])
            if _is_object(path) and (here := folder.joinpath(*path.parts[-4:])).exists():
                file["path"] = str(here)
        return self

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD, vars(self))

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
        for file in self.files_of(name):
            if fingerprint(Path(file["path"])) != file:
                raise InputError(
                    f"{file['path']} has changed since the run read it. Put it back as it was, or "
                    "start another run."
                )
            return Path(file["path"])
        return None

    def changes_from(self, earlier: "Record") -> list[str]:
        """How this request differs. Inputs are compared by content, so they are free to move.

        A file that is still to be hashed, in either record, is taken to be the same.
        """
        if self.command != earlier.command:
            return [f"the command was {earlier.command} and is now {self.command}"]
        changes = []
        for name in self.parameters | earlier.parameters:
            old, new = earlier.parameters.get(name), self.parameters.get(name)
            if old != new:
                changes.append(f"{name} was {_show(old)} and is now {_show(new)}")
        for name in self.inputs | earlier.inputs:
            old_files, new_files = earlier.files_of(name), self.files_of(name)
            if len(old_files) != len(new_files) or any(map(_differ, old_files, new_files)):
                was, now = (_show(list(map(_name, files))) for files in (old_files, new_files))
                edited, swapped = f"({now}) has other content", f"was {was} and is now {now}"
                changes.append(f"{name} {edited if was == now else swapped}")
        return changes

    def fingerprints(self) -> Iterator[Fingerprint]:
        """Those of all the inputs."""
        return (file for name in self.inputs for file in self.files_of(name))

    def files_of(self, name: str) -> list[Fingerprint]:
        files = self.inputs.get(name, [])
        return files if isinstance(files, list) else [files]


def provenance(folder: Path, stage: str) -> dict[str, Any]:
    """What a stage's store records of its making: the options that it depends on, and versions."""
    record = Record.load(folder)
    used = record.options[stage]
    return {
        "command": record.command,
        "parameters": {name: x for name, x in record.parameters.items() if name in used},
        "inputs": {name: x for name, x in record.inputs.items() if name.partition(" ")[0] in used},
        "versions": library_versions(),
    }


def object_label(path: Path) -> str:
    """What a message calls a saved object: its argument, and its name if it is one of several."""
    argument = path.parent.name.partition(".")[0]
    return f"`{argument}`" + f"[{quote(path.stem)}]" * (path.stem != argument)


def _is_object(path: Path) -> bool:
    return path.parts[-4:-2] == OBJECTS.parts


def _name(file: Fingerprint) -> str:
    return object_label(path) if _is_object(path := Path(file["path"])) else file["path"]


def _differ(old: Fingerprint, new: Fingerprint) -> bool:
    return len(old) > 1 and len(new) > 1 and old | {"path": ""} != new | {"path": ""}


def _show(value: Any) -> str:
    if value is None or value == []:
        return "not given"
    if isinstance(value, list):
        return ",".join(map(str, value[:8])) + ",..." * (len(value) > 8)
    return str(value)
