"""Motif files: IUPAC strings, and matrices of JASPAR, MEME, TRANSFAC, HOMER, HOCOMOCO or CIS-BP."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import Line, PathLike, read_lines
from clustersel.jit import Floats
from clustersel.sequence.patterns import IUPAC, MAX_WIDTH, Pattern

MAX_MOTIFS = 20_000
_MAX_CHARACTERS = 1 << 26  # where a line counts for 32 at least

Lines = list[Line]


@dataclass
class _Matrix:
    line: int
    name: str
    rows: list[list[float]] = field(default_factory=list)
    width: int | None = None  # where the file promises one
    by_position: bool = False  # whether the file is known to have a row for each position


def read_patterns(path: PathLike, threshold: float) -> list[Pattern]:
    return [
        Pattern.of_iupac(name, motif)
        if isinstance(motif, str)
        else Pattern.of_matrix(name, motif, threshold)
        for name, motif in read_motifs(path).items()
    ]


def read_motifs(path: PathLike) -> dict[str, Floats | str]:
    """Each motif's name, and its IUPAC letters or its counts by position and base."""
    lines, size = [], 0
    for line, text in read_lines(path):
        lines.append((line, text))
        if (size := size + max(len(text), 32)) > _MAX_CHARACTERS:
            raise InputError(f"{path} is too large for {MAX_MOTIFS:,} motifs, the limit. Split it.")
    words = {text.split()[0] for _, text in lines}
    if "MOTIF" in words:
        found = [_counts(path, matrix) for matrix in _meme(path, lines)]
    elif words & {"P0", "PO"}:
        found = [_counts(path, matrix) for matrix in _transfac(path, lines)]
    elif "Pos" in words:
        found = [_counts(path, matrix) for matrix in _cisbp(path, lines)]
    elif len(lines) > 1 and lines[0][1][0] == ">" and re.search(r"\d", lines[1][1]):
        found = [_counts(path, matrix, _is_by_base(matrix)) for matrix in _jaspar(path, lines)]
    else:
        found = list(islice(_strings(path, lines), MAX_MOTIFS + 1))
    if not 0 < len(found) <= MAX_MOTIFS:
        count = "too many" if found else "no"
        raise InputError(f"{path} holds {count} motifs. Give from 1 to {MAX_MOTIFS:,}.")
    motifs: dict[str, Floats | str] = {}
    for line, name, motif in found:
        if name in motifs:
            raise InputError(
                f"{path} line {line}: {quote(name)} comes again. Name each motif once."
            )
        if len(motif) > MAX_WIDTH:
            raise InputError(
                f"{path} line {line}: {quote(name)} is over {MAX_WIDTH} bases, the limit."
            )
        motifs[name] = motif
    return motifs


def parse_iupac(text: str, source: str) -> str:
    """In upper case. A gap may be written as N, "." or "-", and as N{6} for six."""
    letters = re.sub(r"(.)\{(\d{1,2})\}", lambda m: m[1] * int(m[2]), text.upper())
    letters = letters.translate(str.maketrans("U.-X", "TNNN"))
    if not letters.strip("N") or letters.strip(IUPAC) or len(letters) > MAX_WIDTH:
        raise InputError(
            f"{source}: {quote(text)} is not a motif. Give up to {MAX_WIDTH} IUPAC letters, such "
            "as TGASTCA, or matrices in JASPAR, MEME or TRANSFAC form."
        )
    return letters


def _strings(path: PathLike, lines: Lines) -> Iterator[tuple[int, str, Floats | str]]:
    """A motif on each line, after its name if it has one; or FASTA."""
    name = ""
    for line, text in lines:
        words = re.findall(r'[^\s,;"]+', text)
        if text[0] == ">":
            name = text[1:].strip()
        elif words and (
            line != lines[0][0]
            or words[-1].lower() not in ("motif", "iupac", "consensus", "sequence")
        ):
            letters = parse_iupac(words[-1], f"{path} line {line}")
            yield line, " ".join(words[:-1]) or name or letters, letters
            name = ""


