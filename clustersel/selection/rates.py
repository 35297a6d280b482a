"""The null's substitution rates, by the ancestor's trinucleotide and the change.

Tables are indexed as `Pairs.contexts` and `Pairs.changes`, in which 2 is a transition.
"""

import numpy as np

from clustersel.jit import Bytes, Flags, Floats, Ints, kernel
from clustersel.selection.pairs import Pairs
from clustersel.sequence.bases import UNKNOWN
from clustersel.sequence.contexts import NO_CONTEXT

_LEFT, _BASE, _RIGHT, _CHANGE = np.indices((5, 4, 5, 4)).reshape(4, NO_CONTEXT, 4)
_C, _G, _TRANSITION = 1, 2, 2


def _in_cpg(base: Ints) -> Flags:
    return np.asarray((base == _C) & (_RIGHT == _G) | (base == _G) & (_LEFT == _C))


def _table(rates: Floats) -> Floats:
    return np.vstack([rates * (_CHANGE > 0), np.zeros(4)])


TOUCHES_CPG = _table(1.0 * (_in_cpg(_BASE) | _in_cpg(_BASE ^ _CHANGE))) > 0


def fixed_rates(transition_ratio: float) -> Floats:
    """The transition's rate is `transition_ratio` times each transversion's."""
    return _table(np.where(_CHANGE == _TRANSITION, transition_ratio, 1.0))


def estimate_rates(pairs: Pairs) -> Floats:
    """Each class of change is shrunk toward a coarser one, by a few imagined substitutions."""
    counts = _count(pairs.contexts, pairs.changes)[:NO_CONTEXT]
    real = _CHANGE > 0
    events, chances = counts * real, counts.sum(axis=1, keepdims=True) * real

    complement = np.array([3, 2, 1, 0, UNKNOWN])
    mirror = 20 * complement[_RIGHT] + 5 * complement[_BASE] + complement[_LEFT]
    trinucleotide = np.minimum(20 * _LEFT + 5 * _BASE + _RIGHT, mirror)  # the strands are pooled
    levels = (
        (2 * _in_cpg(_BASE) + (_CHANGE == _TRANSITION), 1),
        (8 * _in_cpg(_BASE) + 4 * np.isin(_BASE, (_C, _G)) + _CHANGE, 4),
        (4 * trinucleotide + _CHANGE, 8),
    )
    shares = np.full(counts.shape, (events.sum() + 1) / (chances.sum() + 3))
    for classes, imagined in levels:
        seen, tried = (np.bincount(classes.ravel(), x.ravel())[classes] for x in (events, chances))
        shares = (seen + imagined) / (tried + imagined / shares)
    changed = np.minimum((shares * real).sum(axis=1, keepdims=True), 0.9)
    return _table(shares * -np.log1p(-changed) / changed)  # a position shows one hit of several


@kernel
def _count(contexts: Bytes, changes: Bytes) -> Ints:
    counts = np.zeros((NO_CONTEXT + 1, 4), np.int64)
    for i in range(len(contexts)):
        counts[contexts[i], changes[i]] += 1
    return counts
