"""The two analyses as users call them: each pipeline, and then its report.

Each has a module of its own, so that a run does not wait for the other's imports.
"""

from collections.abc import Callable
from functools import wraps

from clustersel.engine.publish import is_published
from clustersel.finished import write_report
from clustersel.store.arrays import Store
from clustersel.store.datasets import Arguments


def ending_with_report(pipeline: Callable[Arguments, Store]) -> Callable[Arguments, Store]:
    @wraps(pipeline)
    def run(*positional: Arguments.args, **named: Arguments.kwargs) -> Store:
        results = pipeline(*positional, **named)
        folder = results.path.parent
        if named.get("report", True) and not is_published(folder, "report.html"):
            write_report(folder)
        return results

    return run
