"""The ancestor of the focal species and its sister, by parsimony with an outgroup.

A substitution is called on one branch only where the other two species agree. Sites follow the
focal genome: a base that it gained is missing in the others, so none is called there, and a base
that it lost is not part of the site.
"""

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.selection.pairs import UNCALLED, Pairs
from clustersel.selection.settings import Inputs
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Store
from clustersel.store.layouts import Alignment

MAX_DISAGREEMENT = 0.001  # between the genome and the alignment's focal row


def infer_pairs(sites: Sequences, alignment: Store, inputs: Inputs) -> list[Pairs]:
    """The focal branch and the sister's. The store has a locus for each site that has bases."""
    bases = alignment.read(Alignment.BASES)
    loci = zip(*map(alignment.read, (Alignment.LOCUS_OFFSET, Alignment.LOCUS_LENGTH)), strict=True)
    rows = np.concatenate([bases[:, offset : offset + length] for offset, length in loci], axis=1)
    aligned, sister, outgroup = np.minimum(rows & STATE, UNKNOWN)
    focal = np.minimum(sites.bases & STATE, UNKNOWN)

    compared = np.maximum(aligned, focal) < UNKNOWN
    wrong = compared & (aligned != focal)
    if not compared.any():
        raise InputError(
            f"{inputs.alignment[0]} covers none of the peaks. Check that it is to {inputs.genome}, "
            "with the same names for the chromosomes, and that --focal is that genome's species."
        )
    if wrong.sum() > MAX_DISAGREEMENT * compared.sum():
        raise InputError(
            f"{inputs.genome} and {inputs.alignment[0]} differ at "
            f"{wrong.sum() / compared.sum():.1%} of the peaks' aligned bases, most at site "
            f"{quote(sites.names[sites.count(wrong).argmax()])}. Use one assembly for the genome, "
            "the alignment and the peaks, and check --focal."
        )

    complete = compared & ~wrong & (np.maximum(sister, outgroup) < UNKNOWN)
    on_focal, on_sister = complete & (sister == outgroup), complete & (focal == outgroup)
    ancestor = np.where(on_focal, outgroup, focal)
    return [
        Pairs(np.where(called, ancestor, ancestor | UNCALLED), sites.with_bases(derived))
        for called, derived in (
            (on_focal, focal),
            (on_sister, np.where(on_sister, sister, ancestor)),
        )
    ]
