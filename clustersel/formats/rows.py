"""Tables as people type them and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator

from clustersel.errors import InputError
from clustersel.formats.files import PathLike, read_lines

Row = tuple[int, list[str]]  # a line's number and its fields

_FIRST_FIELD = re.compile(r'(?:"[^"]*"|[^",; ])*+ *')


def read_rows(path: PathLike, comment: str = "#") -> Iterator[Row]:
    """A line is split at tabs if it has any, or else at the kind of separator that comes first: a
    comma, a semicolon or spaces. So a decimal comma stays in its field."""
    for number, line in read_lines(path, comment=comment):
        try:
            if any(fields := split_fields(line.strip(",; \t"))):
                yield number, fields
        except csv.Error as error:
            raise InputError(f"{path} line {number}: {error}. Give a table.") from None


def is_track_line(fields: list[str]) -> bool:
    return fields[0].partition(" ")[0] in ("track", "browser")


def separator_of(line: str) -> str:
    """A tab if the line has one, or else the comma, semicolon or space that comes first."""
    separator = "\t" if "\t" in line else _FIRST_FIELD.sub("", line, 1)[:1]
    return separator if separator in ("\t", ",", ";") else " "


def split_fields(line: str) -> list[str]:
    separator = separator_of(line)
    if '"' not in line and " " not in line:
        return line.split(separator)
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]
