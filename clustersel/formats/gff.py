"""The transcripts of a GTF, GFF2 or GFF3 file, whichever database or gene finder wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from clustersel.errors import InputError, quote
from clustersel.formats.bed import parse_span
from clustersel.formats.files import MAX_LINE, PathLike, read_lines
from clustersel.formats.omissions import Omissions
from clustersel.formats.rows import is_track_line

STRANDS = ("+", "-", ".", "?")

_MAX_SEQUENCE_LINE = 1 << 30  # GFF3 may hold a whole chromosome on one line
_PART = re.compile(r"(\w+_)?exon|cds|tss|(five_prime_|5|5'-)?utr")
_GENE = re.compile(r"(\w+_)?(pseudo)?gene")
_TRANSCRIPT = re.compile(r"\w*(rna|transcript|gene_segment)")
_PROTEIN = ("protein", "polypeptide")
_NEVER_PARENTS = ("match_part", "intron", "three_prime_utr", "start_codon", "stop_codon")
# A microRNA is cut from a hairpin, which is cut from a primary transcript.
_CUTS = {"primary_transcript": 0, "mirna_primary_transcript": 0, "pre_mirna": 1, "mirna": 2}
_ATTRIBUTE = re.compile(r'(\w+)[ =]+("[^"]*"|[^;]*)')
_PLACEHOLDER = re.compile(r"(unknown|unassigned)_transcript_\d+")  # NCBI's, for lack of an RNA
_PREFIX = re.compile(r"^((transcript|gene|pseudogene|cds):|(rna|gene|id|cds)-)", re.IGNORECASE)


class Transcript(NamedTuple):
    """0-based and half-open. `line` is where the file gives it."""

    chrom: str
    start: int
    end: int
    name: str
    strand: str
    line: int


class _Feature(NamedTuple):
    """One line: a gene or a transcript, or a part of one, such as an exon."""

    span: Transcript
    kind: str  # in lower case
    is_part: bool
    parents: tuple[str, ...]  # the identifiers of the gene or transcript above its own
    is_first: bool  # whether it is numbered as the first exon or piece
    is_in_pieces: bool  # trans-spliced, or across a circular chromosome's origin


_Key = tuple[str, str]  # a chromosome and an identifier, since X and Y share identifiers
_Models = dict[_Key, list[_Feature]]  # all the lines of each gene or transcript


def is_gff(path: PathLike) -> bool:
    """Whether any of the file's first lines has the columns of GTF and GFF."""
    texts = takewhile(lambda text: text[0] != ">", (text for _, text in read_lines(path)))
    return any(
        len(fields) >= 8
        and fields[6] in STRANDS
        and fields[3].isdecimal()
        and not fields[2].isdecimal()
        for fields in map(_split, islice(texts, 20))
    )


def read_gff(path: PathLike, omissions: Omissions) -> Iterator[Transcript]:
    """Yield each transcript of a file once. A gene stands for its transcript if it has none."""
    models = _read_models(path, omissions)
    for key in _processed_micrornas(models):
        span = models.pop(key)[0].span
        omissions.add("microRNAs are cut from a precursor and are left out", span.line, span.name)
    parents = {
        (chrom, parent)
        for (chrom, own), features in models.items()
        for feature in features
        for parent in feature.parents
        if parent != own
    }
    for key, features in models.items():
        if key not in parents:
            yield from _locate(features, omissions)


def _split(text: str) -> list[str]:
    return text.split("\t") if "\t" in text else text.split(None, 8)


def _read_rows(path: PathLike, omissions: Omissions) -> Iterator[tuple[int, str, list[str]]]:
    """Each feature's line number, type in lower case, and nine fields.

    Features may follow the sequences, where several files were joined.
    """
    in_fasta = False
    for line, text in read_lines(path, _MAX_SEQUENCE_LINE):
        fields = _split(text[:MAX_LINE])
        in_fasta = text[0] == ">" or (in_fasta and len(fields) == 1)
        if in_fasta or is_track_line(fields):
            continue
        kind = "".join(fields[2:3]).strip().lower()
        if len(fields) >= 8:
            yield line, kind, [field.strip() for field in (*fields, "")[:9]]
        elif _is_needed(kind):
            raise InputError(f"{path} line {line}: a GTF or GFF line has nine fields. Mend it.")
        else:
            omissions.add("lines have too few fields and are left out", line, text)


