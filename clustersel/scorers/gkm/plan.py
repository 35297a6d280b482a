"""The plan of a training run, from FASTA files to a model store."""

from functools import partial

from clustersel.engine.plan import Plan, step
from clustersel.engine.receipts import WORK
from clustersel.formats.byte_ranges import text_size
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import MODEL_VARIABLES
from clustersel.scorers.gkm.folds import read_folds
from clustersel.scorers.gkm.settings import TrainSettings
from clustersel.store.arrays import Store, Written
from clustersel.store.layouts.models import Examples
from clustersel.store.texts import read_text

MIN_EXAMPLES = 10


def plan_training(settings: TrainSettings) -> Plan:
    work, output = Store(settings.output / WORK), Store(settings.output)
    uses = "positives", "negatives", "l", "seed", "folds", "fold_file"

    def bases() -> float:
        return text_size(settings.positives) + text_size(settings.negatives or settings.positives)

    stages = [
        step("examples", partial(_store_examples, settings, work), uses=uses),
        *training.training_stages(settings, work, output, "examples", bases, settings.folds or 0),
    ]
    products = ["zarr.json", *(variable.name for variable in MODEL_VARIABLES)]
    return Plan(settings, stages, products, output.path)


def _store_examples(settings: TrainSettings, work: Store) -> Written:
    """Store the sequences, their labels and any folds."""
    read = partial(training.read_examples, l=settings.l, least=MIN_EXAMPLES)
    bound, seed = read(settings.positives), settings.seed
    unbound = read(settings.negatives) if settings.negatives else None
    written = training.save_examples(work, bound, unbound, seed)
    if settings.folds:
        examples = read_text(work), work.read(Examples.LABEL), unbound is None
        written += training.save_folds(work, training.deal_folds(*examples, settings.folds, seed))
    elif settings.fold_file:
        names = bound.names + (bound if unbound is None else unbound).names
        written += training.save_folds(work, read_folds(settings.fold_file, names))
    return written
