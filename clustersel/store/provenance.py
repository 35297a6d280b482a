"""What a store records about how it was made."""

import platform
from collections.abc import Sequence
from pathlib import Path

import xxhash

from clustersel.errors import InputError

FORMAT_VERSION = 4
"""Of every store and run folder. Raise it, with a migration, when a layout changes meaning."""

HASHED_WHOLE = 1 << 30  # bytes; a larger file is hashed in parts, so that workers can share it
HASHED_PART = 1 << 27

Fingerprint = dict[str, str]
"""A file's `path`, and its `xxh128` as `xxhsum -H2` prints it. SHA-256 would take longer than
parsing the file. One that was hashed in parts has `xxh128_of_parts`: the hash of their hashes."""

_LIBRARIES = ("clustersel", "dask", "distributed", "numba", "numpy", "pandas", "scipy", "zarr")


def hashed_file(path: Path) -> Path:
    """The file that stands for an input. A store's metadata holds the hashes of its own inputs."""
    file = path / "zarr.json" if (path / "zarr.json").is_file() else path
    if file.is_dir():
        stores = ", ".join(str(own.parent) for own in sorted(path.glob("*.zarr/zarr.json")))
        remedy = f"Give one of its stores: {stores}." if stores else "Give a file or a store."
        raise InputError(f"{path} is a folder, and no finished store. {remedy}")
    if file.exists() and not file.is_file():
        raise InputError(
            f"{path} is neither a file nor a finished store. A run must be able to read its "
            "inputs again, so save a pipe's output to a file first."
        )
    return file


def parts_to_hash(size: int) -> list[tuple[int, int]]:
    """The first and the stop byte of each part of a file of this size."""
    step = HASHED_PART if size > HASHED_WHOLE else size + 1
    return [(start, min(start + step, size)) for start in range(0, max(size, 1), step)]


def hash_part(path: Path, start: int = 0, stop: int = 1 << 62) -> str:
    """The XXH128 hash of some of an input's bytes, or of all."""
    digest = xxhash.xxh3_128()
    try:
        with hashed_file(path).open("rb", buffering=0) as stream:
            stream.seek(start)
            while block := stream.read(min(1 << 18, stop - stream.tell())):
                digest.update(block)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return digest.hexdigest()


def join_hashes(hashes: Sequence[str]) -> Fingerprint:
    if len(hashes) == 1:
        return {"xxh128": hashes[0]}
    return {"xxh128_of_parts": xxhash.xxh3_128_hexdigest("".join(hashes).encode())}


def fingerprint(path: Path) -> Fingerprint:
    """That of an input which is small enough to hash at once."""
    return {"path": str(path.absolute()), "xxh128": hash_part(path)}


def library_versions() -> dict[str, str]:
    from importlib.metadata import version  # slow to load, and `status` has no use for it

    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