def _jaspar(path: PathLike, lines: Lines) -> list[_Matrix]:
    matrices = []
    for line, text in lines:
        if text[0] == ">":
            is_homer = bool(re.fullmatch(r">\w+\t[^\t]+\t-?[\d.]+(\t.*)?", text))
            name = text.split("\t")[1] if is_homer else text[1:]
            matrices.append(_Matrix(line, " ".join(name.split()), by_position=is_homer))
            continue
        due = "ACGT"[len(matrices[-1].rows) % 4]
        matrices[-1].rows.append(
            _numbers(path, line, re.findall(r"[^\s\[\]|]+", text.upper().removeprefix(due)))
        )
    return matrices


def _is_by_base(matrix: _Matrix) -> bool:
    """JASPAR has a row for each base. HOMER and HOCOMOCO have one for each position."""
    return len(matrix.rows) == 4 and not matrix.by_position


def _meme(path: PathLike, lines: Lines) -> list[_Matrix]:
    matrices: list[_Matrix] = []
    inside = False
    for line, text in lines:
        words = text.split()
        if words[0] == "MOTIF":
            matrices.append(_Matrix(line, " ".join(words[1:3])))
        elif inside and not words[0][0].isalpha() and re.search(r"\d", words[0]):
            matrices[-1].rows.append(_numbers(path, line, words))
            continue
        inside = bool(matrices) and words[0] == "letter-probability"
        if inside and (width := re.search(r"\bw= *(\d+)", text)):
            matrices[-1].width = int(width[1])
    return matrices


def _transfac(path: PathLike, lines: Lines) -> list[_Matrix]:
    matrices: list[_Matrix] = []
    names: dict[str, str] = {}
    order = []
    for line, text in lines:
        key, *words = text.split()
        if key in ("AC", "ID") and words:
            names[key] = words[0]
        elif key in ("P0", "PO"):
            if sorted(map(str.upper, words[:4])) != list("ACGT"):
                raise InputError(f"{path} line {line}: the columns must be A, C, G and T.")
            order = np.argsort([word.upper() for word in words[:4]]).tolist()
            matrices.append(_Matrix(line, " ".join(dict.fromkeys(names.values())) or f"line{line}"))
            names = {}
        elif key.isdecimal() and matrices:
            row = _numbers(path, line, words[:4])
            matrices[-1].rows.append([row[i] for i in order if i < len(row)])
    return matrices


def _cisbp(path: PathLike, lines: Lines) -> list[_Matrix]:
    """A file of one matrix names it nowhere, so it takes the file's name."""
    matrices: list[_Matrix] = []
    names: dict[str, str] = {}
    for line, text in lines:
        key, _, value = text.rpartition("\t")
        if key in ("Motif", "TF Name"):
            names[key] = value
        elif text.split() == ["Pos", *"ACGT"]:
            name = " ".join(names[key] for key in sorted(names)) or Path(path).name.split(".txt")[0]
            matrices.append(_Matrix(line, name))
            names = {}
        elif text.split()[0].isdecimal() and matrices:
            matrices[-1].rows.append(_numbers(path, line, text.split()[1:]))
    return [matrix for matrix in matrices if matrix.rows]  # licensed ones are given empty


def _numbers(path: PathLike, line: int, words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise InputError(
            f"{path} line {line}: expected a matrix's numbers for A, C, G and T, in that order, "
            f"and found {quote(' '.join(words))}. Mend the line."
        ) from None


def _counts(
    path: PathLike, matrix: _Matrix, by_base: bool = False
) -> tuple[int, str, Floats | str]:
    ragged = len(set(map(len, matrix.rows))) != 1
    counts = np.array([[]] if ragged else matrix.rows)
    counts = counts.T if by_base else counts
    usable = counts.shape[1] == 4 and len(counts) and matrix.width in (None, len(counts))
    if not (
        usable and np.isfinite(counts).all() and counts.min() >= 0 and counts.sum(axis=1).all()
    ):
        raise InputError(
            f"{path} line {matrix.line}: the matrix {quote(matrix.name)} needs four counts at each "
            "position, none negative and not all 0. Mend it, or copy the file again."
        )
    return matrix.line, matrix.name, counts


def format_meme(motifs: Mapping[str, Floats]) -> Iterator[str]:
    yield "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\n"
    yield "Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n"
    for name, counts in motifs.items():
        yield f"\nMOTIF {name}\n"
        yield f"letter-probability matrix: alength= 4 w= {len(counts)} nsites= 20 E= 0\n"
        for row in counts / counts.sum(axis=1, keepdims=True):
            yield " ".join(f"{share:.6f}" for share in row) + "\n"
