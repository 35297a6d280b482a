"""Reading and writing Zarr arrays so that damage is never silent.

Zarr reads a missing chunk as the fill value, and its default codec does not notice a flipped bit.
So every chunk is written, fill values or not, with a checksum, and must exist to be read.
"""

import itertools
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clustersel.errors import InputError, not_allowed
from clustersel.store.damage import report_damage
from clustersel.store.frames import SHUFFLED_BYTES
from clustersel.store.provenance import FORMAT_VERSION

if TYPE_CHECKING:
    import zarr  # on first use, since commands on text files load this module too

Written = list[Path]
"""The files that a write made. A task returns them, and the engine vouches for them."""

Shape = tuple[int, ...]

_CHUNK_ITEMS = 1 << 21


@dataclass(frozen=True)
class Variable:
    """The declaration of one array."""

    name: str
    dims: tuple[str, ...]
    dtype: type
    description: str

    def array(self, values: Any) -> NDArray[Any]:
        """The values as an array of this variable's type."""
        return np.asarray(values, object if self.dtype is str else self.dtype)

    def numbered(self, number: int) -> "Variable":
        """One of a series of arrays that are declared alike and differ in size."""
        return replace(self, name=f"{self.name}_{number}")


def variables(layout: type) -> list[Variable]:
    """The arrays that a class of `layouts` declares, in their order."""
    return [value for value in vars(layout).values() if isinstance(value, Variable)]


