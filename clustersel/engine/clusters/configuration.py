"""Finding a cluster's profile, among those shipped, the user's files and Dask's configuration."""

import logging
import re
import shutil
from pathlib import Path
from typing import Any

import dask

from clustersel.engine.clusters.jobqueue import jobqueue_module
from clustersel.engine.clusters.profiles import Profile
from clustersel.engine.clusters.schedulers import SCHEDULERS, GridEngine
from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.settings_file import (
    as_settings,
    read_as_typed,
    read_settings,
    require_known,
)

log = logging.getLogger("clustersel")

SHIPPED = Path(__file__).parents[2] / "configs"

_FORMER_NAMES = {
    "job-extra": "job-extra-directives",
    "env-extra": "job-script-prologue",
    "header-skip": "job-directives-skip",
    "extra": "worker-extra-args",
}
"""dask-jobqueue honours each of these, unless the setting that replaced it is given."""


def load_profile(given: PathLike) -> Profile:
    """A shipped profile yields to the user's Dask configuration. Their own file overrides it."""
    name, shipped = str(given), sorted(path.stem for path in SHIPPED.glob("*.yaml"))
    path = SHIPPED / f"{name}.yaml" if name in shipped else Path(name)
    if name in SCHEDULERS and name not in shipped:
        scheduler, own = name, dict[str, Any]()
    elif path.exists():
        scheduler, own = _read_profile(path)
    else:
        names = ", ".join(dict.fromkeys([*shipped, *SCHEDULERS]))
        raise InputError(f"--cluster {quote(name)} is neither a file nor one of {names}.")
    jobqueue_module(scheduler)  # which gives Dask the defaults
    defaults = _section(dask.config.merge(*dask.config.defaults), scheduler)
    require_known(own, [*defaults, *_FORMER_NAMES, "project"], path)
    users = _users_settings(scheduler, defaults)
    settings = defaults | (own | users if name in shipped else users | own)
    for former, current in _FORMER_NAMES.items():
        if value := settings.get(former):
            settings[current] = settings.get(current) or value
        settings[former] = None
    return Profile(scheduler, _with_slots(settings) if scheduler == "sge" else settings)


def _read_profile(path: Path) -> tuple[str, dict[str, Any]]:
    sections = as_settings(read_settings(path).get("jobqueue"), f'{path}, under "jobqueue"')
    require_known(sections, SCHEDULERS, path)
    if len(sections) != 1:
        raise InputError(
            f'{path} must have one scheduler under "jobqueue". It has {len(sections)}.'
        )
    ((scheduler, section),) = sections.items()
    return scheduler, as_settings(section, path)


def _section(configuration: dict[str, Any], scheduler: str) -> dict[str, Any]:
    section = dask.config.get(f"jobqueue.{scheduler}", None, configuration)
    return as_settings(section or {}, "the Dask configuration")


def _users_settings(scheduler: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """What the user has set, in Dask's files and variables or through `dask.config.set`."""
    named = _section(dask.config.collect(dask.config.paths), scheduler)
    current = _section(dask.config.config, scheduler)
    changed = {key: x for key, x in current.items() if x != defaults.get(key)}
    users = {key: value for key, value in (named | changed).items() if value is not None}
    if isinstance(number := users.get("walltime"), int):  # Dask reads 12:00:00 as 43200
        for path, content in dask.config.collect_yaml(dask.config.paths, return_paths=True):
            if _section(content, scheduler).get("walltime") == number:
                users["walltime"] = _section(read_as_typed(path), scheduler)["walltime"]
    return users


def _with_slots(settings: dict[str, Any]) -> dict[str, Any]:
    """Grid Engine gives a job one slot, unless it asks for more in a parallel environment."""
    directives, cores = settings.get("job-extra-directives") or [], settings.get("cores") or 1
    if asked := re.search(r"(?<!\S)-pe\s+\S+\s+(\d+)?", " ".join(directives)):
        return settings | {"cores": int(asked[1] or 1)}  # of a range, the least
    if cores == 1:
        return settings
    environment = GridEngine.shared_memory_environment() if shutil.which("qconf") else "smp"
    if not environment:
        log.info(
            "Grid Engine has no parallel environment that keeps a job on one node, so each job "
            "uses one core. To choose one, add `-pe NAME %s` to job-extra-directives.",
            cores,
        )
        return settings | {"cores": 1}
    return settings | {"job-extra-directives": [f"-pe {environment} {cores}", *directives]}
