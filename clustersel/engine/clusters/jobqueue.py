"""Import dask-jobqueue from any thread, and leave Ctrl-C alone.

Its module `runner`, which the package always imports, sets a handler for SIGINT as it loads. That
fails off the main thread, so the handler cannot just be put back afterwards. Here that one module
is loaded first, with a `signal` of its own that sets nothing. No other module or thread sees it.
"""

import builtins
import signal
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace
from typing import Any

_RUNNER = "dask_jobqueue.runner"


def jobqueue_module(scheduler: str) -> Any:
    """Take a scheduler's name, and give dask-jobqueue's module for it."""
    if _RUNNER not in sys.modules and (package := find_spec("dask_jobqueue")):
        spec: Any = PathFinder.find_spec(_RUNNER, package.submodule_search_locations)
        runner = module_from_spec(spec)
        vars(runner)["__builtins__"] = vars(builtins) | {"__import__": _import_without_handlers}
        spec.loader.exec_module(runner)
        vars(runner)["signal"] = signal
        runner = sys.modules.setdefault(_RUNNER, runner)
        vars(import_module("dask_jobqueue"))["runner"] = runner
    return import_module(f"dask_jobqueue.{scheduler}")


def _import_without_handlers(name: str, *arguments: Any) -> Any:
    """Import as usual, but for `signal` give a stand-in that sets no handler."""
    if name == "signal":
        return SimpleNamespace(SIGINT=signal.SIGINT, signal=lambda *_: None)
    return __import__(name, *arguments)
