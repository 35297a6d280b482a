"""A training run, from FASTA files to a model store."""

from pathlib import Path
from typing import Unpack

from clustersel.engine.execution import Execution
from clustersel.engine.opening import open_run
from clustersel.errors import InputError, require_range
from clustersel.formats.files import PathLike
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import MODEL_VARIABLES
from clustersel.scorers.gkm.folds import MAX_FOLDS, read_folds
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.store.arrays import Store, Written
from clustersel.store.datasets import as_dataset
from clustersel.store.layouts import Examples
from clustersel.store.texts import read_text

MIN_EXAMPLES = 10


@as_dataset
def train(
    *,
    positives: PathLike,
    output: PathLike,
    negatives: PathLike | None = None,
    kernel: str = "wgkm",
    l: int = 10,
    k: int = 7,
    d: int = 3,
    c: float = 1.0,
    positive_weight: float = 1.0,
    one_strand: bool = False,
    folds: int | None = None,
    fold_file: PathLike | None = None,
    seed: int = 0,
    **execution: Unpack[Execution],
) -> Store:
    """Train a gkm-SVM. The defaults are those of Liu and Robinson-Rechavi (2020).

    Args:
        positives: A FASTA file of bound sequences.
        output: The folder of the model store. An interrupted run there is resumed.
        negatives: A FASTA file of unbound ones. The default is shuffles of the positives.
        kernel: "gkm_cnt", "gkm_estfull", "gkm" or "wgkm": LS-GKM's -t 0, 1, 2 and 4.
        l: The window's length, up to 12.
        k: Its informative positions.
        d: The most mismatches between windows that count.
        c: The cost of a margin error.
        positive_weight: The factor on `c` for positives.
        one_strand: Keep a k-mer and its reverse complement apart.
        folds: Cross-validate too, in this many folds.
        fold_file: Cross-validate in these folds: a name first and a fold last on each line.
        seed: Fixes the shuffles and the folds.

    Returns:
        The model store. With folds it has `held_out_score`, and the attribute `roc_area`.
    """
    parameters = {"kernel": kernel, "l": l, "k": k, "d": d, "one_strand": one_strand}
    parameters |= {"c": c, "positive_weight": positive_weight, "folds": folds, "seed": seed}
    trainer = training.Trainer(Kernel(kernel, l, k, d, not one_strand), c, positive_weight)
    require_range("--seed", seed, 0, 2**63)
    if folds is not None:
        require_range("--folds", folds, 2, MAX_FOLDS)
        if fold_file is not None:
            raise InputError("Give --folds or --fold-file, but not both.")
    files = {"positives": positives, "negatives": negatives, "fold_file": fold_file}
    with open_run(
        output,
        "train",
        parameters=parameters,
        inputs={name: Path(path) for name, path in files.items() if path is not None},
        products=["zarr.json", *(variable.name for variable in MODEL_VARIABLES)],
        execution=execution,
    ) as run:
        work = Store(run.work)

        def prepare() -> Written:
            bound = training.read_examples(positives, l, MIN_EXAMPLES)
            unbound = training.read_examples(negatives, l, MIN_EXAMPLES) if negatives else None
            written = training.save_examples(work, bound, unbound, seed)
            if folds:
                examples = read_text(work), work.read(Examples.LABEL), unbound is None
                written += training.save_folds(work, training.deal_folds(*examples, folds, seed))
            elif fold_file:
                names = bound.names + (bound if unbound is None else unbound).names
                written += training.save_folds(work, read_folds(fold_file, names))
            return written

        run.step("examples", prepare)
        training.train_models(run, work, trainer, Store(run.folder))
    return Store(run.folder)
