"""The chance of each substitution along one branch, by the trinucleotide that it starts from.

Tables are indexed by a context, as `sequence.contexts` numbers them, and a change, which is the XOR
of the two bases, so that 2 is a transition. The row NO_CONTEXT is all 0.
"""

import numpy as np

from clustersel.jit import Flags, Floats, Ints
from clustersel.sequence.contexts import NO_CONTEXT, OTHER_STRAND

_LEFT, _BASE, _RIGHT, _CHANGE = np.indices((5, 4, 5, 4)).reshape(4, NO_CONTEXT, 4)
_C, _G, _TRANSITION = 1, 2, 2


def _in_cpg(base: Ints) -> Flags:
    return np.asarray((base == _C) & (_RIGHT == _G) | (base == _G) & (_LEFT == _C))


def _table(rates: Floats) -> Floats:
    return np.vstack([rates * (_CHANGE > 0), np.zeros(4)])


TOUCHES_CPG = _table(1.0 * (_in_cpg(_BASE) | _in_cpg(_BASE ^ _CHANGE))) > 0
"""Whether a substitution breaks or makes a CpG."""


def fixed_rates(transition_ratio: float) -> Floats:
    """Relative rates, in which a transition's is `transition_ratio` times each transversion's."""
    return _table(np.where(_CHANGE == _TRANSITION, transition_ratio, 1.0))


def estimate_rates(counts: Ints) -> Floats:
    """The chance of each change, from the columns counted by context and change.

    Change 0 counts the columns that stayed. The two strands are pooled. So that a short branch has
    usable rates too, each class of change is shrunk toward a coarser class, by a few imagined
    substitutions. Breaking a CpG and making one are classes apart at every level, since the first
    is frequent forward in time and the second backward.
    """
    counts, real = counts[:NO_CONTEXT], _CHANGE > 0
    events, chances = counts * real, counts.sum(axis=1, keepdims=True) * real

    trinucleotide = np.minimum(np.arange(NO_CONTEXT), OTHER_STRAND)[:, None]
    cpg = np.where(_in_cpg(_BASE), 1, 2 * _in_cpg(_BASE ^ _CHANGE))
    levels = (
        (2 * cpg + (_CHANGE == _TRANSITION), 1),
        (8 * cpg + 4 * np.isin(_BASE, (_C, _G)) + _CHANGE, 4),
        (4 * trinucleotide + _CHANGE, 8),
    )
    shares = np.full(counts.shape, (events.sum() + 1) / (chances.sum() + 3))
    for classes, imagined in levels:
        shares = _shrink(events, chances, classes, shares, imagined)
    return _table(shares)


def adjust_rates(rates: Floats, counts: Ints) -> Floats:
    """`rates`, scaled to fit columns of another kind, which are too few to have their own.

    There is a factor for each change, with and without a CpG.
    """
    counts, rates = counts[:NO_CONTEXT], rates[:NO_CONTEXT]
    classes = 2 * _CHANGE + TOUCHES_CPG[:NO_CONTEXT]
    expected = counts.sum(axis=1, keepdims=True) * rates
    return _table(rates * _shrink(counts, expected, classes, np.ones(rates.shape), 1))


def _shrink(events: Ints, chances: Floats, classes: Ints, prior: Floats, imagined: int) -> Floats:
    """Estimate each class's rate as events ÷ chances, shrunk toward `prior`.

    The shrinking adds `imagined` events, and the chances that they would take at the prior rate.
    """
    seen, tried = (np.bincount(classes.ravel(), x.ravel())[classes] for x in (events, chances))
    return np.asarray((seen + imagined) / (tried + imagined / prior))
