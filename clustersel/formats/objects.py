"""The objects of a notebook, written as the files that the readers take.

Each function gives the text of one file. It raises `WrongKindError` for an object of another kind,
and `InputError`, with a message that follows the argument's name, for one that no file could hold.
The content is checked by the file's reader, so an object meets the same rules as a file.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from clustersel.errors import InputError, examples, quote
from clustersel.formats.motifs import parse_iupac

_PLACES = {  # each heading in the file, and the columns that may fill it, best first
    "chrom": ("chrom", "chr", "chromosome"),
    "chromStart": ("start", "chromstart", "txstart"),
    "chromEnd": ("end", "chromend", "txend"),
}
_DETAILS = {
    "name": ("name", "gene", "site"),
    "strand": ("strand",),
    "signal": ("signal", "signalvalue", "fc", "score"),  # `fc` and `relSummit` are bioframe's
    "peak": ("peak", "relsummit"),
}
_BASES = list("ACGT")


class WrongKindError(Exception):
    """The object is not of the kind that the function writes."""


def text(given: Any) -> list[str]:
    if not isinstance(given, str):
        raise WrongKindError
    return [given]


def intervals(given: Any) -> list[str]:
    """Only the known columns are written, so that no other can change how positions are counted."""
    frame = _frame(given)
    known = {str(name).lower(): at for at, name in reversed(list(enumerate(frame.columns)))}
    columns = {}
    for heading, names in (_PLACES | _DETAILS).items():
        if found := [known[name] for name in names if name in known]:
            columns[heading] = frame.iloc[:, found[0]]
        elif heading in _PLACES:
            raise InputError(
                f"has no column {quote(names[0])}, only {examples(map(str, frame.columns), 8)}. "
                "Give it the columns chrom, start and end."
            )
    return _tabbed(pd.DataFrame(columns))


def table(given: Any) -> list[str]:
    return _tabbed(_frame(given))


def site_genes(given: Any) -> list[str]:
    """Transcripts, which have strands; or else a table that gives each site its gene."""
    if not isinstance(given, pd.DataFrame):
        return _tabbed(_two_columns(given, "site", "gene"))
    names = [str(name).lower() for name in given.columns]
    is_annotation = "strand" in names and not any(name.startswith("distance") for name in names)
    return intervals(given) if is_annotation else table(given)


def site_counts(given: Any) -> list[str]:
    is_table = isinstance(given, pd.DataFrame)
    return table(given) if is_table else _tabbed(_two_columns(given, "site", "polymorphisms"))


def expression(given: Any) -> list[str]:
    """The genes' names are the index, unless a column of text holds them."""
    frame = _frame(given)
    has_names = frame.shape[1] > given.select_dtypes("number").shape[1]
    if not has_names and not isinstance(given.index, pd.RangeIndex):
        frame = given.reset_index(names="gene_id")
    # A header of numbers would pass for a gene's row.
    return _tabbed(frame.rename(columns=lambda x: re.sub(r"^(?=[-+.\d])", "sample_", str(x))))


def name_map(given: Any) -> list[str]:
    """As `pairs`, but a DataFrame's headings may tell which column is which."""
    return table(given) if isinstance(given, pd.DataFrame) else pairs(given)


def pairs(given: Any) -> list[str]:
    return _tabbed(_two_columns(given, "transcript", "gene"))


def gene_sets(given: Any) -> list[str]:
    members = _two_columns(given, "set", "gene").dropna().astype(str)
    _require_cells(members)
    sets = members.groupby("set", sort=False)["gene"]
    return ["\t".join([name, "-", *genes]) + "\n" for name, genes in sets]


def weights(given: Any) -> list[str]:
    if hasattr(given, "to_series") and "kmer" in getattr(given, "coords", ()):  # a DataArray
        given = given.to_series()
    return _tabbed(_two_columns(given, "kmer", "weight"))


def sequences(given: Any) -> list[str]:
    """FASTA. The strings of a list are named by their places in it, from 0."""
    is_list = isinstance(given, list | tuple | np.ndarray) and np.ndim(given[:1]) == 1
    parts = []
    for name, letters in _items(dict(enumerate(given)) if is_list else given):
        if name.split() != [name]:
            raise InputError(f"has the name {quote(name)}. Give names of one word.")
        if not isinstance(letters, str):
            raise InputError(f"holds {type(letters).__name__} for {quote(name)}. Give a string.")
        if ">" in letters:
            raise InputError(f'holds ">" in {quote(name)}, which is not a base.')
        parts += [f">{name}\n", letters, "\n"]
    return parts


