"""Matching a run's sites with the user's evidence, by their coordinates or their names."""

import logging
import re

import pandas as pd

from clustersel.errors import InputError, quote
from clustersel.formats.aliases import Renaming
from clustersel.formats.site_tables import SiteTable
from clustersel.sequence.intervals import chrom_key
from clustersel.sequence.loci import Loci

log = logging.getLogger("clustersel")


def loci_of(sites: pd.DataFrame, option: str) -> Loci:
    """The sites as loci, for an `option` that needs coordinates. It is an error if none has any."""
    if sites["start"].max() < 0:
        raise InputError(f"{option} needs tested sites with coordinates.")
    return Loci.of(sites["chrom"], sites["start"].clip(0), sites["end"].clip(0), sites["site"])


def rows_of_sites(table: SiteTable, sites: pd.DataFrame, rename: Renaming) -> pd.DataFrame:
    """The table's rows that are of these sites, in its order, each indexed as its site is.

    Rows are matched by name, or by place with starts that count from 0 or from 1, whichever finds
    the most sites. A site may have several rows, or none.
    """
    rows, keys = table.rows, []
    if "chrom" in rows:
        renamed = rows.assign(chrom=rows["chrom"].map(rename))
        places = _places(sites, 0).where(sites["start"] >= 0, sites["site"].map(_place_in_name))
        keys += [(_places(renamed, origin), places) for origin in (0, 1)]
    if "site" in rows:
        keys.append((rows["site"], sites["site"]))
    listed, own = max(keys, key=lambda pair: pair[1].isin(pair[0]).sum())
    if not own.isin(listed).any():
        raise InputError(
            f"{table.path} has none of the run's sites, such as {quote(own.iloc[0])}; its line "
            f"{rows['line'][0]} has {quote(listed[0])}. Name or place the sites as sites.tsv does. "
            "If it is an annotation, give each gene a strand."
        )
    message = "%s: %d of its %d rows are of the run's sites."
    log.info(message, table.path, listed.isin(own).sum(), len(rows))
    numbers = pd.DataFrame({"key": own, "number": sites.index})
    return rows.assign(key=listed).merge(numbers).set_index("number").sort_values("line")


def _place_in_name(name: str) -> str:
    """The place in a name such as chr1_101_200_x, which counts from 1, or else the name.

    A pair that has lost bases to gaps gets no coordinates in a run, but a table still places it.
    """
    found = re.match(r"(.+?)_(\d+)_(\d+)(_|$)", name)
    return f"{chrom_key(found[1])}:{int(found[2]) - 1}-{found[3]}" if found else name


def _places(rows: pd.DataFrame, origin: int) -> "pd.Series[str]":
    places = zip(rows["chrom"], rows["start"] - origin, rows["end"], strict=True)
    return pd.Series([f"{chrom_key(c)}:{start}-{end}" for c, start, end in places], rows.index)
