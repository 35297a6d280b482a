"""Motif matrices as JASPAR, MEME, TRANSFAC, HOMER, HOCOMOCO, CIS-BP and RSAT lay them out."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import Line, PathLike
from clustersel.jit import Floats
from clustersel.sequence.patterns import MAX_WIDTH

_BASE_LABEL = re.compile(r"([ACGTU])[\s:|\[]+", re.IGNORECASE)
_NUMBER_ROW = re.compile(rf"({_BASE_LABEL.pattern})?-?\.?\d[-+.\de\s]*\]?", re.IGNORECASE)
_HOMER_HEADER = re.compile(r">\w+\t([^\t]+)\t-?[\d.]+(?:\t.*)?|>[A-Z]+ +(\S+) +-?\d+\.\d+(?: .*)?")
_RSAT_HEADER = re.compile(r";\s*MATRIX \d+/\d+ : (.+)")


@dataclass
class Matrix:
    """A matrix as its file gives it."""

    line: int
    name: str
    rows: list[list[float]] = field(default_factory=list)
    by_position: bool | None = True  # whether a row is a position or a base; None if unknown
    bases: str = "ACGT"  # in the file's order
    width: int | None = None  # where the file promises one


class UnusableMatrixError(Exception):
    """A fault of one matrix. Its `summary` follows "3 matrices" in a warning. Its `message`
    follows the matrix's name in an error, and gives the remedy."""

    def __init__(self, summary: str, message: str):
        super().__init__(message)
        self.summary = summary


def parse_matrices(path: PathLike, lines: list[Line]) -> list[Matrix] | None:
    """The matrices in a file's lines, or None if the lines are in no layout of matrices."""
    for sign, parse in (
        (re.compile(r"MOTIF\s+\S.*"), _meme),
        (re.compile(r"P[0O](\s+\S){4}(\s.*)?"), _transfac),
        (re.compile(r"Pos(\s+[ACGTU]){4}"), _cisbp),
        (_NUMBER_ROW, _plain),
    ):
        if any(sign.fullmatch(text) for _, text in lines):
            return parse(path, lines)
    return None


def counts_of(matrix: Matrix) -> Floats:
    """A matrix's counts or frequencies, by position and base in the order A, C, G, T."""
    malformed = UnusableMatrixError(
        "are empty or lack counts at a position",
        "needs four counts at each position, not all 0. Mend it, or copy the file again.",
    )
    if len(set(map(len, matrix.rows))) != 1 or sorted(matrix.bases) != list("ACGT"):
        raise malformed
    counts = np.array(matrix.rows)
    if 4 not in counts.shape or not counts.size or not np.isfinite(counts).all():
        raise malformed
    if counts.min() < 0:
        counts = _undo_log_odds(counts)
    if not (_has_position_rows(counts) if matrix.by_position is None else matrix.by_position):
        counts = counts.T
    if counts.shape[1] != 4 or matrix.width not in (None, len(counts)):
        raise malformed
    if not counts.sum(axis=1).all():
        raise malformed
    if len(counts) > MAX_WIDTH:
        raise UnusableMatrixError(
            f"are over {MAX_WIDTH} bases wide", f"is over {MAX_WIDTH} bases, the limit. Trim it."
        )
    return counts[:, [matrix.bases.index(base) for base in "ACGT"]]


def _undo_log_odds(scores: Floats) -> Floats:
    """The frequencies behind log-odds against equal bases, as in HOCOMOCO's .pwm files.

    Only the right base of logarithms makes each position's frequencies sum to 1.
    """
    for base in (np.e, 2.0):
        frequencies = base ** np.minimum(scores, 10) / 4
        if any(np.allclose(frequencies.sum(axis), 1, atol=0.01) for axis in (0, 1)):
            return frequencies
    raise UnusableMatrixError(
        "have negative numbers",
        "has negative numbers, but is not log-odds against equal bases. Give its counts.",
    )


def _has_position_rows(counts: Floats) -> bool:
    """Whether the rows of an unlabelled matrix are positions. If it is square, the positions are
    the side whose totals are clearly more alike, since each counts the same sites."""
    if counts.shape != (4, 4) or np.array_equal(counts, counts.T):
        return bool(counts.shape[1] == 4)
    of_rows, of_columns = (np.ptp(counts.sum(axis)) + counts.sum() / 4000 for axis in (1, 0))
    if max(of_rows, of_columns) <= 5 * min(of_rows, of_columns):
        raise UnusableMatrixError(
            "have four unlabelled rows and columns",
            "has four rows and four columns, and either could be the bases. Start its rows with "
            'A, C, G and T, or put the line "A C G T" above its columns.',
        )
    return bool(of_rows < of_columns)


