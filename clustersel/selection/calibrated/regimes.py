"""Testing each site for stabilising and for directional selection, under the default method.

These regimes are defined by the model of `selection.fitness`.

There S = α·log(4x(1 − x)) + β·log(x ÷ (1 − x)), where α is the stabilising part and β the
directional one. The score test of each is a sum over the substitutions, so its P is a convolution
like the main test's, with the same rates and the same clustering.
"""

import numpy as np

from clustersel.jit import Flags, Floats, kernel
from clustersel.selection.calibrated.convolution import put_on_grid, tail_chances
from clustersel.selection.calibrated.site_test import Differences, Null, site_events
from clustersel.selection.fitness import MIDDLES, SHAPES, fixation, rank_effects

_STABILISING, _DIRECTIONAL = np.log(4 * MIDDLES * (1 - MIDDLES)), np.log(MIDDLES / (1 - MIDDLES))
_SYMMETRIC = fixation(MIDDLES, SHAPES[:, None], SHAPES[:, None])  # by shape and bin; neutral first


@kernel
def compare_regimes(
    found: Differences, effects: Floats, null: Null, tested: Flags, backward: bool
) -> Floats:
    """For each `tested` site, P for stabilising selection and P for directional selection.

    The first is against neutrality. The second is the largest against neutrality and every
    strength of stabilising selection. Backward, only a gain is evidence, so it is one-sided there.
    """
    results = np.full((len(tested), 2), np.nan)
    for site in np.flatnonzero(tested):
        rates, observed = site_events(found, null, int(site))
        bins = rank_effects(effects[4 * found.offsets[site] : 4 * found.offsets[site + 1]], rates)
        grid = put_on_grid(_STABILISING[bins], rates, len(observed))
        results[site, 0] = tail_chances(grid, rates, observed, null.pairing)[0]
        gain = loss = 0.0
        for shape in range(len(_SYMMETRIC)):
            fixing = rates * _SYMMETRIC[shape][bins]
            grid = put_on_grid(_DIRECTIONAL[bins], fixing, len(observed))
            upper, lower = tail_chances(grid, fixing, observed, null.pairing)
            gain, loss = max(gain, upper), max(loss, lower)
        results[site, 1] = gain if backward else min(2 * gain, 2 * loss, 1.0)
    return results
