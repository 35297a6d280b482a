"""Tab-separated tables: one header line, NA for what is missing, six significant digits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from clustersel.formats.numbers import float_cells, integer_cells
from clustersel.jit import Bytes, Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Coded:
    """A column of text with few distinct values, as each row's index into their list."""

    names: Sequence[str]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def spelled(self) -> NDArray[Any]:
        return np.array(self.names, object)[self.codes]

    def cells(self, rows: slice) -> NDArray[Any]:
        """Some rows as bytes that are ready for a table; or as text, if a name is very long."""
        return self._cells[self.codes[rows]]

    @cached_property
    def _cells(self) -> NDArray[Any]:
        is_short = max(map(len, self.names)) * _ROWS <= _MOST_BYTES
        return np.array(_encode(self.names)) if is_short else np.array(self.names, object)


Column = NDArray[Any] | Sequence[str]

_ROWS = 1 << 16  # formatted at a time
_MOST_BYTES = 1 << 26  # of text columns, each padded to its longest cell
_NEEDS_CARE = (*'"\t\r\n', *("\0" + first for first in "=+-@\0"))


def format_frame(frame: "pd.DataFrame") -> Iterator[str]:
    return format_table({name: frame[name].to_numpy() for name in frame})


def format_table(columns: Mapping[str, Column | Coded], header: bool = True) -> Iterator[str]:
    """The table's text, in parts. NaN, negative integers and empty text are missing values."""
    if header:
        yield "\t".join(map(_as_text, columns)) + "\n"
    for start in range(0, len(next(iter(columns.values()))), _ROWS):
        rows = slice(start, start + _ROWS)
        yield from _format_rows(
            [x.cells(rows) if isinstance(x, Coded) else x[rows] for x in columns.values()]
        )


def _format_rows(columns: list[Column]) -> Iterator[str]:
    """Yield the text of some rows, given as columns.

    Each column becomes a matrix of characters, padded with zero bytes. Set side by side and
    stripped of the zeros, those matrices are the text.
    """
    n = len(columns[0])
    texts = {i: _encode(column) for i, column in enumerate(columns) if not _is_plain(column)}
    if n > 1 and n * sum(max(map(len, cells)) for cells in texts.values()) > _MOST_BYTES:
        for half in (slice(n // 2), slice(n // 2, n)):
            yield from _format_rows([column[half] for column in columns])
        return
    parts: list[Bytes] = []
    for i, column in enumerate(columns):
        values = np.array(texts[i]) if i in texts else np.asarray(column)
        if values.dtype.kind == "S":
            parts.append(values.view(np.uint8).reshape(n, -1))
        elif values.dtype.kind == "f":
            parts.append(float_cells(values.astype(np.float64)))
        else:
            parts.append(integer_cells(values.astype(np.int64)))
        parts.append(np.full((n, 1), ord("\t"), np.uint8))
    parts[-1][:] = ord("\n")
    yield np.hstack(parts).tobytes().translate(None, b"\0").decode()


def _is_plain(column: Column) -> bool:
    """Whether a column needs no quoting: it is numbers, or bytes that are not a user's text."""
    return isinstance(column, np.ndarray) and column.dtype.kind in "fiuS"


def _encode(column: Column) -> list[bytes]:
    texts = column.tolist() if isinstance(column, np.ndarray) else column
    joined = "\0".join(["", *texts, ""])
    if any(sign in joined for sign in _NEEDS_CARE):
        texts = list(map(_as_text, texts))
    return list(map(str.encode, texts))


def _as_text(cell: str) -> str:
    """Keep a user's text in one cell, and keep a spreadsheet from running it as a formula."""
    if len(cell) > 1 and cell[0] in "=+-@":
        cell = "'" + cell
    if re.search(r'["\t\r\n]', cell):
        cell = '"' + cell.replace('"', '""') + '"'
    return cell or "NA"
