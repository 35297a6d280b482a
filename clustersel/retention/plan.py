"""The plan of a retention run, from alignment files or a store to results.zarr and motifs.tsv."""

from dataclasses import replace
from functools import cache

from clustersel.alignment.ingest import STORED, ingest_files
from clustersel.alignment.size import AlignmentSize
from clustersel.engine.plan import Plan
from clustersel.formats.genes import read_promoters
from clustersel.formats.motifs import read_motifs, read_patterns
from clustersel.formats.newick import read_tree
from clustersel.retention.calibrated.clades import choose_clades
from clustersel.retention.calibrated.stages import calibrated_stages
from clustersel.retention.catalogue import Catalogue, Composites, Kmers
from clustersel.retention.discovery.stages import discovery_stages
from clustersel.retention.occurrences import stages as occurrences
from clustersel.retention.paper.stages import paper_stages
from clustersel.retention.results import result_stages
from clustersel.retention.settings import RetentionSettings
from clustersel.retention.study import Sizer, Study, study_stages
from clustersel.store.arrays import Store

_PRODUCTS = (
    *("alignment.zarr", "results.zarr", "motifs.tsv", "report.html"),
    *("assembled.tsv", "assembled.meme", *occurrences.PRODUCTS),
)


def plan_retention(settings: RetentionSettings) -> Plan:
    """It reads the tree, the motifs and the annotation, and checks the clades, but reads no
    alignment file."""
    tree = read_tree(settings.tree) if settings.tree else None
    catalogue: Catalogue = Kmers(settings.k, settings.both_strands)
    if settings.motifs:
        patterns = read_patterns(settings.motifs, settings.threshold, settings.threshold_p)
        catalogue = Composites.with_decoys(patterns, settings.both_strands, settings.seed)
    if settings.motif_db:
        read_motifs(settings.motif_db)
    if settings.annotation:
        read_promoters(settings.annotation, 1)

    size: Sizer
    for_tasks = replace(settings, alignment=())  # which may be thousands of paths
    if tree is None or settings.names_a_store:
        study = Study(for_tasks, Store(settings.alignment[0]), tree, catalogue)
        stages, stored = [], study.open_store()
        tree, size = stored.tree, cache(lambda: AlignmentSize.of(stored))
    else:
        study = Study(for_tasks, Store(settings.output / "alignment.zarr"), None, catalogue)
        ingest = ingest_files(settings, study.store, tree)
        stages, size = ingest.stages(), lambda: ingest.size
        if settings.species and settings.reference:
            tree = tree.prune([*settings.species, settings.reference])
    n_clades = len(choose_clades(tree, settings.clades))

    stages += study_stages(study, [STORED] * bool(stages), size)
    if settings.method == "paper":
        stages += paper_stages(study, size)
    else:
        stages += calibrated_stages(study, size, n_clades)
        stages += discovery_stages(study, size) if settings.assembles else []
        stages += occurrences.occurrence_stages(study, size) if settings.maps_copies else []
    stages += result_stages(study, size, stages, n_clades)
    return Plan(settings, stages, _PRODUCTS, study.results.path)
