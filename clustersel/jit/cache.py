"""numba's cache of machine code, made safe for upgrades and clusters, and quick to load.

numba's own misses a change to a kernel or constant in another file. It also numbers a kernel's
files through an index without a lock, so nodes with different processors can swap their code. Here
a file's name is the hash of all that its code depends on, and it appears by rename.
"""

import hashlib
import pickle
import re
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_IMPORT = re.compile(r"^from clustersel\.([\w.]+) import", re.MULTILINE)
_PACKAGE = Path(__file__).parents[1]


class KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first load its whole compiler, which takes half a second."""
        try:
            stored = pickle.loads(self._file(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        rtsys.initialize(context)
        return self._impl.rebuild(context, stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            file = self._file(signature, compiled.codegen)
            draft = file.with_suffix(f".{uuid.uuid4().hex}")
            with suppress(OSError):  # a full disk costs only another compilation
                try:
                    draft.write_bytes(serialize.dumps(self._impl.reduce(compiled)))
                    draft.replace(file)
                finally:
                    draft.unlink(missing_ok=True)

    def _file(self, signature: Any, codegen: Any) -> Path:
        sources = _digest(Path(self._py_func.__code__.co_filename))
        key = repr((signature, codegen.magic_tuple(), numba.__version__, sources))
        name = hashlib.sha256(key.encode()).hexdigest()[:24]
        return Path(self.cache_path, f"{self._impl.filename_base}.{name}.nbc")


@cache
def _digest(module: Path) -> str:
    """Of a module's text, and of every module of the package that it imports."""
    text = module.read_text("utf-8")
    paths = [_PACKAGE.joinpath(*name.split(".")) for name in _IMPORT.findall(text)]
    files = [path / "__init__.py" if path.is_dir() else path.with_suffix(".py") for path in paths]
    return hashlib.sha256("".join([text, *map(_digest, files)]).encode()).hexdigest()
