"""Tables about genes: expression, gene sets (GMT), and pairs of names."""

import csv

import numpy as np
import pandas as pd

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike, open_text, read_lines, read_rows


def read_expression(path: PathLike) -> pd.DataFrame:
    """A header, then a row for each gene: its names, then its levels. Each name indexes the row."""
    with open_text(path) as text:
        try:
            table = pd.read_csv(text, sep=None, engine="python", comment="#").dropna(how="all")
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path} is not a table: {str(error).strip()}. Mend it.") from None
    table = table.dropna(how="all", axis="columns")
    if not isinstance(table.index, pd.RangeIndex) and table.index.dtype.kind not in "iu":
        table = table.reset_index()  # R leaves the first column without a heading
    numbers = table.apply(pd.to_numeric, errors="coerce")
    n_names = max(int(np.argmax([*(numbers.notna().mean() > 0.5), True])), 1)
    levels = numbers.iloc[:, n_names:]
    if levels.shape[1] < 3:
        raise InputError(
            f"{path} needs a header, then on each row a gene's names and three levels or more."
        )
    for row, column in np.argwhere(~(np.isfinite(levels) & (levels >= 0)).to_numpy())[:1]:
        raise InputError(
            f"{path}, gene {quote(str(table.iloc[row, 0]))}: "
            f"{quote(str(table.iloc[row, n_names + column]))} is not an expression level. Give "
            "numbers from 0 up, such as TPM, without logarithms."
        )
    named = pd.concat([levels.set_axis(table.iloc[:, i].astype(str)) for i in range(n_names)])
    return named[~named.index.duplicated()]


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
    return sets


def read_name_pairs(path: PathLike) -> list[tuple[str, str]]:
    """The first two columns, such as a transcript and its gene. A lone name has no partner."""
    pairs = [(fields[0], fields[1]) for _, fields in read_rows(path) if len(fields) > 1]
    if not pairs:
        raise InputError(f"{path} holds no pairs. Give two names on each line.")
    return pairs
