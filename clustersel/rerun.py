"""Taking up a run from its folder alone."""

from pathlib import Path
from typing import Unpack, cast

import clustersel
from clustersel.engine.execution import Execution
from clustersel.engine.record import Record
from clustersel.formats.files import PathLike
from clustersel.store.arrays import Store
from clustersel.store.datasets import as_dataset

_FUNCTIONS = {
    "demo": "run_demo",
    "ingest": "ingest",
    "retention": "run_retention",
    "train": "train",
    "selection": "run_selection",
}


@as_dataset
def resume(run: PathLike, **execution: Unpack[Execution]) -> Store:
    """Finish or mend a run, with the inputs and parameters that it was started with."""
    record = Record.load(Path(run))
    function = getattr(clustersel, _FUNCTIONS[record.command]).__wrapped__
    return cast(Store, function(output=run, **record.arguments(), **execution))
