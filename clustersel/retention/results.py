"""The last steps of a retention run: results.zarr and motifs.tsv."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.substitution_rate import Survey
from clustersel.engine.run import Run
from clustersel.errors import InputError
from clustersel.formats.newick import format_newick
from clustersel.formats.table import format_table
from clustersel.retention.calibrated import Scan
from clustersel.retention.catalogue import Catalogue, Composites
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import (
    SPECIES,
    Assembled,
    Clades,
    PaperRetention,
    Retention,
    variables,
)

_ROWS = 1 << 18  # named and formatted at a time


def write_estimates(whole: Scan, clades: dict[str, Scan], results: Store) -> Written:
    found = whole.estimates()
    if np.isnan(found["s"]).all() and not isinstance(whole.catalogue, Composites):
        raise InputError("No window is aligned along any branch. Check the alignment, or lower -k.")
    written = results.put({v: found[v.name] for v in variables(Retention) if v.name in found})
    if clades:
        by_clade = [scan.estimates("s", "p") for scan in clades.values()]
        s, p = ([each[name] for each in by_clade] for name in ("s", "p"))
        written += results.put({Clades.CLADE: list(clades), Clades.S: s, Clades.P: p})
    return written + whole.history.work.note("baseline", {"tau": whole.baseline().tau})


def write_results(
    run: Run, alignment: StoredAlignment, catalogue: Catalogue, results: Store, surveyed: Survey
) -> Written:
    """Motifs rank by the lower bound of s, where there is one; then by their occurrences."""
    n, written = catalogue.n_motifs, []
    if isinstance(catalogue, Composites):
        written += results.put({Retention.CONSENSUS: [p.consensus for p in catalogue.patterns[:n]]})
    merit = results.read(Retention.S_LOW if results.has(Retention.S_LOW) else Retention.S)
    order = np.lexsort((-results.read(Retention.OCCURRENCES), -merit))  # NaN is last
    rank = np.empty(n, np.int64)
    rank[order] = np.arange(1, n + 1)
    rank[np.isnan(merit)] = -1
    written += results.put({Retention.RANK: rank, SPECIES: alignment.tree.species})
    written += results.declare(Retention.MOTIF, (n,), (min(_ROWS, n),))
    for start in range(0, n, _ROWS):
        names = catalogue.names(np.arange(start, min(start + _ROWS, n)))
        written += results.write(Retention.MOTIF, np.array(names, object), start)

    def table() -> Iterator[str]:
        columns = results.table(variables(Retention)[1:])
        for i, clade in enumerate(results.read(Clades.CLADE) if results.has(Clades.CLADE) else []):
            for prefix, variable in (("clade_s", Clades.S), ("clade_p", Clades.P)):
                columns[f"{prefix}_{clade}"] = results.read(variable, slice(i, i + 1))[0]
        for start in range(0, n, _ROWS):
            rows = order[start : start + _ROWS]
            ordered = {name: column[rows] for name, column in columns.items()}
            yield from format_table({"motif": catalogue.names(rows), **ordered}, header=start == 0)

    attributes = {
        "kind": "retention",
        "reference": alignment.tree.species[alignment.reference],
        "tree": format_newick(alignment.tree),
        "positions": alignment.positions,
        "left_out": alignment.store.attributes("alignment")["left_out"],
        **vars(surveyed),
        **Store(run.work).notes(),
    }
    tables = Retention, PaperRetention, Clades, Assembled
    layout = [SPECIES, *chain.from_iterable(map(variables, tables))]
    written += results.seal(layout, attributes | run.provenance())
    return written + run.publish("motifs.tsv", table())
