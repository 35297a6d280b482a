"""The stages that train the published test's one model on all the sites."""

from functools import partial
from typing import Any

from clustersel.engine.run import Run
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import save_weights
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.selection.examples import choose_examples
from clustersel.selection.paths import Folder
from clustersel.selection.settings import Inputs, Settings
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written


def save_training_set(
    folder: Folder,
    inputs: Inputs,
    settings: Settings,
    sites: Sequences,
    source: str,
    matched: Sequences | None = None,
) -> Written:
    """Store the examples. `source` names the sites' file in messages."""
    positives, negatives = choose_examples(inputs, settings, sites, source, matched)
    return training.save_examples(folder.examples, positives, negatives, settings.seed)


def train_weights(run: Run, folder: Folder, settings: Settings) -> None:
    training.train_models(run, folder.examples, settings.trainer, folder.model)
    weigh = partial(_weigh_kmers, folder, settings.trainer.kernel, run.provenance())
    run.stage("weights", weigh, [training.WHOLE])


def _weigh_kmers(folder: Folder, gkm: Kernel, provenance: dict[str, Any], fold: int) -> Written:
    weights = training.load_model(folder.examples, gkm, fold).weights()
    return save_weights(folder.weights, weights, provenance)
