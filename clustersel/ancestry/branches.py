"""The branches of a tree, as they are seen from one species.

Hang the tree from that species, the anchor. Each branch then has a near end and a far end. On the
anchor's own lineage the near end is the younger one, so going away from the anchor runs backward
in time. On every other branch it runs forward.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.jit import Flags
from clustersel.sequence.tree import Tree


@dataclass(frozen=True)
class Branch:
    """The branch between two nodes, which are numbered as in the tree."""

    child: int
    parent: int
    backward: bool

    @property
    def near(self) -> int:
        return self.child if self.backward else self.parent

    @property
    def far(self) -> int:
        return self.parent if self.backward else self.child

    @property
    def direction(self) -> str:
        return "backward" if self.backward else "forward"


def hang_from(tree: Tree, anchor: int) -> list[Branch]:
    """List every branch as it is seen from the node `anchor`, going outward.

    So each branch's near end is the anchor or the far end of an earlier branch.
    """
    lineage, parents = [anchor], tree.parents.tolist()
    while parents[lineage[-1]] >= 0:
        lineage.append(parents[lineage[-1]])
    others = sorted(set(range(len(parents))) - set(lineage), reverse=True)
    return [Branch(node, parents[node], node in lineage) for node in [*lineage[:-1], *others]]


def is_polarised(tree: Tree) -> Flags:
    """Whether the direction of a change can be told on the branch above each node.

    It cannot on the two branches of a root that has only two: a gain on one of them and a loss on
    the other leave the same alignment.
    """
    at_root = tree.parents == len(tree.parents) - 1
    return np.asarray((tree.parents >= 0) & ~(at_root & (at_root.sum() < 3)))


def name_branches(tree: Tree) -> list[str]:
    """The name of the branch above each node: its species, or its clade's label in the tree.

    A clade with no label of its own is named after its first and its last species, as `A_B`.
    """
    labels, holds = Counter(tree.names), tree.descendants()[:, tree.leaves]
    species, names = tree.species, []
    for label, held in zip(tree.names, map(np.flatnonzero, holds), strict=True):
        is_name = labels[label] == 1 and any(map(str.isalpha, label))  # and not a support value
        own = len(held) == 1 or is_name
        names.append(label if own else f"{species[held[0]]}_{species[held[-1]]}")
    return names


def choose_branches(tree: Tree, requests: Sequence[str], source: str) -> list[int]:
    """The nodes below the branches that are asked for, each once, in the order of asking.

    A request is a branch's name, `A+B` for the branch above the last common ancestor of some
    species, or `all`. `source` names the tree in messages.
    """
    names, polarised, nodes = name_branches(tree), is_polarised(tree), []
    for request in requests:
        if request == "all":
            nodes += np.flatnonzero(polarised).tolist()
            continue
        if request in names:
            node = names.index(request)
        elif set(members := request.split("+")) <= set(tree.species):
            node = tree.common_ancestor(members)
        else:
            raise InputError(
                f"{source} has no branch {quote(request)}. It has {examples(names[:-1])}. Give a "
                "species, a clade's label, A+B for the branch above two species' ancestor, or all."
            )
        if not polarised[node]:
            raise InputError(
                f"{quote(request)} is at the root of {source}, where a gain on one side cannot be "
                "told from a loss on the other. Add an outgroup to the tree and the alignment."
            )
        nodes.append(node)
    return list(dict.fromkeys(nodes))
