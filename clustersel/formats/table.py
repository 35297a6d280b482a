"""Tab-separated tables: one header line, NA for what is missing, six significant digits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any] | Sequence[str]

_ROWS = 1 << 16  # formatted at a time
_NEEDS_CARE = re.compile(r'["\t\r\n]|(?:^|\0)[=+@\0-]|^$|\0$')


def format_table(columns: Mapping[str, Column], header: bool = True) -> Iterator[str]:
    """The table's text, in parts. NaN, negative integers and empty text are missing values."""
    if header:
        yield "\t".join(columns) + "\n"
    for start in range(0, len(next(iter(columns.values()))), _ROWS):
        cells = [_format_column(column[start : start + _ROWS]) for column in columns.values()]
        yield "\n".join(map("\t".join, zip(*cells, strict=True))) + "\n"


def _format_column(column: Column) -> Sequence[str]:
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiu":
        if column.dtype.kind == "f":
            form, missing = "%.6g\n", np.isnan(column)
        else:
            form, missing = "%d\n", column < 0
        present = column[~missing].tolist()
        cells = np.full(len(column), "NA", object)
        cells[~missing] = (form * len(present) % tuple(present)).splitlines()
        return cells.tolist()  # type: ignore[no-any-return]
    texts = list(column)
    return list(map(_as_text, texts)) if _NEEDS_CARE.search("\0".join(texts)) else texts


def _as_text(cell: str) -> str:
    """Keep a user's text in one cell, and keep a spreadsheet from running it as a formula."""
    if len(cell) > 1 and cell[0] in "=+-@":
        cell = "'" + cell
    if re.search(r'["\t\r\n]', cell):
        cell = '"' + cell.replace('"', '""') + '"'
    return cell or "NA"
