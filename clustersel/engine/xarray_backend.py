"""How xarray opens a store for the library: lazily, and with its text as Python's strings.

Zarr gives text in NumPy's StringDType, on which xarray's `where` and `idxmin` fail. This follows
xarray's guide "How to add a new backend".
"""

from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing


class _Strings(xr.backends.BackendArray):
    """A variable of text, which becomes an array of objects as it is read."""

    def __init__(self, variable: xr.Variable):
        self._variable, self.shape, self.dtype = variable, variable.shape, np.dtype(object)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: Any) -> Any:
        return np.asarray(self._variable[key].values, object)


class StoreBackend(xr.backends.BackendEntrypoint):
    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> xr.Dataset:
        dataset = xr.open_dataset(
            filename_or_obj, engine="zarr", consolidated=True, create_default_indexes=False
        )
        texts = {
            name: xr.Variable(own.dims, indexing.LazilyIndexedArray(_Strings(own)), own.attrs)
            for name, own in dataset.variables.items()
            if own.dtype.kind == "T"
        }
        return dataset.assign(texts)
