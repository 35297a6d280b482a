"""Which promoters of a finished run hold a motif, and in which species."""

import numpy as np
import xarray as xr

from clustersel.engine.queries import querying
from clustersel.retention.locus_counts import count_in_loci
from clustersel.retention.open_results import FinishedScan
from clustersel.retention.settings import GeneQuery


def find_genes(query: GeneQuery) -> xr.Dataset:
    """The occurrences by motif, gene and species, and the conservation by motif and species."""
    query.check()
    scan = FinishedScan(query.run)
    patterns = list(map(scan.pattern, query.motifs))
    alignment, leaves = scan.alignment, list(range(len(scan.alignment.rows)))
    with querying(query.run, query) as dispatcher:
        found = count_in_loci(dispatcher, alignment, patterns, scan.both_strands, leaves)
    return xr.Dataset(
        {
            "occurrences": (("motif", "gene", "species"), found.occurrences),
            "conservation": (("motif", "species"), found.conservation),
        },
        {
            "motif": [pattern.name for pattern in patterns],
            "gene": np.array(alignment.locus_names(found.loci), object),
            "species": alignment.tree.species,
        },
    )
