"""Numbers as text, a column at a time. Python's own formatting is too slow for 4^10 rows."""

import numpy as np

from clustersel.jit import Bytes, Floats, Ints, inline_kernel, kernel

_POWERS = np.array([float(f"1e{exponent}") for exponent in range(-300, 309)])
_ZERO, _POINT, _MINUS, _PLUS, _E = b"0.-+e"
_NA, _INF = np.frombuffer(b"NA\0", np.uint8), np.frombuffer(b"inf", np.uint8)


@kernel
def integer_cells(values: Ints) -> Bytes:
    """Write each integer as ASCII in a row of bytes, with shape (value, 19).

    Unused bytes are 0, for the caller to drop. A negative number is written as NA.
    """
    cells = np.zeros((len(values), 19), np.uint8)
    for row, value in enumerate(values):
        if value < 0:
            _put_word(cells, row, _NA)
        else:
            _put_digits(cells, row, 18, value, 1)
    return cells


@kernel
def float_cells(values: Floats) -> Bytes:
    """Write each number as "%.6g" does, in a row of bytes, with shape (value, 19).

    Unused bytes are 0, for the caller to drop. NaN is written as NA.
    """
    cells = np.zeros((len(values), 19), np.uint8)
    for row, value in enumerate(values):
        cells[row, 0] = _MINUS if value < 0 else 0
        size = abs(value)
        if not size < np.inf:
            _put_word(cells, row, _INF if size > 0 else _NA)
            continue
        exponent = 0 if size == 0 else int(np.floor(np.log10(size)))
        half = (5 - exponent) // 2 if abs(exponent) > 15 else 0  # neither factor overflows
        digits = int(np.rint(size * _POWERS[300 + half] * _POWERS[305 - exponent - half]))
        if digits == 1_000_000:
            digits, exponent = 100_000, exponent + 1
        decimals = 5 - exponent if -4 <= exponent < 6 else 5
        if decimals != 5 - exponent:
            cells[row, 14], cells[row, 15] = _E, _MINUS if exponent < 0 else _PLUS
            _put_digits(cells, row, 18, abs(exponent), 2)
        while decimals and digits % 10 == 0:
            digits, decimals = digits // 10, decimals - 1
        unit = int(_POWERS[300 + decimals])
        if decimals:
            _put_digits(cells, row, 13, digits % unit, decimals)
            cells[row, 13 - decimals] = _POINT
        _put_digits(cells, row, 12 - decimals, digits // unit, 1)
    return cells


@inline_kernel
def _put_digits(cells: Bytes, row: int, last: int, number: int, least: int) -> None:
    """Write a number so that it ends in column `last`, padded with zeros to `least` digits."""
    at, left = last, number
    while left or at > last - least:
        cells[row, at] = _ZERO + left % 10
        at, left = at - 1, left // 10


@inline_kernel
def _put_word(cells: Bytes, row: int, word: Bytes) -> None:
    for i in range(len(word)):
        cells[row, 1 + i] = word[i]