def _plain(path: PathLike, lines: list[Line]) -> list[Matrix]:
    """Rows of numbers, under ">" and a name or between "//" lines. Without a name, a matrix takes
    the file's. JASPAR and RSAT have a row for each base, HOMER and HOCOMOCO for each position."""
    matrices: list[Matrix] = []
    inside = False
    for line, text in lines:
        is_title = line == lines[0][0] and text[0].isalpha() and not _BASE_LABEL.match(text)
        if homer := _HOMER_HEADER.fullmatch(text):
            matrices.append(Matrix(line, " ".join((homer[1] or homer[2]).split())))
        elif rsat := _RSAT_HEADER.fullmatch(text):
            matrices.append(Matrix(line, rsat[1], by_position=None))
        elif text[0] == ">" or is_title:
            name = " ".join(text.removeprefix(">").split()) or _file_name(path)
            matrices.append(Matrix(line, name, by_position=None))
        elif text[0] == ";" or text == "//":
            inside &= text != "//"
            continue
        else:
            if not inside:
                matrices.append(Matrix(line, _file_name(path), by_position=None))
            _add_plain_row(path, line, text, matrices[-1])
        inside = True
    # A square matrix lies as the file's other unlabelled matrices do.
    unlabelled = [matrix for matrix in matrices if matrix.by_position is None and matrix.rows]
    shapes = {(len(matrix.rows) == 4, len(matrix.rows[0]) == 4) for matrix in unlabelled}
    if len(layouts := {four_columns for four, four_columns in shapes if four != four_columns}) == 1:
        for matrix in unlabelled:
            matrix.by_position = True in layouts
    return matrices


def _add_plain_row(path: PathLike, line: int, text: str, matrix: Matrix) -> None:
    """Add a line to a matrix: its columns' bases, or numbers, perhaps after their base."""
    if not matrix.rows and sorted(bases := _bases(text.split())) == list("ACGT"):
        matrix.by_position, matrix.bases = True, bases
        return
    if label := _BASE_LABEL.match(text):
        matrix.by_position = False
        matrix.bases = (matrix.bases if matrix.rows else "") + _bases([label[1]])
        text = text[label.end() :]
    matrix.rows.append(_numbers(path, line, re.findall(r"[^\s\[\]|]+", text)))


def _meme(path: PathLike, lines: list[Line]) -> list[Matrix]:
    """MEME's minimal format, and the reports of MEME, STREME and DREME, which contain it."""
    matrices: list[Matrix] = []
    inside = False
    for line, text in lines:
        words = text.split()
        if words[0] == "MOTIF":
            matrices.append(Matrix(line, " ".join(words[1:3]).removesuffix(" width")))
        elif inside and not words[0][0].isalpha() and re.search(r"\d", words[0]):
            matrices[-1].rows.append(_numbers(path, line, words))
            continue
        inside = bool(matrices) and words[0] == "letter-probability"
        if inside and (width := re.search(r"\bw=\s*(\d+)", text)):
            matrices[-1].width = int(width[1])
    return matrices


def _transfac(path: PathLike, lines: list[Line]) -> list[Matrix]:
    """Parse TRANSFAC's matrices, each of which is named by its AC and ID lines.

    An entry without a P0 line gives an empty matrix.
    """
    matrices: list[Matrix] = []
    names: dict[str, str] = {}
    inside = False
    for line, text in lines:
        key, *words = text.split()
        if key in ("AC", "ID") and words:
            names[key] = words[0]
        elif key in ("P0", "PO") or (key == "//" and names and not inside):
            name = " ".join(dict.fromkeys(names.values())) or f"line{line}"
            matrices.append(Matrix(line, name, bases=_bases(words[:4])))
            names, inside = {}, True
        elif key.isdecimal() and inside:
            matrices[-1].rows.append(_numbers(path, line, words[:4]))
        if key == "//":
            names, inside = {}, False
    return matrices


def _cisbp(path: PathLike, lines: list[Line]) -> list[Matrix]:
    """Parse CIS-BP's matrices. One that has no name in the file takes the file's name."""
    matrices: list[Matrix] = []
    names: dict[str, str] = {}
    for line, text in lines:
        key, *words = text.split()
        if named := re.fullmatch(r"(Motif|TF\sName)\s+(.+)", text):
            names[key] = named[2]
        elif key == "Pos":
            name = " ".join(names[key] for key in sorted(names)) or _file_name(path)
            matrices.append(Matrix(line, name, bases=_bases(words)))
            names = {}
        elif key.isdecimal() and matrices:
            matrices[-1].rows.append(_numbers(path, line, words))
    return matrices


def _file_name(path: PathLike) -> str:
    """The file's name, less its format's and compression's endings. MA0001.1 keeps its ".1"."""
    return re.sub(r"(\.(txt|tab|tsv|jaspar|p[cfpw]m|gz|bz2|xz))+$", "", Path(path).name)


def _bases(words: list[str]) -> str:
    return "".join(words).upper().replace("U", "T")


def _numbers(path: PathLike, line: int, words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise InputError(
            f"{path} line {line}: expected a matrix's numbers, with a point for decimals, and "
            f"found {quote(' '.join(words))}. Mend the line."
        ) from None
