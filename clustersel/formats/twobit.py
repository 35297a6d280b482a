"""UCSC's 2bit genomes, of version 0 or of version 1, whose offsets are long enough for over 4 Gb.

Biopython refuses version 1, and py2bit reads a file that was cut short as a run of T.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from clustersel.errors import InputError
from clustersel.formats.files import PathLike, reading
from clustersel.jit import Bytes, Ints
from clustersel.sequence.bases import REPEAT, UNKNOWN, encode

_SIGNATURE = 0x1A412743
_FOUR_BASES = encode("TCAG")[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]  # that each byte packs


def twobit_records(path: PathLike) -> Iterator[tuple[str, Bytes]]:
    """Each sequence's name and base codes, one sequence at a time."""
    with reading(path), Path(path).open("rb") as stream:
        file_size = Path(path).stat().st_size
        damaged = InputError(f"{path} is not a whole 2bit file. Copy it again.")

        def read(size: int) -> bytes:
            if stream.tell() + size > file_size:
                raise damaged
            return stream.read(size)

        order = {_SIGNATURE.to_bytes(4, "little"): "<", _SIGNATURE.to_bytes(4): ">"}.get(read(4))

        def numbers(count: int, width: int = 4) -> Ints:
            return np.frombuffer(read(count * width), f"{order}u{width}")

        def runs() -> list[slice]:
            starts, sizes = numbers(2 * int(numbers(1)[0])).astype(np.int64).reshape(2, -1)
            return list(map(slice, starts.tolist(), (starts + sizes).tolist()))

        version, n_sequences, _ = numbers(3).tolist() if order else (-1, 0, 0)
        if version not in (0, 1):
            raise damaged
        index = [
            (read(read(1)[0]).decode(), int(numbers(1, 4 << version)[0]))
            for _ in range(n_sequences)
        ]
        for name, offset in index:
            stream.seek(min(offset, file_size))
            length, unknown, repeats, _ = int(numbers(1)[0]), runs(), runs(), read(4)
            bases = _FOUR_BASES[np.frombuffer(read(-(-length // 4)), np.uint8)].ravel()[:length]
            for run in unknown:
                bases[run] = UNKNOWN
            for run in repeats:
                bases[run] |= REPEAT
            yield name, bases
