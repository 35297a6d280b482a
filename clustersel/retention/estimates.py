"""The estimates of a scan, as its stage "fit" leaves them: a file for each scope and block.

Scope 0 is the whole tree, and each clade is one more.
"""

from pathlib import Path

import numpy as np

from clustersel.jit import Floats
from clustersel.store.frames import Frames

BLOCK = 4**8  # motifs that one task sums or fits


def blocks_of(n_motifs: int) -> list[slice]:
    return [slice(at, min(at + BLOCK, n_motifs)) for at in range(0, n_motifs, BLOCK)]


def block_name(scope: int, block: slice) -> str:
    return f"{scope}.{block.start // BLOCK}"


def read_estimates(folder: Path, name: str, n_motifs: int, scope: int = 0) -> Floats:
    """One column, such as "s", for the first `n_motifs` of a catalogue."""
    blocks = (Frames(folder / block_name(scope, block))[name] for block in blocks_of(n_motifs))
    return np.concatenate(list(blocks))[:n_motifs]
