"""Checking a tree against the alignment, by the distances between the species."""

import logging
from itertools import product
from typing import NamedTuple

import numpy as np

from clustersel.ancestry.nodes import fit_lengths
from clustersel.errors import InputError, quote
from clustersel.jit import Bytes, Floats
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.tree import Tree

log = logging.getLogger("clustersel")

MOST_MISFIT = 2.0
"""The factor by which a distance on the tree may miss the alignment's. The trees of six public
alignments, of vertebrates, fungi and yeasts, miss by 1.1 to 1.3."""

_FLOOR = 0.02  # is added to both distances, so that very close species may differ by more
_LEAST_DISTANCE = 0.001  # is added where a ratio is taken, for species that hardly differ
_FEWEST_COLUMNS = 3000  # that two species share, for their distance to be trusted
_MOST_PRODUCTS = 1 << 30  # pairs of species times columns


class Misfit(NamedTuple):
    """The two leaves whose distance a tree misses most, and by what factor."""

    factor: float
    first: int
    second: int


def settle_tree(sample: Bytes, tree: Tree, source: str) -> Tree:
    """The tree, with lengths fitted to a `sample` of columns if its own are absent or wrong."""
    problem = "has no branch lengths"
    if tree.lengths.any():
        if (misfit := find_misfit(sample, tree)).factor <= MOST_MISFIT:
            return tree
        problem = f"misses {_describe(misfit, tree)}"
    fitted = fit_and_confirm(sample, tree, source, 0)
    log.warning("%s %s, so its lengths were fitted to the alignment.", source, problem)
    return fitted


def fit_and_confirm(sample: Bytes, tree: Tree, source: str, seed: int) -> Tree:
    """The tree with fitted lengths. It is an error if two labels are swapped, or nothing fits.

    Swaps are looked for first, since fitted lengths can hide one by shrinking the inner branches.
    """
    observed, on_tree = _distances(sample), _paths(tree)
    if (misfit := _compare(observed, on_tree)).factor > MOST_MISFIT:
        swaps = {}
        for pair in product(misfit[1:], range(len(sample))):
            order = np.arange(len(sample))
            order[[*pair]] = pair[::-1]
            swaps[pair] = _compare(observed, on_tree[np.ix_(order, order)]).factor
        best = min(swaps, key=swaps.__getitem__)
        if swaps[best] <= min(MOST_MISFIT, np.sqrt(misfit.factor)):
            first, second = (quote(tree.species[leaf]) for leaf in best)
            raise InputError(
                f"{source} misses {_describe(misfit, tree)}, and fits the alignment if {first} and "
                f"{second} change places. Check where it puts those species."
            )
    fitted = fit_lengths(sample, tree, seed)
    if (misfit := _compare(observed, _paths(fitted))).factor > MOST_MISFIT:
        raise InputError(
            f"{source} does not fit the alignment with any branch lengths: it misses "
            f"{_describe(misfit, tree)}. Check where it puts those species."
        )
    return fitted


def warn_of_nearer_outgroup(sample: Bytes, tree: Tree, leaf: int, source: str) -> None:
    """Warn if one species is far nearer to an outgroup, in a `sample` of columns, than to a species
    that the tree makes its closer relative.

    Fitted lengths fit such a tree, since they know no root. A relative that evolves very fast looks
    the same, so this is no error, and nothing is said if the tree's own lengths foretell it.
    """
    observed, on_tree = _distances(sample, leaf) + _LEAST_DISTANCE, _paths(tree)[leaf]
    below = tree.descendants()[:, tree.leaves]
    kinship = below[below[:, leaf]].sum(axis=0)  # the ancestors that each shares with the species
    unforetold = (kinship[:, None] > kinship) & (on_tree[:, None] <= on_tree)
    ratios = np.nan_to_num(observed[:, None] / observed) * unforetold
    if ratios.max() > MOST_MISFIT:
        relative, outgroup = (quote(tree.species[x]) for x in divmod(ratios.argmax(), len(ratios)))
        log.warning(
            "%s makes %s a closer relative of %s than %s is, but it is %.1f times as far in the "
            "alignment. Unless it evolves that much faster, the two are swapped.",
            *(source, relative, quote(tree.species[leaf]), outgroup, ratios.max()),
        )


def find_misfit(sample: Bytes, tree: Tree) -> Misfit:
    """Find the two species whose distance in a `sample` of columns the tree misses most."""
    return _compare(_distances(sample), _paths(tree))


def _describe(misfit: Misfit, tree: Tree) -> str:
    first, second = (quote(tree.species[leaf]) for leaf in misfit[1:])
    return f"the distance between {first} and {second} by a factor of {misfit.factor:.1f}"


def _paths(tree: Tree) -> Floats:
    """The length of the path between each two leaves."""
    below = tree.descendants()[:, tree.leaves]
    shared = np.einsum("n,na,nb->ab", tree.lengths, below, below, optimize=True)
    return np.asarray(np.add.outer(shared.diagonal(), shared.diagonal()) - 2 * shared)


def _compare(observed: Floats, on_tree: Floats) -> Misfit:
    """Compare all pairs of species, once the tree is scaled to the alignment's median distance."""
    comparable = (observed > 0) & (on_tree > 1e-12)
    if not comparable.any():
        return Misfit(1.0, 0, 0)
    scale = np.median(observed[comparable] / on_tree[comparable])
    misses = np.nan_to_num(np.abs(np.log((observed + _FLOOR) / (scale * on_tree + _FLOOR))))
    return Misfit(float(np.exp(misses.max())), *divmod(int(misses.argmax()), len(misses)))


def _distances(sample: Bytes, rows: int | slice = slice(None)) -> Floats:
    """Jukes and Cantor's distance from these rows to each row; NaN if saturated or ill known.

    Species that share few columns align only where they are conserved, so they seem too close.
    The products are of zeros and ones, so they are exact in any order.
    """
    sample = sample[:, :: -(-len(sample) * sample.size // _MOST_PRODUCTS) or 1]
    states = sample & STATE
    shared, same = (
        sum(x[rows] @ x.T for x in (flags.astype(np.float32) for flags in masks))
        for masks in ([states < UNKNOWN], (states == base for base in range(4)))
    )
    differing = 1 - same / np.maximum(shared, 1)
    known = (shared >= max(_FEWEST_COLUMNS, sample.shape[1] / 4)) & (differing < 0.5)
    return np.where(known, -0.75 * np.log1p(-np.minimum(differing, 0.5) / 0.75), np.nan)
