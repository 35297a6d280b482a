"""Rooted trees as arrays in postorder: every node stands before its parent, the root last."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from clustersel.jit import Flags, Floats, Ints


@dataclass(frozen=True)
class Tree:
    names: tuple[str, ...]  # an inner node's may be empty
    parents: Ints  # -1 at the root
    lengths: Floats  # of the branch above each node; 0 at the root

    @property
    def leaves(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.names)), self.parents)

    @property
    def species(self) -> list[str]:
        return [self.names[leaf] for leaf in self.leaves]

    def node_of(self, species: str) -> int:
        return int(self.leaves[self.species.index(species)])

    def descendants(self) -> Flags:
        """A square table, which is true at [a, b] if node b is node a or descends from it."""
        within = np.eye(len(self.names), dtype=bool)
        for child, parent in enumerate(self.parents[:-1]):
            within[parent] |= within[child]
        return within

    def common_ancestor(self, species: Collection[str]) -> int:
        """The youngest node from which all these species descend."""
        return int(np.argmax(self.descendants()[:, list(map(self.node_of, species))].all(axis=1)))

    def prune(self, species: Collection[str]) -> "Tree":
        """The subtree that joins these leaves, with the distances between them unchanged."""
        wanted = {leaf for leaf in self.leaves.tolist() if self.names[leaf] in species}
        names: list[str] = []
        parents: list[int] = []
        lengths: list[float] = []
        children: list[list[int]] = [[] for _ in self.names]  # as nodes of the new tree
        for node, parent in enumerate(self.parents):
            if node in wanted or len(children[node]) > 1:
                for child in children[node]:
                    parents[child] = len(names)
                children[node] = [len(names)]
                names.append(self.names[node])
                parents.append(-1)
                lengths.append(0.0)
            if children[node] and parent >= 0:
                lengths[children[node][0]] += self.lengths[node]
                children[parent] += children[node]
        lengths[-1] = 0.0
        return Tree(tuple(names), np.array(parents), np.array(lengths))

    def distances_from(self, species: str) -> Floats:
        """The length of the path from one leaf to each leaf."""
        distances = np.full(len(self.names), np.nan)
        node = self.node_of(species)
        distances[node] = 0.0
        while (parent := self.parents[node]) >= 0:
            distances[parent] = distances[node] + self.lengths[node]
            node = parent
        for node in np.flatnonzero(np.isnan(distances))[::-1]:
            distances[node] = distances[self.parents[node]] + self.lengths[node]
        return distances[self.leaves]
