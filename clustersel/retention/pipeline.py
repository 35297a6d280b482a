"""A retention run, from alignment files or a store to results.zarr and motifs.tsv."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from clustersel.alignment.ingest import build_store, plan_ingest
from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.engine.cluster import Execution
from clustersel.engine.run import Run, open_run
from clustersel.errors import InputError, require_choice, require_range
from clustersel.formats.files import PathLike, as_paths
from clustersel.formats.newick import format_newick, read_tree
from clustersel.formats.table import format_table
from clustersel.retention import paper
from clustersel.sequence.kmers import MAX_K, kmer_names
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import SPECIES, PaperRetention, Retention, variables

if TYPE_CHECKING:
    import xarray as xr

_NAMES_AT_ONCE = 1 << 20


def run_retention(
    alignment: PathLike | Sequence[PathLike],
    *,
    output: PathLike,
    method: Literal["paper"],
    tree: PathLike | None = None,
    k: int = 10,
    species: Sequence[str] | None = None,
    reference: str | None = None,
    rate: float | None = None,
    gap_filter: Literal["pair", "all"] = "pair",
    **execution: Unpack[Execution],
) -> "xr.Dataset":
    """Estimate the retention coefficient s of every k-mer (Chen et al. 2013).

    Args:
        alignment: MAF files, or one store from `ingest`.
        output: The run folder. An interrupted run there is resumed.
        method: "paper" is the published birth-death estimator.
        tree: A Newick file with branch lengths. A store has its own, which this replaces.
        k: The motifs' length, from 4 to 12.
        species: The species to use. The default is all that are aligned.
        reference: The species that the others are compared with. The default is the first row's.
        rate: The substitution rate λ. The default is estimated by parsimony.
        gap_filter: A segment must be 90% aligned in the "pair" compared, or in "all" species.

    Returns:
        results.zarr, along the dimension `motif`.
    """
    require_choice("--method", method, ["paper"])
    require_choice("--gap-filter", gap_filter, ["pair", "all"])
    require_range("-k", k, 4, MAX_K)
    if rate is not None:
        require_range("--rate", rate, 1e-9, 1e6)
    files, tree_path = as_paths(alignment), None if tree is None else Path(tree)
    with open_run(
        output,
        "retention",
        parameters={
            "method": method,
            "k": k,
            "species": species and sorted(species),
            "reference": reference,
            "rate": rate,
            "gap_filter": gap_filter,
        },
        inputs={"alignment": files, "tree": tree_path},
        products=["alignment.zarr", "results.zarr", "motifs.tsv"],
        execution=execution,
    ) as run:
        stored = _load_alignment(run, files, tree_path, species, reference)
        results = Store(run.folder / "results.zarr")
        found = paper.scan(run, stored, Store(run.work), results, k, rate, gap_filter == "all")
        run.step("results", partial(_finish, run, stored, results, k, found))
    return results.dataset()


def _load_alignment(
    run: Run,
    files: list[Path],
    tree: Path | None,
    species: Sequence[str] | None,
    reference: str | None,
) -> StoredAlignment:
    if any(path.is_dir() for path in files):
        if len(files) > 1:
            raise InputError("Give one alignment store, or alignment files, but not a mixture.")
        store = Store(files[0].absolute())
        return open_alignment(store, species, reference, read_tree(tree) if tree else None)
    if tree is None:
        raise InputError(f"{files[0]} needs the tree of its species. Give --tree.")
    store = Store(run.folder / "alignment.zarr")
    build_store(run, store, lambda: plan_ingest(files, tree, species, reference))
    return open_alignment(store)


def _finish(
    run: Run, alignment: StoredAlignment, results: Store, k: int, found: dict[str, Any]
) -> Written:
    s, occurrences = results.read(Retention.S), results.read(Retention.OCCURRENCES)
    order = np.lexsort((-occurrences, -s))  # NaN comes last, and ties stay alphabetical
    rank = np.empty(len(s), np.int64)
    rank[order] = np.arange(1, len(s) + 1)
    rank[np.isnan(s)] = -1

    step = min(_NAMES_AT_ONCE, len(s))
    written = results.declare(Retention.MOTIF, s.shape, (step,))
    for start in range(0, len(s), step):
        names = np.array(kmer_names(np.arange(start, start + step), k), object)
        written += results.write(Retention.MOTIF, names, start)
    written += results.put({Retention.RANK: rank, SPECIES: alignment.tree.species})

    def table() -> Iterator[str]:
        for start in range(0, len(s), step):
            codes = order[start : start + step]
            columns = {"rank": rank[codes], "s": s[codes], "occurrences": occurrences[codes]}
            yield from format_table({"motif": kmer_names(codes, k), **columns}, header=start == 0)

    attributes = {
        "kind": "retention",
        "reference": alignment.tree.species[alignment.reference],
        "tree": format_newick(alignment.tree),
    }
    layout = [SPECIES, *variables(Retention), *variables(PaperRetention)]
    written += results.seal(layout, attributes | found | run.provenance())
    return written + run.publish("motifs.tsv", table())
