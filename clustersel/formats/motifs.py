"""Motif files: IUPAC strings, or matrices in any of the layouts of `motif_matrices`."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import Line, PathLike, read_lines
from clustersel.formats.motif_matrices import Matrix, UnusableMatrixError, counts_of, parse_matrices
from clustersel.formats.omissions import Omissions
from clustersel.jit import Floats
from clustersel.sequence.patterns import IUPAC, MAX_WIDTH, Pattern

log = logging.getLogger("clustersel")

MAX_MOTIFS = 20_000
_MAX_CHARACTERS = 1 << 26  # where a line counts for 32 at least


def read_patterns(path: PathLike, threshold: float, p: float | None = None) -> list[Pattern]:
    """Read a motif file as patterns. A matrix is cut at the P-value `p`, or else at `threshold`."""
    motifs = read_motifs(path)

    def pattern(name: str, motif: Floats | str) -> Pattern:
        if isinstance(motif, str):
            return Pattern.of_iupac(name, motif)
        return (
            Pattern.of_p_value(name, motif, p) if p else Pattern.of_matrix(name, motif, threshold)
        )

    patterns = list(map(pattern, motifs, motifs.values()))
    if short := [
        x.name for x in patterns if p and not isinstance(motifs[x.name], str) and x.chance > p
    ]:
        message = "%s: %d matrices are too short for P = %g, and hold only their best words: %s"
        log.warning(message, path, len(short), p, examples(short, 3))
    return patterns


def read_motifs(path: PathLike) -> dict[str, Floats | str]:
    """Each motif's name, and its IUPAC letters or its counts by position and base."""
    lines, size = [], 0
    for line, text in read_lines(path):
        lines.append((line, text))
        if (size := size + max(len(text), 32)) > _MAX_CHARACTERS:
            raise InputError(f"{path} is too large for {MAX_MOTIFS:,} motifs, the limit. Split it.")
    matrices = parse_matrices(path, lines)
    strings = [] if matrices else list(islice(_strings(path, lines), MAX_MOTIFS + 1))
    if not 0 < (found := len(matrices or strings)) <= MAX_MOTIFS:
        count = "too many" if found else "no"
        raise InputError(f"{path} holds {count} motifs. Give from 1 to {MAX_MOTIFS:,}.")
    motifs: dict[str, Floats | str] = {**_usable_counts(path, matrices)} if matrices else {}
    for line, name, letters in strings:
        if name in motifs:
            raise InputError(
                f"{path} line {line}: {quote(name)} comes again. Name each motif once."
            )
        motifs[name] = letters
    return motifs


def _usable_counts(path: PathLike, matrices: list[Matrix]) -> dict[str, Floats]:
    """Each usable matrix's counts, under a name of its own. One warning counts the exceptions."""
    omissions, taken = Omissions(path), {matrix.name for matrix in matrices}
    motifs: dict[str, Floats] = {}
    seen: set[tuple[str, bytes]] = set()
    numbers: dict[str, int] = {}  # the last that each repeated name was given
    for matrix in matrices:
        line, name = matrix.line, matrix.name
        try:
            counts = counts_of(matrix)
        except UnusableMatrixError as fault:
            outcome = f"matrices {fault.summary} and are left out"
            omissions.add(outcome, line, name, f"the matrix {quote(name)} {fault}")
            continue
        if (name, counts.tobytes()) in seen:
            omissions.add("matrices are exact repeats and are left out", line, name)
            continue
        seen.add((name, counts.tobytes()))
        if name in motifs:
            omissions.add('matrices repeat a name and get an ending like "_2"', line, name)
            while name in taken:
                numbers[matrix.name] = numbers.get(matrix.name, 1) + 1
                name = f"{matrix.name}_{numbers[matrix.name]}"
        motifs[name] = counts
    if not motifs:
        raise omissions.error("holds no motifs.")
    omissions.warn()
    return motifs


def parse_iupac(text: str, source: str) -> str:
    """Check a motif's IUPAC letters, and return them in upper case. `source` is for the error.

    A gap may be written as N, "." or "-", and as N{6} for six.
    """
    letters = re.sub(r"(.)\{(\d{1,2})\}", lambda m: m[1] * int(m[2]), text.upper())
    letters = letters.translate(str.maketrans("U.-X", "TNNN"))
    if not letters.strip("N") or letters.strip(IUPAC) or len(letters) > MAX_WIDTH:
        raise InputError(
            f"{source}: {quote(text)} is not a motif. Give up to {MAX_WIDTH} IUPAC letters, such "
            "as TGASTCA, or matrices in JASPAR, MEME or TRANSFAC form."
        )
    return letters


def _strings(path: PathLike, lines: list[Line]) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, name and letters of each motif that is written in IUPAC letters.

    The file is FASTA, or has a motif on each line, after its name if it has one.
    """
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


def format_meme(motifs: Mapping[str, Floats]) -> Iterator[str]:
    """Yield the text of a MEME file, from matrices of counts with shape (position, base)."""
    yield "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\n"
    yield "Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n"
    for name, counts in motifs.items():
        yield f"\nMOTIF {name}\n"
        yield f"letter-probability matrix: alength= 4 w= {len(counts)} nsites= 20 E= 0\n"
        for row in counts / counts.sum(axis=1, keepdims=True):
            yield " ".join(f"{share:.6f}" for share in row) + "\n"
