"""Transcripts from GTF, GFF2, GFF3, genePred or BED, and the promoters upstream of them."""

import re
from collections.abc import Iterator

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.bed import PLACE_HEADINGS, parse_span
from clustersel.formats.bigbed import is_bigbed
from clustersel.formats.files import PathLike
from clustersel.formats.gff import STRANDS, Transcript, is_gff, read_gff
from clustersel.formats.omissions import Omissions
from clustersel.formats.rows import read_table
from clustersel.sequence.loci import Loci

_HEADINGS = {  # the Table Browser writes "hg38.refGene.txStart" where tables are joined
    "chrom": (*PLACE_HEADINGS["chrom"], ".*chrom"),
    "start": (".*txstart", "chromstart"),
    "end": (".*txend", "chromend"),
    "name": ("name", "(?!.*genename).*name", ".*genename"),
    "strand": (".*strand",),
}


def read_promoters(path: PathLike, upstream: int) -> Loci:
    """The `upstream` bases before each transcript's start, on its strand and under its name.

    A promoter stops at its chromosome's start. One warning counts the records that give none.
    """
    omissions, transcripts = Omissions(path), []
    is_table = is_bigbed(path) or not is_gff(path)
    for transcript in _read_table(path) if is_table else read_gff(path, omissions):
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
    table, begun = read_table(path, _HEADINGS, ["start", "strand"]), False
    if table.headings and not {"chrom", "end"} <= table.columns.keys():
        raise InputError(
            f"{path} line {table.header_line}: give the columns chrom, txStart and txEnd."
        )
    for line, fields in table.rows:
        if not (begun := begun or any(re.fullmatch(r"[\d.e+]*\d", field) for field in fields)):
            continue  # a title, or a header of other names
        if table.headings:
            chrom, start, end, name, strand = (table.cell(fields, name) for name in _HEADINGS)
        else:
            fields = [*fields, *[""] * 6]
            chrom, start, end, name, strand = (fields[at] for at in _columns_by_position(fields))
        first, last = parse_span(path, line, start, end)
        name = f"{chrom}:{first}-{last}" if name in ("", ".") else name
        yield Transcript(chrom, first, last, name, strand, line)


def _columns_by_position(fields: list[str]) -> list[int]:
    """genePred has the strand third, or fourth after a bin or a gene's name. BED has it sixth."""
    is_bed = fields[1].isdecimal() and fields[2].isdecimal() and fields[3] not in ("+", "-")
    for strand in (2, 3):
        if fields[strand] in STRANDS and not is_bed:
            return [strand - 1, strand + 1, strand + 2, strand - 2, strand]
    return [0, 1, 2, 3, 5]
