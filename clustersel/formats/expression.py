"""Tables of expression: a row for each gene and a column for each sample, plain or as GCT."""

import logging
import re
import statistics
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import MISSING, Row, read_table

log = logging.getLogger("clustersel")

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)
_ID_HEADING = re.compile(r"entrez.*|(.*[^a-z]|gene)?id", re.IGNORECASE)
_PLACE_HEADING = re.compile(
    r"chr(om|omosome)?|seqnames|start|end|strand|width|(eff(ective)?|gene)?_?length", re.IGNORECASE
)
_ONE_SAMPLE = {"est_counts", "expected_count", "numreads", "fpkm"}  # with a column named TPM


class _Layout(NamedTuple):
    skipped: int  # the rows above the first gene
    width: int
    names: list[int]  # the columns that name a gene
    levels: list[int]


def read_expression(path: PathLike) -> pd.DataFrame:
    """The levels of each gene in each sample. A gene's row comes once under each of its names."""
    table = read_table(path)
    layout = _find_layout(path, table.first)
    names, levels, incomplete = [], [], []
    for line, fields in islice(table.rows, layout.skipped, None):
        if table.separator != " ":  # the last cells may be empty
            fields = fields + [""] * (layout.width - len(fields))
        name = fields[min(layout.names[0], len(fields) - 1)]
        cells = [fields[i] for i in layout.levels if i < len(fields)]
        if len(fields) == layout.width and not {*MISSING}.isdisjoint(cells):
            incomplete.append(name)
            continue
        try:
            levels.append(own := np.array(cells, float))
            if len(fields) != layout.width or not 0 <= own.min() <= own.max() < np.inf:
                raise ValueError(line)
        except ValueError:
            raise InputError(
                f"{path} line {line}, gene {quote(name)}: expected {len(layout.levels)} "
                f"levels from column {layout.levels[0] + 1} on, and found "
                f"{quote(' '.join(fields[layout.levels[0] :]))}. Start each row with a name. Give "
                "numbers from 0 up, such as TPM, with a point for decimals and without logarithms."
            ) from None
        names.append([fields[i] for i in layout.names])
    if not names:
        raise InputError(f"{path} lacks a level in every row. Remove the samples that have none.")
    if incomplete:
        message = "%s: %d genes lack a level, and are left out: %s"
        log.warning(message, path, len(incomplete), examples(incomplete))
    found = pd.DataFrame(np.tile(levels, (len(layout.names), 1)), np.array(names, object).T.ravel())
    again = found.index.duplicated()
    if repeated := found.index[: len(names)][again[: len(names)]].tolist():
        message = "%s: %d rows repeat a name, whose first row is used: %s"
        log.warning(message, path, len(repeated), examples(repeated))
    return found[~again & (found.index != "")]


def _find_layout(path: PathLike, first: list[Row]) -> _Layout:
    """Work out from a table's first rows which columns hold names and which hold levels.

    The header is the first row that is as wide as most, or that lacks only the first heading, as
    R writes it. GCT 1.3 states its layout in the row above that.
    """
    rows = [fields for _, fields in first]
    width = statistics.mode(map(len, reversed(rows))) if rows else 0
    stated = [int(x) for x in rows[0] if re.fullmatch(r"\d{1,9}", x, re.ASCII)] if rows else []
    if len(rows) > 1 and len(rows[0]) == len(stated) == 4 and 1 + sum(stated[1:3]) == len(rows[1]):
        at, width, annotations, skipped = 1, len(rows[1]), stated[2], 2 + stated[3]
    else:
        at = next((i for i, fields in enumerate(rows) if len(fields) >= width - 1), 0)
        while at + 1 < len(rows) and _is_header(rows[at + 1], width):  # so that was a title
            at += 1
        width, annotations, skipped = max(width, *map(len, rows[at : at + 1]), 0), 0, at + 1
    genes = [fields for fields in rows[skipped:] if len(fields) == width]
    headings = [""] * (width - len(rows[at])) + rows[at] if genes else []
    if "tpm" in (lower := {*map(str.lower, headings)}) and lower & _ONE_SAMPLE:
        raise InputError(
            f"{path} holds several measures of one sample. Give a table with one column for each "
            "sample, such as their TPM."
        )

    names, levels = [0], list[int]()
    for i, heading in list(enumerate(headings))[1:]:
        filled = [fields[i] for fields in genes if fields[i] not in MISSING]
        numeric = 2 * sum(map(bool, map(_NUMBER.fullmatch, filled))) > len(filled)
        if _PLACE_HEADING.fullmatch(heading):
            continue
        is_level = (numeric or (levels and not filled)) and not _ID_HEADING.fullmatch(heading)
        (levels if is_level and i > annotations else names).append(i)
    first_is_numeric = all(_NUMBER.fullmatch(fields[0]) for fields in genes)
    if levels[:1] == [1] and names[1:] and first_is_numeric and _is_a_sample(headings[0]):
        names, levels = names[1:], [0, *levels]  # the genes' names stand after the levels
    if len(levels) < 3:
        raise InputError(
            f"{path} needs a header, then on each row a gene's names and three levels or more."
        )
    if all(_NUMBER.fullmatch(headings[i]) for i in levels):
        message = "%s: line %d is taken as the header, though it holds numbers."
        log.warning(message, path, first[at][0])
    return _Layout(skipped, width, names, levels)


def _is_a_sample(heading: str) -> bool:
    return bool(heading) and not (_ID_HEADING.fullmatch(heading) or "gene" in heading.lower())


def _is_header(fields: list[str], width: int) -> bool:
    """Whether a row is wide enough, and has words where the levels stand."""
    words = [x not in MISSING and not _NUMBER.fullmatch(x) for x in fields[1:]]
    return len(fields) >= width - 1 and all(words)
