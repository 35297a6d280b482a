"""The one reader of tables, as programs write them, people type them and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from clustersel.errors import InputError
from clustersel.formats.bigbed import is_bigbed, read_bigbed
from clustersel.formats.files import PathLike, read_lines

Row = tuple[int, list[str]]  # a line's number and its fields

PREAMBLE = 500  # lines, from which the separator and the header are settled
MISSING = ("", ".", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "#DIV/0!", "#VALUE!", "#REF!")

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_COMMENT = re.compile(r'["\t]*#(?!N/A|NAME\?|[A-Z/0]+!)')
_STARTS_A_NUMBER = re.compile(r"[-+]?\.?\d")


@dataclass(frozen=True)
class Table:
    """A table whose layout is known, and whose rows are still to be read."""

    separator: str
    indent: int  # the columns at the left that are empty throughout, which the rows leave out
    header_line: int  # 0 if there is no header
    headings: list[str]  # in lower-case letters, one for each column; none if there is no header
    columns: dict[str, int]  # where each wanted column is, if the table has it
    unread: list[Row]  # without a known header, the lines of words above the first row
    first: list[Row]  # the first few of `rows`
    rows: Iterator[Row]  # without titles, header, comments and track lines

    def cell(self, fields: list[str], column: str) -> str:
        """A row's text in a wanted column, or "" if the table or the row lacks it."""
        at = self.columns.get(column, len(fields))
        return fields[at] if at < len(fields) else ""


def read_rows(path: PathLike) -> Iterator[Row]:
    """Every row of a table, header included, but for comments and track lines."""
    return read_table(path).rows


