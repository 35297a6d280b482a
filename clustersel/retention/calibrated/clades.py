"""The clades for which a scan gives s too."""

import re
from collections.abc import Sequence

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.sequence.tree import Tree

MAX_CLADES = 50


def choose_clades(tree: Tree, requests: Sequence[str]) -> dict[str, int]:
    """The top node of each clade, by its name. A request is "A,B" or "NAME=A,B" for the smallest
    clade that holds those species, or "all" for the largest clades with at most half the
    species."""
    if not requests:
        return {}
    holds, species = tree.descendants()[:, tree.leaves], tree.species
    sizes = holds.sum(axis=1)
    nodes: dict[str, int] = {}
    for request in requests:
        if request == "all":
            most = max(len(species) // 2, 2)
            for node in np.flatnonzero(
                (sizes > 1) & (sizes <= most) & (sizes[tree.parents] > most)
            ):
                first, *_, last = np.flatnonzero(holds[node])
                nodes[f"{species[first]}_{species[last]}"] = int(node)
            continue
        name, _, listed = request.rpartition("=")
        members = [member.strip() for member in listed.split(",")]
        if len(set(members)) < 2 or not set(members) <= set(species):
            raise InputError(
                f'--clade {quote(request)}: give two species or more, like "name=A,B", from '
                f"{examples(species)}."
            )
        nodes[name or "_".join(members)] = tree.common_ancestor(members)
    if len(nodes) > MAX_CLADES:
        raise InputError(f"That is {len(nodes)} clades, and the limit is {MAX_CLADES}. Name fewer.")
    return {re.sub(r"[^\w.-]", "_", name): node for name, node in nodes.items()}
