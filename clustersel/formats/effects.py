"""Tables of single-base effects: a chromosome, a position from 1, two alleles and a number."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike, open_text
from clustersel.formats.rows import MISSING, Table, read_table
from clustersel.jit import Floats, Ints
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.intervals import MAX_POSITION
from clustersel.sequence.loci import Texts

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = {
    "chrom": ("chrom", "chr", "chromosome", "site", "seqnames"),
    "pos": ("pos", "position"),
    "ref": ("ref", "reference"),
    "alt": ("alt", "alternative", "alternate"),
    "effect": ("effect", "score", "delta", "deltasvm", "value"),
}
_BASES = {letter: i % 4 for i, letter in enumerate("ACGTacgt")}
_ROWS = 1 << 20  # read at a time


class EffectRows(NamedTuple):
    """Some rows of the table."""

    lines: Ints
    chroms: Texts
    positions: Ints  # from 0
    refs: Ints  # UNKNOWN for an allele that is not one base
    alts: Ints
    effects: Floats  # of the alternative allele over the reference; NaN where it is missing


def read_effects(path: PathLike) -> Iterator[EffectRows]:
    """The table, a million rows at a time. A header's names decide the columns."""
    import pandas as pd

    table = read_table(path, _HEADINGS, ["chrom", "pos", "ref", "alt"], ["pos"])
    if table.headings and not table.first:
        return
    columns = {name: at + table.indent for name, at in _find_effect(path, table).items()}
    skipped, separator = table.first[0][0] - 1, table.separator
    width = table.indent + max(len(table.headings), len(table.first[0][1]))
    with open_text(path) as text:
        try:
            for rows in pd.read_csv(
                text,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=range(width),
                index_col=False,
                skiprows=skipped,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype={columns[name]: object for name in ("chrom", "ref", "alt")},
                keep_default_na=False,
                na_values=MISSING,
                low_memory=False,
                chunksize=_ROWS,
            ):
                named = rows[list(columns.values())].set_axis(list(columns), axis=1)
                if separator == ";":
                    named["effect"] = named["effect"].replace(",", ".", regex=True)
                yield _parse(path, named.dropna(how="all"), skipped + 1)
        except pd.errors.ParserError as error:
            problem = str(error).strip().rpartition("error: ")[2]
            raise InputError(f"{path}: {problem}. Give every row the same columns.") from None
        except pd.errors.EmptyDataError:
            return


def _find_effect(path: PathLike, table: Table) -> dict[str, int]:
    """The five columns. An effect of any name is taken, if it is the only column left over."""
    if not table.first:
        raise InputError(
            f"{path} holds no effects. Give the columns chrom, pos, ref, alt and effect."
        )
    strange = [row for row in table.unread if len(row[1]) >= len(_HEADINGS)]  # it is no title
    line, fields = [*strange, *table.first][0]
    known = {at for at, heading in enumerate(table.headings) if heading in ("id", "")}
    others = sorted({*range(len(table.headings))} - {*table.columns.values()} - known)
    if "effect" in table.columns and (table.headings or (len(fields) == 5 and not strange)):
        return table.columns
    if len(others) == 1:
        return table.columns | {"effect": others[0]}
    raise InputError(
        f"{path} line {line}: expected the columns chrom, pos, ref, alt and effect, and found "
        f"{examples(table.headings or fields, 8)}. Give a header with those names."
    )


def _parse(path: PathLike, rows: "pd.DataFrame", first_line: int) -> EffectRows:
    import pandas as pd

    lines = rows.index.to_numpy() + first_line
    positions, effects = (
        pd.to_numeric(rows[name], errors="coerce").to_numpy(float) for name in ("pos", "effect")
    )
    placed = (positions >= 1) & (positions <= MAX_POSITION) & (positions == np.floor(positions))
    readable = np.isfinite(effects) | rows["effect"].isna().to_numpy()
    for fine, column, wanted in (
        (placed, "pos", "a position, as a whole number from 1"),
        (readable, "effect", "an effect, as a finite number with a point for decimals"),
    ):
        for row in np.flatnonzero(~fine)[:1]:
            raise InputError(
                f"{path} line {lines[row]}: expected {wanted}, and found "
                f"{quote(str(rows[column].iloc[row]))}. Mend the line."
            )
    refs, alts = (
        rows[name].str.strip().map(_BASES).fillna(UNKNOWN).to_numpy(int) for name in ("ref", "alt")
    )
    chroms = rows["chrom"].fillna("").str.strip().to_numpy(object)
    return EffectRows(lines, chroms, positions.astype(np.int64) - 1, refs, alts, effects)
