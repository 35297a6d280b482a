"""The stages that train the published test's one model on all the sites."""

from functools import partial

from clustersel.engine.plan import Needs, Stage
from clustersel.engine.record import provenance
from clustersel.scorers.gkm import training
from clustersel.scorers.gkm.files import save_weights
from clustersel.scorers.gkm.kernel import Kernel
from clustersel.selection.examples import choose_examples
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.selection.sites.size import SitesSize
from clustersel.sequence.sequences import Sequences
from clustersel.store.arrays import Written


def save_training_set(
    folder: Folder,
    settings: SelectionSettings,
    sites: Sequences,
    source: str,
    matched: Sequences | None = None,
) -> Written:
    """Choose and store the examples to train on. `source` names the sites' file in messages."""
    positives, negatives = choose_examples(settings, sites, source, matched)
    return training.save_examples(folder.examples, positives, negatives, settings.seed)


def model_stages(settings: SelectionSettings, after: str, size: SitesSize) -> list[Stage]:
    """Train on the examples that the stage `after` stored. The last stage is "weights"."""
    folder, weights = Folder(settings.output), 4 * 4**settings.l
    weigh = partial(_weigh_kmers, folder, training.Trainer.of(settings).kernel)
    stores = folder.examples, folder.model
    return [
        *training.training_stages(settings, *stores, after, lambda: 2 * size.bases),
        Stage("weights", lambda: [weigh], ["train"], needs=lambda: Needs(1, 10 * weights, weights)),
    ]


def _weigh_kmers(folder: Folder, gkm: Kernel) -> Written:
    weights = training.load_model(folder.examples, gkm, training.WHOLE).weights()
    return save_weights(folder.weights, weights, provenance(folder.path, "weights"))
