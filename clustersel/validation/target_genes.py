"""Each site's gene, from an annotation or from a table of sites and genes."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from clustersel.engine.record import Record
from clustersel.formats.aliases import Renaming, renaming
from clustersel.formats.genes import read_promoters
from clustersel.formats.genome import read_chromosomes
from clustersel.formats.site_tables import SiteTable, read_site_genes
from clustersel.selection.open_results import FinishedTest
from clustersel.sequence.loci import Loci, nearest_starts
from clustersel.sequence.shared_chromosomes import require_shared_chromosomes
from clustersel.validation.agreement import require_within
from clustersel.validation.site_rows import loci_of, rows_of_sites

log = logging.getLogger("clustersel")


def find_targets(
    test: FinishedTest, tested: pd.DataFrame, path: Path, rename: Renaming
) -> pd.DataFrame:
    """The `gene` of each of the run's sites, or "" if it has none.

    From an annotation it is the transcript whose start is nearest, and there is a `distance` too.
    """
    if table := read_site_genes(path):
        return _listed_targets(table, test.sites, tested, rename)
    promoters = rename.of_loci(read_promoters(path, 1))
    own = loci_of(tested, "--genes, as an annotation,").chroms
    require_shared_chromosomes(path, promoters.chroms, own, "tested sites")
    _require_within_genome(test, promoters, path)
    nearest, distances = nearest_starts(loci_of(test.sites, "--genes"), promoters)
    genes = np.where(nearest < 0, "", promoters.names[nearest])
    return pd.DataFrame({"gene": genes, "distance": distances})


def _listed_targets(
    table: SiteTable, sites: pd.DataFrame, tested: pd.DataFrame, rename: Renaming
) -> pd.DataFrame:
    """A site with several genes keeps its first, since the checks count each site once."""
    listed = rows_of_sites(table, sites, rename)["gene"]
    by_site = listed[listed != ""].groupby(level=0)
    if several := int((by_site.nunique() > 1).sum()):
        log.warning("%s: %d sites have several genes. Each keeps its first.", table.path, several)
    genes = by_site.first().reindex(sites.index, fill_value="")
    if lacking := int((genes[tested.index] == "").sum()):
        message = "%s has no gene for %d of the %d tested sites. They are left out of its check."
        log.warning(message, table.path, lacking, len(tested))
    return genes.to_frame()


def _require_within_genome(test: FinishedTest, promoters: Loci, path: Path) -> None:
    """Check the genes against the run's genome, if it had one and that is still in its place."""
    inputs = Record.load(test.folder).arguments()
    if not (genome := inputs.get("genome")):
        return
    aliases = inputs.get("chrom_aliases")
    if gone := [name for name in (genome, aliases) if name and not Path(name).is_file()]:
        log.warning("%s is gone, so the assembly of %s is not checked.", gone[0], path)
        return
    rename = renaming(aliases, dict.fromkeys(test.sites["chrom"]))
    sizes = {chrom: len(bases) for chrom, bases in read_chromosomes(genome, rename)}
    require_within(path, promoters, "transcripts", genome, sizes)
