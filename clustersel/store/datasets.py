"""The library's face on a store."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec

from clustersel.store.arrays import Store

if TYPE_CHECKING:
    import xarray as xr

Arguments = ParamSpec("Arguments")


def as_dataset(function: Callable[Arguments, Store]) -> Callable[Arguments, "xr.Dataset"]:
    """Open the store that a run returns. The command line calls `__wrapped__`, to spare xarray."""

    @wraps(function)
    def run(*positional: Arguments.args, **named: Arguments.kwargs) -> "xr.Dataset":
        store = function(*positional, **named)
        import xarray as xr

        return xr.open_dataset(store.path, engine="zarr", consolidated=True)

    shown = inspect.signature(function).replace(return_annotation="xarray.Dataset")
    vars(run)["__signature__"] = shown
    return run
