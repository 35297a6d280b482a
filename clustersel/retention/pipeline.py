"""A retention run, from alignment files or a store to results.zarr and motifs.tsv."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from clustersel.alignment.divergent import second_copies
from clustersel.alignment.ingest import Request, build_store
from clustersel.alignment.stored import StoredAlignment, open_alignment
from clustersel.ancestry.history import rebuild
from clustersel.ancestry.substitution_rate import survey
from clustersel.ancestry.tree_check import settle_tree
from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.engine.run import Run
from clustersel.errors import InputError, require_choice, require_range
from clustersel.formats.files import PathLike
from clustersel.formats.motifs import read_patterns
from clustersel.formats.newick import read_tree
from clustersel.retention import assembly, paper
from clustersel.retention.calibrated import Scan, find_copies, run_scan
from clustersel.retention.catalogue import Catalogue, Composites, Kmers
from clustersel.retention.clades import choose_clades
from clustersel.retention.paper_patterns import scan_patterns
from clustersel.retention.results import write_estimates, write_results
from clustersel.sequence.bases import REPEAT
from clustersel.sequence.kmers import MAX_K
from clustersel.store.arrays import Store

log = logging.getLogger("clustersel")

_CASE_SAMPLE = 1 << 24  # positions, in which a soft-masked genome has some lower case
_PRODUCTS = (
    "alignment.zarr",
    "results.zarr",
    "motifs.tsv",
    "report.html",
    "assembled.tsv",
    "assembled.meme",
)


def run_retention(
    alignment: PathLike | Sequence[PathLike],
    *,
    output: PathLike,
    tree: PathLike | None = None,
    method: Literal["calibrated", "paper"] = "calibrated",
    k: int = 10,
    motifs: PathLike | None = None,
    threshold: float = 0.85,
    species: Sequence[str] | None = None,
    reference: str | None = None,
    genes: PathLike | None = None,
    upstream: int | None = None,
    regions: PathLike | None = None,
    chrom_aliases: PathLike | None = None,
    rate: float | None = None,
    mask_repeats: bool = False,
    both_strands: bool = False,
    clades: Sequence[str] = (),
    assemble: bool = True,
    seed: int = 0,
    gap_filter: Literal["pair", "all"] = "pair",
    **execution: Unpack[Execution],
) -> Store:
    """Estimate the retention coefficient s of every k-mer, or of given motifs (Chen et al. 2013).

    `species`, `reference`, `genes`, `upstream`, `regions` and `chrom_aliases` are as in `ingest`.

    Args:
        alignment: MAF files, or one store from `ingest`.
        output: The run folder. An interrupted run there is resumed.
        tree: A Newick file with branch lengths. A store has its own, which this replaces.
        method: "calibrated" counts losses on the tree; "paper" is the published estimator.
        k: The motifs' length, from 4 to 12.
        motifs: IUPAC strings, or JASPAR, MEME or TRANSFAC matrices, to scan in place of k-mers.
        threshold: A matrix holds the words that score this share of the way from worst to best.
        rate: Substitutions for each unit of branch length. The default is by parsimony.
        mask_repeats: Leave out the positions that are lower case in the reference.
        both_strands: Pool each motif with its reverse complement. Not for "paper".
        clades: Give s within these too: "A,B" or "NAME=A,B", or "all". Not for "paper".
        assemble: Join the best k-mers into motifs, and test those on held-out regions.
        seed: Fixes the ancestors that are drawn, and the decoys.
        gap_filter: For "paper": a segment must be 90% aligned in the "pair", or in "all" species.

    Returns:
        results.zarr, along the dimension `motif`.
    """
    require_choice("--method", method, ["calibrated", "paper"])
    require_choice("--gap-filter", gap_filter, ["pair", "all"])
    require_range("-k", k, 4, MAX_K)
    require_range("--threshold", threshold, 0.6, 1)
    require_range("--seed", seed, 0, 2**62)
    if rate is not None:
        require_range("--rate", rate, 1e-9, 1e6)
    if method == "paper" and (both_strands or clades):
        raise InputError("--both-strands and --clade are for the default method. Leave them out.")
    if method != "paper" and gap_filter != "pair":
        raise InputError("--gap-filter is for --method paper. Leave it out.")
    request = Request.of(
        alignment, tree, species, reference, genes, upstream, regions, chrom_aliases
    )
    clades = [clades] if isinstance(clades, str) else list(clades)
    parameters: dict[str, Any] = {"method": method, "k": k, "threshold": threshold, "rate": rate}
    parameters |= {"mask_repeats": mask_repeats, "both_strands": both_strands, "clades": clades}
    parameters |= {"assemble": assemble, "seed": seed, "gap_filter": gap_filter}
    with open_run(
        output,
        "retention",
        parameters=parameters | request.parameters,
        inputs=request.inputs | {"motifs": Path(motifs) if motifs else None},
        products=_PRODUCTS,
        execution=execution,
    ) as run:
        patterns = read_patterns(motifs, threshold) if motifs else None
        catalogue: Catalogue = Kmers(k, both_strands)
        if patterns:
            catalogue = Composites.with_decoys(patterns, both_strands, seed)
        stored = _load_alignment(run, request, mask_repeats)
        if both_strands:
            stored = replace(
                stored, hidden=second_copies(stored.store, int(catalogue.widths().min()))
            )
        work, results = Store(run.work), Store(run.folder / "results.zarr")
        settled = settle_tree(stored.sample(), stored.tree, str(tree or request.files[0]))
        if rate and settled is not stored.tree:
            raise InputError("--rate is in the units of the tree's own lengths. Leave it out.")
        stored = replace(stored, tree=settled)
        masks = choose_clades(stored.tree, clades)
        _warn_of_idle_options(stored, bool(clades) and not masks)
        surveyed = survey(run, stored, work, rate, sample=method != "paper")
        if method == "paper":
            setting = paper.prepare(run, stored, work, results, surveyed, gap_filter == "all")
            if patterns:
                scan_patterns(run, setting, results, patterns)
            else:
                paper.scan_kmers(run, setting, results, k)
        else:
            history = rebuild(run, stored, work, surveyed.rate, seed)
            own = Store(run.work / "whole")
            whole = Scan(history, catalogue, stored.tree.parents >= 0, own, copies=own)
            parts = {
                name: replace(
                    whole, counted=mask, store=Store(run.work / f"clade{i}"), label=f"-clade{i}"
                )
                for i, (name, mask) in enumerate(masks.items(), 1)
            }
            find_copies(run, whole)
            for scan in (whole, *parts.values()):
                run_scan(run, scan)
            run.step("estimates", partial(write_estimates, whole, parts, results))
            if assemble and isinstance(catalogue, Kmers):
                assembly.assemble(run, whole, catalogue, results, seed)
        run.step("results", partial(write_results, run, stored, catalogue, results, surveyed))
    return results


def _warn_of_idle_options(alignment: StoredAlignment, without_clades: bool) -> None:
    if without_clades:
        log.warning("--clade all finds no clade in a tree of %d species.", len(alignment.rows))
    if alignment.mask_repeats:
        unmasked = replace(alignment, mask_repeats=False)
        if not np.any(unmasked.read_species(alignment.reference, 0, _CASE_SAMPLE) & REPEAT):
            log.warning("--mask-repeats has nothing to mask: the reference has no lower case.")


def _load_alignment(run: Run, request: Request, mask_repeats: bool) -> StoredAlignment:
    if not any(path.is_dir() for path in request.files):
        store = Store(run.folder / "alignment.zarr")
        build_store(run, store, request.plan)
        return open_alignment(store, mask_repeats=mask_repeats)
    if len(request.files) > 1 or request.genes or request.regions:
        raise InputError(
            f"{request.files[0]} is a store, whose regions are fixed. Give it alone, without "
            "--genes or --regions."
        )
    tree = read_tree(request.tree) if request.tree else None
    return open_alignment(
        Store(request.files[0]), request.species, request.reference, tree, mask_repeats
    )
