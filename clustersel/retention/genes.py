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
from clustersel.sequence.bases import STATE, UNALIGNED, UNKNOWN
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
        the paper's P(the promoter holds the motif in a species | it does in the reference), among
        the promoters where the species is aligned at a copy.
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
    anywhere = counts.any(axis=(0, 2))
    shares = np.column_stack(
        [
            conservation(
                alignment,
                leaf,
                patterns,
                scan.both_strands,
                counts[..., leaf] > 0,
                counts[..., alignment.reference] > 0,
            )
            for leaf in species
        ]
    )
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


def conservation(
    alignment: StoredAlignment,
    leaf: int,
    patterns: list[Pattern],
    both_strands: bool,
    held: Flags,
    in_reference: Flags,
) -> Floats:
    """Of the loci that hold each motif in the reference, the share that hold it in one species.

    `held` and `in_reference` say which do, by motif and locus. A locus counts as lost only if the
    species is aligned at one of the reference's copies; otherwise nothing is known of it.
    """
    aligned = count_in_loci(alignment, alignment.reference, patterns, both_strands, leaf) > 0
    kept = held & in_reference
    with np.errstate(invalid="ignore"):
        return np.asarray(kept.sum(axis=1) / np.sum(kept | aligned, axis=1))


def count_in_loci(
    alignment: StoredAlignment,
    leaf: int,
    patterns: list[Pattern],
    both_strands: bool,
    aligned_in: int | None = None,
) -> Ints:
    """One species' occurrences, by motif and locus; or only those `aligned_in` another."""
    _, offsets, lengths = alignment.loci()
    ends, widths = offsets + lengths, np.array(list(map(len, patterns)))
    index = index_patterns(patterns, both_strands)
    counts = np.zeros((len(patterns), len(offsets)), np.int32)
    for first in range(0, alignment.positions, _SPAN):
        bases = alignment.read_species(leaf, first, first + _SPAN + MAX_WIDTH)
        if aligned_in is not None:
            other = alignment.read_species(aligned_in, first, first + _SPAN + MAX_WIDTH) & STATE
            bases = np.where((other == UNALIGNED) | (other == UNKNOWN), np.uint8(UNKNOWN), bases)
        starts, motifs = locate(bases, index)
        starts, motifs = first + starts[starts < _SPAN], motifs[starts < _SPAN]
        locus, hit = overlapping(offsets, ends, starts, starts + 1)
        inside = starts[hit] + widths[motifs[hit]] <= ends[locus]
        np.add.at(counts, (motifs[hit[inside]], locus[inside]), 1)
    return counts
