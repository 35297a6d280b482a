"""Tables about genes: expression, gene sets (GMT), and pairs of names."""

import logging
import re
import statistics
from itertools import chain, islice

import numpy as np
import pandas as pd

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, read_lines
from clustersel.formats.rows import read_rows

log = logging.getLogger("clustersel")

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)
_ID_HEADING = re.compile(r"entrez.*|(.*[^a-z]|gene)?id", re.IGNORECASE)
_PLACE_HEADING = re.compile(r"chr(om)?|start|end|strand|(effective_?|gene_?)?length", re.IGNORECASE)
_MISSING = {"NA", "NaN", "nan", "#N/A"}


def read_expression(path: PathLike) -> pd.DataFrame:
    """A header, then a row for each gene: its names, then its levels. Each name indexes the row."""
    rows = read_rows(path)
    first = list(islice(rows, 100))
    if first and len(first[0][1]) == 2:  # GCT's numbers of rows and columns
        del first[0]
    n_names, width = _count_columns([fields for _, fields in first])
    if width - n_names < 3:
        raise InputError(
            f"{path} needs a header, then on each row a gene's names and three levels or more."
        )
    headings = [""] * (width - len(first[0][1])) + first[0][1]
    naming = [i for i in range(n_names) if i == 0 or not _PLACE_HEADING.fullmatch(headings[i])]
    names, levels, incomplete = [], [], []
    for line, fields in chain(first[1:], rows):
        if _MISSING.intersection(fields[n_names:]):
            incomplete.append(fields[0])
            continue
        try:
            levels.append(np.array(fields[n_names:], float))
            if len(fields) != width or not 0 <= levels[-1].min() <= levels[-1].max() < np.inf:
                raise ValueError(line)
        except ValueError:
            raise InputError(
                f"{path} line {line}, gene {quote(fields[0])}: expected {width - n_names} levels "
                f"from column {n_names + 1} on, and found {quote(' '.join(fields[n_names:]))}. "
                "Start each row with a name. Give numbers from 0 up, such as TPM, with a point "
                "for decimals and without logarithms."
            ) from None
        names.append([fields[i] for i in naming])
    if not names:
        raise InputError(f"{path} lacks a level in every row. Remove the samples that have none.")
    if incomplete:
        message = "%s: %d genes lack a level, and are left out: %s"
        log.warning(message, path, len(incomplete), examples(incomplete))
    table = pd.DataFrame(np.tile(levels, (len(naming), 1)), np.array(names, object).T.ravel())
    again = table.index.duplicated()
    if repeated := table.index[: len(names)][again[: len(names)]].tolist():
        message = "%s: %d rows repeat a name, whose first row is used: %s"
        log.warning(message, path, len(repeated), examples(repeated))
    return table[~again & (table.index != "")]


def _count_columns(rows: list[list[str]]) -> tuple[int, int]:
    """Of names, and of all, from the header and the first rows. R gives the first no heading."""
    if len(rows) < 2:
        return 0, 0
    header, *genes = rows
    width = statistics.mode(map(len, genes))
    columns = zip(*(fields for fields in genes if len(fields) == width), strict=True)
    numeric = [np.mean([bool(_NUMBER.fullmatch(x)) for x in column]) > 0.5 for column in columns]
    headings = [""] * (width - len(header)) + header
    is_level = [
        is_number and not (_ID_HEADING.fullmatch(heading) or _PLACE_HEADING.fullmatch(heading))
        for is_number, heading in zip(numeric, headings, strict=False)
    ]
    return [*is_level, True].index(True, 1), width


def read_gene_sets(path: PathLike) -> dict[str, list[str]]:
    sets = {}
    for line, text in read_lines(path):
        name, *fields = (field.strip('" ') for field in text.split("\t"))
        if len(fields) < 2:
            raise InputError(
                f"{path} line {line}: a GMT line has a name, a description and genes, with tabs "
                "between."
            )
        sets[f"{name} ({line})" if name in sets else name] = list(filter(None, fields[1:]))
    if not sets:
        raise InputError(f"{path} holds no gene sets. Give a GMT file.")
    return sets


def read_name_pairs(path: PathLike) -> list[tuple[str, str]]:
    """The first two columns, such as a transcript and its gene. A lone name has no partner."""
    pairs = [(fields[0], fields[1]) for _, fields in read_rows(path) if len(fields) > 1]
    if not pairs:
        raise InputError(f"{path} holds no pairs. Give two names on each line.")
    return pairs
