"""The stage that finds the substitution rate λ and the background frequencies of the bases."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from clustersel.alignment.stored import StoredAlignment
from clustersel.ancestry.parsimony import count_parsimony
from clustersel.engine.run import Run
from clustersel.errors import InputError
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import RetentionWork

_SAMPLE = 8  # shards


@dataclass(frozen=True)
class Survey:
    substitutions: int
    opportunity: float  # branch length, summed over the columns that each branch joins
    rate: float
    background: list[float]


def survey(
    run: Run, alignment: StoredAlignment, work: Store, rate: float | None, sample: bool
) -> Survey:
    """A given `rate` replaces the estimate. With `sample`, a large alignment is sampled."""
    width = alignment.shard_width
    shards = range(-(-alignment.positions // width))
    parts = list(enumerate(shards[:: -(-len(shards) // _SAMPLE) if sample else 1]))
    shape = len(parts), 5 + len(alignment.tree.names)
    run.step("plan-survey", lambda: work.declare(RetentionWork.TALLIES, shape, (1, shape[1])))
    run.stage("survey", partial(_survey_part, alignment, work, width), parts)

    tallies = work.read(RetentionWork.TALLIES).sum(axis=0)
    (substitutions,), composition, columns = np.split(tallies, [1, 5])
    opportunity = float(np.sum(columns * alignment.tree.lengths))
    if not opportunity:
        raise InputError(
            "No column of the alignment has bases in two species that the tree sets apart. "
            "Check the alignment and the tree's branch lengths."
        )
    if not (rate := rate or substitutions / opportunity):
        raise InputError("The alignment has no substitution, so its rate is 0. Give --rate.")
    return Survey(int(substitutions), opportunity, rate, (composition / composition.sum()).tolist())


def _survey_part(
    alignment: StoredAlignment, work: Store, width: int, part: tuple[int, int]
) -> Written:
    row, shard = part
    bases, tree = alignment.read(shard * width, (shard + 1) * width), alignment.tree
    substitutions, columns, composition = count_parsimony(bases, tree.parents, tree.leaves)
    tallies = np.concatenate([[substitutions], composition, columns])
    return work.write(RetentionWork.TALLIES, tallies[None], row, 0)
