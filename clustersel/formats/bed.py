"""BED, and ENCODE's narrowPeak and broadPeak."""

import math
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import is_track_line, read_rows
from clustersel.jit import Floats, Ints
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Loci


@dataclass(frozen=True)
class Bed:
    path: PathLike
    loci: Loci  # a record without a name is named by its coordinates
    signal: Floats  # a peak format's signalValue, or else BED's score; NaN where there is neither
    lines: Ints


def read_bed(path: PathLike) -> Bed:
    records: list[tuple[object, ...]] = []
    header: list[str] = []
    for line, fields in read_rows(path):
        if is_track_line(fields):
            continue
        chrom, start, end, name, _, strand = (*fields, "", "", "", "", "")[:6]
        if not records and start[:1].isalpha() and end[:1].isalpha():
            header = fields
            continue
        if header and not records:
            _require_bed_columns(path, line, header, fields)
        first, last = parse_span(path, line, start, end)
        name = name if name not in ("", ".") else f"{chrom}:{first}-{last}"
        signal_here = _signal(path, line, fields, first, last)
        records.append((chrom, first, last, name, strand == "-", signal_here, line))
    if not records:
        raise InputError(f"{path} holds no interval. Give a BED, narrowPeak or broadPeak file.")
    *loci, signal, lines = zip(*records, strict=True)
    return Bed(path, Loci.of(*loci), np.array(signal), np.array(lines))


def _require_bed_columns(path: PathLike, line: int, header: list[str], fields: list[str]) -> None:
    """Other tables of intervals would be read wrongly, and only their headers tell."""
    if len(fields) == len(header) + 1 and all(map(str.isdecimal, fields[2:4])):
        raise InputError(
            f"{path} line {line} has one more column than the header. If the first numbers the "
            "rows, save the table without it."
        )
    if "".join(header[3:4]).lower() in ("width", "length"):
        raise InputError(
            f"{path} has {quote(header[3])} where BED has the name, as tables from R and MACS do, "
            "which count from 1. Export BED, or give the narrowPeak file."
        )


def parse_span(path: PathLike, line: int, start: str, end: str) -> tuple[int, int]:
    if not all(text.isdecimal() and len(text) < 20 for text in (start, end)):
        raise InputError(
            f"{path} line {line}: expected a start and an end, as whole numbers from 0 in plain "
            f"digits, and found {quote(start)} and {quote(end)}. Mend the line."
        )
    if not int(start) <= int(end) <= MAX_POSITION:
        raise InputError(
            f"{path} line {line}: the start is {start} and the end is {end}. The start must not "
            f"pass the end, nor the end {MAX_POSITION:,}."
        )
    return int(start), int(end)


def _signal(path: PathLike, line: int, fields: list[str], start: int, end: int) -> float:
    """BED9 has as many columns as broadPeak, but its seventh and eighth lie within the interval."""
    thick = [int(field) for field in fields[6:8] if field.isdecimal() and len(field) < 20]
    is_bed9 = len(thick) == 2 and start <= thick[0] <= thick[1] <= end
    text = [*fields, "", ""][6 if len(fields) in (9, 10) and not is_bed9 else 4]
    try:
        return float(text)
    except ValueError:
        if text[:1].isdecimal():
            raise InputError(
                f"{path} line {line}: the score {quote(text)} is not a number. Write it with a "
                "point for decimals."
            ) from None
        return math.nan
