"""The k-mer weights of a run that was given a model or a table."""

from functools import partial

from clustersel.engine.plan import Needs, Stage, step
from clustersel.engine.record import provenance
from clustersel.formats.weight_table import read_weights
from clustersel.scorers.gkm.files import read_model, save_weights
from clustersel.selection.paths import Folder
from clustersel.selection.settings import SelectionSettings
from clustersel.store.arrays import Written


def given_weights_stage(settings: SelectionSettings) -> list[Stage]:
    """The stage "weights", which writes weights.zarr from --weights or --model, if one is given."""
    needs = Needs(1, 100 * 4**settings.l, 4 * 4**settings.l)
    stage = step(
        "weights", partial(_load, settings), uses=["model", "weights"], needs=lambda: needs
    )
    return [stage] if settings.model or settings.weights else []


def _load(settings: SelectionSettings) -> Written:
    model, table, folder = settings.model, settings.weights, settings.output
    values = read_weights(table) if table else read_model(model or "").weights()
    return save_weights(Folder(folder).weights, values, provenance(folder, "weights"))
