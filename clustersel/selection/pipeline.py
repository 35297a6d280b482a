"""A selection run, from pairs of sequences to results.zarr and sites.tsv."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from clustersel.engine.cluster import Execution
from clustersel.engine.run import Run, open_run
from clustersel.errors import InputError, require_choice, require_range
from clustersel.formats.files import PathLike
from clustersel.formats.table import format_table
from clustersel.formats.weight_table import read_weights
from clustersel.gkm.model import read_model
from clustersel.selection.draws import site_keys
from clustersel.selection.null import FIELDS, compare_with_null
from clustersel.selection.sites import read_pairs
from clustersel.sequence.kmers import kmer_length
from clustersel.sequence.statistics import benjamini_hochberg
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Selection, SelectionWork, Weights, variables

if TYPE_CHECKING:
    import xarray as xr

_SITES_PER_TASK = 1024


def run_selection(
    *,
    ancestors: PathLike,
    derived: PathLike,
    output: PathLike,
    method: Literal["paper"],
    model: PathLike | None = None,
    weights: PathLike | None = None,
    tail: Literal["upper", "lower"] = "upper",
    draws: int = 10_000,
    max_draws: int = 10_000_000,
    seed: int = 0,
    **execution: Unpack[Execution],
) -> "xr.Dataset":
    """Test whether each site's substitutions changed its affinity more than chance would.

    Args:
        ancestors: A FASTA file of the sites' ancestral sequences.
        derived: A FASTA file of their present sequences, with the same names and lengths.
        output: The run folder. An interrupted run there is resumed.
        method: "paper" is the test of Liu and Robinson-Rechavi (2020), as their text gives it.
        model: An LS-GKM model file.
        weights: A table of k-mer weights, in place of `model`.
        tail: Whether `p` and `q` are for a gain ("upper") or a loss ("lower") of affinity.
        draws: Random sets of substitutions for each site.
        max_draws: The most for a site whose P is near the floor of its draws.
        seed: With a site's name, it fixes that site's draws.

    Returns:
        results.zarr, along the dimension `site`.
    """
    require_choice("--method", method, ["paper"])
    require_choice("--tail", tail, ["upper", "lower"])
    require_range("--draws", draws, 1, 10**9)
    require_range("--max-draws", max_draws, 1, 10**9)
    if (model is None) == (weights is None):
        raise InputError("Give either --model or --weights.")
    files = {"ancestors": ancestors, "derived": derived, "model": model, "weights": weights}
    with open_run(
        output,
        "selection",
        parameters={
            "method": method,
            "tail": tail,
            "draws": draws,
            "max_draws": max_draws,
            "seed": seed,
        },
        inputs={name: Path(path) for name, path in files.items() if path is not None},
        products=["weights.zarr", "results.zarr", "sites.tsv"],
        execution=execution,
    ) as run:
        table, results = Store(run.folder / "weights.zarr"), Store(run.folder / "results.zarr")
        work = Store(run.work)
        run.step("weights", partial(_store_weights, run, table, model, weights))
        l = kmer_length(table.shape(Weights.WEIGHT)[0])
        run.step("sites", partial(_store_sites, work, results, ancestors, derived, l, seed))
        test = partial(_test_sites, work, table, draws, max_draws)
        run.stage("test", test, range(0, results.shape(Selection.SITE)[0], _SITES_PER_TASK))
        run.step("results", partial(_finish, run, work, results, tail))
    return results.dataset()


def _store_weights(
    run: Run, table: Store, model: PathLike | None, weights: PathLike | None
) -> Written:
    values = read_weights(weights) if weights is not None else read_model(model or "").weights()
    written = table.put({Weights.WEIGHT: values})
    return written + table.seal(variables(Weights), {"kind": "weights"} | run.provenance())


def _store_sites(
    work: Store, results: Store, ancestors: PathLike, derived: PathLike, l: int, seed: int
) -> Written:
    sites = read_pairs(ancestors, derived)
    status, substitutions = sites.classify(l)
    shape = len(status), len(FIELDS)
    return (
        work.declare(SelectionWork.TESTS, shape, (_SITES_PER_TASK, len(FIELDS)))
        + work.put(
            {
                SelectionWork.ANCESTOR: sites.ancestors.bases,
                SelectionWork.DERIVED: sites.derived.bases,
                SelectionWork.OFFSETS: sites.derived.offsets,
                SelectionWork.KEYS: site_keys(seed, sites.derived.names),
                SelectionWork.TESTED: np.array(status) == "tested",
            }
        )
        + results.put(
            {
                Selection.SITE: sites.derived.names,
                Selection.CHROM: sites.chroms,
                Selection.START: sites.starts,
                Selection.END: sites.ends,
                Selection.STATUS: status,
                Selection.SUBSTITUTIONS: substitutions,
            }
        )
    )


def _test_sites(work: Store, table: Store, draws: int, max_draws: int, first: int) -> Written:
    sites = slice(first, first + _SITES_PER_TASK)
    offsets = work.read(SelectionWork.OFFSETS, slice(first, sites.stop + 1))
    bases = slice(offsets[0], offsets[-1])
    weights = table.read(Weights.WEIGHT)
    found = compare_with_null(
        work.read(SelectionWork.ANCESTOR, bases),
        work.read(SelectionWork.DERIVED, bases),
        offsets - offsets[0],
        work.read(SelectionWork.TESTED, sites),
        work.read(SelectionWork.KEYS, sites),
        weights,
        kmer_length(len(weights)),
        draws,
        max_draws,
    )
    return work.write(SelectionWork.TESTS, found, first, 0)


def _finish(run: Run, work: Store, results: Store, tail: str) -> Written:
    found = dict(zip(FIELDS, work.read(SelectionWork.TESTS).T, strict=True))
    found["p"] = found[f"p_{tail}"]
    found["q"] = benjamini_hochberg(found["p"])
    unscored = np.isin(results.read(Selection.STATUS), ["too_short", "unknown_bases"])
    found["delta_svm"][unscored] = np.nan
    layout = variables(Selection)
    written = results.put({v: found[v.name] for v in layout if v.name in found})
    written += results.seal(layout, {"kind": "selection"} | run.provenance())
    return written + run.publish(
        "sites.tsv", format_table({v.name: results.read(v) for v in layout})
    )
