"""Which promoters of a finished run hold a motif, and in which species."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from clustersel.alignment.stored import StoredAlignment
from clustersel.formats.files import PathLike
from clustersel.formats.motifs import parse_iupac
from clustersel.jit import Flags, Floats, Ints
from clustersel.retention.finished import FinishedScan
from clustersel.sequence.intervals import overlapping
from clustersel.sequence.patterns import MAX_WIDTH, Pattern, index_patterns, locate

_SPAN = 1 << 24


def genes(run: PathLike, motifs: str | Sequence[str]) -> xr.Dataset:
    """Count motifs in each promoter and species of a retention run.

    Args:
        run: The folder of a finished run. Its options for strands and repeats apply.
        motifs: IUPAC strings, or names from the run's `motifs` file.

    Returns:
        `occurrences` by motif, gene and species, for the genes that hold any; and `conservation`,
        the paper's P(the promoter holds the motif in a species | it does in the reference).
    """
    scan = FinishedScan(Path(run))
    known = {pattern.name: pattern for pattern in scan.patterns or []}
    patterns = [
        known.get(text) or Pattern.of_iupac(text, parse_iupac(text, "MOTIF"))
        for text in ([motifs] if isinstance(motifs, str) else motifs)
    ]
    alignment = scan.alignment
    names, _, _ = alignment.loci()
    species = range(len(alignment.rows))
    counts = np.stack(
        [count_in_loci(alignment, leaf, patterns, scan.both_strands) for leaf in species], axis=2
    )
    held, anywhere = counts > 0, counts.any(axis=(0, 2))
    shares = conservation(held, held[:, :, alignment.reference, None])
    return xr.Dataset(
        {
            "occurrences": (("motif", "gene", "species"), counts[:, anywhere]),
            "conservation": (("motif", "species"), shares),
        },
        {
            "motif": [pattern.name for pattern in patterns],
            "gene": np.array(names, object)[anywhere],
            "species": alignment.tree.species,
        },
    )


def conservation(held: Flags, in_reference: Flags) -> Floats:
    """Of the loci (axis 1) that hold a motif in the reference, the share that do in a species."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sum(held & in_reference, axis=1) / in_reference.sum(axis=1))


def count_in_loci(
    alignment: StoredAlignment, leaf: int, patterns: list[Pattern], both_strands: bool
) -> Ints:
    """One species' occurrences, by motif and locus."""
    _, offsets, lengths = alignment.loci()
    ends, widths = offsets + lengths, np.array(list(map(len, patterns)))
    index = index_patterns(patterns, both_strands)
    counts = np.zeros((len(patterns), len(offsets)), np.int32)
    for first in range(0, alignment.positions, _SPAN):
        bases = alignment.read_species(leaf, first, first + _SPAN + MAX_WIDTH)
        starts, motifs = locate(bases, index)
        starts, motifs = first + starts[starts < _SPAN], motifs[starts < _SPAN]
        locus, hit = overlapping(offsets, ends, starts, starts + 1)
        inside = starts[hit] + widths[motifs[hit]] <= ends[locus]
        np.add.at(counts, (motifs[hit[inside]], locus[inside]), 1)
    return counts
