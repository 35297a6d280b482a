"""Every use of numba's private interfaces. `benchmarks/startup.py` measures what they buy.

- `FunctionCache`, its `_impl`, `serialize` and a kernel's `_cache` give a safe cache. numba's own
  misses a change to a callee or constant in another file. It also numbers a kernel's files through
  an index without a lock, so nodes with different processors can swap their code. Here a file's
  name is the hash of all that its code depends on, and it appears by rename.
- `rtsys` lets cached code run without loading the whole compiler first.
- `_nrt=False` stops the counting of references, which slices and calls otherwise pay for.
- `no_cfunc_wrapper` saves compiling an entry point for C, which nothing calls.
- `make_array` gives intrinsics the address of an array's data, for vector loads and prefetching.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from clustersel.jit.fingerprint import fingerprint


def cached_njit(function: Callable[..., Any], counted: bool, **options: Any) -> Any:
    """Take a function, whether it counts references, and numba's options. Give its kernel."""
    options |= {"no_cfunc_wrapper": True, "_nrt": counted}
    vars(function)["options"] = options  # so that they are part of its fingerprint
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # both the install and the home folder are read-only
        compiled._cache = _KernelCache(function)
    return compiled


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    """Within an intrinsic, give the pointer to `array.flat[at]`. The array's type is `kind`."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Give the stored code for these argument types, or None if there is none."""
        if not (file := self._file(signature, context.codegen())):
            return None
        try:
            stored = pickle.loads(file.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        rtsys.initialize(context)
        return self._impl.rebuild(context, stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the code that was compiled for these argument types."""
        if self._impl.check_cachable(compiled) and (
            file := self._file(signature, compiled.codegen)
        ):
            draft = file.with_suffix(f".{uuid.uuid4().hex}")
            with suppress(OSError):  # a full disk costs only another compilation
                try:
                    draft.write_bytes(serialize.dumps(self._impl.reduce(compiled)))
                    draft.replace(file)
                finally:
                    draft.unlink(missing_ok=True)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        """Give the file for these argument types and this processor, if the code may be cached."""
        if not (code := fingerprint(self._py_func)):
            return None
        key = repr((signature, _fields(signature), codegen.magic_tuple(), numba.__version__, code))
        name = hashlib.sha256(key.encode()).hexdigest()[:24]
        return Path(self.cache_path, f"{self._impl.filename_base}.{name}.nbc")


def _fields(kinds: Any) -> list[Any]:
    """Give the field names of the named tuples among these types, whose own names omit them."""
    tuples = [kind for kind in kinds if isinstance(kind, numba.types.BaseTuple)]
    return [(getattr(kind, "fields", None), _fields(kind)) for kind in tuples]
