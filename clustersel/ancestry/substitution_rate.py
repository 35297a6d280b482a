"""The substitution rate λ by parsimony, and the background frequencies of the bases."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.parsimony import count_parsimony
from clustersel.errors import InputError
from clustersel.jit import Ints
from clustersel.sequence.tree import Tree
from clustersel.store.frames import Frames


@dataclass(frozen=True)
class Survey:
    """An alignment's substitutions by parsimony, its rate λ, and its shares of A, C, G and T."""

    substitutions: int
    opportunity: float  # branch length, summed over the columns that each branch joins
    rate: float
    background: list[float]


def survey_shard(alignment: StoredAlignment, shard: int) -> dict[str, Ints]:
    """Count the substitutions, each branch's columns and each base, in one file of the store."""
    width, tree = alignment.shard_width, alignment.tree
    bases = alignment.read(shard * width, (shard + 1) * width)
    substitutions, columns, composition = count_parsimony(bases, tree.parents, tree.leaves)
    return {"substitutions": np.array([substitutions]), "columns": columns, "bases": composition}


def sum_up_survey(shards: Iterable[Frames], tree: Tree, rate: float | None) -> Survey:
    """Add up the counts of `survey_shard` and estimate λ. A given `rate` replaces the estimate."""
    substitutions, columns, bases = 0, np.zeros(len(tree.names), np.int64), np.zeros(4, np.int64)
    for shard in shards:
        substitutions += int(shard["substitutions"][0])
        columns, bases = columns + shard["columns"], bases + shard["bases"]
    if not (opportunity := float(np.sum(columns * tree.lengths))):
        raise InputError(
            "No column of the alignment has bases in two species that the tree sets apart. "
            "Check the alignment and the tree's branch lengths."
        )
    if not (rate := rate or substitutions / opportunity):
        raise InputError("The alignment has no substitution, so its rate is 0. Give --rate.")
    return Survey(substitutions, opportunity, rate, (bases / bases.sum()).tolist())
