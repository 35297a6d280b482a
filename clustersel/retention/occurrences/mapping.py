"""All that is said of one motif's copies: their rows, their summary and their target genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustersel.jit import Floats, Records
from clustersel.retention.calibrated.evidence import Z_95
from clustersel.retention.occurrences.mixture import Background, fit_mixture
from clustersel.retention.occurrences.places import Links, Places
from clustersel.sequence.intervals import off_line

CALLED = 0.5  # the least posterior of a copy that is called retained, and of a target gene
BINS = 25  # of the distances from the genes' starts

ROW = np.dtype(
    [
        *(("motif", "i4"), ("chrom", "i4"), ("start", "i8"), ("end", "i8"), ("strand", "i4")),
        *(("gene", "i4"), ("distance", "f8"), ("branch_length", "f4"), ("losses", "i4")),
        *(("expected_losses", "f4"), ("retained", "f4")),
    ]
)
"""A row of the table of occurrences. A name is given by its number, which is −1 for none."""

TARGET = np.dtype([("motif", "i4"), ("gene", "i4"), ("copies", "i8"), ("retained", "f8")])


@dataclass(frozen=True)
class MotifMap:
    rows: Records  # of the type ROW, in the order of the genome
    targets: Records  # of the type TARGET, the surest first
    summary: dict[str, Any]  # the numbers of mapped.tsv, and the bins of the distances


def map_motif(
    motif: int,
    width: int,
    copies: Records,
    background: Background,
    places: Places,
    both_strands: bool,
) -> MotifMap:
    """Place the `copies` of the motif with this number, and weigh each one's retention."""
    points, backward = places.on_genome(copies["position"], width)
    order = np.argsort(points, kind="stable")
    copies, points, backward = copies[order], points[order], backward[order]
    mixture, links = (
        fit_mixture(copies, background),
        places.link(points, width, None if both_strands else backward),
    )

    rows, (chroms, starts) = np.zeros(len(copies), ROW), off_line(points)
    placed = chroms < len(places.chroms)
    for name, values in (("chrom", chroms), ("start", starts), ("end", starts + width)):
        rows[name] = np.where(placed, values, -1)
    for name in ("branch_length", "losses", "expected_losses"):
        rows[name] = copies[name]
    rows["expected_losses"] *= background.mean
    rows["motif"], rows["retained"] = motif, mixture.retained
    rows["strand"] = np.where(backward, -copies["strand"], copies["strand"])
    nearest = Links._make(own[np.diff(links.copies, prepend=-1) > 0] for own in links)
    rows["gene"], rows["distance"] = -1, np.nan
    rows["gene"][nearest.copies], rows["distance"][nearest.copies] = (
        nearest.genes,
        nearest.distances,
    )

    called, targets = rows["retained"] >= CALLED, _targets(motif, links, mixture.retained)
    told = called[nearest.copies] & ~np.isnan(nearest.distances) & both_strands
    senses = (rows["strand"][nearest.copies] * (1 - 2 * nearest.minus))[told]
    summary: dict[str, Any] = {"copies": len(rows), "retained_copies": int(called.sum())}
    for name, estimate in (
        ("retained_share", mixture.share),
        ("retained_s", mixture.s),
        ("sense_share", _wilson(np.sum(senses > 0), np.sum(senses != 0))),
    ):
        summary |= zip((name, f"{name}_low", f"{name}_high"), map(float, estimate), strict=True)
    summary |= _sum_up_distances(rows["distance"], called) | {"target_genes": len(targets)}
    return MotifMap(rows, targets, summary)


def _targets(motif: int, links: Links, retained: Floats) -> Records:
    """The genes that are likelier than not to have a retained copy. Copies count as independent."""
    genes, copies = np.divmod(np.unique(links.genes << 32 | links.copies), 1 << 32)
    chances = -np.expm1(np.bincount(genes, np.log1p(-np.minimum(retained[copies], 1 - 1e-12))))
    found = np.flatnonzero(chances >= CALLED)
    found = found[np.argsort(-chances[found], kind="stable")]
    targets = np.zeros(len(found), TARGET)
    targets["motif"], targets["gene"] = motif, found
    targets["copies"], targets["retained"] = np.bincount(genes)[found], chances[found]
    return targets


def _sum_up_distances(distances: Floats, called: Any) -> dict[str, Any]:
    every, own = distances[~np.isnan(distances)], distances[called & ~np.isnan(distances)]
    q1, median, q3 = np.quantile(own, [0.25, 0.5, 0.75]).tolist() if len(own) else [np.nan] * 3
    low, middle, high = (
        np.quantile(every, [0.01, 0.5, 0.99]).tolist() if len(every) else [0, np.nan, 0]
    )
    edges = np.linspace(low, high + 1, BINS + 1)
    return {
        "distance": median,
        "distance_q1": q1,
        "distance_q3": q3,
        "distance_of_all": middle,
        "bin_edges": edges.tolist(),
        "bin_copies": np.histogram(every, BINS, (low, high + 1))[0].tolist(),
        "bin_retained": np.histogram(own, BINS, (low, high + 1))[0].tolist(),
    }


def _wilson(successes: int, n: int) -> tuple[float, float, float]:
    """A share with Wilson's 95% interval."""
    if not n:
        return np.nan, np.nan, np.nan
    centre, scale = successes + Z_95**2 / 2, n + Z_95**2
    margin = Z_95 * np.sqrt(successes * (n - successes) / n + Z_95**2 / 4)
    return successes / n, (centre - margin) / scale, (centre + margin) / scale
