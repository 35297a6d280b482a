"""A selection run, from peaks or pairs of sequences to results.zarr and sites.tsv."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

import numpy as np

from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.formats.files import PathLike, from_arguments
from clustersel.selection import models
from clustersel.selection.branches import save_branches
from clustersel.selection.folder import PRODUCTS, Folder
from clustersel.selection.from_peaks import prepare_peaks
from clustersel.selection.pairs import coordinates_in_names, read_pairs
from clustersel.selection.results import write_results
from clustersel.selection.settings import Inputs, Settings, check
from clustersel.selection.testing import run_tests
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts import Selection


def run_selection(
    *,
    output: PathLike,
    peaks: PathLike | Sequence[PathLike] = (),
    genome: PathLike | None = None,
    alignment: PathLike | Sequence[PathLike] = (),
    focal: str | None = None,
    sister: str | None = None,
    outgroup: str | None = None,
    sister_genome: PathLike | None = None,
    outgroup_genome: PathLike | None = None,
    sister_peaks: PathLike | Sequence[PathLike] = (),
    outgroup_peaks: PathLike | Sequence[PathLike] = (),
    sister_chain: PathLike | None = None,
    outgroup_chain: PathLike | None = None,
    ancestors: PathLike | None = None,
    derived: PathLike | None = None,
    positives: PathLike | None = None,
    negatives: PathLike | None = None,
    model: PathLike | None = None,
    weights: PathLike | None = None,
    method: Literal["calibrated", "paper"] = "calibrated",
    tail: Literal["upper", "lower"] = "upper",
    draws: int = 10_000,
    max_draws: int = 10_000_000,
    seed: int = 0,
    ascertainment: Literal["present", "absent", "none"] = "present",
    exclude_cpg: bool = False,
    exclude_adjacent: bool = False,
    transition_ratio: float | None = None,
    sister_control: bool = False,
    regimes: bool = False,
    kernel: str = "wgkm",
    l: int = 10,
    k: int = 7,
    d: int = 3,
    c: float = 1.0,
    positive_weight: float = 1.0,
    one_strand: bool = False,
    **execution: Unpack[Execution],
) -> Store:
    """Test whether each site's substitutions changed its affinity more than chance would.

    Give `peaks`, `genome`, `alignment`, `focal`, `sister` and `outgroup`; or give `ancestors` and
    `derived`. `kernel` and the arguments after it are those of `train`.

    Args:
        output: The run folder. An interrupted run there is resumed.
        peaks: BED, narrowPeak or broadPeak files, one for each sample.
        genome: The focal species' genome, as FASTA or 2bit.
        alignment: MAF files, or pairwise axt or chain files from the focal species.
        focal: The species of the peaks, as the alignment names it.
        sister: Its closest relative in the alignment.
        outgroup: A more distant one.
        sister_genome: The sister's genome, for an alignment given as chains.
        outgroup_genome: The outgroup's.
        sister_peaks: The sister's peaks. With the outgroup's, they class each site.
        outgroup_peaks: The outgroup's peaks.
        sister_chain: Lifts the sister's peaks to the focal genome, if they are not on it.
        outgroup_chain: Lifts the outgroup's.
        ancestors: A FASTA file of the sites' ancestral sequences.
        derived: A FASTA file of their present sequences, with the same names and lengths.
        positives: Bound sequences to train on. The default is the sites.
        negatives: Unbound ones. The default is matched in the genome, or else shuffled.
        model: A trained model, as a store or LS-GKM's text. Only for `method="paper"`.
        weights: A table of k-mer weights, in place of `model`.
        method: "calibrated" adds cross-fitting, context and ascertainment to the "paper"'s test.
        tail: Whether `p` and `q` are for a gain ("upper") or a loss ("lower") of affinity.
        draws: Random sets of substitutions for each site.
        max_draws: The most for a site whose P is near the floor of its draws.
        seed: Fixes the negatives, the folds and, with a site's name, that site's draws.
        ascertainment: The sites were chosen because binding is "present" in the derived sequence,
            because it is "absent" there, or in another species ("none").
        exclude_cpg: Leave out substitutions that break or make a CpG.
        exclude_adjacent: Leave out substitutions that are next to another.
        transition_ratio: Draw a transition this many times as often as each transversion.
        sister_control: Run the same test on the sister's branch too.
        regimes: Test for stabilising and directional selection by likelihood too.

    Returns:
        results.zarr, along the dimension `site`.
    """
    given = locals()
    inputs, settings = from_arguments(Inputs, given), from_arguments(Settings, given)
    check(inputs, settings)
    with open_run(
        output,
        "selection",
        parameters=vars(settings),
        inputs=vars(inputs),
        products=PRODUCTS,
        execution=execution,
    ) as run:
        folder, trains = Folder(run.folder), not (model or weights)
        if not trains:
            run.step("weights", partial(models.load_weights, run, folder, inputs))
        if inputs.ancestors and inputs.derived:
            pair = inputs.ancestors, inputs.derived
            run.step("sites", partial(_prepare_pairs, folder, inputs, settings, *pair, trains))
        else:
            prepare_peaks(run, folder, inputs, settings)
        if trains:
            models.train_weights(run, folder, settings)
        parts = run_tests(run, folder, settings)
        run.step("results", partial(write_results, run, folder, settings, parts))
    return folder.results


def _prepare_pairs(
    folder: Folder, inputs: Inputs, settings: Settings, ancestors: Path, derived: Path, trains: bool
) -> Written:
    pairs = read_pairs(ancestors, derived)
    sites = pairs.derived
    place = zip(
        (Selection.CHROM, Selection.START, Selection.END), coordinates_in_names(sites), strict=True
    )
    written = folder.results.put({Selection.SITE: sites.names, **dict(place)})
    if trains:
        written += models.save_training_set(folder, inputs, settings, sites, str(derived))
    return written + save_branches(folder, settings, [pairs], np.full(len(sites), "", object))
