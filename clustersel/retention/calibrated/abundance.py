"""The baseline's term for abundance: how much commoner a motif is than others of its composition.

Where a change's direction is in doubt, ancestors are drawn as if all words were equally common. So
some losses of a common word are given to its rarer neighbours, and it seems kept. That bias levels
off, since only so many changes are in doubt. Its slope is measured among ordinary words, and is
not carried beyond them, where it would take away much of a binding site's real retention.
"""

from typing import NamedTuple

import numpy as np

from clustersel.jit import Floats
from clustersel.sequence.algebra import combine_rows, cross_products, dot_rows, solve_positive

_ORDINARY = 0.05, 0.95  # the quantiles of the controls' abundance between which the term acts


class Abundance(NamedTuple):
    """Its methods take features of shape (feature, motif), whose last row is the log abundance."""

    slopes: Floats  # of the log abundance, on the other features
    bounds: Floats  # the lowest and the highest ordinary excess over what the slopes predict

    @classmethod
    def among(cls, controls: Floats) -> "Abundance":
        """Learn from the controls' features what abundance is ordinary."""
        composition, abundance = controls[:-1], controls[-1]
        squares = cross_products(composition, np.ones(len(abundance)))
        slopes = solve_positive(squares + np.eye(len(squares)), dot_rows(composition, abundance))
        return cls(slopes, np.quantile(abundance - combine_rows(slopes, composition), _ORDINARY))

    def bounded(self, features: Floats) -> Floats:
        """The same features, with each motif's excess abundance, within the bounds, as the last."""
        excess = features[-1] - combine_rows(self.slopes, features[:-1])
        return np.vstack([features[:-1], np.clip(excess, self.bounds[0], self.bounds[1])])
