"""Which columns of a table of intervals hold what, by the names in its header."""

import re
from dataclasses import dataclass

_HEADINGS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig"),
    "start": ("start", "chromstart"),
    "end": ("end", "chromend", "stop"),
    "name": ("name", "peakid", "id", "gene"),
    "strand": ("strand",),
    "signal": ("signalvalue", "foldenrichment", "normalizedtagcount", "signal", "score", "conc"),
    "width": ("width", "length"),
    "summit": ("abssummit",),
}
# Only tables that count from 1 have these: those of R's GRanges, DiffBind, HOMER and MACS.
_COUNTS_FROM_ONE = {"seqnames", "conc", "peakid", "abssummit"}


@dataclass(frozen=True)
class Header:
    columns: dict[str, int]  # for each key of _HEADINGS that the table has
    size: int
    from_one: bool

    def pick(self, fields: list[str], numbered: bool) -> dict[str, str]:
        """A row's fields by their keys. If `numbered`, a row name without a heading is first."""
        own = [*fields[numbered:], *[""] * self.size]
        return dict.fromkeys(_HEADINGS, "") | {key: own[at] for key, at in self.columns.items()}


def parse_header(fields: list[str]) -> Header | None:
    """The header that these fields are, if they name a chromosome, a start and an end."""
    names = [re.sub(r"\(.*|[^a-z]", "", field.lower()) for field in fields]
    columns = {
        key: names.index(heading)
        for key, headings in _HEADINGS.items()
        for heading in reversed(headings)  # so that the first that is there wins
        if heading in names
    }
    if not {"chrom", "start", "end"} <= columns.keys():
        return None
    return Header(columns, len(fields), bool(_COUNTS_FROM_ONE & {*names}))