def read_table(
    path: PathLike,
    wanted: Mapping[str, Sequence[str]] | None = None,
    required: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> Table:
    """Settle a table's separator and columns from its first lines.

    Args:
        path: Text with tabs, commas, semicolons or spaces between its fields, or a bigBed file.
        wanted: The headings that each column may have, best first, as regular expressions. They
            are matched against a heading's letters alone, in lower case, up to any bracket.
        required: The columns that a line must name to be the header. What stands above the header
            is a title. In a table without one, the columns stand in the order of `wanted`.
        numbers: The columns that hold a number in every row. They tell a row from a title.
    """
    lines = read_bigbed(path) if is_bigbed(path) else read_lines(path, comment="##", blanks=" \n")
    first_lines = list(islice(lines, PREAMBLE))
    separator = _choose_separator([text for _, text in first_lines if not _is_remark(text)])
    first = list(_split_lines(path, iter(first_lines), separator, 0))
    indent = min((len(list(takewhile("".__eq__, row))) for _, row in _data(first)), default=0)
    first = [(line, fields[indent * (not any(fields[:indent])) :]) for line, fields in first]

    in_order = {name: at for at, name in enumerate(wanted or ())}
    header_line, header = 0, list[str]()
    for at, (line, fields) in enumerate(first if wanted and required else ()):
        if {*required} <= _find_columns(wanted or {}, fields).keys():
            header_line, header, first = line, fields, first[at + 1 :]
            break
        if numbers and not _is_remark(fields[0]) and all(_has_numbers(fields, in_order, numbers)):
            break

    first, columns, headings = list(_data(first)), in_order, header
    if header:
        columns = _find_columns(wanted or {}, header)
        if _has_row_names(first, header, columns, numbers):
            headings, columns = ["", *header], {name: at + 1 for name, at in columns.items()}
    unread = []
    while not header and numbers and first and not any(_has_numbers(first[0][1], columns, numbers)):
        unread.append(first.pop(0))

    later = _data(_split_lines(path, lines, separator, indent))
    rows = (row for row in chain(first, later) if row[1] != header)  # joined files repeat it
    headings = list(map(_letters, headings))
    return Table(separator, indent, header_line, headings, columns, unread, first, rows)


def is_track_line(fields: list[str]) -> bool:
    return fields[0].partition(" ")[0] in ("track", "browser")


def _is_remark(text: str) -> bool:
    """Whether a line is a comment or a track line. A spreadsheet's #N/A or #REF! is a cell."""
    return bool(_COMMENT.match(text)) or is_track_line([text])


def _data(rows: "Iterator[Row] | list[Row]") -> Iterator[Row]:
    return (row for row in rows if not _is_remark(row[1][0]))


def _choose_separator(lines: list[str]) -> str:
    """A tab if most lines have one. Otherwise the separator that gives most lines one width, and
    leaves the fewest other separators inside their first three fields."""
    lines = [line.strip() for line in lines if line.strip(",; \t")]
    if sum("\t" in line for line in lines) * 2 >= len(lines):
        return "\t"

    def fit(separator: str) -> int:
        unquoted = (re.sub(r'"[^"]*"', "x", line).replace('"', "x") for line in lines)
        rows = [row for line in unquoted if len(row := _split(line[:10_000], separator)) > 1]
        clean = sum(not re.search("[,; ]", field) for row in rows for field in row[:3])
        return 3 * max(Counter(map(len, rows)).values(), default=0) + clean

    return max(";, ", key=fit)


def _split_lines(
    path: PathLike, lines: Iterator[tuple[int, str]], separator: str, indent: int
) -> Iterator[Row]:
    """Split each line into its fields, and pass over rows without a filled cell.

    Where semicolons set the fields apart, as in R's write.csv2, a comma within a number is a
    decimal point.
    """
    for line, text in lines:
        try:
            fields = _split(text, separator)
        except csv.Error as error:
            raise InputError(f"{path} line {line}: {error}. Give a table.") from None
        if separator == ";" and "," in text:
            fields = [x.replace(",", ".") if _DECIMAL_COMMA.fullmatch(x) else x for x in fields]
        if any(fields):
            yield line, fields if not indent or any(fields[:indent]) else fields[indent:]


def _split(line: str, separator: str) -> list[str]:
    """Split a line into fields. As BED allows, a tabbed file's line without tabs uses spaces."""
    line = line.rstrip(separator + " \t")
    if separator == " " or (separator == "\t" and "\t" not in line):
        line, separator = line.replace("\t", " ").lstrip(), " "
    if '"' not in line and " " not in line:
        return line.split(separator)
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _letters(heading: str) -> str:
    return re.sub(r"\(.*|[^a-z]", "", heading.lower())


def _find_columns(wanted: Mapping[str, Sequence[str]], header: list[str]) -> dict[str, int]:
    """Where each wanted column stands in this header, for those that it names."""
    headings, columns = list(map(_letters, header)), dict[str, int]()
    for name, patterns in wanted.items():
        places = (i for p in patterns for i, own in enumerate(headings) if re.fullmatch(p, own))
        if (at := next(places, None)) is not None:
            columns[name] = at
    return columns


def _has_numbers(
    fields: list[str], columns: Mapping[str, int], numbers: Sequence[str]
) -> Iterator[bool]:
    for at in (columns[name] for name in numbers if name in columns):
        yield at < len(fields) and bool(_STARTS_A_NUMBER.match(fields[at]))


def _has_row_names(
    rows: list[Row], header: list[str], columns: Mapping[str, int], numbers: Sequence[str]
) -> bool:
    """Whether the rows start with a field that has no heading, as R's write.table gives them.

    The rows are then one field longer than the header. So they are if the last column lacks its
    heading, but then the numbers stand under their own, and the first field is no row's number.
    """
    firsts = [fields[0] for _, fields in rows]
    if max((len(fields) for _, fields in rows), default=0) != len(header) + 1:
        return False
    in_place = all(all(_has_numbers(fields, columns, numbers)) for _, fields in rows)
    return len(set(firsts)) == len(firsts) and (not in_place or all(map(str.isdecimal, firsts)))