def motifs(given: Any) -> list[str]:
    """IUPAC strings without names are their own names, and a lone matrix is named "motif"."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, list | tuple | np.ndarray | pd.Index | pd.DataFrame):
        is_list = not isinstance(given, pd.DataFrame) and np.asarray(given, object).ndim == 1
        are_strings = is_list and all(isinstance(own, str) for own in given)
        given = {own: own for own in given} if are_strings else {"motif": given}
    named = _items(given)
    if len({isinstance(motif, str) for _, motif in named}) > 1:
        raise InputError("holds both strings and matrices. Give motifs of one kind.")
    parts = []
    for name, motif in named:
        if not (name.strip() and name.isprintable()):
            raise InputError(f"has the name {quote(name)}. Give names of printable letters.")
        if isinstance(motif, str):
            lines = [parse_iupac(motif, f"at {quote(name)}")]
        else:
            lines = ["A C G T", *(" ".join(map(repr, row)) for row in _counts(name, motif))]
        parts.append("\n".join([f">{name}", *lines, ""]))
    return parts


def _counts(name: str, matrix: Any) -> Any:
    """A matrix as a list of positions. The rows of a square one without labels are positions."""
    unusable = InputError(
        f"at {quote(name)}: give IUPAC letters, or a matrix of finite counts with a row for each "
        "position and the columns A, C, G and T."
    )
    try:
        frame = pd.DataFrame(dict(matrix) if isinstance(matrix, Mapping) else matrix).astype(float)
    except (TypeError, ValueError):
        raise unusable from None
    frame = frame.rename(index=lambda x: str(x).upper(), columns=lambda x: str(x).upper())
    if labelled := [own for own in (frame, frame.T) if sorted(own.columns) == _BASES]:
        frame = labelled[0][_BASES]
    elif frame.shape[1] != 4:
        frame = frame.T
    is_labelled_otherwise = not labelled and list(frame.columns) != list("0123")
    if is_labelled_otherwise or not np.isfinite(frame.to_numpy()).all():
        raise unusable
    return frame.to_numpy().tolist()


def _items(given: Any) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping | pd.Series) or hasattr(given, "data_vars"):
        raise WrongKindError
    if not len(given):
        raise InputError("is empty.")
    return [(str(name), value) for name, value in given.items()]


def _frame(given: Any) -> pd.DataFrame:
    """A DataFrame whose index is among its columns, if that holds more than the rows' numbers."""
    if not isinstance(given, pd.DataFrame):
        raise WrongKindError
    is_numbered = given.index.names == [None] and pd.api.types.is_integer_dtype(given.index)
    is_kept = not is_numbered and not any(name in given.columns for name in given.index.names)
    return given.reset_index(drop=not is_kept)


def _two_columns(given: Any, first: str, second: str) -> pd.DataFrame:
    """Pairs, from a DataFrame, a list of pairs, or a mapping to single values or to collections."""
    if isinstance(given, pd.DataFrame):
        frame = given if given.shape[1] == 2 else _frame(given)
        if {first, second} <= {*frame.columns}:
            return frame[[first, second]]
        if frame.shape[1] != 2:
            raise InputError(f"has {given.shape[1]} columns. Give two.")
        return frame.set_axis([first, second], axis=1)
    if isinstance(given, list | tuple):
        if not all(isinstance(own, list | tuple) and len(own) == 2 for own in given):
            raise WrongKindError
        return pd.DataFrame(given, columns=[first, second], dtype=object)
    rows = [(name, own) for name, value in _items(given) for own in _members(value)]
    return pd.DataFrame(rows, columns=[first, second], dtype=object)


def _members(value: Any) -> Iterable[Any]:
    """A set is put in order, so that it gives the same file in every process."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else value


def _tabbed(frame: pd.DataFrame) -> list[str]:
    _require_cells(frame)
    return [frame.to_csv(sep="\t", index=False, lineterminator="\n")]


def _require_cells(frame: pd.DataFrame) -> None:
    """Refuse text that a table's reader would split, or would pass over as a comment."""
    if frame.empty:
        raise InputError("is empty.")
    for at, (name, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            cells = pd.Series([name, *column.dropna().unique()]).astype(str)
            pattern = r"[\t\n\r]" + r'|^[ "]*#|^(?:track|browser)(?: |$)' * (at == 0)
            for cell in cells[cells.str.contains(pattern)][:1]:
                raise InputError(
                    f"holds {quote(cell)}. No cell may hold a tab or a line break, and no row may "
                    'start with "#", "track" or "browser".'
                )
