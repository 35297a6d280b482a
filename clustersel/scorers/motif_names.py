"""Finding a matrix in a motif file: by its name, or by its likeness to another."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike
from clustersel.jit import Floats, Ints
from clustersel.scorers.matrix import Matrix, motif_odds
from clustersel.sequence.algebra import combine_rows

Motifs = Mapping[str, Floats | str]

LEAST_SIMILARITY = 0.8
"""Below it, the nearest known motif is not named."""

_SHUFFLES = 499


def pick_matrix(motifs: Motifs, name: str | None, path: PathLike) -> Matrix:
    """The motif that has this name, or has it as a word of its name, in any letter case.

    Without a name, the file must hold one motif.
    """
    fitting = list(motifs)
    if name:
        worded = [own for own in motifs if name.lower() in re.split(r"\s+", own.lower())]
        fitting = [name] if name in motifs else worded
    if len(fitting) == 1:
        return Matrix(motif_odds(motifs[fitting[0]]))
    named = f" named {quote(name)}" if name else ""
    raise InputError(
        f"{path} has {len(fitting) or 'no'} motifs{named}; it has {examples(fitting or motifs)}. "
        "Choose one by its name or ID, with --motif-name or as the name of its --factor."
    )


def nearest_motif(matrix: Matrix, motifs: Motifs) -> tuple[str, float]:
    """The name of the known motif that is most like the matrix, and their similarity.

    Similarity is the correlation of the two matrices' shares of the bases, at the best offset and
    strand. A position that only one of them has counts as having no preference in the other.
    """
    return _KnownMotifs(motifs).nearest(matrix.shares, np.arange(matrix.width)[None])[0]


def name_motifs(matrices: Sequence[Floats], motifs: Motifs, seed: int) -> list[dict[str, Any]]:
    """For each matrix of counts, give the nearest `known_motif`, their `similarity` and `known_p`.

    That P is the chance that the matrix's columns, in a random order, come as near to any of the
    known motifs. So it allows for the number of motifs, and for the matrix's composition.
    """
    known, rows = _KnownMotifs(motifs), []
    for counts in matrices:
        orders = np.tile(np.arange(len(counts)), (1 + _SHUFFLES, 1))
        orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
        (name, similarity), *shuffled = known.nearest(Matrix(motif_odds(counts)).shares, orders)
        as_near = sum(own >= similarity - 1e-6 for _, own in shuffled)
        p = (1 + as_near) / (1 + _SHUFFLES)
        rows.append({"known_motif": name, "similarity": similarity, "known_p": p})
    return rows


class _KnownMotifs:
    """The preferences of some motifs on both strands, each scaled to the length 1."""

    def __init__(self, motifs: Motifs):
        self._names, self._strands = list(motifs), []
        for motif in motifs.values():
            own = _unit(Matrix(motif_odds(motif)).shares)
            self._strands += [own, own[::-1, ::-1]]

    def nearest(self, shares: Floats, orders: Ints) -> list[tuple[str, float]]:
        """The nearest motif and its similarity, for each order of a matrix's columns.

        The known motifs are laid on one line with gaps as wide as the matrix, which slides along.
        """
        width, found = len(shares), []
        gap = np.zeros((width, 4))
        line = np.concatenate([x for strand in self._strands for x in (gap, strand)] + [gap]).T
        ends = np.cumsum([width + len(strand) for strand in self._strands])
        products = [combine_rows(x, np.ascontiguousarray(line)).astype("f4") for x in _unit(shares)]
        for order in orders.tolist():
            sums = sum(products[own][i : i + ends[-1]] for i, own in enumerate(order))
            strand = np.searchsorted(ends, best := np.argmax(sums), "right")
            found.append((self._names[strand // 2], float(np.asarray(sums)[best])))
        return found


def _unit(shares: Floats) -> Floats:
    leaning = shares - 0.25
    return np.asarray(leaning / np.sqrt(np.sum(leaning**2) + 1e-12))
