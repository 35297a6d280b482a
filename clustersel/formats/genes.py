"""Transcripts from GTF, GFF2, GFF3, genePred or BED, and the promoters upstream of them."""

import logging
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.bed import parse_span
from clustersel.formats.files import PathLike, read_lines
from clustersel.formats.rows import Row, is_track_line, read_rows
from clustersel.sequence.loci import Loci

log = logging.getLogger("clustersel")

Transcript = tuple[str, int, int, str, str, int]  # chromosome, start, end, name, strand, line

_PARTS = {"exon", "CDS", "five_prime_UTR", "5UTR", "five_prime_utr"}
_PRODUCTS = {"protein", "polypeptide"}
_STRANDS = ("+", "-", ".", "?")
_ATTRIBUTE = re.compile(r'(\w+)[ =]+("[^"]*"|[^;]*)')


def read_promoters(path: PathLike, upstream: int) -> Loci:
    """The bases before each transcript's start, on its strand, as far as the chromosome's start."""
    first = next(_rows(_split_gff(path)), None)
    if first is None:
        raise InputError(f"{path} holds no genes. Give GTF, GFF3, genePred or BED.")
    if len(first[1]) >= 9 and first[1][6] in _STRANDS and first[1][3].isdecimal():
        transcripts = _gff(path, _rows(_split_gff(path)))
    else:
        transcripts = list(_table(path, _rows(read_rows(path))))
    if not transcripts:
        raise InputError(f"{path} has no gene, transcript, exon or CDS. Give a gene annotation.")
    if unstranded := [own for own in transcripts if own[4] not in ("+", "-")]:
        *_, name, _, line = unstranded[0]
        if len(unstranded) == len(transcripts):
            raise InputError(
                f'{path} line {line}: {quote(name)} has no strand, so no promoter. Give it "+" or '
                '"-", or remove it.'
            )
        message = "%s: %d transcripts have no strand and are left out, the first on line %d: %s."
        log.warning(message, path, len(unstranded), line, quote(name))
        transcripts = [own for own in transcripts if own[4] in ("+", "-")]
    chroms, starts, ends, names, strands, _ = map(np.array, zip(*transcripts, strict=True))
    minus = strands == "-"
    bounds = np.where(minus, [ends, ends + upstream], [np.maximum(starts - upstream, 0), starts])
    return Loci.of(chroms.tolist(), bounds[0], bounds[1], names.tolist(), minus)


def _split_gff(path: PathLike) -> Iterator[Row]:
    for line, text in read_lines(path):
        yield line, text.split("\t") if "\t" in text else text.split(None, 8)


def _rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Without a header, track lines, or the sequences at the end of GFF3."""
    for number, (line, fields) in enumerate(rows):
        if fields[0].startswith(">"):
            return
        is_header = number < 2 and not re.search(r"\d\b", " ".join(fields))
        if not is_track_line(fields) and not is_header:
            yield line, fields


def _table(path: PathLike, rows: Iterable[Row]) -> Iterator[Transcript]:
    """genePred has the strand third, or fourth after a bin or a gene's name. BED has it sixth."""
    for line, fields in rows:
        fields = [*fields, *[""] * 6]
        is_bed = fields[1].isdecimal() and fields[2].isdecimal() and fields[3] not in ("+", "-")
        at = next((i for i in (2, 3) if fields[i] in _STRANDS and not is_bed), None)
        if at is None:
            chrom, start, end, name, _, strand = fields[:6]
        else:
            name, chrom, strand, start, end = fields[at - 2 : at + 3]
        yield chrom, *parse_span(path, line, start, end), name, strand, line


def _gff(path: PathLike, rows: Iterable[Row]) -> list[Transcript]:
    """A transcript spans its own line and its parts. A gene counts only if it has no transcript."""
    spans: dict[tuple[str, str, str], Transcript] = {}
    genes: list[tuple[str | None, Transcript]] = []
    products: set[str] = set()  # which TAIR and FlyBase give as a second parent of a CDS
    has_children: set[str | None] = set()
    for line, fields in rows:
        if len(fields) < 9:
            raise InputError(f"{path} line {line}: a GTF or GFF line has nine fields. Mend it.")
        chrom, _, kind, start, end, _, strand, _, text = fields[:9]
        is_gene = kind == "gene"
        if kind in _PRODUCTS and (product := re.search(r"\bID=([^;]*)", text)):
            products.add(_clean(product[1]))
        if not (is_gene or kind in _PARTS or kind.endswith(("RNA", "transcript"))):
            continue
        first, last = parse_span(path, line, start, end)
        if first == 0:
            raise InputError(f"{path} line {line}: the start is 0, but GTF and GFF count from 1.")
        tags = {key: value.strip('" ') for key, value in _ATTRIBUTE.findall(text)}
        own = tags.get("ID") or tags.get("gene_id") or tags.get("name")
        if is_gene:
            name = _clean(own or f"line{line}")
            genes.append((own, (chrom, first - 1, last, name, strand, line)))
            continue
        has_children.update(filter(None, [tags.get("gene_id"), *tags.get("Parent", "").split(",")]))
        owners = tags.get("Parent" if kind in _PARTS else "ID") or tags.get("transcript_id") or own
        if not owners:
            raise InputError(
                f"{path} line {line}: this {kind} has no transcript_id, Parent or ID. Add one."
            )
        for name in map(_clean, owners.split(",")):
            _, a, b, *_ = spans.get((chrom, strand, name), (chrom, first - 1, last))
            spans[chrom, strand, name] = chrom, min(a, first - 1), max(b, last), name, strand, line
    transcripts = (span for (*_, name), span in spans.items() if name not in products)
    return [*transcripts, *(gene for own, gene in genes if own not in has_children)]


def _clean(identifier: str) -> str:
    return re.sub(r"^(transcript:|gene:|rna-|gene-)", "", unquote(identifier))
