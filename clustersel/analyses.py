"""The two analyses as users call them: each pipeline, and then its report."""

from collections.abc import Callable
from functools import wraps

from clustersel.engine.publish import is_published
from clustersel.finished import write_report
from clustersel.retention import pipeline as retention
from clustersel.selection import pipeline as selection
from clustersel.store.arrays import Store
from clustersel.store.datasets import Arguments, as_dataset


def _ending_with_report(pipeline: Callable[Arguments, Store]) -> Callable[Arguments, Store]:
    @wraps(pipeline)
    def run(*positional: Arguments.args, **named: Arguments.kwargs) -> Store:
        results = pipeline(*positional, **named)
        folder = results.path.parent
        if named.get("report", True) and not is_published(folder, "report.html"):
            write_report(folder)
        return results

    return run


scan_and_report = _ending_with_report(retention.run_retention)
test_and_report = _ending_with_report(selection.run_selection)
run_retention, run_selection = as_dataset(scan_and_report), as_dataset(test_and_report)
