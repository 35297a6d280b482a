"""Finding a matrix in a motif file: by its name, or by its likeness to another."""

import re
from collections.abc import Mapping

import numpy as np

from clustersel.errors import InputError, examples, quote
from clustersel.formats.files import PathLike
from clustersel.jit import Floats
from clustersel.scorers.matrix import Matrix, motif_odds

Motifs = Mapping[str, Floats | str]

LEAST_SIMILARITY = 0.8
"""Below it, the nearest known motif is not named."""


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
    own, similarities = matrix.shares - 0.25, {}
    for name, motif in motifs.items():
        other = Matrix(motif_odds(motif)).shares - 0.25
        products = np.einsum("ib,sjb->sij", own, np.array([other, other[::-1, ::-1]]))
        shifts = np.subtract.outer(np.arange(len(own)), np.arange(len(other))).ravel() + len(other)
        best = max(np.bincount(shifts, strand.ravel()).max() for strand in products)
        similarities[name] = float(best / np.sqrt(np.sum(own**2) * np.sum(other**2) + 1e-12))
    nearest = max(similarities, key=similarities.__getitem__)
    return nearest, similarities[nearest]
