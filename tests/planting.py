"""Promoters with planted motifs, whose every copy's truth is known."""

from typing import NamedTuple

import numpy as np

from clustersel.retention.discovery.sample import other_strand
from clustersel.sequence.bases import decode, encode
from clustersel.sequence.patterns import masks_of
from clustersel.simulate.mutation import MAMMALIAN
from clustersel.simulate.promoters import _mutate_along


class Planted(NamedTuple):
    letters: str  # N is any base, and is not constrained
    s: float | dict[int, float]  # or by the node below each branch, with 1 elsewhere
    retained: float  # the share of the promoters with a retained copy
    neutral: float = 0.0  # and with a neutral one


class Evolved:
    """Each promoter has a place for each motif. They are evolved as one long sequence."""

    def __init__(self, tree, count, length, planted, seed=0):
        rng, rates = np.random.default_rng(seed), MAMMALIAN.rates()
        root = rng.integers(4, size=count * length, dtype=np.uint8)
        _mutate_along(root, np.ones(len(root)), np.full(count, 0.3), length, rates, rng)
        self.tree, self.length, self.retained, columns = tree, length, {}, []
        for number, motif in enumerate(planted):
            room, draws = length // len(planted), rng.random(count)
            starts = np.arange(count) * length + number * room + rng.integers(room - 25, size=count)
            asked = np.flatnonzero(encode(motif.letters) < 4)
            root[starts[draws < motif.retained + motif.neutral, None] + asked] = encode(
                motif.letters
            )[asked]
            self.retained[motif.letters] = starts[draws < motif.retained]
            columns.append(starts[draws < motif.retained, None] + asked)
        nodes, speeds = np.tile(root, (len(tree.names), 1)), rng.gamma(6, 1 / 6, count)
        for node in range(len(nodes) - 2, -1, -1):
            constraint, nodes[node] = np.ones(len(root)), nodes[tree.parents[node]]
            for motif, own in zip(planted, columns, strict=True):
                constraint[own] = motif.s.get(node, 1) if isinstance(motif.s, dict) else motif.s
            _mutate_along(nodes[node], constraint, speeds * tree.lengths[node], length, rates, rng)
        self.texts = [decode(row) for row in nodes[tree.leaves]]

    def maf(self):
        """Promoter i starts at 2·i·length on chr1 of the first species."""
        size, blocks = self.length, []
        for at in range(0, len(self.texts[0]), size):
            blocks.append(f"a\nr txupstream {size} gene{at // size}\n")
            for name, text in zip(self.tree.species, self.texts, strict=True):
                blocks.append(
                    f"s {name}.chr1 {2 * at} {size} + {2 * len(text)} {text[at : at + size]}\n"
                )
        return "".join(blocks)

    def retained_starts(self, letters):
        """Those of the motif's retained copies on chr1."""
        starts = self.retained[letters]
        return starts + starts // self.length * self.length


def most_in_common(motif, word):
    """The most bases of a word that a motif asks for too, at any offset on either strand."""
    own, found = masks_of(word), [0]
    for strand in (masks_of(motif), other_strand(masks_of(motif))):
        padded = np.pad(strand, len(own), constant_values=15)
        for window in np.lib.stride_tricks.sliding_window_view(padded, len(own)):
            found.append(np.sum((window & own == own) & (window != 15)))
    return max(found)
