"""From a store to the Dataset that the library returns, and back."""

import json
import math
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clustersel.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

_COMPARED = 1 << 24  # values at a time


def open_store(store: Path) -> "xr.Dataset":
    """The Dataset reads its values when they are used. Its `encoding["source"]` is the store."""
    import xarray as xr

    from clustersel.engine.xarray_backend import StoreBackend

    return xr.open_dataset(store, engine=StoreBackend)


def is_dataset(value: Any) -> bool:
    return hasattr(type(value), "data_vars")


def store_of(dataset: "xr.Dataset", argument: str, kind: str | None = None) -> Path:
    """The store that a Dataset stands for. The Dataset must still hold all that the store does,
    since it is the store that is read. Variables and attributes that were added do no harm."""
    if kind and (found := dataset.attrs.get("kind")) != kind:
        what = f"a Dataset of the kind {found!r}" if found else "another Dataset"
        raise InputError(f"`{argument}` takes a Dataset of the kind {kind!r}, and got {what}.")
    remedy = "Give the whole Dataset as clustersel returned it, or the path."
    if not (source := dataset.encoding.get("source")) or "kind" not in dataset.attrs:
        raise InputError(f"`{argument}` is a Dataset that comes from no store of a run. {remedy}")
    if not (Path(source) / "zarr.json").is_file():
        raise InputError(
            f"`{argument}` is the Dataset of {source}, which is gone. Give the path that it has "
            "now, or run it again."
        )
    if difference := _difference(dataset, open_store(Path(source))):
        raise InputError(
            f"`{argument}` is no longer the same as its store, {source}: {difference}. {remedy}"
        )
    return Path(source)


def _difference(dataset: "xr.Dataset", stored: "xr.Dataset") -> str | None:
    for name, size in stored.sizes.items():
        if (own := dataset.sizes.get(name)) != size:
            return f"it has {own or 'none'} of the {size} entries along `{name}`"
    for name, value in stored.attrs.items():
        if json.dumps(dataset.attrs.get(name), default=repr) != json.dumps(value, default=repr):
            return f"its attribute `{name}` differs"
    for name, variable in stored.variables.items():
        if name not in dataset.variables:
            return f"it lacks `{name}`"
        if not _is_same(dataset.variables[name], variable):
            return f"its `{name}` differs"
    return None


def _is_same(own: Any, stored: Any) -> bool:
    """Compare two variables. One that was never read or indexed pickles as the stored one does, so
    a large alignment need not be read."""
    if (own.dims, own.shape) != (stored.dims, stored.shape):
        return False
    if not own.size or pickle.dumps(own) == pickle.dumps(stored):
        return True
    longest = max(own.dims, key=own.sizes.__getitem__)
    step = math.ceil(own.sizes[longest] * _COMPARED / own.size)
    parts = ({longest: slice(at, at + step)} for at in range(0, own.sizes[longest], step))
    return all(own.isel(part).compute().equals(stored.isel(part).compute()) for part in parts)
