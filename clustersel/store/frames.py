"""Files in which one task hands arrays to later ones.

A file holds compressed arrays, called frames, and ends with their index. Each can be read alone,
and has a checksum. Zarr would make a file of each, and pay more for its bookkeeping than for the
bytes.
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from isal.isal_zlib import crc32
from numcodecs import blosc
from numpy.typing import NDArray

from clustersel.errors import ClusterselError
from clustersel.store.damage import report_damage

SHUFFLED_BYTES = 2  # the least in a word; blosc unshuffles single bytes without vectors, and slowly
_TAIL = 12  # bytes, which give the index's size and its checksum

blosc.use_threads = False  # as Zarr has it: tasks are threads already


class Frame(NamedTuple):
    """An array, compressed."""

    content: bytes
    dtype: Any  # as NumPy's file format describes it
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Frame":
        """Bytes are shuffled by their bits, since a base uses few of them."""
        words = np.ascontiguousarray(array).reshape(-1).view(f"u{min(array.itemsize, 8)}")
        shuffle = blosc.BITSHUFFLE if array.itemsize == 1 else blosc.SHUFFLE
        word = max(words.itemsize, SHUFFLED_BYTES)
        content = blosc.compress(words, b"lz4", 5, shuffle, typesize=word) if array.size else b""
        return cls(content, np.lib.format.dtype_to_descr(array.dtype), array.shape)


class FrameWriter:
    def __init__(self, stream: BinaryIO):
        self._stream = stream
        self.index: dict[str, Any] = {}
        self.facts: dict[str, Any] = {}
        """Plain data, which is stored beside the frames."""

    def add(self, name: str, array: NDArray[Any] | Frame) -> None:
        content, dtype, shape = array if isinstance(array, Frame) else Frame.of(array)
        self.index[name] = self._stream.tell(), len(content), crc32(content), dtype, shape
        self._stream.write(content)


@contextmanager
def writing_frames(path: Path) -> Iterator[FrameWriter]:
    """Write a file frame by frame. It appears under its name only once it is whole."""
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as stream:
            yield (writer := FrameWriter(stream))
            index = json.dumps({"frames": writer.index, "facts": writer.facts}).encode()
            stream.write(index + len(index).to_bytes(8) + crc32(index).to_bytes(4))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_frames(path: Path, arrays: Mapping[str, NDArray[Any]], **facts: Any) -> list[Path]:
    """Write a whole file, and return its path as a task does."""
    with writing_frames(path) as writer:
        writer.facts = facts
        for name, array in arrays.items():
            writer.add(name, array)
    return [path]


class Frames:
    """A file, opened for reading. Indexing it with a frame's name gives the array."""

    def __init__(self, path: Path):
        self.path = path
        size = path.stat().st_size
        tail = self._read(max(size - _TAIL, 0), _TAIL)
        length = min(int.from_bytes(tail[:8]), size)
        index = self._read(max(size - _TAIL - length, 0), length)
        if not index or crc32(index) != int.from_bytes(tail[8:]):
            raise self._damaged()
        content = json.loads(index)
        self.index: dict[str, Any] = content["frames"]
        self.facts: dict[str, Any] = content["facts"]

    def __getitem__(self, name: str) -> NDArray[Any]:
        *_, dtype, shape = self.index[name]
        fields: Any = dtype if isinstance(dtype, str) else list(map(tuple, dtype))
        array = np.empty(shape, np.lib.format.descr_to_dtype(fields))
        if array.size:
            blosc.decompress(self._checked(name), array.reshape(-1).view(np.uint8))
        return array

    def check(self) -> None:
        """Raise an error if any frame is damaged."""
        for name in self.index:
            self._checked(name)

    def _checked(self, name: str) -> bytes:
        offset, size, checksum, *_ = self.index[name]
        if crc32(content := self._read(offset, size)) != checksum:
            raise self._damaged()
        return content

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb", buffering=0) as stream:
            stream.seek(offset)
            return stream.read(size)

    def _damaged(self) -> ClusterselError:
        return report_damage(self.path, "its checksum is wrong", [self.path])
