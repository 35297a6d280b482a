"""Taking up a run from its folder alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

import clustersel
from clustersel.engine.cluster import Execution
from clustersel.engine.record import Record
from clustersel.formats.files import PathLike

if TYPE_CHECKING:
    import xarray as xr

_FUNCTIONS = {
    "demo": "run_demo",
    "ingest": "ingest",
    "retention": "run_retention",
    "train": "train",
    "selection": "run_selection",
}


def resume(run: PathLike, **execution: Unpack[Execution]) -> "xr.Dataset":
    """Finish or mend a run, with the inputs and parameters that it was started with."""
    record = Record.load(Path(run))
    function = getattr(clustersel, _FUNCTIONS[record.command])
    return cast("xr.Dataset", function(output=run, **record.arguments(), **execution))