def _is_needed(kind: str) -> bool:
    return any(pattern.fullmatch(kind) for pattern in (_PART, _GENE, _TRANSCRIPT))


def _read_models(path: PathLike, omissions: Omissions) -> _Models:
    """The lines of the file, gathered under the gene or transcript that each describes."""
    models: _Models = defaultdict(list)
    proteins: set[_Key] = set()  # which TAIR gives as a second parent of a CDS
    lone_cds: set[_Key] = set()
    others: list[tuple[_Key, tuple[str, ...]]] = []  # features of other types, and their parents
    for line, kind, fields in _read_rows(path, omissions):
        chrom, _, _, start, end, _, strand, _, text = fields
        is_needed, is_part = _is_needed(kind), bool(_PART.fullmatch(kind))
        if not is_needed and (kind in _NEVER_PARENTS or "ID=" not in text):
            continue
        tags = _parse_tags(kind, text)
        if kind in _PROTEIN:
            proteins.add((chrom, tags.get("ID", "")))
        elif not is_needed and "Parent" in tags:
            others.append(((chrom, tags.get("ID", "")), tuple(tags["Parent"].split(","))))
        has_owner = bool(tags.keys() & {"Parent", "transcript_id"})
        if not is_needed or (kind == "tss" and not has_owner):  # FlyBase maps starts on their own
            continue
        first, last = parse_span(path, line, start, end)
        if first == 0:
            raise InputError(f"{path} line {line}: the start is 0, but GTF and GFF count from 1.")
        names, parents = _identify(kind, is_part, tags, line)
        if not names:
            refusal = f"this {fields[2]} has no transcript_id, Parent or ID. Add one."
            omissions.add("features have no identifier and are left out", line, fields[2], refusal)
        if kind == "cds" and "ID" in tags and not has_owner:
            lone_cds.add((chrom, tags["ID"]))
        if kind == "transcript":
            kind = tags.get("transcript_biotype", kind).lower()
        is_first = _is_first(tags)
        in_pieces = "part" in tags or "trans-splicing" in tags.get("exception", "")
        for own, name in names.items():
            span = Transcript(chrom, first - 1, last, name, strand, line)
            models[chrom, own].append(_Feature(span, kind, is_part, parents, is_first, in_pieces))
    for key, parents in others:
        if key in models:  # it has exons, so it is a transcript of a rare type
            models[key][0] = models[key][0]._replace(parents=parents)
    for key in _spare_cds(models, lone_cds):
        span = models.pop(key)[0].span
        omissions.add("CDSs belong to no transcript and are left out", span.line, span.name)
    return {key: features for key, features in models.items() if key not in proteins}


def _spare_cds(models: _Models, lone_cds: set[_Key]) -> list[_Key]:
    """The CDSs without a parent that do not stand for a gene, as they do in Prokka's files.

    Beside mRNAs, as in WormBase, they are retired or predicted models. Others repeat a gene's line.
    """
    whole = [f for features in models.values() for f in features if not f.is_part]
    has_mrna, spans = any(f.kind == "mrna" for f in whole), {f.span[:3] for f in whole}
    return [k for k in models if k in lone_cds and (has_mrna or models[k][0].span[:3] in spans)]


def _parse_tags(kind: str, text: str) -> dict[str, str]:
    """The ninth column's attributes that have a value.

    AUGUSTUS and BRAKER write an identifier alone: "g1" for a gene and "g1.t1" for its transcript.
    """
    if re.fullmatch(r'\w[^\s=;"]*', text):
        if _GENE.fullmatch(kind):
            return {"gene_id": text}
        return {"transcript_id": text, "gene_id": text.rpartition(".")[0]}
    return {key: value for key, raw in _ATTRIBUTE.findall(text) if (value := raw.strip('" '))}


