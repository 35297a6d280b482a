"""Intervals: BED, narrowPeak and broadPeak, and the tables of MACS, HOMER, DiffBind and R."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.peak_columns import Header, parse_header
from clustersel.formats.rows import Row, is_track_line, read_rows
from clustersel.jit import Floats, Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Loci

_PREAMBLE = 200  # lines, among which a header is looked for
# R writes 100000 as 1e+05 only where that is exact. A spreadsheet's 1.73E+07 has lost digits.
_WHOLE_NUMBER = re.compile(r"\d{1,18}(\.0+)?|\d(\.\d{1,4})?e\+(0[5-9]|10)", re.ASCII)


@dataclass(frozen=True)
class Bed:
    path: PathLike
    loci: Loci  # a record without a name is named by its coordinates
    signal: Floats  # a peak format's signalValue, or else BED's score; NaN where there is neither
    lines: Ints
    summits: Ints  # from 0; the middle of a peak whose file gives none


class _Interval(NamedTuple):
    chrom: str
    start: int
    end: int
    name: str
    minus: bool
    signal: float
    summit: int  # negative if there is none
    line: int


def read_bed(path: PathLike) -> Bed:
    """A header's names decide the columns. Without one, they are those of BED."""
    rows = read_rows(path, comment="##")
    first, header = list(islice(rows, _PREAMBLE)), None
    for number, (_, fields) in enumerate(first):
        if header := parse_header(fields):
            first = first[number + 1 :]
        if header or (
            fields[0][:1] != "#" and all(map(_WHOLE_NUMBER.fullmatch, fields[1:3] or "x"))
        ):
            break
    data = (row for row in chain(first, rows) if row[1][0][:1] != "#" and not is_track_line(row[1]))
    records = list(_by_heading(path, header, data) if header else _by_position(path, data))
    if not records:
        raise InputError(f"{path} holds no interval. Give a BED, narrowPeak or broadPeak file.")
    chroms, starts, ends, names, minus, signal, summits, lines = zip(*records, strict=True)
    names = tuple(
        f"{r.chrom}:{r.start}-{r.end}" if r.name in ("", ".") else r.name for r in records
    )
    loci = Loci.of(chroms, starts, ends, names, minus)
    middles = np.where(np.array(summits) < 0, (loci.starts + loci.ends) // 2, summits)
    return Bed(path, loci, np.array(signal), np.array(lines), middles)


def _by_position(path: PathLike, rows: Iterable[Row]) -> Iterator[_Interval]:
    """BED. Lines of words above the first record, such as a header of other names, are passed."""
    begun = False
    for line, fields in rows:
        chrom, start, end, name, score, strand = (*fields, "", "", "", "", "")[:6]
        if begun := begun or not (start[:1].isalpha() and end[:1].isalpha()):
            first, last = parse_span(path, line, start, end)
            is_peak = _is_peak_format(fields, first, last)
            signal = _parse_signal(path, line, fields[6] if is_peak else score)
            offset = _whole_number(fields[9]) if is_peak and len(fields) > 9 else -1
            summit = first + offset if offset >= 0 else -1
            yield _Interval(chrom, first, last, name, strand == "-", signal, summit, line)


def _by_heading(path: PathLike, header: Header, rows: Iterable[Row]) -> Iterator[_Interval]:
    """A column of widths shows whether the table counts from 1. Else the header's names do."""
    numbered = origin = None
    for line, fields in rows:
        if numbered is None:
            numbered = len(fields) == header.size + 1 and bool(
                _WHOLE_NUMBER.fullmatch(header.pick(fields, True)["end"])
            )
        own = header.pick(fields, numbered)
        first, last = parse_span(path, line, own["start"], own["end"])
        if origin is None:
            origins = {last - first: 0, last - first + 1: 1}
            origin = origins.get(_whole_number(own["width"]), int(header.from_one))
        if first < origin:
            raise InputError(f"{path} line {line}: the start is 0, but this table counts from 1.")
        summit = _whole_number(own["summit"]) - origin
        signal, minus = _parse_signal(path, line, own["signal"]), own["strand"] == "-"
        yield _Interval(
            own["chrom"], first - origin, last, own["name"], minus, signal, summit, line
        )


def parse_span(path: PathLike, line: int, start: str, end: str) -> tuple[int, int]:
    first, last = _whole_number(start), _whole_number(end)
    if min(first, last) < 0:
        raise InputError(
            f"{path} line {line}: expected a start and an end, as whole numbers from 0 in plain "
            f"digits, and found {quote(start)} and {quote(end)}. Mend the line."
        )
    if not first <= last <= MAX_POSITION:
        raise InputError(
            f"{path} line {line}: the start is {start} and the end is {end}. The start must not "
            f"pass the end, nor the end {MAX_POSITION:,}."
        )
    return first, last


def _whole_number(text: str) -> int:
    """The number that the text spells, or −1."""
    return round(float(text)) if _WHOLE_NUMBER.fullmatch(text) else -1


def _is_peak_format(fields: list[str], start: int, end: int) -> bool:
    """Whether the seventh column is a signalValue: in broadPeak, narrowPeak, or IDR's output.

    BED9 and BED12 have as many columns, but their seventh and eighth are a part of the interval.
    """
    thick = [int(field) for field in fields[6:8] if field.isdecimal() and len(field) < 20]
    if len(thick) == 2 and start <= thick[0] <= thick[1] <= end:
        return False
    numbers = all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", field) for field in fields[6:12])
    return len(fields) in (9, 10) or (len(fields) > 12 and numbers)


def _parse_signal(path: PathLike, line: int, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        if text[:1].isdecimal():
            raise InputError(
                f"{path} line {line}: the score {quote(text)} is not a number. Write it with a "
                "point for decimals."
            ) from None
        return math.nan
