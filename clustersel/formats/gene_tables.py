"""Lists of genes: gene sets (GMT), and pairs of names."""

from clustersel.errors import InputError
from clustersel.formats.files import PathLike, read_lines
from clustersel.formats.rows import read_table

_PAIR_HEADINGS = {
    "name": ("(ensembl)?(transcript|tx)(stable)?(id|name)?(version)?",),
    "partner": ("(ensembl|external)?gene(stable)?(id|name|symbol)?(version)?|(hgnc)?symbol",),
}


def read_gene_sets(path: PathLike) -> dict[str, list[str]]:
    """Read each set's genes from a GMT file. A name that comes again gets its line number added."""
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
    """Read pairs of names: the columns headed as a transcript and its gene, or else the first two.

    A lone name has no partner, and is passed over.
    """
    table = read_table(path, _PAIR_HEADINGS, list(_PAIR_HEADINGS))
    rows = ((table.cell(fields, "name"), table.cell(fields, "partner")) for _, fields in table.rows)
    pairs = list(filter(all, rows))
    if not pairs:
        raise InputError(f"{path} holds no pairs. Give two names on each line.")
    return pairs
