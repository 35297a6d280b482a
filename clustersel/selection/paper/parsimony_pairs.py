"""The ancestor of the focal species and its sister, by parsimony with an outgroup.

A substitution is called on one branch only where the other two species agree. Sites follow the
focal genome: a base that it gained is missing in the others, so none is called there, and a base
that it lost is not part of the site.
"""

import numpy as np

from clustersel.alignment.stored import open_alignment
from clustersel.ancestry.tree_check import warn_of_nearer_outgroup
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.aligned import confirm_genome, read_species
from clustersel.selection.sites.pairs import UNCALLED, Pairs
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences


def infer_pairs(sites: Sequences, folder: Folder, settings: SelectionSettings) -> list[Pairs]:
    """Infer each site's ancestral and derived sequence, on the focal branch and the sister's."""
    alignment, focal = open_alignment(folder.alignment), np.minimum(sites.bases & STATE, UNKNOWN)
    leaf = alignment.tree.species.index(str(settings.focal))
    warn_of_nearer_outgroup(alignment.sample(), alignment.tree, leaf, "The trio")
    aligned, sister, outgroup = (
        read_species(alignment, name, sites.lengths) for name in settings.species
    )
    complete = confirm_genome(sites, aligned, settings) & (np.maximum(sister, outgroup) < UNKNOWN)
    on_focal, on_sister = complete & (sister == outgroup), complete & (focal == outgroup)
    ancestor = np.where(on_focal, outgroup, focal)
    return [
        Pairs(np.where(called, ancestor, ancestor | UNCALLED), sites.with_bases(derived))
        for called, derived in (
            (on_focal, focal),
            (on_sister, np.where(on_sister, sister, ancestor)),
        )
    ]
