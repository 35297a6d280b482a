"""The k-mer weights of a run that was given a model or a table."""

from clustersel.engine.run import Run
from clustersel.formats.weight_table import read_weights
from clustersel.scorers.gkm.files import read_model, save_weights
from clustersel.selection.paths import Folder
from clustersel.selection.settings import Inputs
from clustersel.store.arrays import Written


def load_weights(run: Run, inputs: Inputs) -> Written:
    """Write weights.zarr from `--weights`, or else from `--model`."""
    model, table = inputs.model, inputs.weights
    values = read_weights(table) if table else read_model(model or "").weights()
    return save_weights(Folder(run.folder).weights, values, run.provenance())