def _identify(
    kind: str, is_part: bool, tags: dict[str, str], line: int
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The identifier and name of each gene or transcript that a line describes, and the
    identifiers of its parents. An exon may be part of several transcripts."""
    parents = tuple(filter(None, tags.get("Parent", "").split(",")))
    if is_part and parents:
        return {parent: _clean(parent) for parent in parents}, ()
    if "ID" in tags and (not is_part or (kind == "cds" and "transcript_id" not in tags)):
        if kind in _CUTS and "Derives_from" in tags:
            parents += (tags["Derives_from"],)
        return {tags["ID"]: _name(tags)}, parents
    if parents:
        return {f"line{line}": _clean(tags.get("Name", parents[0]))}, parents

    # In GTF and GFF2 a gene and its transcript may have one name, so a gene's gets a prefix.
    gene = tags.get("gene_id") or tags.get("Gene", "")
    keys = ("transcript_id", "Transcript", "mRNA", "name")
    transcript = next((tags[key] for key in keys if key in tags), "")
    if _GENE.fullmatch(kind) and (kind == "gene" or transcript in ("", gene)):
        name = gene or transcript or f"line{line}"
        return {f"gene {name}" if gene else name: _clean(name)}, ()
    if _PLACEHOLDER.fullmatch(transcript) and gene:
        return {f"{gene} {transcript}": _clean(gene)}, (f"gene {gene}",)
    if transcript and transcript != "unknown_transcript_1":  # which unrelated features share
        return {transcript: _clean(transcript)}, (f"gene {gene}",) if gene else ()
    return {f"gene {gene}": _clean(gene)} if gene else {}, ()


def _name(tags: dict[str, str]) -> str:
    """A GFF3 feature's ID, unless that is one that NCBI made up and the line has a better name."""
    own = tags["ID"]
    if re.fullmatch(r"(rna|gene|id)\d+", own):
        return _clean(tags.get("transcript_id") or tags.get("Name", own))
    return _clean(tags.get("transcript_id", own) if own.startswith("rna-") else own)


def _clean(identifier: str) -> str:
    return _PREFIX.sub("", unquote(identifier))


def _is_first(tags: dict[str, str]) -> bool:
    """Whether a line is numbered as the first exon or piece from the 5′ end."""
    if number := tags.get("part") or tags.get("exon_number") or tags.get("rank"):
        return unquote(number).partition("/")[0] == "1"
    return bool(re.fullmatch(r"exon-.*-1", tags.get("ID", "")))


def _processed_micrornas(models: _Models) -> list[_Key]:
    """The microRNAs and hairpins whose precursor is given too, as their parent or in their gene."""
    micrornas = [
        (key, _CUTS[feature.kind], [(key[0], parent) for parent in feature.parents])
        for key, features in models.items()
        for feature in features
        if feature.kind in _CUTS
    ]
    fewest_cuts: dict[_Key, int] = {}
    for key, cuts, parents in micrornas:
        for relative in (key, *parents):
            fewest_cuts[relative] = min(cuts, fewest_cuts.get(relative, cuts))
    cut = (key for key, cuts, parents in micrornas if any(fewest_cuts[p] < cuts for p in parents))
    return list(dict.fromkeys(cut))


def _locate(features: list[_Feature], omissions: Omissions) -> list[Transcript]:
    """Where a transcript lies: on its own line, or else across its parts.

    An identifier with several lines of its own is used at several loci. A trans-spliced transcript
    is joined from distant pieces, so the piece that is numbered first stands for it.
    """
    whole = [feature for feature in features if not feature.is_part]
    whole = [feature for feature in whole if not _GENE.fullmatch(feature.kind)] or whole
    stranded = [feature for feature in features if feature.span.strand in ("+", "-")]
    name = (whole or features)[0].span.name
    if not stranded:
        return [(whole or features)[0].span]
    own = [feature.span for feature in whole if feature.span.strand in ("+", "-")]
    firsts = [feature for feature in stranded if feature.is_first]
    on_both_strands = len({feature.span.strand for feature in stranded}) > 1
    if any(f.is_in_pieces for f in features) or (on_both_strands and (firsts or not own)):
        stranded = firsts
    elif own:
        return list({span[:5]: span for span in own}.values())
    if not stranded:
        line = features[0].span.line
        refusal = f"{quote(name)} is in pieces of unknown order. Give each an exon_number."
        outcome = "transcripts are in pieces of unknown order and are left out"
        omissions.add(outcome, line, name, refusal)
    by_strand = ([f.span for f in stranded if f.span.strand == strand] for strand in "+-")
    return [
        spans[0]._replace(
            start=min(span.start for span in spans), end=max(span.end for span in spans), name=name
        )
        for spans in by_strand
        if spans
    ]
