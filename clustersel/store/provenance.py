"""What a store records about how it was made."""

import hashlib
import platform
from pathlib import Path
from typing import Any, TypedDict, cast

import xxhash

from clustersel.errors import InputError

FORMAT_VERSION = 2
"""Of every store and run folder. Raise it, with a migration, when a layout changes meaning."""

_LIBRARIES = ("clustersel", "dask", "distributed", "numba", "numpy", "pandas", "scipy", "zarr")


class Fingerprint(TypedDict):
    path: str
    xxh128: str  # as `xxhsum -H2` prints it; SHA-256 would take longer than parsing the file


def fingerprint(path: Path) -> Fingerprint:
    """A store is known by its metadata, which holds the fingerprints of its own inputs."""
    file = path / "zarr.json" if (path / "zarr.json").is_file() else path
    if file.exists() and not file.is_file():
        raise InputError(
            f"{path} is neither a file nor a finished store. A run must be able to read its "
            "inputs again, so save a pipe's output to a file first."
        )
    try:
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, cast(Any, xxhash.xxh3_128)).hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return {"path": str(path.absolute()), "xxh128": digest}


def library_versions() -> dict[str, str]:
    from importlib.metadata import version  # slow to load, and `status` has no use for it

    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
