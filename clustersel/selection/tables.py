"""What both methods publish: results.zarr, and the tables that are cut from it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from clustersel.engine.publish import publish
from clustersel.engine.record import provenance
from clustersel.formats.table import format_table
from clustersel.jit import Floats, Ints
from clustersel.scorers.kmer_weights import KmerWeights
from clustersel.selection.paths import Folder
from clustersel.sequence.contexts import OTHER_STRAND, TRIPLETS
from clustersel.sequence.kmers import kmer_names
from clustersel.store.arrays import Store, Variable, Written, variables
from clustersel.store.layouts.selection import (
    SELECTION_TABLES,
    Branches,
    Peaks,
    Samples,
    Selection,
    Substitutions,
)

Columns = dict[Variable, Any]

LEVEL = 0.01  # the P-value below which a site counts as selected, as in the paper
TOP_KMERS = 100


def read_table(results: Store, name: str) -> dict[str, Any]:
    """The columns of a table such as "sites", by their names in its file; none if it is absent."""
    layout, prefix = SELECTION_TABLES[name]
    return results.table(variables(layout), prefix)


def publish_results(folder: Folder, columns: Columns, facts: Mapping[str, Any]) -> Written:
    """Write results.zarr and its tables, from these columns and facts and the earlier stages'."""
    layouts = (*(layout for layout, _ in SELECTION_TABLES.values()), Samples, Branches)
    results, every = folder.results, [v for layout in layouts for v in variables(layout)]
    written = results.copy_from(folder.columns, every) + results.put(columns)
    if results.has(Peaks.SITE):
        sites, statuses = results.read(Selection.SITE), results.read(Selection.STATUS)
        status = dict(zip(sites, statuses, strict=True))
        written += results.put({Peaks.STATUS: [status[site] for site in results.read(Peaks.SITE)]})
    written += results.seal(
        every, {"kind": "selection", **facts} | provenance(folder.path, "results")
    )
    for name in SELECTION_TABLES:
        if table := read_table(results, name):
            written.append(publish(folder.path, f"{name}.tsv", format_table(table)))
        if name == "sites" and table["start"].max() >= 0:
            written.append(publish(folder.path, "sites.bed", format_bed(table)))
    return written


def format_top_kmers(weights: Floats) -> Iterator[str]:
    """The text of kmers.tsv."""
    scorer = KmerWeights(weights)
    codes = scorer.best_kmers(TOP_KMERS)
    return format_table({"kmer": kmer_names(codes, scorer.width), "weight": weights[codes]})


def describe_substitutions(
    sites: Sequence[Any], site: Ints, offsets: Ints, contexts: Ints, changes: Ints, effects: Floats
) -> Columns:
    """The columns of substitutions.tsv.

    `sites` is what `read_places` gives. The other arrays have an entry for each substitution: its
    site, its place in that, the ancestor's context, and so on. A site that has coordinates gets
    its bases on the plus strand.
    """
    names, chroms, starts, mirrors = (column[site] for column in sites)
    positions, minus = np.where(starts < 0, -1, starts + offsets), mirrors >= 0
    positions[minus] = (mirrors - offsets)[minus]
    contexts = np.where(minus, OTHER_STRAND[contexts], contexts)
    letters, ancestral = np.array(list("ACGT"), object), contexts // 5 % 4
    return {
        Substitutions.SITE: names,
        Substitutions.CHROM: chroms,
        Substitutions.POSITION: positions,
        Substitutions.OFFSET: offsets,
        Substitutions.ANCESTRAL: letters[ancestral],
        Substitutions.DERIVED: letters[ancestral ^ changes],
        Substitutions.CONTEXT: np.array(TRIPLETS, object)[contexts],
        Substitutions.EFFECT: effects,
    }


def read_places(results: Store) -> list[Any]:
    """Read four arrays: the sites' names, chromosomes, starts and last positions.

    The last position is given only for a site on the minus strand, and is −1 for the others.
    """
    places = results.table(
        [Selection.SITE, Selection.CHROM, Selection.START, Selection.END, Selection.STRAND]
    )
    mirrors = np.where(places.get("strand", "+") == "-", places["end"] - 1, -1)
    return [places["site"], places["chrom"], places["start"], mirrors]


def format_bed(sites: Mapping[str, Any]) -> Iterator[str]:
    """Yield the text of sites.bed, for the sites that have coordinates and a P.

    The score is 100 times −log10 P, up to BED's 1000.
    """
    shown = np.flatnonzero((sites["start"] >= 0) & ~np.isnan(sites["p"]))
    shown = shown[np.lexsort((sites["start"][shown], sites["chrom"][shown].astype(str)))]
    columns = {name: sites[name][shown] for name in ("chrom", "start", "end")}
    columns["name"] = ["_".join(name.split()) for name in sites["site"][shown]]
    columns["score"] = np.minimum(np.round(-100 * np.log10(sites["p"][shown])), 1000).astype(int)
    return format_table(columns | {"strand": np.full(len(shown), b".")}, header=False)
