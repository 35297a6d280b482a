"""Intervals: BED, narrowPeak and broadPeak, and the tables of MACS, HOMER, DiffBind and R."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import Table, read_table
from clustersel.jit import Floats, Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Loci

log = logging.getLogger("clustersel")

PLACE_HEADINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig", "chromosomename"),
    "start": ("start", "chromstart", "startposition"),
    "end": ("end", "chromend", "stop", "endposition"),
}
_HEADINGS = PLACE_HEADINGS | {  # the first six are in the order of BED
    "name": ("name", "peakid", "id", "gene"),
    "signal": (
        *("signalvalue", "foldenrichment", "normalizedtagcount", "signal", "score", "peakscore"),
        *("conc", "intensity"),
    ),
    "strand": ("strand",),
    "width": ("width", "length"),
    "summit": ("abssummit",),
    "offset": ("peak",),  # narrowPeak's name for the summit, counted from the start
}
# Only tables that count from 1 have these: those of R's GRanges, DiffBind, HOMER, MACS and BioMart.
_COUNTS_FROM_ONE = {"seqnames", "conc", "peakid", "abssummit", "chromosomename"}
# R writes 100000 as 1e+05 only where that is exact. A spreadsheet's 1.73E+07 has lost digits.
_WHOLE_NUMBER = re.compile(
    r"\d{1,18}(\.00?)?|\d{1,3}(,\d{3}){1,5}|\d(\.\d{1,4})?e\+(0[5-9]|10)", re.ASCII
)


@dataclass(frozen=True)
class Bed:
    """The intervals of one file, each with its signal, its line number and its summit."""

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
    signal: str
    summit: int  # negative if there is none
    line: int


def read_bed(path: PathLike) -> Bed:
    """Read a file of intervals. A header's names decide the columns, or else they are BED's.

    A start before the chromosome's first base, as widening a summit can give, is moved to it.
    """
    table = read_table(path, _HEADINGS, list(PLACE_HEADINGS), ["start", "end"])
    if not (records := list(_read_intervals(path, table))):
        raise InputError(f"{path} holds no interval. Give a BED, narrowPeak or broadPeak file.")
    chroms, starts, ends, _, minus, scores, summits, lines = zip(*records, strict=True)
    if early := [r.line for r in records if r.start < 0]:
        message = "%s: %d intervals start before base 0 and are cut there, the first on line %d."
        log.warning(message, path, len(early), early[0])
    names = [
        f"{r.chrom}:{max(r.start, 0)}-{r.end}" if r.name in ("", ".") else r.name for r in records
    ]
    loci = Loci.of(chroms, np.maximum(starts, 0), ends, names, minus)
    middles = np.where(np.array(summits) < 0, (loci.starts + loci.ends) // 2, summits)
    return Bed(path, loci, _parse_signals(path, scores, lines), np.array(lines), middles)


def _read_intervals(path: PathLike, table: Table) -> Iterator[_Interval]:
    cell, origin = table.cell, _origin_of(table)
    for line, fields in table.rows:
        start, end = cell(fields, "start"), cell(fields, "end")
        early = start[:1] == "-" and start[1:].isdecimal()
        first, last = parse_span(path, line, str(origin) if early else start, end)
        if first < origin:
            raise InputError(f"{path} line {line}: the start is 0, but this table counts from 1.")
        first = -1 if early else first - origin
        if table.headings:
            signal, offset = cell(fields, "signal"), cell(fields, "offset")
            summit = _whole_number(cell(fields, "summit")) - origin
        elif _is_peak_format(fields, first, last):
            signal, offset, summit = fields[6], "".join(fields[9:10]), -1
        else:
            signal, offset, summit = cell(fields, "signal"), "", -1
        if summit < 0 and not early and 0 <= _whole_number(offset) <= last - first:
            summit = first + _whole_number(offset)
        name, minus = cell(fields, "name"), cell(fields, "strand") in ("-", "-1")
        yield _Interval(cell(fields, "chrom"), first, last, name, minus, signal, summit, line)


def _origin_of(table: Table) -> int:
    """Whether a table counts from 0 or from 1. A column of widths shows that, or else its names."""
    if not (table.headings and table.first):
        return 0
    start, end, width = (
        _whole_number(table.cell(table.first[0][1], name)) for name in ("start", "end", "width")
    )
    by_names = int(not _COUNTS_FROM_ONE.isdisjoint(table.headings))
    return {end - start: 0, end - start + 1: 1}.get(width, by_names)


def parse_span(path: PathLike, line: int, start: str, end: str) -> tuple[int, int]:
    """Parse a start and an end, and refuse the line unless they are whole numbers in order."""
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
    return round(float(text.replace(",", ""))) if _WHOLE_NUMBER.fullmatch(text) else -1


def _is_peak_format(fields: list[str], start: int, end: int) -> bool:
    """Whether the seventh column is a signalValue: in broadPeak, narrowPeak, or IDR's output.

    BED9 and BED12 have as many columns, but their seventh and eighth are a part of the interval.
    """
    thick = [int(field) for field in fields[6:8] if field.isdecimal() and len(field) < 20]
    if len(thick) == 2 and start <= thick[0] <= thick[1] <= end:
        return False
    numbers = all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", field) for field in fields[6:12])
    return len(fields) in (9, 10) or (len(fields) > 12 and numbers)


def _parse_signals(path: PathLike, texts: tuple[str, ...], lines: tuple[int, ...]) -> Floats:
    """Parse the peaks' signals, with NaN for no number. Only the check of intensities needs one."""
    signals, unreadable = np.full(len(texts), math.nan), []
    for i, text in enumerate(texts):
        try:
            signals[i] = float(text)
        except ValueError:
            unreadable += [i] * text[:1].isdecimal()
    for i in unreadable[:1]:
        message = "%s: %d scores are not numbers and count as missing, such as %s on line %d."
        log.warning(message, path, len(unreadable), quote(texts[i]), lines[i])
    return signals
