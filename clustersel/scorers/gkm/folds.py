"""Folds for cross-validation. Sequences that overlap or copy each other go to the same fold.

Copies are found by the words that they share. In this module an anchor is such a word, of up to
ANCHOR bases, and not a species.
"""

import numpy as np

from clustersel.errors import InputError, quote
from clustersel.formats.files import PathLike
from clustersel.formats.rows import read_rows
from clustersel.jit import Bytes, Ints, kernel
from clustersel.limits import MAX_FOLDS
from clustersel.sequence.bases import STATE, UNKNOWN
from clustersel.sequence.sequences import Sequences

ANCHOR = 48  # bases; copies of an old repeat seldom share so many
SPACING = 12  # of this many anchors in a row, one is compared

_SHORTEST_ANCHOR = 20
_WORDS = np.random.default_rng(0).integers(1 << 63, size=4, dtype=np.uint64)


def find_groups(sequences: Sequences) -> Ints:
    """A number for each sequence, shared by those that a chain of exact matches joins.

    A match of ANCHOR + SPACING − 1 bases, on either strand, is always found. The anchor shrinks
    where the sequences are short, and whole sequences are compared at any length.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    lengths = sequences.lengths
    short = np.quantile(lengths[lengths > 0], 0.05)
    anchor = int(np.clip(short // 2, _SHORTEST_ANCHOR, ANCHOR))
    hashes, owners = _anchors(sequences.bases, sequences.offsets, anchor)
    order = np.argsort(hashes)
    same = np.flatnonzero(np.diff(hashes[order]) == 0)
    edges = np.ones(len(same), bool), (owners[order[same]], owners[order[same + 1]])
    graph = coo_array(edges, shape=(len(sequences),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def assign_folds(groups: Ints, labels: Ints, n_folds: int, seed: int) -> Ints:
    """Give each sequence a fold, so that groups stay whole and the labels are balanced.

    Largest first, each group joins the fold that has fewest of the group's commonest label.
    """
    kinds = np.unique(labels, return_inverse=True)[1]
    sizes = np.zeros((groups.max() + 1, kinds.max() + 1), np.int64)
    np.add.at(sizes, (groups, kinds), 1)
    order = np.random.default_rng(seed).permutation(len(sizes))
    return _deal(sizes, order[np.argsort(-sizes.sum(axis=1)[order], kind="stable")], n_folds)[
        groups
    ]


def read_folds(path: PathLike, names: list[str]) -> Ints:
    """The user's folds: a name first and a fold last on each line, as in LS-GKM's cvpred.txt."""
    folds: dict[str, str] = {}
    for line, (name, *fields) in read_rows(path):
        if not fields or folds.setdefault(name, fields[-1]) != fields[-1]:
            raise InputError(f"{path} line {line}: give {quote(name)} one fold, after its name.")
    for name in names:
        if name not in folds:
            raise InputError(f"{path} gives no fold for {quote(name)}. List every sequence.")
    labels, numbers = np.unique([folds[name] for name in names], return_inverse=True)
    if not 2 <= len(labels) <= MAX_FOLDS:
        raise InputError(f"{path} has {len(labels)} folds. Give from 2 to {MAX_FOLDS}.")
    return numbers


@kernel
def _deal(sizes: Ints, order: Ints, n_folds: int) -> Ints:
    """Choose each group's fold for `assign_folds`. `sizes` has shape (group, label)."""
    folds, loads = np.empty(len(sizes), np.int64), np.zeros((sizes.shape[1], n_folds), np.int64)
    for group in order:
        folds[group] = np.argmin(loads[np.argmax(sizes[group])])
        for kind in range(len(loads)):
            loads[kind, folds[group]] += sizes[group, kind]
    return folds


@kernel
def _anchors(bases: Bytes, offsets: Ints, anchor: int) -> tuple[Ints, Ints]:
    """List the hashes of the words to compare, and the sequence that each comes from.

    Of every SPACING words of `anchor` bases in a row, the one with the lowest hash is kept (a
    minimiser). The hash is rolled from word to word, and is the same on both strands.
    """
    hashes, owners = [np.uint64(0) for _ in range(0)], [np.int32(0) for _ in range(0)]
    recent = np.empty(SPACING, np.uint64)
    for s in range(len(offsets) - 1):
        text = bases[offsets[s] : offsets[s + 1]]
        length = min(anchor, len(text))
        forward = backward = last = np.uint64(0)
        known = 0
        for i in range(len(text)):
            state = text[i] & STATE
            known = known + 1 if state < UNKNOWN else 0
            forward = _rotate(forward, 1) ^ _WORDS[state & 3]
            backward = _rotate(backward, 63) ^ _rotate(_WORDS[state & 3 ^ 3], length - 1)
            if i >= length:
                old = text[i - length] & 3
                forward ^= _rotate(_WORDS[old], length)
                backward ^= _rotate(_WORDS[old ^ 3], 63)
            if known >= length:
                recent[(known - length) % SPACING] = forward + backward
                seen = known - length + 1
                if seen >= SPACING or i + 1 == len(text) or text[i + 1] & STATE >= UNKNOWN:
                    lowest = recent[0]
                    for j in range(1, min(seen, SPACING)):
                        lowest = min(lowest, recent[j])
                    if lowest != last:
                        hashes.append(lowest)
                        owners.append(np.int32(s))
                        last = lowest
    return np.array(hashes), np.array(owners)


@kernel
def _rotate(word: np.uint64, bits: int) -> np.uint64:
    return word << np.uint64(bits & 63) | word >> np.uint64(-bits & 63)
