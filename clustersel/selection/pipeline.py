"""A selection run, from peaks or pairs of sequences to results.zarr and the tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Unpack

from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.engine.record import RECORD, Record
from clustersel.errors import InputError
from clustersel.formats.files import PathLike, from_arguments
from clustersel.scorers.function import ScoringFunction, name_of
from clustersel.selection.calibrated.stages import run_calibrated
from clustersel.selection.paper.stages import run_paper
from clustersel.selection.paths import CALIBRATED_PRODUCTS, PRODUCTS, Folder
from clustersel.selection.settings import (
    DRAWS,
    MAX_DRAWS,
    Factors,
    Inputs,
    Settings,
    check,
    parse_factors,
)
from clustersel.store.arrays import Store


def run_selection(
    *,
    output: PathLike,
    peaks: PathLike | Sequence[PathLike] = (),
    factors: Factors = (),
    peak_width: int | None = None,
    genome: PathLike | None = None,
    alignment: PathLike | Sequence[PathLike] = (),
    chrom_aliases: PathLike | None = None,
    focal: str | None = None,
    sister: str | None = None,
    outgroup: str | None = None,
    tree: PathLike | None = None,
    branches: str | Sequence[str] | None = None,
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
    motif: PathLike | None = None,
    motif_name: str | None = None,
    effects: PathLike | None = None,
    scorer: ScoringFunction | None = None,
    motif_db: PathLike | None = None,
    min_roc_area: float | None = None,
    method: Literal["calibrated", "paper"] = "calibrated",
    tail: Literal["upper", "lower"] = "upper",
    draws: int = DRAWS,
    max_draws: int = MAX_DRAWS,
    seed: int = 0,
    ascertainment: Literal["present", "none"] = "present",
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

    Give `peaks` or `factors`, with `genome`, `alignment` and `focal`, and either `tree` or `sister`
    and `outgroup`. Or give `ancestors` and `derived`. Affinity comes from one of `motif`, `model`,
    `weights`, `effects` and `scorer`; without any, it is learned from the sites. `kernel` and the
    arguments after it are those of `train`.

    Args:
        output: The run folder. An interrupted run there is resumed.
        peaks: BED, narrowPeak or broadPeak files of one factor, one for each sample.
        factors: In place of `peaks`, each of several factors' name and its files.
        peak_width: Make every peak this wide, around its summit or else its middle.
        genome: The focal species' genome, as FASTA or 2bit.
        alignment: MAF files, or pairwise axt or chain files from the focal species.
        chrom_aliases: UCSC's chromAlias file or NCBI's assembly report, where the inputs name the
            focal genome's chromosomes differently. Results use the names of the first peaks.
        focal: The species of the peaks, as the alignment names it.
        sister: Its closest relative in the alignment.
        outgroup: A more distant one.
        tree: In place of those two, a rooted Newick tree of the species to use.
        branches: The branches of `tree` to test besides the focal one: "all", or species, clades'
            labels, or "A+B" for the branch above the last common ancestor of A and B.
        sister_genome: The sister's genome, for an alignment given as chains.
        outgroup_genome: The outgroup's.
        sister_peaks: The sister's peaks. With the outgroup's, they class each site.
        outgroup_peaks: The outgroup's peaks.
        sister_chain: Lifts the sister's peaks to the focal genome, if they are not on it.
        outgroup_chain: Lifts the outgroup's.
        ancestors: A FASTA file of the sites' ancestral sequences.
        derived: A FASTA file of their present sequences, with the same names and lengths.
        positives: Bound sequences to learn from. The default is the sites.
        negatives: Unbound ones. The default is matched in the genome, or else shuffled.
        model: A trained gkm-SVM, as a store or LS-GKM's text.
        weights: A table of k-mer weights.
        motif: A file of matrices. Each of `factors` takes the one that has its name.
        motif_name: The matrix to use, if the file has several.
        effects: A table of single-base effects, for the variants that `list_variants` writes.
        scorer: A function from a list of DNA strings to their scores. It is called in batches.
        motif_db: Known motifs, among which the one nearest to what was learned is named.
        min_roc_area: The least ROC area at which a scorer fits a sample. The default is 0.6.
        method: "calibrated" holds the sequence of the species with the peaks fixed. "paper" is
            the published test, whose P-values are too small for peaks.
        tail: Whether `p` and `q` are for a gain ("upper") or a loss ("lower") of affinity.
        draws: For "paper": random sets of substitutions for each site.
        max_draws: For "paper": the most for a site whose P is near the floor of its draws.
        seed: Fixes the ancestors, the negatives, the folds and any draws.
        ascertainment: "present" if the sites were chosen in the focal species, or by their derived
            sequences: the test then runs backward in time. "none" if they were chosen in another
            species: it then runs forward.
        exclude_cpg: Leave out substitutions that break or make a CpG.
        exclude_adjacent: Leave out substitutions that are next to another.
        transition_ratio: Draw a transition this many times as often as each transversion.
        sister_control: Report the same test on the sister's branch too.
        regimes: Test for stabilising and directional selection by likelihood too.

    Returns:
        results.zarr, with the dimensions `site`, `branch` and `set` among others.
    """
    given = locals() | {
        "factors": parse_factors(factors),
        "branches": branches.split(",") if isinstance(branches, str) else branches or None,
        "scorer": _name_scorer(scorer),
    }
    inputs, settings = from_arguments(Inputs, given), from_arguments(Settings, given)
    check(inputs, settings)
    if settings.calibrated:
        _refuse_other_test(Path(output))
    with open_run(
        output,
        "selection",
        parameters=vars(settings),
        inputs=vars(inputs),
        products=PRODUCTS + CALIBRATED_PRODUCTS * settings.calibrated,
        execution=execution,
    ) as run:
        if settings.calibrated:
            run_calibrated(run, inputs, settings, scorer)
        else:
            run_paper(run, inputs, settings)
    return Folder(run.folder).results


def _name_scorer(scorer: object) -> str | None:
    """A run's record holds only the function's name, and that is what `resume` passes here."""
    if scorer is None:
        return None
    if not callable(scorer):
        raise InputError(
            f"The scorer is {scorer!r}, which is not a function. To start or resume a run that "
            "uses one, call run_selection with the function itself."
        )
    return name_of(scorer)


def _refuse_other_test(folder: Path) -> None:
    """Format 1 held another default test, whose checkpoints must not be taken for this one's."""
    if (folder / RECORD).is_file():
        earlier = Record.load(folder)
        if earlier.format_version == 1 and earlier.parameters.get("method") == "calibrated":
            raise InputError(
                f"{folder} holds a run of format 1, whose default test was another. Its tables, "
                "stores, report and checks still open. For this test, choose another folder."
            )
