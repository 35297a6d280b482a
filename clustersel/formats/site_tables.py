"""Tables that give each site a gene, or a count of polymorphisms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from clustersel.errors import InputError, quote
from clustersel.formats.bed import PLACE_HEADINGS, parse_span
from clustersel.formats.files import PathLike
from clustersel.formats.rows import MISSING, Table, read_table

_SITE = {"site": ("site(name|id)?", "peak(name|id)?", "name", "id")}
_GENE = {
    "gene": ("(target|nearest|closest)?gene(id)?", "gene(name|symbol)", "symbol", "target"),
    "strand": ("strand",),
    "distance": ("distance.*",),
}
_COUNTS = {
    "polymorphisms": ("(n|num)?(polymorphisms?|snps?)(count)?", "poly(numb?|count)?"),
    "substitutions": ("(n|num)?substitutions?(count)?", "subs?(numb?|count)?"),
}


@dataclass(frozen=True)
class SiteTable:
    path: PathLike
    rows: pd.DataFrame  # `line`; `site`, or `chrom`, `start` and `end`, or all four; the values


def read_site_genes(path: PathLike) -> SiteTable | None:
    """The `gene` of each site, "" for none. The result is None if the file is an annotation.

    Without a header, the gene follows the site's name or place, or is the name of a second
    interval, as `bedtools closest` writes it. A table with strands is an annotation, unless it has
    distances too, as HOMER's and ChIPseeker's do.
    """
    table = _find_layout(path, _GENE, "gene") or _closest_layout(read_table(path))
    if table is None or ("strand" in table.columns and "distance" not in table.columns):
        return None
    rows = _read_cells(path, table, ["gene"])
    return SiteTable(path, rows.assign(gene=rows["gene"].mask(rows["gene"].isin(MISSING), "")))


def read_site_counts(path: PathLike) -> SiteTable:
    """Each site's `polymorphisms`, and its `substitutions` if the table has them.

    A cell that holds no number, such as NA or N_VARIANTS, is a missing value and gives NaN.
    """
    if (table := _find_layout(path, _COUNTS, "polymorphisms")) is None:
        raise InputError(
            f"{path} is no VCF, since it lacks the #CHROM line, and no table of counts. Give a "
            'whole VCF, or a table with the headings "polymorphisms" and either "site" or '
            '"chrom", "start" and "end".'
        )
    rows = _read_cells(path, table, list(_COUNTS))
    for name in rows.columns.intersection(list(_COUNTS)):
        counts = pd.to_numeric(rows[name], errors="coerce")
        wrong = rows[name].str.match(r"[-+]?\.?\d") & ~((counts >= 0) & (counts % 1 == 0))
        for line, text in rows.loc[wrong, ["line", name]].to_numpy()[:1]:
            raise InputError(
                f"{path} line {line}: {quote(text)} is no count of {name}. Give a whole number, "
                "or NA."
            )
        rows[name] = counts.where(counts % 1 == 0)
    return SiteTable(path, rows)


def _find_layout(path: PathLike, values: Mapping[str, Sequence[str]], value: str) -> Table | None:
    """The table, if a header names its sites and `value`, or it has room for nothing else."""
    plain = read_table(path)
    width = max((len(fields) for _, fields in plain.first), default=0)
    # A heading's digits are ignored, so a first row such as "site1 gene1" would pass for a header.
    if width != 2 or not re.search(r"\d", plain.first[0][1][0]):
        for keys in (list(PLACE_HEADINGS), ["site"]):
            table = read_table(path, {**PLACE_HEADINGS, **_SITE, **values}, [*keys, value])
            if table.headings and table.headings.count("") < 3:  # else it is a row with numbers
                return table
    if width == 2:
        return replace(plain, columns={"site": 0, value: 1})
    if width == 4 and all(map(str.isdecimal, plain.first[0][1][1:3])):
        return replace(plain, columns={"chrom": 0, "start": 1, "end": 2, value: 3})
    return None


def _closest_layout(table: Table) -> Table | None:
    """The table, if its rows hold a second interval on the same chromosome, with a name."""
    for _, fields in table.first:
        for at in range(3, len(fields) - 3):
            numbers = [*fields[1:3], *fields[at + 1 : at + 3]]
            # Where chromosomes are numbers, BED12's score or colour may equal the first field.
            named = re.search("[A-Za-z]", fields[at + 3])
            if fields[at] == fields[0] and all(map(str.isdecimal, numbers)) and named:
                return replace(table, columns={"chrom": 0, "start": 1, "end": 2, "gene": at + 3})
    return None


def _read_cells(path: PathLike, table: Table, values: Sequence[str]) -> pd.DataFrame:
    """The text of each row's site and values, with its start and end as numbers."""
    placed = PLACE_HEADINGS.keys() <= table.columns.keys()
    names = [name for name in ("site", *values) if name in table.columns]
    rows = []
    for line, fields in table.rows:
        row = {"line": line, **{name: table.cell(fields, name) for name in names}}
        if placed:
            chrom, start, end = (table.cell(fields, name) for name in PLACE_HEADINGS)
            row["chrom"], (row["start"], row["end"]) = chrom, parse_span(path, line, start, end)
        rows.append(row)
    if not rows:
        raise InputError(f"{path} has a header and no rows. Give a row for each site.")
    return pd.DataFrame(rows)
