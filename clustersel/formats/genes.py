"""Transcripts from GTF, GFF2, GFF3, genePred or BED, and the promoters upstream of them."""

import re
from collections.abc import Iterator

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.bed import parse_span
from clustersel.formats.files import PathLike
from clustersel.formats.gff import STRANDS, Transcript, is_gff, read_gff
from clustersel.formats.omissions import Omissions
from clustersel.formats.rows import is_track_line, read_rows
from clustersel.sequence.loci import Loci

# UCSC's headings for a transcript's chromosome, start, end, name and strand, the best first.
_HEADINGS = (
    ("chrom",),
    ("txstart", "chromstart"),
    ("txend", "chromend"),
    ("name", "name2", "genename"),
    ("strand",),
)
_ABSENT = -1  # the column of a field that the table lacks; each row ends with an empty field


def read_promoters(path: PathLike, upstream: int) -> Loci:
    """The `upstream` bases before each transcript's start, on its strand and under its name.

    A promoter stops at its chromosome's start. One warning counts the records that give none.
    """
    omissions, transcripts = Omissions(path), []
    for transcript in read_gff(path, omissions) if is_gff(path) else _read_table(path):
        if transcript.strand in ("+", "-"):
            transcripts.append(transcript)
        else:
            line, name = transcript.line, transcript.name
            refusal = f'{quote(name)} has no strand, so no promoter. Give it "+" or "-".'
            omissions.add("transcripts have no strand and are left out", line, name, refusal)
    if not transcripts:
        raise omissions.error("holds no genes or transcripts. Give GTF, GFF3, genePred or BED.")
    omissions.warn()
    chroms, starts, ends, names, strands, _ = map(np.array, zip(*transcripts, strict=True))
    minus = strands == "-"
    bounds = np.where(minus, [ends, ends + upstream], [np.maximum(starts - upstream, 0), starts])
    return Loci.of(chroms.tolist(), bounds[0], bounds[1], names.tolist(), minus)


def _read_table(path: PathLike) -> Iterator[Transcript]:
    """The rows of genePred or BED. A header of UCSC's names decides the columns, if there is one.

    A transcript without a name is named by its coordinates.
    """
    headed, begun = None, False
    for line, fields in read_rows(path, comment="##"):
        if not begun and (columns := _columns_by_heading(path, line, fields)):
            headed = columns
            continue
        is_title = not begun and not any(re.fullmatch(r"[\d.e+]*\d", field) for field in fields)
        if is_title or fields[0].startswith("#") or is_track_line(fields):
            continue
        begun, fields = True, [*fields, *[""] * 6]
        chrom, start, end, name, strand = (
            fields[column] if column < len(fields) else ""
            for column in headed or _columns_by_position(fields)
        )
        first, last = parse_span(path, line, start, end)
        name = f"{chrom}:{first}-{last}" if name in ("", ".") else name
        yield Transcript(chrom, first, last, name, strand, line)


def _columns_by_heading(path: PathLike, line: int, fields: list[str]) -> list[int] | None:
    """The columns of `_HEADINGS`, or None if this is no such header.

    The Table Browser writes "hg38.refGene.txStart" where tables are joined.
    """
    words = [field.lstrip("# ").rpartition(".")[2].lower() for field in fields]
    columns = [
        next((words.index(word) for word in choices if word in words), _ABSENT)
        for choices in _HEADINGS
    ]
    if _ABSENT not in columns[:3]:
        return columns
    if "strand" in words and {"txstart", "txend"} & set(words):
        raise InputError(f"{path} line {line}: give the columns chrom, txStart and txEnd.")
    return None


def _columns_by_position(fields: list[str]) -> list[int]:
    """genePred has the strand third, or fourth after a bin or a gene's name. BED has it sixth."""
    is_bed = fields[1].isdecimal() and fields[2].isdecimal() and fields[3] not in ("+", "-")
    for strand in (2, 3):
        if fields[strand] in STRANDS and not is_bed:
            return [strand - 1, strand + 1, strand + 2, strand - 2, strand]
    return [0, 1, 2, 3, 5]