def rows_of(columns: Mapping[str, NDArray[Any]]) -> list[dict[str, Any]]:
    """The rows of a short table, from its columns by name."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@dataclass(frozen=True)
class Store:
    """A folder of Zarr arrays. It is only a path, so it travels to workers for free."""

    path: Path

    def declare(
        self,
        variable: Variable,
        shape: Shape,
        chunks: Shape,
        shards: Shape | None = None,
        alike_rows: bool = False,
    ) -> Written:
        """Write an array's metadata, and leave alone any chunks that it already has.

        If the rows of a chunk are `alike_rows`, a slower codec stores only how they differ.
        """
        import zarr
        from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

        text = variable.dtype is str
        word = 1 if text else max(np.dtype(variable.dtype).itemsize, SHUFFLED_BYTES)
        blosc = BloscCodec(
            cname="lz4", typesize=word, shuffle="noshuffle" if text else "bitshuffle"
        )
        documents: dict[str, Any] = {}
        zarr.create_array(
            zarr.storage.MemoryStore(documents),
            shape=tuple(map(int, shape)),
            chunks=tuple(max(int(size), 1) for size in chunks),
            shards=shards and tuple(map(int, shards)),
            dtype=variable.dtype,
            compressors=[ZstdCodec(level=1) if alike_rows else blosc, Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=variable.dims,
            attributes={"description": variable.description},
        )
        metadata = self.path / variable.name / "zarr.json"
        metadata.parent.mkdir(parents=True, exist_ok=True)
        metadata.write_bytes(documents["zarr.json"].to_bytes())
        return [metadata]

    def write(self, variable: Variable, values: NDArray[Any], *origin: int) -> Written:
        """Fill whole files of a declared array. Two writers of one file would lose data."""
        array = self._open(variable)
        corner = origin or (0,) * array.ndim
        region = tuple(slice(at, at + n) for at, n in zip(corner, values.shape, strict=True))
        for part, step, size in zip(region, array.shards or array.chunks, array.shape, strict=True):
            if part.start % step or (part.stop % step and part.stop != size):
                raise ValueError(f"{region} does not cover whole chunks of {variable.name}")
        files = self._files(variable, array, region)
        for file in files:
            file.unlink(missing_ok=True)  # or Zarr would merge with it, and it may be damaged
        if values.size:
            array[region] = values
        return files

    def put(self, contents: Mapping[Variable, Any]) -> Written:
        """Declare and write whole arrays."""
        written = []
        for variable, given in contents.items():
            values = variable.array(given)
            step = max(_CHUNK_ITEMS * len(values) // max(values.size, 1), 1)
            chunks = (min(len(values), step), *values.shape[1:])
            written += self.declare(variable, values.shape, chunks) + self.write(variable, values)
        return written

    def read(self, variable: Variable, *region: slice) -> NDArray[Any]:
        array = self._open(variable)
        region += (slice(None),) * (array.ndim - len(region))
        for file in (files := self._files(variable, array, region)):
            if not file.is_file():
                raise report_damage(self.path, f"{file.relative_to(self.path)} is missing")
        try:
            return np.asarray(array[region])
        except PermissionError as error:
            raise not_allowed(error) from None
        except (ValueError, RuntimeError, OSError) as error:
            raise report_damage(
                self.path, f"{variable.name} cannot be read: {error}", files
            ) from None

    def table(self, variables: Sequence[Variable], prefix: str = "") -> dict[str, NDArray[Any]]:
        """Those of the variables that the store has, by their names without the prefix."""
        columns = {v.name.removeprefix(prefix): self.read(v) for v in filter(self.has, variables)}
        return {name: x.astype(object) if x.dtype.kind == "T" else x for name, x in columns.items()}

    def has(self, variable: Variable) -> bool:
        return (self.path / variable.name / "zarr.json").exists()

    def shape(self, variable: Variable) -> Shape:
        return self._open(variable).shape

    def steps(self, variable: Variable) -> tuple[Shape, Shape]:
        """The shape of an array's files, and that of the chunks in them, which are read whole."""
        array = self._open(variable)
        return array.shards or array.chunks, array.chunks

    def copy_from(self, other: "Store", variables: Sequence[Variable]) -> Written:
        """Copy those of the variables that another store has."""
        written = []
        for variable in filter(other.has, variables):
            (self.path / variable.name).mkdir(parents=True, exist_ok=True)
            for file in (other.path / variable.name).iterdir():
                written.append(Path(shutil.copyfile(file, self.path / variable.name / file.name)))
        return written

    def note(self, name: str, facts: Mapping[str, Any]) -> Written:
        """Keep a few facts for a later stage, which `notes` gathers."""
        path = self.path / f"{name}.note.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(facts))
        return [path]

    def notes(self) -> dict[str, Any]:
        paths = sorted(self.path.glob("*.note.json"))
        return {key: fact for path in paths for key, fact in json.loads(path.read_bytes()).items()}

    def seal(self, variables: Sequence[Variable], attributes: Mapping[str, Any]) -> Written:
        """Write the group's metadata, for those of the variables that it has. Only then does the
        store open, so it opens only whole."""
        documents = {
            variable.name: json.loads((self.path / variable.name / "zarr.json").read_bytes())
            for variable in filter(self.has, variables)
        }
        group = {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": {"format_version": FORMAT_VERSION, **attributes},
            "consolidated_metadata": {
                "kind": "inline",
                "must_understand": False,
                "metadata": documents,
            },
        }
        metadata = self.path / "zarr.json"
        metadata.write_text(json.dumps(group, indent=1))
        return [metadata]

    def attributes(self, kind: str | None = None) -> dict[str, Any]:
        """The attributes of a sealed store, which must be of this kind if one is given."""
        try:
            attributes = dict(json.loads((self.path / "zarr.json").read_bytes())["attributes"])
        except PermissionError as error:
            raise not_allowed(error) from None
        except (OSError, ValueError, KeyError):
            attributes = {}
        if kind and attributes.get("kind", kind) != kind:
            raise InputError(
                f"{self.path} is a store of the kind {attributes['kind']}, and one of the kind "
                f"{kind} is needed. Give that of another command."
            )
        if not attributes or (kind and "kind" not in attributes):
            raise InputError(
                f"{self.path} is not a finished {kind or 'Zarr'} store. If the command that "
                "writes it was interrupted, run that command again."
            )
        if attributes["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} comes from a newer clustersel. Upgrade to open it.")
        return attributes

    def _open(self, variable: Variable) -> "zarr.Array[Any]":
        metadata = self.path / variable.name / "zarr.json"
        try:
            return _open_array(metadata.parent.absolute(), metadata.read_bytes())
        except PermissionError as error:
            raise not_allowed(error) from None
        except (ValueError, FileNotFoundError):
            raise report_damage(
                self.path, f"{variable.name}/zarr.json cannot be read", [metadata]
            ) from None

    def _files(
        self, variable: Variable, array: "zarr.Array[Any]", region: Sequence[slice]
    ) -> Written:
        ranges = []
        for part, step, size in zip(region, array.shards or array.chunks, array.shape, strict=True):
            start, stop, _ = part.indices(size)
            ranges.append(range(start // step, -(-stop // step) if stop > start else 0))
        folder = self.path / variable.name
        return [folder / array.metadata.encode_chunk_key(at) for at in itertools.product(*ranges)]


@lru_cache(maxsize=1024)
def _open_array(folder: Path, _metadata: bytes) -> "zarr.Array[Any]":
    """Open an array, which takes as long as reading a small one. So it stays open for as long as
    its metadata are the same. It holds no values."""
    import zarr

    array = zarr.open_array(folder, mode="r+", zarr_format=3)
    return array.with_config({"write_empty_chunks": True})
