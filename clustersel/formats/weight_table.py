"""The tables of k-mer weights that deltaSVM tools read: a k-mer and a number on each line."""

import math
from collections.abc import Iterator

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import read_table
from clustersel.formats.table import format_table
from clustersel.jit import Floats
from clustersel.limits import MAX_K
from clustersel.sequence.bases import encode
from clustersel.sequence.kmers import (
    NO_KMER,
    kmer_length,
    kmer_letters,
    kmer_names,
    reverse_complements,
    window_codes,
)

_HEADINGS = {"kmer": ("kmer", "mer", "word", "sequence", "seq"), "weight": ("weight", "score")}


def read_weights(path: PathLike) -> Floats:
    """The weight of every k-mer. One that is not listed takes its reverse complement's."""
    lines, kmers, values = _read_entries(path)
    k = len(kmers[0])
    codes = window_codes(encode("".join(kmers)), k)[::k]
    if NO_KMER in codes:
        bad = int(np.argmin(codes))
        raise InputError(
            f"{path} line {lines[bad]}: {quote(kmers[bad])} is not made of A, C, G and T. "
            "Mend or remove the line."
        )
    weights = np.full(4**k, np.nan)
    weights[codes] = values
    if (clashes := np.flatnonzero(weights[codes] != values)).size:
        raise InputError(
            f"{path} line {lines[clashes[0]]}: {quote(kmers[clashes[0]])} comes again later with "
            "another weight. List each k-mer once."
        )
    weights = np.where(np.isnan(weights), weights[reverse_complements(k)], weights)
    if (missing := np.flatnonzero(np.isnan(weights))).size:
        raise InputError(
            f"{path} has no weight on either strand for {missing.size:,} of the {4**k:,} {k}-mers "
            f"({examples(kmer_names(missing[:4], k), 3)}). Give a whole table, or --model."
        )
    return weights


def _read_entries(path: PathLike) -> tuple[list[int], list[str], list[float]]:
    lines: list[int] = []
    kmers: list[str] = []
    values: list[float] = []
    table = read_table(path, _HEADINGS, list(_HEADINGS), ["weight"])
    for line, fields in table.rows:
        try:
            kmer, value = table.cell(fields, "kmer"), float(table.cell(fields, "weight"))
        except ValueError:
            value = math.nan
        if not abs(value) < 1e30 or (len(fields) > 2 and not table.headings):
            raise InputError(
                f"{path} line {line}: expected a k-mer and its weight, with a point for decimals, "
                f"and found {quote(' '.join(fields))}. An LS-GKM model goes to --model."
            )
        if len(kmer) > MAX_K or (kmers and len(kmer) != len(kmers[0])):
            raise InputError(
                f"{path} line {line}: {quote(kmer)} has {len(kmer)} letters. "
                f"Give k-mers of one length, at most {MAX_K}."
            )
        lines.append(line)
        kmers.append(kmer)
        values.append(value)
    if not kmers:
        raise InputError(
            f"{path} holds no weights. Give a table of k-mers and their weights. An LS-GKM model "
            "goes to --model."
        )
    return lines, kmers, values


def format_weights(weights: Floats, both_strands: bool) -> Iterator[str]:
    """Yield the text of a table of all k-mers' weights.

    With `both_strands`, one line stands for a k-mer and its reverse complement.
    """
    k = kmer_length(len(weights))
    codes = np.arange(len(weights))
    if both_strands:
        codes = codes[codes <= reverse_complements(k)]
    return format_table({"kmer": kmer_letters(codes, k), "weight": weights[codes]}, header=False)
